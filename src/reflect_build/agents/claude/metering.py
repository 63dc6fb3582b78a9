"""The billed requests in an assistant message."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache

from reflect_build.agents.claude.schema import Message, Record, Usage
from reflect_build.records.clock import parse_time
from reflect_build.records.usage import Request, Spend, Tokens
from reflect_build.text.plain import one_line

SYNTHETIC = "<synthetic>"  # written locally, never billed
_label = lru_cache(maxsize=100)(one_line)


def requests_in(message: Message, key: str, line: int, at: datetime | None) -> list[Request]:
    if message.usage is None or message.model == SYNTHETIC:
        return []
    billed = [_request(message, message.usage, key, line, at)]
    # Iterations restate the top level, except an advisor's, which is left out of it.
    for advice in message.usage.iterations or ():
        if advice.type == "advisor_message":
            billed.append(_request(message, advice, f"{key}:advisor:{len(billed) - 1}", line, at))
    return billed


def _request(message: Message, usage: Usage, key: str, line: int, at: datetime | None) -> Request:
    writes, reads = usage.cache_creation_input_tokens or 0, usage.cache_read_input_tokens or 0
    hour_writes = usage.cache_creation and usage.cache_creation.ephemeral_1h_input_tokens
    is_advice = usage is not message.usage
    return Request(
        key=key,
        line=line,
        at=at,
        model=_label((usage.model if is_advice else message.model) or "unknown"),
        tokens=Tokens(usage.input_tokens or 0, writes, reads, usage.output_tokens or 0),
        hour_writes=min(hour_writes, writes) if hour_writes else 0,
        finished=message.stop_reason is not None,
        fast=usage.speed == "fast",
        tier="" if usage.service_tier in ("standard", None) else _label(usage.service_tier),
        side=is_advice,
        miss=_label(message.miss)[:40] if message.diagnostics else "",
    )


def spent_in(states: Sequence[Record], *, is_copy: bool) -> dict[str, Spend]:
    """Claude Code's own running total, which keeps its `startTime` until it starts from nothing."""
    spent: dict[str, Spend] = {}
    since = parse_time(states[0].start_time) if states and is_copy else None
    for state in {state.start_time: state for state in states}.values():
        if state.has_unknown_model_cost:  # it guessed a price, and does not say which
            return {}
        for model, used in (state.model_usage or {}).items():
            cached = used.cache_creation_input_tokens, used.cache_read_input_tokens
            tokens = Tokens(used.input_tokens, *cached, used.output_tokens)
            so_far = spent.get(name := _label(model), Spend(0, Tokens()))
            spent[name] = Spend(so_far.usd + max(0, used.usd), so_far.tokens + tokens, since)
    return spent
