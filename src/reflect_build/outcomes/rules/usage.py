"""The little of a session that says what a rule cost in it, and what our hook did there."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from reflect_build.accounts.billing import prices_for, prices_stamp
from reflect_build.accounts.tariffs import PriceList
from reflect_build.delivery.guards import Act, steps_in
from reflect_build.outcomes.recurrence.marks import RECALLED
from reflect_build.records.session import Call, Compaction, Injection, Session, Thread, Turn
from reflect_build.records.usage import Request
from reflect_build.sessions.library import Library, chosen_sessions
from reflect_build.sessions.results import derive_each
from reflect_build.settings.resolve import Settings
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import shorten

CACHED_FROM = 0.9  # of the opening prompt, at whose end the rules come
_GUARD = regex(r"(?m)^(?:.{0,200}: )?\[guard ([0-9a-f]{12})\] ")


class Carriage(Struct, frozen=True, array_like=True, gc=False):
    """The requests that carried a text, and what each of its tokens cost over them."""

    cached: int = 0
    fresh: int = 0
    unpriced: int = 0
    usd_per_million: float = 0

    @property
    def requests(self) -> int:
        return self.cached + self.fresh + self.unpriced

    def __add__(self, other: "Carriage") -> "Carriage":
        return Carriage(
            self.cached + other.cached,
            self.fresh + other.fresh,
            self.unpriced + other.unpriced,
            self.usd_per_million + other.usd_per_million,
        )


class Firing(NamedTuple):
    key: str  # empty for one of the owner's turns, which places a firing that only the log has
    is_refusal: bool
    identity: str  # the same in every transcript that replays it
    path: str
    line: int
    at: datetime | None
    quote: str
    carriage: Carriage
    known_after: int = 0  # the line after which the agent had the lesson


class Usage(Struct, frozen=True, kw_only=True):
    session: str
    agent: str
    started: datetime | None
    ended: datetime | None
    folder: str  # where it was started
    whole: Carriage  # of a text that is there from the start
    unpriced: tuple[str, ...]  # models
    opened: tuple[dict[str, Carriage], ...]  # in each context, from when a file was first opened
    firings: tuple[Firing, ...]
    turns: tuple[Firing, ...]


def usages_of(library: Library, settings: Settings) -> list[Usage]:
    prices, sessions = prices_for(library, settings), chosen_sessions(library, settings)
    stamp = prices_stamp(settings)
    return derive_each(library, "usage", Usage, lambda s: _usage(s, prices), sessions, stamp)


def _usage(session: Session, prices: PriceList) -> Usage:
    threads = [_Meter(t, prices) for t in session.threads if t.kind != "housekeeping"]
    unpriced = {request.model for request in session.requests if not prices.rates(request)}
    return Usage(
        session=session.id,
        agent=session.harness,
        started=session.started,
        ended=session.ended,
        folder=session.in_main or "",
        whole=sum((meter.whole for meter in threads), Carriage()),
        unpriced=tuple(sorted(unpriced)),
        opened=tuple(each for meter in threads for each in _opened(meter, session.project or "")),
        firings=tuple(firing for meter in threads for firing in _firings(meter)),
        turns=tuple(
            Firing("", False, "", session.main.path, turn.line, turn.at, "", main.after(turn.line))
            for main in threads[:1]
            for turn in session.turns
        ),
    )


class _Meter:
    """A text is paid for afresh when it arrives, and then by every request until a compaction."""

    def __init__(self, thread: Thread, prices: PriceList) -> None:
        self.thread, self._prices = thread, prices
        asked = (each for each in thread.requests if each.tokens.prompt and not each.side)
        self._requests = sorted(asked, key=lambda request: request.line)
        self._lines = [request.line for request in self._requests]
        self._compactions = [event.line for event in thread.only(Compaction)]
        opening = min((request.tokens.prompt for request in self._requests), default=0)
        each = [self._of(r, r.tokens.cache_read >= CACHED_FROM * opening) for r in self._requests]
        self.whole = sum(each, Carriage())
        self._later = [Carriage()] * len(each)
        for n in reversed(range(len(each) - 1)):
            if self.context_at(self._lines[n]) == self.context_at(self._lines[n + 1]):
                self._later[n] = each[n + 1] + self._later[n + 1]

    def context_at(self, line: int) -> int:
        return bisect_right(self._compactions, line)

    def after(self, line: int) -> Carriage:
        n = bisect_right(self._lines, line)
        if n == len(self._lines) or self.context_at(self._lines[n]) != self.context_at(line):
            return Carriage()
        return self._of(self._requests[n], is_cached=False) + self._later[n]

    def _of(self, request: Request, is_cached: bool) -> Carriage:
        if (rates := self._prices.rates(request)) is None:
            return Carriage(unpriced=1)
        if is_cached:
            return Carriage(cached=1, usd_per_million=rates.cache_read)
        written = rates.cache_write_1h if request.hour_writes else rates.cache_write
        rate = written if request.tokens.cache_write else rates.input
        return Carriage(fresh=1, usd_per_million=rate)


def _opened(meter: _Meter, root: str) -> Sequence[dict[str, Carriage]]:
    contexts: dict[int, dict[str, Carriage]] = {}
    for call in meter.thread.only(Call):
        if call.action in ("read", "edit") and call.outcome == "ok":
            for step in steps_in(Act(edited=(call.target,), root=root)):
                opened = contexts.setdefault(meter.context_at(call.line), {})
                opened.setdefault(step.typed, meter.after(call.line))
    return list(contexts.values())


def _firings(meter: _Meter) -> Iterator[Firing]:
    thread = meter.thread
    for each in thread.injections:
        for key in dict.fromkeys(RECALLED.findall(each.text)):
            identity, carriage = f"{thread.name} {each.at or each.line}", meter.after(each.line)
            line, quote, last = _cause_of(each, thread)
            yield Firing(key, False, identity, thread.path, line, each.at, quote, carriage, last)
    for call in thread.only(Call):
        if call.result and call.outcome != "ok" and _GUARD.match(call.result.text):
            for key in dict.fromkeys(_GUARD.findall(call.result.text)):
                quote, carriage = shorten(call.target, 200), meter.after(call.line)
                yield Firing(key, True, call.key, thread.path, call.line, call.at, quote, carriage)


def _cause_of(injection: Injection, thread: Thread) -> tuple[int, str, int]:
    """The line and words of the prompt or call. A lesson arrives only with the call's result."""
    kind = Turn if injection.event == "UserPromptSubmit" else Call
    earlier = reversed(thread.up_to(injection.line))
    cause = next((event for event in earlier if isinstance(event, kind)), None)
    if isinstance(cause, Call):
        last = max(injection.line, cause.result.line if cause.result else 0)
        return cause.line, shorten(cause.target, 200), last
    if isinstance(cause, Turn):
        return cause.line, shorten(cause.text, 200), injection.line
    return injection.line, injection.event, injection.line
