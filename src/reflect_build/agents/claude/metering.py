"""The billed requests in an assistant message."""

from datetime import datetime
from functools import lru_cache
from typing import Protocol

from reflect_build.agents.claude.schema import Usage
from reflect_build.records.usage import Request, Tokens
from reflect_build.text.plain import one_line

SYNTHETIC = "<synthetic>"  # written locally, never billed


class Response(Protocol):
    model: str | None
    stop_reason: str | None
    usage: Usage | None


def requests_in(message: Response, key: str, line: int, at: datetime | None) -> list[Request]:
    usage, finished = message.usage, message.stop_reason is not None
    if usage is None or message.model == SYNTHETIC:
        return []
    billed = [_request(key, line, at, message.model, usage, finished, False)]
    # Iterations restate the top level, except an advisor's, which is left out of it.
    for advice in usage.iterations or ():
        if advice.type == "advisor_message":
            its_key = f"{key}:advisor:{len(billed) - 1}"
            billed.append(_request(its_key, line, at, advice.model, advice, finished, True))
    return billed


def _request(
    key: str,
    line: int,
    at: datetime | None,
    model: str | None,
    usage: Usage,
    finished: bool,
    side: bool,
) -> Request:
    writes = usage.cache_creation_input_tokens or 0
    hour_writes = usage.cache_creation and usage.cache_creation.ephemeral_1h_input_tokens
    return Request(
        key=key,
        line=line,
        at=at,
        model=_model_name(model or "unknown"),
        tokens=Tokens(
            usage.input_tokens or 0,
            writes,
            usage.cache_read_input_tokens or 0,
            usage.output_tokens or 0,
        ),
        hour_writes=min(hour_writes, writes) if hour_writes else 0,
        finished=finished,
        fast=usage.speed == "fast",
        side=side,
    )


_model_name = lru_cache(maxsize=100)(one_line)
