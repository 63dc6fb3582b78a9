"""Prompt text that was cached, and had to be written to the cache again."""

from collections.abc import Iterator
from itertools import pairwise

from reflect_build.accounts.waste.ledger import Ledger, on_lines
from reflect_build.accounts.waste.rows import WasteRow
from reflect_build.records.clock import seconds_between
from reflect_build.records.figures import dollars, duration
from reflect_build.records.usage import Request

THRESHOLD_TOKENS = 5_000
_COMPACTED = "Compaction replaces the prompt."
_UNKNOWN = "No cause is recorded; a change of tools or mode can do it."
_LIFETIME_S = {False: 300, True: 3_600}  # by whether the cache was written for an hour


def cache_rewrites(ledger: Ledger) -> Iterator[WasteRow]:
    """A warm request reads about what the one before it read and wrote."""
    requests = [r for r in ledger.thread.requests if r.tokens.prompt and not r.side]
    hour_cache = False
    for before, request in pairwise(requests):
        if before.tokens.cache_write:
            hour_cache = before.hour_writes > 0
        cached = before.tokens.cache_read + before.tokens.cache_write
        rewritten = min(cached - request.tokens.cache_read, request.tokens.cache_write)
        if rewritten > THRESHOLD_TOKENS and not ledger.in_episode(request.line):
            why, fix = _cause(ledger, before, request, _LIFETIME_S[hour_cache])
            usd, arithmetic = _premium(ledger, request, rewritten)
            yield WasteRow(
                cause="cache rewrite",
                what=f"{rewritten:,} cached tokens were written again: {why}",
                kind="structural",
                usd=usd,
                derivation=arithmetic,
                fix=fix,
                lands="accepted" if fix in (_COMPACTED, _UNKNOWN) else "to-do",
                evidence=(ledger.place(request.line),),
            )


def _cause(ledger: Ledger, before: Request, request: Request, lifetime: int) -> tuple[str, str]:
    if on_lines(ledger.compactions, before.line + 1, request.line - 1):
        return "the conversation was compacted", _COMPACTED
    if before.model != request.model:
        fix = "Choose the model at the start, or switch after /clear."
        return f"the model changed to {request.model}", fix
    gap = seconds_between(before.at, request.at)
    if gap is not None and gap > lifetime:
        fix = "Use /compact before a long break, or start a new session after it."
        return f"the cache lapsed in a pause of {duration(gap)}", fix
    return "cause unknown", _UNKNOWN


def _premium(ledger: Ledger, request: Request, rewritten: int) -> tuple[float | None, str]:
    """What writing those tokens cost beyond reading them."""
    rates = ledger.prices.rates(request)
    if rates is None:
        return None, f"{rewritten:,} tokens on {request.model}, which is unpriced"
    hourly = request.hour_writes / request.tokens.cache_write
    write = hourly * rates.cache_write_1h + (1 - hourly) * rates.cache_write
    usd = ledger.take_part(request, rewritten * max(0.0, write - rates.cache_read) / 1e6)
    difference = f"{dollars(write)} to write − {dollars(rates.cache_read)} to read"
    return usd, f"{rewritten:,} tokens × ({difference}) per million = {dollars(usd)}"
