"""Tokens and list-price cost."""

import math
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from reflect_build.accounts.prices import PriceList
from reflect_build.records.figures import dollars
from reflect_build.records.text import count_of
from reflect_build.records.usage import Request, Tokens


class Bill(Struct, frozen=True):
    requests: int
    tokens: Tokens
    usd: float | None  # of the priced requests; None if there are none
    unpriced: tuple[str, ...]  # models
    unfinished: int  # responses whose final output count was never written

    @property
    def cost(self) -> str:
        text = dollars(self.usd, "unpriced" if self.requests else "unmetered")
        return f"{text} (partial)" if self.unpriced and self.usd is not None else text

    @property
    def caveats(self) -> list[str]:
        notes = []
        if self.unpriced:
            models = ", ".join(self.unpriced)
            notes.append(f"No list price for {models}: add one under [prices] in reflect.toml.")
        if self.unfinished:
            notes.append(
                f"Output is a lower bound: the final count was never written for"
                f" {self.unfinished:,} of {count_of(self.requests, 'response')}."
            )
        return notes


def bill(requests: Iterable[Request], prices: PriceList) -> Bill:
    costs = [(request, prices.cost(request)) for request in requests]
    priced = [cost for _, cost in costs if cost is not None]
    return Bill(
        requests=len(costs),
        tokens=sum((request.tokens for request, _ in costs), Tokens()),
        usd=math.fsum(priced) if priced else None,
        unpriced=tuple(sorted({request.model for request, cost in costs if cost is None})),
        unfinished=sum(not request.finished for request, _ in costs),
    )


def bills_by_model(requests: Iterable[Request], prices: PriceList) -> dict[str, Bill]:
    by_model = defaultdict(list)
    for request in requests:
        by_model[request.model].append(request)
    return {model: bill(by_model[model], prices) for model in sorted(by_model)}
