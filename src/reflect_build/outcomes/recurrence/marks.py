"""The little of a session that is needed to tell what recurs."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from pathlib import PurePath

from msgspec import Raw, Struct
from msgspec.structs import replace

from reflect_build.accounts.calls import (
    LOOKING,
    error_line,
    lasting_error,
    reads_as_an_error,
    steps_of,
)
from reflect_build.accounts.clauses import LONG_TURN, typed_sentences
from reflect_build.accounts.tariffs import PriceList
from reflect_build.cache.results import packed, unpacked
from reflect_build.delivery.guards import Act, steps_in
from reflect_build.outcomes.recurrence.corrections import is_corrective, key_terms, point_of
from reflect_build.outcomes.recurrence.errors import missing_file, signature_text
from reflect_build.outcomes.recurrence.losses import Loss, lost_to_a_correction, lost_to_errors
from reflect_build.outcomes.recurrence.noise import is_a_slip, is_noise
from reflect_build.outcomes.recurrence.printed import (
    error_lines,
    error_of,
    kept,
    lines_of,
    masked_lines,
)
from reflect_build.outcomes.recurrence.programs import (
    everything_used,
    job_of,
    procedure_of,
    programs_run,
    scope_of,
)
from reflect_build.outcomes.recurrence.signals import Signal, signals_in
from reflect_build.records.session import (
    Call,
    Compaction,
    Event,
    Notice,
    Reply,
    Result,
    Session,
    Thread,
    Turn,
)
from reflect_build.text.commands import name_of
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import clipped_parts, one_line
from reflect_build.text.shell import invocations

CALLS_TO_RECOVER = 12
SUBJECT_WORDS = 6
LONGEST_COMMAND = 200
GLUE = LOOKING | {"cd", "echo", "sed", "wc", "sort"}  # too many to keep each repeat
_SHOWS_A_FILE = ("cat", "sed", "head", "tail", "nl", "bat", "less", "type", "get-content")
RECALLED = regex(r"(?m)^\[lesson ([0-9a-f]{12})\] ")
# Each agent puts a few words of its own before our reason.
_OUR_REFUSAL = regex(r"(?s).{0,300}?\[guard [0-9a-f]{12}\] ")


class Mark(Struct, frozen=True, kw_only=True, omit_defaults=True, array_like=True, gc=False):
    """An error, something the owner said, or a command."""

    path: str
    line: int
    quote: str
    text: str = ""  # what it would share with a repeat; empty if it is too vague or no correction
    scope: str = ""
    programs: tuple[str, ...] = ()  # all that the failing command ran
    lines: tuple[tuple[str, str], ...] = ()  # more of an error, normalised and as printed
    got_past: bool | None = None  # None: it was not tried again
    remedy: str = ""  # the tool or program that came just before the attempt that worked
    traits: tuple[str, ...] = ()
    is_opening: bool = False
    written: tuple[str, ...] = ()  # the project's files that a step changes
    was_rejected: bool = False
    is_noise: bool = False  # the harness's own error, or a slip that any agent makes anywhere
    loss: Loss | None = None
    missing: str | None = None  # of an error: its `missing_file`


class Marks(Struct, frozen=True, kw_only=True, dict=True):
    session: str
    title: str
    project: str | None
    started: datetime | None
    errors: tuple[Mark, ...]
    masked: tuple[Mark, ...]  # errors printed by a call that passed, as `pytest | tail` does
    remarks: tuple[Mark, ...]
    packed_steps: Raw
    procedures: tuple[Mark, ...]
    used: frozenset[str]  # tools and programs; "" if the agent did anything at all
    packed_subjects: Raw
    signals: tuple[Signal, ...]
    agent: str = ""
    opened: frozenset[str] = frozenset()  # files, from the project; and `/name` for each skill
    recalled: frozenset[str] = frozenset()  # keys of lessons, where the agent records injections
    jobs: dict[str, int] = {}  # how often each command ran, whatever its arguments
    stopped: frozenset[str] = frozenset()  # the first two words of what a hook or a policy refused

    @cached_property
    def steps(self) -> tuple[Mark, ...]:
        """Commands and edits, in order. `text` has what `quote` does not say."""
        return unpacked(self.packed_steps, tuple[Mark, ...])

    @cached_property
    def subjects(self) -> frozenset[str]:
        """Terms of the owner's words, the commands and the edited files."""
        return unpacked(self.packed_subjects, frozenset[str])


def marks_of(session: Session, prices: PriceList | None = None) -> Marks:
    prices = prices or PriceList({}, {})
    session = replace(session, threads=tuple(map(_without_our_refusals, session.threads)))
    calls = [(thread, call) for thread in session.threads for call in thread.only(Call)]
    errors = tuple(mark for thread in session.threads for mark in _errors(thread, session, prices))
    remarks = tuple(m for thread in session.threads for m in _remarks(thread, session, prices))
    shell = [(thread.path, call) for thread, call in calls if call.action == "shell"]
    programs = {name_of(each.words[0]) for _, call in shell for each in invocations(call.target)}
    steps = (step for _, call in shell for step in steps_of(call.target) if step[0] not in LOOKING)
    jobs = {" ".join(step[:SUBJECT_WORDS])[:100] for step in steps}
    edited = (PurePath(call.target).name for _, call in calls if call.action == "edit")
    used = (name for _, call in calls for name in everything_used(call))
    spoken_of = {*(mark.quote for mark in remarks), *jobs, *edited}
    is_active = calls or session.main.only(Reply)
    corrections = [mark for mark in remarks if mark.text and not mark.is_opening]
    mistakes = [(m.path, m.line) for m in (*errors, *corrections) if not m.is_noise]
    taken = tuple(_steps(calls, session.project or ""))
    return Marks(
        session=session.id,
        title=session.title,
        project=session.in_main,
        started=session.started,
        errors=tuple(map(_with_missing_file, errors)),
        masked=tuple(filter(None, (_masked(path, call) for path, call in shell))),
        remarks=remarks,
        packed_steps=packed(taken),
        jobs=Counter(job_of((m.text or m.quote).split()) for m in taken if not m.scope),
        stopped=frozenset(
            " ".join(step.words[:2])
            for _, call in shell
            if call.outcome == "denied"
            for step in steps_in(Act(call.target))
        ),
        procedures=_procedures(shell),
        used=frozenset(programs.union([""] if is_active else (), used)),
        packed_subjects=packed(sorted({term for text in spoken_of for term in key_terms(text)})),
        signals=tuple(signals_in(session, mistakes)),
        agent=session.harness,
        opened=frozenset(_opened(calls, session)),
        recalled=frozenset(
            key
            for t in session.threads
            for each in t.injections
            for key in RECALLED.findall(each.text)
        ),
    )


def _with_missing_file(error: Mark) -> Mark:
    is_telling = error.text and not error.is_noise
    return replace(error, missing=missing_file(error.quote)) if is_telling else error


def _without_our_refusals(thread: Thread) -> Thread:
    """The call never ran, and the reason quotes the lesson, which may quote its error."""

    def defused(event: Event) -> Iterator[Event]:
        if isinstance(event, Call) and event.result and _is_our_refusal(event.result):
            yield replace(event, result=replace(event.result, outcome="denied", text=""))
        elif not (isinstance(event, Turn | Notice) and _OUR_REFUSAL.match(event.text)):
            yield event

    return replace(thread, events=tuple(kept for each in thread.events for kept in defused(each)))


def _is_our_refusal(result: Result) -> bool:
    """Codex may give it no exit status."""
    refusal = _OUR_REFUSAL.match(result.text) if "[guard " in result.text else None
    return bool(refusal and (result.outcome != "ok" or "blocked by PreToolUse" in refusal[0]))


def _opened(calls: list[tuple[Thread, Call]], session: Session) -> Iterator[str]:
    root = (session.project or "").replace("\\", "/")
    for call in (call for _, call in calls if call.outcome == "ok"):
        paths = [call.target] if call.action in ("read", "edit") else []
        for each in invocations(call.target) if call.action == "shell" else ():
            if name_of(each.words[0]) in _SHOWS_A_FILE:
                paths += (word.strip("'\"") for word in each.spelt if ".md" in word)
        yield from (
            posixpath.normpath(path.replace("\\", "/")).removeprefix(f"{root}/") for path in paths
        )
        yield from [f"/{call.target}"] if call.tool == "Skill" else ()
    yield from (turn.text.partition(" ")[0] for turn in session.turns if turn.kind == "command")


def _steps(calls: list[tuple[Thread, Call]], root: str) -> Iterator[Mark]:
    """A call that a hook or a policy stopped is the fix at work, and is left out."""
    if all(call.at for _, call in calls):  # a sub-agent's edits come between the others
        calls = sorted(calls, key=lambda each: each[1].at.timestamp() if each[1].at else 0)
    looked = set()
    for thread, call in calls:
        is_edit = call.action == "edit" and not call.failed
        if call.outcome == "denied" or not (is_edit or call.action == "shell"):
            continue
        act = Act(edited=(call.target,), root=root) if is_edit else Act(call.target, root=root)
        for words, typed, written in steps_in(act):
            text = " ".join(words)[:LONGEST_COMMAND]
            if not written and words[0] in GLUE:
                if text in looked:
                    continue
                looked.add(text)
            quote = one_line(clipped_parts(typed)[0])[:LONGEST_COMMAND]
            yield Mark(
                path=thread.path,
                line=call.line,
                quote=quote,
                text="" if text == quote else text,
                scope="edit" if is_edit else "",
                written=written,
                was_rejected=call.outcome == "rejected",
            )


def _procedures(shell: list[tuple[str, Call]]) -> tuple[Mark, ...]:
    first: dict[str, Mark] = {}
    for path, call in shell:
        if text := procedure_of(call.target):
            quote = one_line(clipped_parts(call.target)[0])[:LONGEST_COMMAND]
            first.setdefault(text, Mark(path=path, line=call.line, quote=quote, text=text))
    return tuple(first.values())


def _masked(path: str, call: Call) -> Mark | None:
    if not (call.result and (lines := masked_lines(call))):
        return None
    return Mark(
        path=path,
        line=call.result.line,
        quote=lines[0][1],
        scope=scope_of(call, lines[0][1]),
        programs=tuple(programs_run(call)),
        lines=lines,
    )


def _errors(thread: Thread, session: Session, prices: PriceList) -> Iterator[Mark]:
    calls = thread.only(Call)
    compacted = min((event.line for event in thread.only(Compaction)), default=None)
    failures: dict[int, Mark] = {}
    spans: dict[int, int] = {}
    for index, call in enumerate(calls):
        if not (call.result and (error := error_of(call))):
            continue
        scope = scope_of(call, error)
        later = calls[index + 1 : index + 1 + CALLS_TO_RECOVER]
        got_past, remedy, spans[index] = _sequel(call, scope, later)
        is_telling = call.action != "shell" or call.outcome != "failed" or reads_as_an_error(error)
        traits = [*_traits(thread, session), f"with {call.tool}"]
        traits += ["after a compaction"] if compacted and compacted < call.line else []
        if call.action in ("read", "edit") and (suffix := PurePath(call.target).suffix):
            traits.append(f"in a {suffix} file")
        failures[index] = Mark(
            path=thread.path,
            line=call.result.line,
            quote=error[:300],
            text=signature_text(error) if is_telling or lasting_error(call) else "",
            scope=scope,
            programs=tuple(programs_run(call)),
            lines=error_lines(call, error),
            got_past=got_past,
            remedy=remedy,
            traits=tuple(traits),
            is_noise=is_noise(call) or is_a_slip(call, error),
        )
    for index, loss in lost_to_errors(thread, spans, prices).items() if spans else ():
        yield replace(failures[index], loss=loss)
    for notice in thread.only(Notice):
        hook, _, output = notice.text.partition(": ")
        if notice.kind == "hook_error" and (error := error_line(output.rpartition("code: ")[2])):
            watched = (
                scope_of(c) if c.action != "shell" else "shell"
                for c in calls
                if hook.endswith(f":{c.tool}")
            )
            yield Mark(
                path=thread.path,
                line=notice.line,
                quote=error[:300],
                text=signature_text(error),
                scope=next(watched, ""),
                lines=kept([error, *lines_of(output)]),
                traits=_traits(thread, session),
            )


def _sequel(failed: Call, scope: str, later: list[Call]) -> tuple[bool | None, str, int]:
    """Whether the same job then worked, what was done in between, and how many calls that took."""
    verdict, previous, span = None, "", 1
    for n, call in enumerate(later, 1):
        if failed.action == "shell":
            is_again = scope in everything_used(call)
        else:
            is_again = scope_of(call) == scope and (scope != "edit" or call.target == failed.target)
        if is_again and call.outcome == "ok" and not error_of(call):
            runner = steps_of(call.target) if call.action == "shell" else []
            prefixes = (" ".join(s[: s.index(scope) + 1]) for s in runner if scope in s[1:3])
            return True, next(prefixes, previous), n
        if is_again and call.outcome is not None:
            verdict, span = False, n
        elif call.request != failed.request and call.outcome == "ok":
            previous = scope_of(call) if call.action == "shell" else call.tool
    return verdict, "", span


def _remarks(thread: Thread, session: Session, prices: PriceList) -> Iterator[Mark]:
    first_work = next((e.line for e in thread.events if isinstance(e, Call | Reply)), None)
    for turn in thread.only(Turn):
        if turn.kind == "shell" or not turn.stands:
            continue
        for sentence in typed_sentences(turn.words):
            is_correction = turn.kind == "rejection" or is_corrective(sentence, turn.words)
            yield Mark(
                path=thread.path,
                line=turn.line,
                quote=sentence,
                text=point_of(sentence) if is_correction and len(turn.words) <= LONG_TURN else "",
                traits=_traits(thread, session) if is_correction else (),
                is_opening=first_work is None or turn.line < first_work,
                loss=lost_to_a_correction(thread, turn, prices) if is_correction else None,
            )


def _traits(thread: Thread, session: Session) -> tuple[str, ...]:
    traits = (
        session.in_main and f"in {PurePath(session.in_main).name}",
        thread.requests and f"by {thread.requests[0].model}",
        thread.kind == "subagent" and "in a sub-agent",
    )
    return tuple(trait for trait in traits if isinstance(trait, str) and trait)
