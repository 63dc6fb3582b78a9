"""A command that failed for a reason that will hold next time, and the form that then worked."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from reflect_build.accounts.calls import relative_to, steps_of
from reflect_build.records.findings import Citation, Draft
from reflect_build.records.session import Call, Session, Thread, Turn
from reflect_build.records.text import clipped_parts, shorten

MOST_CALLS_BETWEEN = 6
LONGEST_COMMAND = 140

# Failures of the environment or of usage. A failing test or a missing file passes with the task.
_LASTING = re.compile(
    r"(?i)command not found|: not found$|is not recognized as|no module named|missing script"
    r"|externally.managed|(?:unknown|unrecogni[sz]ed|invalid|illegal|unexpected|no such)"
    r" (?:option|flag|argument|(?:sub)?command|shorthand flag)|flag provided but not defined"
    r"|permission denied|no rule to make target|env(?:ironment)? var.*(?:missing|required)"
    r"|must be (?:set|run)|is not set|requires (?:node|python|go)|unsupported engine"
)
_PROBES = frozenset({"which", "type", "ls", "cat", "find", "grep", "head", "tail", "pwd", "test"})
_REDIRECTION = re.compile(r"\s+\d?>&?\s?\S+")


def failure_then_fix(session: Session) -> Iterator[Draft]:
    for thread in session.threads:
        events = [event for event in thread.events if isinstance(event, Call | Turn)]
        for index, failed in enumerate(events):
            if (
                isinstance(failed, Call)
                and failed.action == "shell"
                and (error := _lasting_error(failed))
            ):
                later = events[index + 1 : index + 2 + MOST_CALLS_BETWEEN]
                if fix := _fix_for(failed, error, later):
                    yield _draft(session, thread, failed, error, fix)


def _lasting_error(call: Call) -> str | None:
    if call.result is None or call.outcome != "failed":
        return None
    lines = (line.strip() for part in clipped_parts(call.result.text) for line in part.split("\n"))
    return next((line for line in lines if len(line) < 300 and _LASTING.search(line)), None)


def _fix_for(failed: Call, error: str, later: list[Call | Turn]) -> Call | None:
    """The next success that does the same job in another way."""
    attempt = _failing_step(failed.target, error)
    for call in later:
        if not isinstance(call, Call) or not attempt:
            continue
        if call.action == "edit" and call.outcome == "ok":
            return None  # the edit may be what fixed it
        if call.action != "shell" or call.result is None or call.outcome != "ok":
            continue
        if _tidy(call.target) == _tidy(failed.target):
            return None  # it works as it is by now
        if not _LASTING.search(call.result.text) and _does_the_same(attempt, call.target):
            return call
    return None


def _failing_step(command: str, error: str) -> list[str]:
    steps = [step for step in steps_of(_tidy(command)) if step[0] not in _PROBES]
    named = set(re.findall(r"[\w.+-]+", error))
    blamed = [step for step in steps if named & {PurePosixPath(word).name for word in step}]
    return next(iter(blamed or steps), [])


def _does_the_same(attempt: list[str], command: str) -> bool:
    wanted = [PurePosixPath(word).name for word in attempt]
    for step in steps_of(_tidy(command)):
        words = [PurePosixPath(word).name for word in step]
        if step[0] in _PROBES or {"install", "add", "--help", "--version"} & (
            set(words) - set(wanted)
        ):
            continue
        shared = sum(
            block.size for block in SequenceMatcher(None, wanted, words).get_matching_blocks()
        )
        if shared / len(wanted) >= 0.5 and (shared > 1 or len(wanted) <= 2):
            return True
    return False


def _draft(session: Session, thread: Thread, failed: Call, error: str, fix: Call) -> Draft:
    assert failed.result
    attempt = _failing_step(failed.target, error)
    program = PurePosixPath(attempt[0]).name
    before, after = (
        _tidy(relative_to(text, session.project)) for text in (" ".join(attempt), fix.target)
    )
    before, after = _without_shared_operands(before, after)
    too_long = max(len(before), len(after)) > LONGEST_COMMAND or "`" in before + after
    before, after = shorten(before, LONGEST_COMMAND), shorten(after, LONGEST_COMMAND)
    cause = shorten(
        re.sub(
            r"^(?:\S*sh|\(eval\)):(?: line)? ?(?:\d+:)? ?", "", relative_to(error, session.project)
        ),
        100,
    )
    return Draft(
        kind="knowledge",
        claim=f"Run `{after}` here: `{before}` fails with “{cause}”.",
        citations=(
            Citation(path=thread.path, line=failed.result.line, quote=error),
            Citation(path=thread.path, line=fix.line, quote=clipped_parts(fix.target)[0]),
        ),
        origin="failure then fix",
        score=0.3 if too_long else 0.55,
        why="a command failed, and another form of it worked",
        title=f"How to run {program} here",
        tool=program,
        shortfall="the commands look specific to one task" if too_long else "",
    )


def _without_shared_operands(before: str, after: str) -> tuple[str, str]:
    """The files that both forms were run on belong to the task, not to the lesson."""
    old, new = before.split(), after.split()
    while min(len(old), len(new)) > 1 and old[-1] == new[-1] and re.search(r"[/.]|^-", old[-1]):
        old, new = old[:-1], new[:-1]
    return " ".join(old), " ".join(new)


def _tidy(command: str) -> str:
    """Without the plumbing that only shapes the output."""
    return re.sub(r"\s*\|\s*(?:head|tail)\b[^|;&\n]*", "", _REDIRECTION.sub("", command)).strip()
