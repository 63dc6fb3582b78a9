"""A lead: a command that was turned down, and a similar one that then worked."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

from reflect_build.accounts.calls import LOOKING, SHELL_PREFIX, lasting_error, relative_to, steps_of
from reflect_build.records.findings import Citation, Draft
from reflect_build.records.session import Call, Session, Turn
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import clipped_parts, shorten

MOST_CALLS_BETWEEN = 6
LONGEST_COMMAND = 90

_NOT_THE_JOB = frozenset({"install", "add", "--help", "--version"})
_PLUMBING = regex(r"\s+\d?>&?\s?\S+|\s*\|\s*(?:head|tail)\b[^|;&\n]*")
_REDIRECTION = regex(r"[\d&]?>")


class _Pair(NamedTuple):
    error: str
    attempt: list[str]  # the words of the step that failed
    remedy: list[str]
    fix: Call


def failure_then_fix(session: Session) -> Iterator[Draft]:
    for thread in session.threads:
        events = [event for event in thread.events if isinstance(event, Call | Turn)]
        for index, failed in enumerate(events):
            if not isinstance(failed, Call) or failed.action != "shell" or failed.result is None:
                continue
            if pair := _pair(failed, events[index + 1 : index + 2 + MOST_CALLS_BETWEEN]):
                program = _names(pair.attempt)[0]
                yield Draft(
                    kind="knowledge",
                    claim=relative_to(_claim(pair), session.project),
                    citations=(
                        Citation(path=thread.path, line=failed.result.line, quote=pair.error),
                        Citation(
                            path=thread.path,
                            line=pair.fix.line,
                            quote=clipped_parts(pair.fix.target)[0],
                        ),
                    ),
                    origin="failure then fix",
                    score=0.5,
                    why="a command failed, and another form of it worked",
                    doubt="another form worked, but the first may have been only a slip",
                    title=f"How to run {program} here",
                    tool=program,
                )


def _pair(failed: Call, later: list[Call | Turn]) -> _Pair | None:
    """The next success that does the same job in another way."""
    error = lasting_error(failed)
    attempt = _failing_step(failed, error) if error else None
    for call in later if attempt else ():
        if not isinstance(call, Call) or call.outcome != "ok" or not (error and attempt):
            continue
        if call.action == "edit" or _tidy(call.target) == _tidy(failed.target):
            return None  # something else was changed, so the command was not at fault
        if (
            call.action == "shell"
            and not lasting_error(call)
            and (remedy := _remedy(attempt, call))
        ):
            return _Pair(error, attempt, remedy, call)
    return None


def _failing_step(failed: Call, error: str) -> list[str] | None:
    steps = _work(failed.target)
    named = set(re.findall(r"[\w.+-]+", error))
    blamed = [step for step in steps if named.intersection(_names(step))]
    return next(iter(blamed or (steps if failed.failed else ())), None)


def _remedy(attempt: list[str], call: Call) -> list[str] | None:
    """The step that matches the attempt, after whatever prepared its environment."""
    command, wanted = call.target, _names(attempt)
    for step in _work(command):
        words = _names(step)
        if _NOT_THE_JOB & (set(words) - set(wanted)):
            continue
        shared = sum(b.size for b in SequenceMatcher(None, wanted, words).get_matching_blocks())
        if 2 * shared >= len(wanted) and (shared > 1 or len(wanted) <= 2):
            setup = re.findall(
                r"(?:\b(?:source|export)|(?<!\S)\.) \S+ &&|\bsudo\b|\b[A-Z_]+=\S+", command
            )
            remedy = [*" ".join(setup).split(), *step] if step == attempt else step
            return None if remedy == attempt else remedy
    return None


def _claim(pair: _Pair) -> str:
    old, new = pair.attempt, pair.remedy
    cause = shorten(SHELL_PREFIX.sub("", pair.error), 100)
    # The files and flags that both forms end with belong to the task, not to the lesson.
    while min(len(old), len(new)) > 1 and old[-1] == new[-1] and re.search(r"[/.]|^-", old[-1]):
        old, new = old[:-1], new[:-1]
    if max(len(" ".join(words)) for words in (old, new)) <= LONGEST_COMMAND:
        return f"Run {_code(new)} here: {_code(old)} fails with “{cause}”."
    dropped, added = ([word for word in a if word not in b] for a, b in ((old, new), (new, old)))
    changes = [
        f"{how} {_code(words)}" for how, words in (("without", dropped), ("with", added)) if words
    ]
    return (
        f"`{_names(old)[0]}` fails here with “{cause}”; it works"
        f" {' and '.join(changes) or 'reordered'}."
    )


def _code(words: list[str]) -> str:
    return f"`{shorten(' '.join(words).replace('`', ''), LONGEST_COMMAND)}`"


def _names(words: list[str]) -> list[str]:
    return [PurePosixPath(word).name or word for word in words]


def _work(command: str) -> list[list[str]]:
    """Its steps, without redirections or the steps that only look."""
    steps = (step for step in steps_of(command) if step[0] not in LOOKING)
    plain = (list(takewhile(lambda word: not _REDIRECTION.match(word), step)) for step in steps)
    return list(filter(None, plain))


def _tidy(command: str) -> str:
    """What a plain retry shares with the first try."""
    return _PLUMBING.sub("", command).strip(" \n()")
