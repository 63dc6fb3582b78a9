"""The billed requests in an assistant message."""

from collections.abc import Iterator
from datetime import datetime
from typing import Protocol

from reflect_build.records.text import one_line
from reflect_build.records.usage import Request, Tokens
from reflect_build.sources.claude.schema import Usage

SYNTHETIC = "<synthetic>"  # written locally, never billed


class Response(Protocol):
    model: str | None
    stop_reason: str | None
    usage: Usage | None


def requests_in(message: Response, key: str, line: int, at: datetime | None) -> Iterator[Request]:
    if message.usage is None or message.model == SYNTHETIC:
        return
    billed = [(key, message.model, message.usage)]
    # Iterations restate the top level, except an advisor's, which is left out of it.
    advice = (usage for usage in message.usage.iterations or () if usage.type == "advisor_message")
    billed += [(f"{key}:advisor:{n}", usage.model, usage) for n, usage in enumerate(advice)]
    for request_key, model, usage in billed:
        tokens = _tokens(usage)
        hour_writes = usage.cache_creation and usage.cache_creation.ephemeral_1h_input_tokens
        yield Request(
            key=request_key,
            line=line,
            at=at,
            model=one_line(model or "unknown"),
            tokens=tokens,
            hour_writes=min(hour_writes or 0, tokens.cache_write),
            finished=message.stop_reason is not None,
            fast=usage.speed == "fast",
            side=request_key != key,
        )


def _tokens(usage: Usage) -> Tokens:
    return Tokens(
        input=usage.input_tokens or 0,
        cache_write=usage.cache_creation_input_tokens or 0,
        cache_read=usage.cache_read_input_tokens or 0,
        output=usage.output_tokens or 0,
    )
