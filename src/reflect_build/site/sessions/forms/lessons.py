"""The lessons that our hook put in front of the agent, or refused a call with."""

from collections.abc import Iterator
from heapq import merge
from operator import attrgetter

from reflect_build.records.session import Call, Event, Notice, Thread
from reflect_build.text.patterns.lazy import regex

_RECALLED = regex(r"(?m)^\[lesson [0-9a-f]{12}\] (.+)")
_GUARD = regex(r"(?m)^(?:.{0,300}: )?\[guard [0-9a-f]{12}\] (.+)")
_APPENDED = regex(r"(?m)^From this project's approved lessons.*(?:\n\[lesson [0-9a-f]{12}\] .+)+")


class Lesson(Notice, frozen=True, kw_only=True, tag="Lesson"):
    """On the line that records its delivery."""


def with_lessons(thread: Thread) -> list[Event]:
    return list(merge(thread.events, _delivered(thread), key=attrgetter("line")))


def _delivered(thread: Thread) -> Iterator[Lesson]:
    for n, each in enumerate(sorted(thread.injections, key=attrgetter("line"))):
        for m, words in enumerate(_RECALLED.findall(each.text)):
            key = f"lesson:{n}:{m}"
            yield Lesson(key=key, line=each.line, at=each.at, kind="report", text=words)


def guards_of(call: Call) -> list[str]:
    """A call that worked, or a command that failed, may only have printed such words."""
    if not call.result or call.outcome == "ok" or "[guard " not in call.result.text:
        return []
    opening = _GUARD.match(call.result.text)
    return _GUARD.findall(call.result.text) if opening or call.outcome == "denied" else []


def without_lessons(output: str) -> str:
    """OpenCode's plugin can only add them to a tool's output."""
    return _APPENDED.sub("", output).rstrip() if "[lesson " in output else output
