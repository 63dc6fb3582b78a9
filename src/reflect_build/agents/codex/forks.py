"""Finding where the parent's history ends in a fork or a sub-agent, without the parent."""

from pathlib import Path

from reflect_build.agents.codex.schema import Record
from reflect_build.agents.jsonl import JsonLines
from reflect_build.records.clock import parse_time, seconds_between
from reflect_build.text.patterns.lazy import regex

RECORDS = JsonLines(Record)
_TIME_ORDERED_ID = regex(r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[0-9a-f-]{17}")
_BURST_S = 1.0


def last_replayed_line(path: Path, own_id: str) -> int:
    """0 if nothing here is known to be a copy."""
    by_id = _by_turn_ids(path, own_id) if _TIME_ORDERED_ID.fullmatch(own_id) else None
    return _by_burst(path) if by_id is None else by_id


def _by_turn_ids(path: Path, own_id: str) -> int | None:
    """Copies are restamped, but ids begin with their time: a turn older than the file is one."""
    replaying, line = None, 0
    for line, record in RECORDS.read(path, []):
        turn = record.payload and record.payload.turn_id
        if turn and _TIME_ORDERED_ID.fullmatch(turn):
            if turn[:13] >= own_id[:13]:
                return line - 1 if replaying else 0
            replaying = True
    return line if replaying else None


def _by_burst(path: Path) -> int:
    """Older versions have no turn ids. There, the copy is written at once after the header."""
    opened, last_usage = None, 0
    for line, record in RECORDS.read(path, []):
        at = parse_time(record.timestamp)
        opened = opened or at
        if (seconds_between(opened, at) or 0) > _BURST_S:
            return last_usage
        if record.payload and record.payload.info:
            last_usage = line
    return 0
