"""Reading focus logs, and ActivityWatch exports as the same thing."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from reflect_build.agents.jsonl import JsonLines, whole_document
from reflect_build.records.clock import NOT_A_TIME, parse_time
from reflect_build.records.logs import FocusEvent, FocusLog
from reflect_build.records.problems import Diagnostic, reason_of, skipped_line
from reflect_build.text.plain import shorten
from reflect_build.text.redact import redact

LONGEST_EVENT_S = 1e8
_Kind = Literal["start", "window", "verdict", "end"]
_KINDS: dict[str, _Kind] = {kind: kind for kind in get_args(_Kind)}


class _Line(Struct):
    ts: str | float
    event: str
    session: str | None = None
    next_action: str | None = None
    success_condition: str | None = None
    outcome: str | None = None
    allow: list[str] | None = None
    window_class: str | None = field(default=None, name="class")
    title: str | None = None
    on_task: bool | None = None


class _Watched(Struct):
    timestamp: str
    duration: float = 0
    data: dict[str, object] = {}


class _Bucket(Struct):
    type: str = ""
    events: list[_Watched] = []


class _Export(Struct):
    buckets: dict[str, _Bucket]


def read_focus_logs(path: Path, problems: list[Diagnostic]) -> Iterator[FocusLog]:
    """One for each `start` in the file."""
    log = FocusLog(session=path.stem, path=str(path), events=())
    events: list[FocusEvent] = []
    for number, line in JsonLines(_Line).read(path, problems):
        at, kind = parse_time(line.ts), _KINDS.get(line.event)
        if at is None or kind is None:
            why = f"`ts` {NOT_A_TIME}" if at is None else "unknown kind of event"
            problems.append(skipped_line(path, number, why))
            continue
        if kind == "start":
            yield from [replace(log, events=tuple(events))] if events else []
            events = []
            log = FocusLog(
                session=line.session or path.stem,
                path=str(path),
                events=(),
                next_action=_text(line.next_action),
                success_condition=_text(line.success_condition),
                allow=tuple(line.allow or ()),
            )
        log = replace(log, outcome=_text(line.outcome)) if kind == "end" else log
        window = {"window_class": _text(line.window_class), "title": _text(line.title)}
        events.append(FocusEvent(line=number, at=at, kind=kind, on_task=line.on_task, **window))
    yield from [replace(log, events=tuple(events))] if events else []


def read_activitywatch(path: Path, problems: list[Diagnostic]) -> Iterator[FocusLog]:
    """A window counts only while the AFK watcher did not say that the owner was away."""

    def warn(message: str) -> None:
        problems.append(Diagnostic(str(path), None, message))

    try:
        exports = JsonLines(_Export).decode(whole_document(path).encode())
    except (OSError, ValueError, msgspec.DecodeError, RecursionError) as error:
        warn(f"is not an ActivityWatch export: {reason_of(error)}")
        return
    buckets = [bucket for export in exports for bucket in export.buckets.values()]
    windows = [span for b in buckets if b.type == "currentwindow" for span in _spans(b, warn)]
    afk = [span for b in buckets if b.type == "afkstatus" for span in _spans(b, warn)]
    if not windows:
        warn("has no events of type `currentwindow`")
        return
    if not afk:
        warn("has no AFK bucket, so time away counts as present")
    # A time, +1 or -1, and a window's index or -1 for AFK.
    edges: list[tuple[datetime, int, int]] = []
    spans = [*enumerate(windows), *((-1, span) for span in afk if span[2].get("status") == "afk")]
    for index, (start, end, _) in spans:
        edges += (start, 1, index), (end, -1, index)
    edges.sort()
    events, open_windows, away = [], set[int](), 0
    for (at, step, index), (following, _, _) in pairwise(edges):
        away += step * (index < 0)
        open_windows ^= {index} - {-1}
        if following > at and open_windows and not away:
            data = windows[max(open_windows, key=lambda n: windows[n][0])][2]
            app, title = (_text(str(data.get(name, ""))) for name in ("app", "title"))
            events.append(
                FocusEvent(line=None, at=at, kind="window", window_class=app, title=title)
            )
        elif following > at:
            events.append(FocusEvent(line=None, at=at, kind="away"))
    events.append(FocusEvent(line=None, at=edges[-1][0], kind="end"))
    yield FocusLog(
        session=path.stem, path=str(path), events=tuple(events), first_is_classified=True
    )


def _spans(
    bucket: _Bucket, warn: Callable[[str], None]
) -> Iterator[tuple[datetime, datetime, dict[str, object]]]:
    for event in bucket.events:
        if (start := parse_time(event.timestamp)) is None:
            warn(f"event skipped: {_text(event.timestamp)!r} is not a time")
        elif not 0 <= event.duration < LONGEST_EVENT_S:
            warn(f"event skipped: the one at {start} lasts {event.duration:g} seconds")
        elif event.duration:
            yield start, start + timedelta(seconds=event.duration), event.data


def _text(text: str | None) -> str:
    return shorten(redact(text or ""), 200)
