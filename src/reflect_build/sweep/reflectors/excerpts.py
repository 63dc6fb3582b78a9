"""What a model is shown of a session."""

from collections.abc import Container, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from reflect_build.records.session import Call, Event, Notice, Reply, Turn
from reflect_build.text.plain import clip

_TURN, _REPLY, _TOOL = 4_000, 900, 400
_CALLS_AFTER_A_FAILURE = 3
_ROW_BYTES = 50  # beyond its text


class Row(NamedTuple):
    line: int
    speaker: str
    text: str
    event_line: int  # a call's result belongs with the call

    def shown(self, most: int | None = None) -> dict[str, object]:
        text = clip(self.text, most) if most else self.text
        return {"line": self.line, "speaker": self.speaker, "text": text}


def rows_of(events: Iterable[Event]) -> Iterator[Row]:
    """The conversation, with failed calls and what followed them. Other calls teach little."""
    calls_wanted, is_taken_back = 0, False
    for event in events:
        line = event.line
        is_taken_back = event.taken_back if isinstance(event, Turn) else is_taken_back
        if is_taken_back and isinstance(event, Turn | Reply):  # a reply may repeat the turn
            continue
        if isinstance(event, Turn):
            if event.question:
                yield Row(line, "agent", clip(event.question, _REPLY), line)
            speaker = "tool" if event.kind == "headless" else "owner"
            yield Row(line, speaker, clip(event.words or event.text, _TURN), line)
        elif isinstance(event, Reply):
            yield Row(line, "agent", clip(event.text, _REPLY), line)
        elif isinstance(event, Notice) and event.kind == "hook_error":
            yield Row(line, "tool", clip(event.text, _TOOL), line)
        elif isinstance(event, Call) and (result := event.result):
            is_telling = event.outcome in ("failed", "denied", "rejected")
            if is_telling or (calls_wanted and event.outcome == "ok" and event.action == "shell"):
                calls_wanted = _CALLS_AFTER_A_FAILURE if is_telling else calls_wanted - 1
                yield Row(line, "agent", clip(event.target or event.tool, _TOOL), line)
                if event.outcome != "rejected":
                    yield Row(result.line, "tool", clip(result.text, _TOOL), line)


def chunks_of(rows: Iterable[Row], most_bytes: int, ends: Container[int]) -> Iterator[list[Row]]:
    """One also ends at each of `ends`, so that a session that has grown keeps its old chunks."""
    chunk: list[Row] = []
    size = 0
    for _, together in groupby(rows, key=lambda row: row.event_line):
        group = [row._replace(text=clip(row.text, most_bytes)) for row in together]
        length = sum(len(row.text.encode()) + _ROW_BYTES for row in group)
        if chunk and (size + length > most_bytes or chunk[-1].event_line in ends):
            yield chunk
            chunk, size = [], 0
        chunk += group
        size += length
    if chunk:
        yield chunk
