"""Tokens, and their cost at list price or else as the agent recorded it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import astuple

from reflect_build.accounts.tariffs import PriceList
from reflect_build.records.figures import dollars
from reflect_build.records.usage import Request, Tokens
from reflect_build.text.plain import count_of


class Bill(Struct, frozen=True):
    requests: int
    tokens: Tokens
    usd: float | None  # of the priced requests; None if there are none
    unpriced: tuple[str, ...]  # models
    unfinished: int  # responses whose final output count was never written
    recorded: tuple[str, ...] = ()  # models with no list price, whose cost the agent recorded
    recorded_usd: float = 0.0  # their part of `usd`

    @property
    def cost(self) -> str:
        text = dollars(self.usd, "unpriced" if self.requests else "unmetered")
        marks = ["partial"] if self.unpriced and self.usd is not None else []
        if self.recorded:
            marks.append("recorded" if self._is_all_recorded else "part recorded")
        return f"{text} ({', '.join(marks)})" if marks else text

    @property
    def basis(self) -> str:
        if not self.recorded:
            return "at list price"
        return "at list price or " * (not self._is_all_recorded) + "by the agent's own count"

    @property
    def _is_all_recorded(self) -> bool:
        return math.isclose(self.recorded_usd, self.usd or 0)

    @property
    def caveats(self) -> list[str]:
        notes = []
        if self.unpriced:
            models = ", ".join(self.unpriced)
            notes.append(f"No list price for {models}: add one under [prices] in reflect.toml.")
        if self.recorded:
            notes.append(
                f"The cost of {', '.join(self.recorded)}, {dollars(self.recorded_usd)}, is what the"
                " agent recorded, as the price table has none."
            )
        if self.unfinished:
            notes.append(
                f"Output is a lower bound: the final count was never written for"
                f" {self.unfinished:,} of {count_of(self.requests, 'response')}."
            )
        return notes


def bill(requests: Iterable[Request], prices: PriceList) -> Bill:
    billed = list(requests)
    costs = list(map(prices.cost, billed))
    priced = [cost for cost in costs if cost is not None]
    unpriced = (each.priced_as for each, cost in zip(billed, costs, strict=True) if cost is None)
    recorded = [each for each in billed if each.usd and prices.is_recorded(each)]
    return Bill(
        requests=len(billed),
        tokens=_sum([each.tokens for each in billed]),
        usd=math.fsum(priced) if priced else None,
        unpriced=tuple(sorted(set(unpriced))) if len(priced) < len(billed) else (),
        unfinished=[each.finished for each in billed].count(False),
        recorded=tuple(sorted({each.priced_as for each in recorded})),
        recorded_usd=math.fsum(each.usd or 0 for each in recorded),
    )


def total_of(bills: Sequence[Bill]) -> Bill:
    priced = [each.usd for each in bills if each.usd is not None]
    return Bill(
        requests=sum(each.requests for each in bills),
        tokens=_sum(each.tokens for each in bills),
        usd=math.fsum(priced) if priced else None,
        unpriced=tuple(sorted({model for each in bills for model in each.unpriced})),
        unfinished=sum(each.unfinished for each in bills),
        recorded=tuple(sorted({model for each in bills for model in each.recorded})),
        recorded_usd=math.fsum(each.recorded_usd for each in bills),
    )


def _sum(counts: Iterable[Tokens]) -> Tokens:
    return Tokens(*map(sum, zip(*map(astuple, counts), strict=True)))


def bills_by_model(requests: Iterable[Request], prices: PriceList) -> dict[str, Bill]:
    by_model = defaultdict(list)
    for request in requests:
        by_model[request.model].append(request)
    return {model: bill(by_model[model], prices) for model in sorted(by_model)}
