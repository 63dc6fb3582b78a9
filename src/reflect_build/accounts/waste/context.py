"""What a thread's requests carried. Each row takes a span of the prompt, which no other can."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

from reflect_build.accounts.waste.ledger import Ledger, on_lines
from reflect_build.records.figures import dollars
from reflect_build.records.usage import Rates, Request
from reflect_build.text.plain import count_of

PREFIX_TOKENS = range(5_000, 100_000)  # a larger first prompt is a resumed session's history
USUAL_PREFIX = 30_000
# What a fresh start is taken to cost: a summary, and then that and the files that are read again.
SUMMARY_TOKENS = 5_000
REBUILT_TOKENS = 30_000
_SHRUNK = 0.8  # a prompt this much smaller than the last has lost part of the conversation


class Carried(NamedTuple):
    usd: float
    responses: int
    derivation: str


class Remedy(NamedTuple):
    usd: float
    derivation: str


class _Claim(NamedTuple):
    start: int
    end: int
    first_line: int
    last_line: int


class Context:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.requests = [r for r in ledger.thread.requests if r.tokens.prompt and not r.side]
        self.stretches: list[list[Request]] = []  # in each, a prompt holds the one before it
        for request in self.requests:
            if self.stretches and self._follows(self.stretches[-1][-1], request):
                self.stretches[-1].append(request)
            else:
                self.stretches.append([request])
        self.smallest = min((request.tokens.prompt for request in self.requests), default=0)
        self.prefix = self.smallest if self.smallest < PREFIX_TOKENS.stop else USUAL_PREFIX
        self._claims: list[_Claim] = []

    def _follows(self, before: Request, request: Request) -> bool:
        compacted = on_lines(self.ledger.compactions, before.line + 1, request.line - 1)
        return not compacted and request.tokens.prompt > before.tokens.prompt * _SHRUNK

    def price(self, requests: Sequence[Request], start: int, end: int = sys.maxsize) -> Carried:
        """What reading this span from the cache cost these requests, less what other rows have."""
        return self._carried(self._reads(requests, start, end), len(requests), end - start)

    def take(self, requests: Sequence[Request], start: int, end: int = sys.maxsize) -> Carried:
        reads = self._reads(requests, start, end)
        taken = [(r, tokens, self.ledger.take_part(r, usd)) for r, tokens, usd in reads]
        if requests:
            self._claims.append(_Claim(start, end, requests[0].line, requests[-1].line))
        return self._carried(taken, len(requests), end - start)

    def _reads(
        self, requests: Sequence[Request], start: int, end: int
    ) -> list[tuple[Request, int, float]]:
        first, last = (requests[0].line, requests[-1].line) if requests else (0, 0)
        claims = sorted(
            claim
            for claim in self._claims
            if claim.start < end and claim.end > start
            if claim.first_line <= last and claim.last_line >= first
        )
        reads = []
        for request in requests:
            top, free, reached = min(end, request.tokens.cache_read), 0, start
            if top <= start or self.ledger.is_spoken_for(request):
                continue
            for claim in claims:
                if claim.first_line <= request.line <= claim.last_line:
                    free += max(0, min(claim.start, top) - reached)
                    reached = max(reached, claim.end)
            free += max(0, top - reached)
            if free and (rates := self.ledger.prices.rates(request)):
                reads.append((request, free, free * rates.cache_read / 1e6))
        return reads

    @staticmethod
    def _carried(reads: list[tuple[Request, int, float]], requests: int, size: int) -> Carried:
        tokens, usd = sum(read[1] for read in reads), sum(read[2] for read in reads)
        responses = count_of(len(reads), "response")
        amount = f"{size:,} tokens × {responses}"
        if tokens != size * requests:
            amount = f"{tokens:,} tokens over {responses} (less cache misses and other rows' parts)"
        rate = per_million(usd / tokens * 1e6 if tokens else 0)
        return Carried(usd, len(reads), f"{amount} × {rate} per million to read = {dollars(usd)}")

    def rates(self, request: Request) -> Rates | None:
        """With the price of the kind of cache write that this request made."""
        rates = self.ledger.prices.rates(request)
        if rates is None or not request.hour_writes:
            return rates
        hourly = request.hour_writes / request.tokens.cache_write
        write = hourly * rates.cache_write_1h + (1 - hourly) * rates.cache_write
        return Rates(rates.input, rates.output, rates.cache_read, write, rates.cache_write_1h)


def cost_of(rates: Rates, *, read: int = 0, output: int = 0, written: int = 0) -> Remedy:
    parts = [
        (read, "read", rates.cache_read),
        (output, "output", rates.output),
        (written, "written", rates.cache_write),
    ]
    return Remedy(
        sum(tokens * rate for tokens, _, rate in parts) / 1e6,
        " + ".join(f"{n:,} {verb} at {per_million(rate)}" for n, verb, rate in parts if n)
        + " per million",
    )


def net_of(usd: float, derivation: str, remedy: Remedy, name: str) -> str:
    net = usd - remedy.usd
    return (
        f"{derivation}; {name} would cost about {dollars(remedy.usd)} ({remedy.derivation}),"
        f" and save {dollars(net) + ' net' if net > 0 else 'nothing'}"
    )


def per_million(rate: float) -> str:
    """With a third decimal where cents would spoil the arithmetic."""
    return f"${rate:.3f}".removesuffix("0")
