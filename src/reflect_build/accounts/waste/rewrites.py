"""Prompt text that was cached, and had to be paid for in full again."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from reflect_build.accounts.waste.context import (
    REBUILT_TOKENS,
    SUMMARY_TOKENS,
    Context,
    Remedy,
    cost_of,
    net_of,
    per_million,
)
from reflect_build.accounts.waste.ledger import on_lines
from reflect_build.accounts.waste.rows import WasteRow, total_usd
from reflect_build.records.clock import seconds_between
from reflect_build.records.figures import dollars, duration
from reflect_build.records.session import Call, Compaction, Event, Turn
from reflect_build.records.usage import Request
from reflect_build.text.plain import count_of, shorten

THRESHOLD_TOKENS = 5_000
LONG_BREAK_S = 900  # nobody compacts before a shorter one
_LIFETIME_S = {False: 300, True: 3_600}  # by whether the cache may be kept for an hour
_RECORDED = {
    "tools_changed": "the tool definitions changed",
    "system_changed": "the system prompt changed",
    "messages_changed": "an earlier message changed",
    "model_changed": "the model changed",
}
_COMPACTED = "the conversation was compacted"
_NO_REASON = "The record gives no reason."
_UNEXPLAINED = ("", "unavailable", "previous_message_not_found")  # it had nothing to compare with


class _Cause(NamedTuple):
    why: str
    fix: str
    remedy: Remedy | None = None  # None: there is nothing for the owner to do
    name: str = ""  # of the remedy


def cache_rewrites(context: Context) -> Iterator[WasteRow]:
    """A warm request reads about what the one before it read and wrote."""
    # Some providers cache unasked, keep it for up to an hour, and bill a miss as plain input.
    is_implicit = not any(request.tokens.cache_write for request in context.requests)
    hour_cache, borrower = is_implicit, ""
    strays: list[tuple[int, WasteRow]] = []  # such a cache misses now and then for no reason
    for n, (before, request) in enumerate(pairwise(context.requests), 1):
        if before.tokens.cache_write:
            hour_cache = before.hour_writes > 0
        cached = before.tokens.cache_read + before.tokens.cache_write
        fresh = request.tokens.input if is_implicit else request.tokens.cache_write
        missed = min(cached - request.tokens.cache_read, fresh)
        is_miss = missed > THRESHOLD_TOKENS and not context.ledger.in_episode(request.line)
        if not is_miss and before.model == request.model:
            continue
        between = on_lines(context.ledger.thread.events, before.line, request.line - 1)
        cause = None
        if before.model != request.model:
            lent_to, borrower = borrower, _borrower(between)
            cause = _model_change(context, n, between, borrower, lent_to) if is_miss else None
            borrower = "" if lent_to else borrower
        if is_miss:
            if any(isinstance(event, Compaction) for event in between):
                cause = _Cause(_COMPACTED, "Compaction replaces the prompt.")
            cause = cause or _cause(context, before, request, between, _LIFETIME_S[hour_cache])
            row = _row(context, request, missed, cause)
            if is_implicit and cause.fix == _NO_REASON:
                strays.append((missed, row))
            else:
                yield row
    if strays:
        yield _as_one(strays)


def _as_one(strays: list[tuple[int, WasteRow]]) -> WasteRow:
    tokens, rows = sum(missed for missed, _ in strays), [row for _, row in strays]
    if len(rows) == 1:
        return rows[0]
    usd, largest = total_usd(rows), max(strays, key=lambda stray: stray[0])[1]
    return replace(
        largest,
        what=f"{tokens:,} cached tokens were paid in full again, in {len(rows)} misses:"
        " cause unknown",
        usd=usd,
        derivation=f"the largest is {largest.derivation}; all {len(rows)} = {dollars(usd)}",
        evidence=(*largest.evidence, *(row.evidence[0] for row in rows if row is not largest)),
    )


def _borrower(between: list[Event]) -> str:
    """The command or skill that ran just before a change of model."""
    for event in reversed(between):
        if isinstance(event, Turn):
            is_command = event.kind == "command" and not _picks_a_model(event)
            return shorten(event.text.partition(" ")[0], 40) if is_command else ""
        if isinstance(event, Call) and event.tool.lower() in ("skill", "slashcommand"):
            return f"the skill {shorten(event.target, 40)}"
    return ""


def _picks_a_model(event: Event) -> bool:
    return isinstance(event, Turn) and event.text.partition(" ")[0] == "/model"


def _model_change(
    context: Context, n: int, between: list[Event], borrower: str, lent_to: str
) -> _Cause:
    model, prices = context.requests[n].model, context.ledger.prices
    why = f"the model changed to {model}"
    is_picked = any(map(_picks_a_model, between))
    if is_picked and not borrower:
        earlier = context.requests[:n]
        extra = sum(
            (prices.cost(replace(r, model=model)) or 0) - (prices.cost(r) or 0) for r in earlier
        )
        remedy = Remedy(max(0, extra), f"{count_of(n, 'earlier response')} at its prices")
        fix = "Choose the model at the start, or switch after /clear."
        return _Cause(why, fix, remedy, "starting on that model")
    if (borrower or lent_to) and not is_picked:
        why += f" after {lent_to}" if lent_to else f" for {borrower}"
        return _Cause(why, "A command or skill can name its own model, which has its own cache.")
    return _Cause(why, "Each model has its own cache. The record does not say who switched.")


def _cause(
    context: Context, before: Request, request: Request, between: list[Event], lifetime: int
) -> _Cause:
    calls = [event for event in between if isinstance(event, Call)]
    loaded = ", just after ToolSearch" * any(call.tool == "ToolSearch" for call in calls)
    if request.miss not in _UNEXPLAINED:
        why = _RECORDED.get(request.miss, f"the provider recorded “{request.miss}”")
        return _Cause(why + loaded, "All that follows a change in the prompt is cached afresh.")
    if before.line <= context.ledger.untimed_to:
        why = "perhaps after a pause, which this copy of earlier history does not time"
        return _Cause(why, "The original session may show the cause.")
    gap = seconds_between(before.at, request.at) or 0
    if gap <= lifetime:
        if request.miss == "previous_message_not_found":
            return _Cause("the provider did not find the previous message", "Nothing to change.")
        return _Cause(f"cause unknown{loaded}", _NO_REASON)
    why = f"the cache lapsed in a pause of {duration(gap)}"
    waits = context.ledger.gaps_within(before.line, request.line)
    away = sum(wait.seconds for wait in waits if isinstance(wait.event, Turn))
    if away < gap / 2:
        return _Cause(why, "The pause was within the agent's turn.")
    if gap < LONG_BREAK_S:
        return _Cause(why, "The pause was too short to plan for.")
    written = REBUILT_TOKENS + max(0, context.prefix - request.tokens.cache_read)
    rates = context.rates(request)
    read = before.tokens.prompt
    remedy = cost_of(rates, read=read, output=SUMMARY_TOKENS, written=written) if rates else None
    fix = "Use /compact before a long break, or start a new session after it."
    return _Cause(why, fix, remedy, "compacting first")


def _row(context: Context, request: Request, missed: int, cause: _Cause) -> WasteRow:
    """What those tokens cost beyond reading them."""
    usd, derivation = None, f"{missed:,} tokens on {request.model}, which is unpriced"
    is_written = bool(request.tokens.cache_write)
    fix, remedy_usd = cause.fix, None
    if rates := context.rates(request):
        full = rates.cache_write if is_written else rates.input
        usd = context.ledger.take_part(request, missed * max(0.0, full - rates.cache_read) / 1e6)
        derivation = (
            f"{missed:,} tokens × ({per_million(full)} to {'write' if is_written else 'send'}"
            f" − {per_million(rates.cache_read)} to read) per million = {dollars(usd)}"
        )
        if cause.remedy:
            derivation = net_of(usd, derivation, cause.remedy, cause.name)
            remedy_usd = cause.remedy.usd
            if remedy_usd >= usd:
                fix, remedy_usd = f"{cause.name.capitalize()} would have cost more.", None
    if cause.why == _COMPACTED:
        what = f"{missed:,} tokens were {'cached afresh' if is_written else 'paid in full'}"
    else:
        what = f"{missed:,} cached tokens were {'written' if is_written else 'paid in full'} again"
    return WasteRow(
        cause="cache rewrite",
        what=f"{what}: {cause.why}",
        kind="structural",
        usd=usd,
        remedy_usd=remedy_usd,
        derivation=derivation,
        fix=fix,
        lands="accepted" if remedy_usd is None else "to-do",
        evidence=(context.ledger.place(request.line),),
    )
