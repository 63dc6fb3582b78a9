"""One thread's spend, which waste rows draw on. What one row takes, no other can."""

from collections import Counter
from typing import NamedTuple

from reflect_build.accounts.prices import PriceList
from reflect_build.accounts.waste.rows import Place
from reflect_build.records.figures import dollars
from reflect_build.records.session import Call, Thread
from reflect_build.records.text import count_of
from reflect_build.records.usage import Request


class Charge(NamedTuple):
    usd: float | None
    derivation: str


class Ledger:
    def __init__(self, thread: Thread, project: str | None, prices: PriceList) -> None:
        self.thread = thread
        self.project = project
        self.prices = prices
        self.calls = thread.only(Call)
        self.explained: set[str] = set()  # calls that a row already accounts for
        self._requests = {request.key: request for request in thread.requests}
        self._left = {request.key: prices.cost(request) for request in thread.requests}
        self._calls_left = Counter(call.request for call in self.calls)
        self._calls_made = self._calls_left.copy()
        self._discounted: set[str] = set()

    def place(self, line: int) -> Place:
        return Place(self.thread.path, line)

    def take_premium(self, request: Request, usd: float) -> float:
        """Part of a request's cost, before its calls share the rest."""
        left = self._left[request.key] or 0.0
        self._left[request.key] = left - min(usd, left)
        self._discounted.add(request.key)
        return min(usd, left)

    def take_call(self, call: Call) -> Charge:
        """A call's equal share of the response that made it."""
        self.explained.add(call.key)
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
        rewrite = ", less its cache rewrite" if request.key in self._discounted else ""
        shared = f", ÷ {made} calls" if made > 1 else ""
        return Charge(
            share, f"the response that made it: {tokens}{rewrite}{shared} = {dollars(share)}"
        )

    def take_span(self, calls: list[Call]) -> Charge:
        """Every response from the one that made the first call to the one that made the last."""
        self.explained.update(call.key for call in calls)
        made = {call.request for call in calls}
        first, last = calls[0].line, calls[-1].line
        span = [r for r in self.thread.requests if r.key in made or first <= r.line <= last]
        self.explained.update(
            call.key for call in self.calls if call.request in made and call.failed
        )
        costs = [cost for request in span if (cost := self._left[request.key]) is not None]
        self._left.update({r.key: 0.0 for r in span if self._left[r.key] is not None})
        usd = sum(costs) if costs else None
        prompt = sum(request.tokens.prompt for request in span)
        output = sum(request.tokens.output for request in span)
        rewrites = ", less cache rewrites" if self._discounted & {r.key for r in span} else ""
        return Charge(
            usd,
            f"{count_of(len(span), 'response')} on lines {first}–{last}: {prompt:,} prompt"
            f" + {output:,} output tokens{rewrites} = {dollars(usd)}",
        )
