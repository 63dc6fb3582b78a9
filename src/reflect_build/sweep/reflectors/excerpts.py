"""A session as text for a model: one JSON object a line, so that no quote can pose as our words."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reflect_build.records.session import Call, Event, Notice, Reply, Turn
from reflect_build.text.plain import clip

_TURN, _REPLY, _TOOL = 3_000, 900, 400
_CALLS_AFTER_A_FAILURE = 3


class Row(NamedTuple):
    line: int
    speaker: str
    text: str

    def __str__(self) -> str:
        return json.dumps(self._asdict(), ensure_ascii=False)


def rows_of(events: Iterable[Event]) -> Iterator[Row]:
    """The conversation, with failed calls and what followed them. Other calls teach little."""
    calls_wanted = 0
    for event in events:
        if isinstance(event, Turn):
            speaker = "tool" if event.kind == "headless" else "owner"
            yield Row(event.line, speaker, clip(event.words or event.text, _TURN))
        elif isinstance(event, Reply):
            yield Row(event.line, "agent", clip(event.text, _REPLY))
        elif isinstance(event, Notice) and event.kind == "hook_error":
            yield Row(event.line, "tool", clip(event.text, _TOOL))
        elif isinstance(event, Call) and event.result and (event.outcome != "ok" or calls_wanted):
            calls_wanted = calls_wanted - 1 if event.outcome == "ok" else _CALLS_AFTER_A_FAILURE
            yield Row(event.line, "agent", clip(event.target or event.tool, _TOOL))
            if event.outcome != "rejected":
                yield Row(event.result.line, "tool", clip(event.result.text, _TOOL))


def chunks_of(rows: Iterable[Row], most_bytes: int) -> Iterator[list[Row]]:
    chunk: list[Row] = []
    size = 0
    for row in rows:
        row = row._replace(text=clip(row.text, most_bytes))
        length = len(str(row).encode())
        if chunk and size + length > most_bytes:
            yield chunk
            chunk, size = [], 0
        chunk.append(row)
        size += length
    if chunk:
        yield chunk


def as_material(rows: Iterable[Row]) -> str:
    return "\n".join(map(str, rows))
