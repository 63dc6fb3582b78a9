"""Where the owner turned to a task that had no use for the conversation so far."""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from reflect_build.accounts.calls import TEST_AFFIX
from reflect_build.accounts.waste.ledger import on_lines
from reflect_build.records.clock import seconds_between
from reflect_build.records.session import Call, Thread, Turn
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.words import terms_in

BREAK_S = 1_800
_FILE = regex(
    r"(?<![\w-])(?:[\w.-]{1,80}[/\\])?[\w-]{1,80}(?:\.[\w-]{1,20})?\.[a-z]{1,5}\b(?![/(])"
)
# Running a script brings its output into the context, and none of its text.
_RUN = regex(r"(?:^|[&;|\n] *)(?:(?:[\w ]* )?(?:python3?|node|ruby|php|bash|sh) +|\./)\S+")
# A sentence that closes the last task, as "Thanks, that works." does.
_SIGN_OFF = regex(
    r"(?i)^(?:(?:ok(?:ay)?|thanks|thank you|great|good|nice|perfect|done|all|with|now|is|looks"
    r"|works|worked|fixed|merged|(?:that|this|it)(?:['’]s)?)\b[ ,]*){1,8}[.!]\s+"
)
_ANNOUNCED = regex(
    r"(?i)^\W*(?:(?:ok(?:ay)?|now|next|and|for|on|on ?to|a|an|completely)\W+){0,4}"
    r"(?:(?:new|next|different|separate|unrelated|switching|changing)"
    r" (?:task|topic|subject|question|job|note)s?\s*[:.,;—–-]"
    r"|unrelated\s*[:,]|something (?:\w+ )?(?:different|unrelated))"
)
# Any task may touch these, and a host's name is no file.
_COMMON = regex(
    r"(?i)(?:readme|changelog|claude|agents|gemini)\.md$|package\.json$|(?:pyproject|cargo)\.toml$"
    r"|\.(?:mod|sum|lock|com|org|net|io|dev|ai)$"
)
_PRONOUN = regex(r"(?i)\b(?:its?|this|that|these|those|them|yes|yeah|yep|no)\b")
_OWN_PRONOUN = regex(r"(?i)\band \w+ it\b|\ban? (?:[\w-]+ ){1,3}that\b")  # of its own subject
# Pasted output and the chores that finish a change belong to the work before them.
_REFERS_BACK = regex(
    r"(?im)^[\u276f$] |\b(?:tests?|lint\w*|docs|document(?:ation)?|changelog|accordingly)\b"
    r"|\b(?:also|too|again|same|still|above|earlier|instead|continue|go on|go ahead|proceed"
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


def paths_in(call: Call, *, run: bool = True) -> set[str]:
    """Each by its folder and name, so that an absolute path meets a relative one."""
    command = call.target[:500] if run else _RUN.sub("", call.target[:500])
    words = [call.target[-200:]] if call.action in ("read", "edit") else command.split()
    names = _FILE.findall(" ".join(word for word in words if "." in word))
    return {name.replace("\\", "/").removeprefix("./") for name in names}


def new_tasks(thread: Thread, first: int, last: int) -> Iterator[NewTask]:
    """On these lines. A task that is picked up again later was not over, so it ends nothing."""
    exchanges = _exchanges(thread, first, last)
    if len(exchanges) < 2:
        return
    files = [_source_files(each.calls) for each in exchanges]
    last_used = {name: n for n, names in enumerate(files) for name in names}
    held = (_source_files(each.calls, run=False) for each in exchanges)
    needed_until = accumulate((max((last_used.get(f, 0) for f in h), default=0) for h in held), max)
    last_file = max(last_used.values(), default=0)
    said: set[str] = set()
    has_edited = False
    for n, (before, now, needed) in enumerate(
        zip(exchanges, exchanges[1:], needed_until, strict=False), 1
    ):
        has_edited |= any(call.action == "edit" for call in before.calls)
        said.update(terms_in(before.turn.text[:300]))
        words = _SIGN_OFF.sub("", now.turn.words[:300])
        if _ANNOUNCED.match(words):
            yield NewTask(now.turn, "you said so")
        elif has_edited and needed < n <= last_file and _stands_alone(words):
            terms = set(terms_in(words))
            is_over = now.pause >= BREAK_S or any("git commit" in c.target for c in before.calls)
            if len(terms) >= 3 and len(terms & said) <= len(terms) / (2 if is_over else 5):
                yield NewTask(now.turn, "the work moved to other source files")


def _source_files(calls: list[Call], *, run: bool = True) -> set[str]:
    """By name alone, since a command may give no folder. A file's tests go by its name."""
    paths = {path for call in calls for path in paths_in(call, run=run) if not _COMMON.search(path)}
    return {TEST_AFFIX.sub("", path.rpartition("/")[2]) for path in paths}


def _stands_alone(request: str) -> bool:
    """A pronoun after a file's name may stand for that."""
    named = _FILE.search(request)
    opening = _OWN_PRONOUN.sub("", request[: named.start()] if named else request)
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
