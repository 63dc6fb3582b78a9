"""A tool call, laid out by what it is: a question, a plan, a to-do list, an edit or any other."""

from collections.abc import Sequence

from msgspec import Struct

from reflect_build.records.session import Call, Turn
from reflect_build.site.sessions.diffs import Diff, diff_of
from reflect_build.site.sessions.forms.envelopes import Opened, bare_output, opened
from reflect_build.site.sessions.forms.json_outline import outlined
from reflect_build.site.sessions.forms.lessons import guards_of, without_lessons
from reflect_build.site.sessions.forms.questions import Question, questions_of
from reflect_build.site.sessions.forms.todos import Step, TodoList, steps_of
from reflect_build.text.asks import heading_of
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import clipped_parts

_PLUMBING = ("yield_time_ms", "max_output_tokens", "activeForm")
_PLANS = ("plan", "planContent", "summary")  # Copilot CLI passes only the last
_PRINTS = ("shell", "read", "edit")
_RUNS_A_COMMAND = ("write_stdin", "read_bash", "write_bash", "exec", "unrecorded call")
_SEARCHES_THE_WEB = regex("(?i)web")
_LAUNCHED = ("Async agent launched", "Spawned successfully")
_PATCH = regex(r"(?s)\*\*\* Begin Patch.*\*\*\* End Patch")
_ONLY_PATCHES = regex(r"apply_patch\W*(?:(\w+)\W+\1)?\s*")
_LONGEST_INLINE = 100


class CallForm(Struct, frozen=True):
    title: str  # empty if its tool and target say it best
    target: str
    settings: str  # its short arguments
    arguments: list[tuple[str, str]]  # the long ones
    result: str
    is_outlined: bool  # its result was JSON
    is_report: bool  # its result is another agent's Markdown
    diff: Diff | None
    questions: list[Question]
    steps: list[Step]
    plan: str
    guards: list[str]
    is_open: bool

    @property
    def speaks(self) -> bool:
        """To the owner, so it is never folded away among other calls."""
        return bool(self.questions or self.steps or self.plan or self.guards)


def call_form(call: Call, said: Sequence[Turn], todos: TodoList) -> CallForm:
    diff, questions, (steps, listed) = diff_of(call), questions_of(call, said), steps_of(call)
    plan, target = _plan_of(call), "" if questions else call.target
    title, shown = todos.change_by(call), {*_PLUMBING, *(diff.arguments if diff else ())}
    if questions:
        title = "Question" if len(questions) == 1 else f"{len(questions)} questions"
        shown |= {"choices", *_if_whole(call, "questions")}
    elif steps:
        done = sum(step.state == "done" for step in steps)
        now = next((f", now: {step.text}" for step in steps if step.state == "in progress"), "")
        count = f": {done} of {len(steps)} done" if _if_whole(call, listed) else ""
        title = f"To-do list{count}{now}"
        shown.update(_if_whole(call, listed))
    elif plan:
        title = f"Plan: {heading_of(plan)}"
        shown |= {*_PLANS, "planFilePath"}
    elif diff and call.action == "shell":
        title = f"Patch: {diff.lines[0][1].partition('  +')[0]}"
        target = "" if _ONLY_PATCHES.fullmatch(bare := _PATCH.sub("…", target)) else bare
    elif diff and diff.lines and diff.lines[0][1].endswith(f" {target}"):
        target = ""  # a patch names its own file
    given = [(name, _argument(text)) for name, text in call.arguments.items() if name not in shown]
    given = [(name, text) for name, text in given if text]
    is_answered = bool(questions) and all(question.answer for question in questions)
    is_said = is_answered or (steps and call.outcome == "ok")
    bare, fields = Opened("", []) if is_said else _result_of(call, plan)
    result = outlined(bare, is_printed=_prints(call))
    return CallForm(
        title=title,
        target=target,
        settings=" · ".join(f"{name}: {text}" for name, text in given if _is_short(text)),
        arguments=[(name, text) for name, text in given if not _is_short(text)],
        result="\n".join([*(f"{name}: {value}" for name, value in fields), result]).rstrip(),
        is_outlined=result != bare,
        is_report=call.action == "delegate" and call.outcome == "ok" and result == bare,
        diff=diff,
        questions=questions,
        steps=steps,
        plan=plan,
        guards=guards_of(call),
        is_open=bool(questions) or (bool(steps) and todos.is_new(steps)) or 0 < len(plan) < 1200,
    )


def _if_whole(call: Call, name: str) -> list[str]:
    """What was cut is also shown as an outline, since its form has only the whole items."""
    return [name] if len(clipped_parts(call.body or call.arguments.get(name, ""))) == 1 else []


def _plan_of(call: Call) -> str:
    if call.action != "ask":
        return ""
    plan = next(filter(None, map(call.arguments.get, _PLANS)), "")
    return plan and (call.body or plan)


def _prints(call: Call) -> bool:
    """Its output is a file's or a program's own, in which a tag may be what matters."""
    is_local_search = call.action == "search" and not _SEARCHES_THE_WEB.search(call.tool)
    return call.action in _PRINTS or is_local_search or call.tool in _RUNS_A_COMMAND


def _result_of(call: Call, plan: str) -> Opened:
    text = without_lessons(bare_output(call.result.text)) if call.result else ""
    if plan and text.startswith("User has approved"):
        # The rest instructs the model and repeats the plan, unless the owner edited that.
        return Opened(text if "(edited by user)" in text else "You approved this plan.", [])
    if call.action == "delegate" and text.startswith(_LAUNCHED):
        return Opened("Started in the background.", [])
    return Opened(text, []) if _prints(call) and call.tool != "skill" else opened(text)


def _argument(text: str) -> str:
    return outlined(text) if text.startswith(("[", "{")) else text


def _is_short(text: str) -> bool:
    return len(text) < _LONGEST_INLINE and "\n" not in text
