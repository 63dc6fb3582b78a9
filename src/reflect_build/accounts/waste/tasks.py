"""Where the owner turned to a task that had no use for the conversation so far."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from reflect_build.accounts.waste.ledger import on_lines
from reflect_build.records.clock import seconds_between
from reflect_build.records.session import Call, Thread, Turn
from reflect_build.text.words import terms_in

BREAK_S = 1_800
_FILE = re.compile(
    r"(?<![\w-])(?:[\w.-]{1,80}[/\\])?[\w-]{1,80}(?:\.[\w-]{1,20})?\.[a-z]{1,5}\b(?![/(])"
)
_ANNOUNCED = re.compile(
    r"(?i)^\W*(?:(?:ok(?:ay)?|now|next|and|for|on ?to|a|an)\W+){0,4}"
    r"(?:(?:new|different|separate|unrelated) (?:task|topic|subject|question|job)\s*[:.,;—–-]"
    r"|unrelated\s*[:,]|something (?:\w+ )?(?:different|unrelated))"
)
# Any task may touch these, and a host's name is no file.
_COMMON = re.compile(
    r"(?i)(?:readme|changelog|claude|agents|gemini)\.md$|package\.json$|(?:pyproject|cargo)\.toml$"
    r"|\.(?:mod|sum|lock|com|org|net|io|dev|ai)$"
)
_PRONOUN = re.compile(r"(?i)\b(?:its?|this|that|these|those|them|yes|yeah|yep|no)\b")
_REFERS_BACK = re.compile(
    r"(?i)\b(?:also|too|again|same|still|above|earlier|instead|continue|go on|go ahead|proceed"
    r"|remaining|the rest|the plan|step|phase|option|commit|push|pr|ci|review\w*|findings?"
    r"|changes|you (?:just|said|did|made|wrote|found|suggested)|we (?:just|did|discussed))\b"
)


class NewTask(NamedTuple):
    turn: Turn
    why: str


class _Exchange(NamedTuple):
    turn: Turn
    pause: float
    calls: list[Call]


def files_in(call: Call) -> set[str]:
    """Each by its folder and name, so that an absolute path meets a relative one."""
    words = [call.target[-200:]] if call.action in ("read", "edit") else call.target[:500].split()
    names = _FILE.findall(" ".join(word for word in words if "." in word))
    return {name.replace("\\", "/").removeprefix("./") for name in names}


def new_tasks(thread: Thread, first: int, last: int) -> Iterator[NewTask]:
    """On these lines. A task that is picked up again later was not over, so it ends nothing."""
    exchanges = _exchanges(thread, first, last)
    files = [_source_files(each.calls) for each in exchanges]
    last_used = {name: n for n, names in enumerate(files) for name in names}
    needed_until = accumulate((max(map(last_used.__getitem__, f), default=0) for f in files), max)
    last_file = max(last_used.values(), default=0)
    said: set[str] = set()
    has_edited = False
    for n, (before, now, needed) in enumerate(
        zip(exchanges, exchanges[1:], needed_until, strict=False), 1
    ):
        has_edited |= any(call.action == "edit" for call in before.calls)
        said.update(terms_in(before.turn.text[:300]))
        words = now.turn.words[:300]
        if _ANNOUNCED.match(words):
            yield NewTask(now.turn, "you said so")
        elif has_edited and needed < n <= last_file and _stands_alone(words):
            terms = set(terms_in(words))
            is_over = now.pause >= BREAK_S or any("git commit" in c.target for c in before.calls)
            if len(terms) >= 3 and (is_over or len(terms & said) <= len(terms) / 5):
                yield NewTask(now.turn, "the work moved to other source files")


def _source_files(calls: list[Call]) -> set[str]:
    """By name alone, since a command may give no folder."""
    paths = set().union(*map(files_in, calls))
    return {path.rpartition("/")[2] for path in paths if not _COMMON.search(path)}


def _stands_alone(request: str) -> bool:
    """A pronoun after a file's name may stand for that."""
    named = _FILE.search(request)
    opening = request[: named.start()] if named else request
    return not _PRONOUN.search(opening) and not _REFERS_BACK.search(request)


def _exchanges(thread: Thread, first: int, last: int) -> list[_Exchange]:
    opening = (e.line for e in reversed(thread.up_to(first)) if isinstance(e, Turn))
    exchanges: list[_Exchange] = []
    latest = None
    for event in on_lines(thread.events, next(opening, first), last):
        if isinstance(event, Turn) and event.kind in ("prompt", "command"):
            exchanges.append(_Exchange(event, seconds_between(latest, event.at) or 0, []))
        elif isinstance(event, Call) and exchanges:
            exchanges[-1].calls.append(event)
        latest = event.at or latest
    return exchanges
