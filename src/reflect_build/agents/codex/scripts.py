"""Code mode: one call holds JavaScript, which may run several commands and patches."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from reflect_build.agents.codex.tools import BLOCKED, COMMAND, PATCH, judge_output
from reflect_build.agents.jsonl import text_of_parts
from reflect_build.records.session import Outcome
from reflect_build.text.patterns.lazy import regex

_LITERAL = regex(
    r"""(["']?\b(?:cmd|command)["']?\s*:\s*)?"""
    r"""("(?>(?:[^"\\\n]++|\\.)*)"|'(?>(?:[^'\\\n]++|\\.)*)'|`(?>(?:[^`\\]++|\\[\s\S])*)`)"""
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_OTHER_TOOL = regex(r"\btools\.(?!(?:exec_command|shell_command|apply_patch)\b)\w+\(")
_CAUGHT_BLOCK = regex(rf'{BLOCKED}(?:[^"\\\n]|\\.)*')
_THROWN = "Script error:\n"


class Step(NamedTuple):
    tool: str
    given: str  # the command or the patch
    outcome: Outcome | None = None
    text: str = ""
    follows_a_patch: bool = False


class Ending(NamedTuple):
    steps: list[Step]  # that Codex did not record by themselves
    is_explained: bool  # its steps say all that there is to say


def ending_of(source: str, recorded: list[Step], output: object, *, has_items: bool) -> Ending:
    """A step that was stopped has no record, nor has any command unless the file `has_items`."""
    outcome, text = judge_output(output)
    is_plain = not _OTHER_TOOL.search(source)
    blocks = _CAUGHT_BLOCK.findall(text) if outcome == "ok" and "blocked by" in text else []
    if has_items and outcome == "ok" and not blocks:
        return Ending([], is_plain)
    waiting = list(_unrecorded(source, recorded))
    commands = [step for step in waiting if step.tool == COMMAND]
    steps = []
    for step, (status, printed) in zip(commands, () if has_items else _runs(output), strict=False):
        said = printed or (f"Exit code {status}" if status else "")
        steps.append(step._replace(outcome="failed" if status else "ok", text=said))
        waiting.remove(step)
    if outcome == "ok":
        if blocks:
            stopped = zip(waiting, blocks, strict=False)
            steps += (step._replace(outcome="denied", text=why) for step, why in stopped)
        elif len(commands) == 1 and not steps:
            steps.append(commands[0]._replace(outcome="ok", text=text))
        elif len(steps) != len(commands):  # so which result is whose is not known
            return Ending(commands, is_explained=False)
        return Ending(steps, is_plain)
    cause, error = judge_output(text.rpartition(_THROWN)[2])
    suspects = (s for s in waiting if s.tool == PATCH or not error.startswith(PATCH))
    if cause != "ok" and (suspect := next(suspects, None)):
        return Ending([*steps, suspect._replace(outcome=cause, text=error)], is_explained=True)
    return Ending(steps, is_explained=False)


def result_of(output: object) -> tuple[Outcome, str]:
    """Of the script itself: what it threw, if that was a tool's refusal."""
    outcome, text = judge_output(output)
    if outcome == "failed" and (thrown := judge_output(text.rpartition(_THROWN)[2]))[0] != "ok":
        return thrown
    return outcome, text


def _unrecorded(source: str, recorded: list[Step]) -> Iterator[Step]:
    """Only what is written out as a string can be found."""
    commands = [step.given for step in recorded if step.tool == COMMAND]
    patches, follows_a_patch = sum(step.tool == PATCH for step in recorded), False
    for name, literal in _LITERAL.findall(source):
        text = re.sub(r"(?s)\\(?!u)(.)", lambda m: _ESCAPES.get(m[1], m[1]), literal[1:-1])
        if name and text in commands:
            commands.remove(text)
        elif name:
            yield Step(COMMAND, text, follows_a_patch=follows_a_patch)
        elif text.lstrip().startswith("*** Begin Patch"):
            patches, follows_a_patch = patches - 1, True
            if patches < 0:
                yield Step(PATCH, text)


def _runs(output: object) -> Iterator[tuple[int, str]]:
    """Each command's exit status and output, if the script printed its whole result."""
    for part in output if isinstance(output, list) else ():
        with contextlib.suppress(ValueError, RecursionError, TypeError, KeyError, AttributeError):
            run = json.loads(text_of_parts([part]))
            if "wall_time_seconds" in run:
                yield int(run.get("exit_code") or 0), text_of_parts(run["output"])
