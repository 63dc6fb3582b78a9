"""One thread's spend, which waste rows draw on. What one row takes, no other can."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple, TypeVar

from reflect_build.accounts.tariffs import PriceList
from reflect_build.accounts.timeline import Gap, copied_until, gaps
from reflect_build.accounts.waste.rows import Place
from reflect_build.records.figures import dollars
from reflect_build.records.session import Call, Compaction, Session, Thread
from reflect_build.records.usage import Request
from reflect_build.text.plain import count_of

T = TypeVar("T")
_LINE = attrgetter("line")


def on_lines(ordered: Sequence[T], first: int, last: int) -> list[T]:
    """By bisection: a scan for each row would take minutes on a very long session."""
    start, end = bisect_left(ordered, first, key=_LINE), bisect_right(ordered, last, key=_LINE)
    return list(ordered[start:end])


class Charge(NamedTuple):
    usd: float | None
    derivation: str


class Ledger:
    def __init__(self, thread: Thread, session: Session, prices: PriceList) -> None:
        self.thread = thread
        self.session = session
        self.prices = prices
        self.calls = thread.only(Call)
        self.gaps = gaps(thread)
        self.untimed_to = copied_until(thread)
        self.delegates: list[Ledger] = []  # the main thread's sub-agents
        self.compactions = thread.only(Compaction)
        self._in_episode = bytearray()  # by line
        self._by_line = sorted(thread.requests, key=_LINE)
        self._requests = {request.key: request for request in thread.requests}
        self._left = {request.key: prices.cost(request) for request in thread.requests}
        self._calls_left = Counter(call.request for call in self.calls)
        self._calls_made = self._calls_left.copy()
        self._discounted: set[str] = set()

    def place(self, line: int) -> Place:
        return Place(self.thread.path, line)

    def gaps_within(self, first: int, last: int) -> list[Gap]:
        return on_lines(self.gaps, first + 1, last)

    def in_episode(self, line: int) -> bool:
        """An episode's row already accounts for everything on its lines."""
        return line < len(self._in_episode) and bool(self._in_episode[line])

    def is_spoken_for(self, request: Request) -> bool:
        """An episode has its cost, or the row of one of its calls has."""
        is_charged = self._calls_left[request.key] < self._calls_made[request.key]
        return is_charged or self.in_episode(request.line)

    def take_part(self, request: Request, usd: float) -> float:
        """Part of a request's cost, or as much of that as no row has yet."""
        left = self._left[request.key] or 0.0
        self._left[request.key] = left - min(usd, left)
        self._discounted.add(request.key)
        return min(usd, left)

    def take_call(self, call: Call) -> Charge:
        """A call's equal share of the response that made it."""
        request, left = self._requests.get(call.request), self._left.get(call.request)
        if request is None:
            return Charge(None, "no usage was recorded for the response that made the call")
        tokens = f"{request.tokens.prompt:,} prompt + {request.tokens.output:,} output tokens"
        if left is None:
            return Charge(None, f"{tokens} on {request.model}, which is unpriced")
        share = left / self._calls_left[request.key]
        self._left[request.key] = left - share
        self._calls_left[request.key] -= 1
        made = self._calls_made[request.key]
        less = ", less what other rows count" if request.key in self._discounted else ""
        shared = f", ÷ {made} calls" if made > 1 else ""
        tokens += ", at the cost that the agent recorded" * self.prices.is_recorded(request)
        return Charge(
            share, f"the response that made it: {tokens}{less}{shared} = {dollars(share)}"
        )

    def take_episode(
        self, first: int, last: int, during: tuple[datetime | None, datetime | None] = (None, None)
    ) -> Charge:
        """Every response on these lines, and those of any sub-agent that started `during` them."""
        taken = self._take_lines(first, last)
        start, end = during
        for agent in self.delegates if start and end else ():
            began = next((request.at for request in agent.thread.requests), None)
            if start and end and began and start <= began <= end:
                taken += agent._take_lines(0, agent.last_line)
        costs = [cost for _, cost in taken if cost is not None]
        usd = sum(costs) if costs else None
        prompt = sum(request.tokens.prompt for request, _ in taken)
        output = sum(request.tokens.output for request, _ in taken)
        return Charge(
            usd,
            f"{count_of(len(taken), 'response')} on lines {first}–{last}: {prompt:,} prompt"
            f" + {output:,} output tokens = {dollars(usd)}",
        )

    @cached_property
    def last_line(self) -> int:
        results = (call.result.line for call in self.calls if call.result)
        return max((self.thread.last_line, *results, *(r.line for r in self.thread.requests)))

    def _take_lines(self, first: int, last: int) -> list[tuple[Request, float | None]]:
        # Some formats record a response's usage only after its calls.
        made = (self._requests.get(call.request) for call in on_lines(self.calls, first, last))
        near = {r.key: r for r in (*on_lines(self._by_line, first, last), *filter(None, made))}
        span = [r for r in sorted(near.values(), key=_LINE) if not self.in_episode(r.line)]
        taken = [(request, self._left[request.key]) for request in span]
        self._left.update({request.key: 0.0 for request, cost in taken if cost is not None})
        lines = [first, last, *(request.line for request in span)]
        start, end = min(lines), max(lines) + 1
        self._in_episode += bytes(max(0, end - len(self._in_episode)))
        self._in_episode[start:end] = b"\1" * (end - start)
        return taken
