"""A whole session in a bounded space: what was said and how it ended first, routine calls last."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from reflect_build.accounts.recap.calls import is_a_poll
from reflect_build.accounts.recap.testing import runs_tests
from reflect_build.records.session import Call, Event, Notice, Reply, Turn
from reflect_build.text.plain import clip

_ENDING = 6  # events
_ROW_BYTES = 60  # beyond its text
_LANDINGS = ("git commit", "git push", "git reset", "git rebase", "git revert", "pr create")
_NOTICES = {"interruption": "owner", "brief": "brief", "summary": "summary of earlier context"}


class _Entry(NamedTuple):
    rank: int  # 0 is kept first
    rows: tuple[tuple[int, str, str, int], ...]  # line, speaker, text, and how much of it to show

    def shown(self, scale: float) -> list[dict[str, object]]:
        return [
            {"line": line, "speaker": speaker, "text": clip(text, max(120, int(most * scale)))}
            for line, speaker, text, most in self.rows
        ]


def outline_of(
    events: Sequence[Event], most_bytes: int, shown: Container[int] = ()
) -> list[dict[str, object]]:
    """`shown` holds the lines of events that the model is given anyway."""
    entries = [entry for entry in _entries(events) if entry.rows[0][0] not in shown]
    essential = sum(_size(entry.shown(1)) for entry in entries if entry.rank <= 2)
    scale = min(1.5, 0.7 * most_bytes / max(1, essential))
    kept, room = {}, most_bytes
    for n in sorted(range(len(entries)), key=lambda n: (entries[n].rank, -n)):
        rows = entries[n].shown(scale if entries[n].rank else max(scale, 0.5))
        if (size := _size(rows)) <= room:
            kept[n], room = rows, room - size
    return [row for n in sorted(kept) for row in kept[n]]


def _size(rows: list[dict[str, object]]) -> int:
    return sum(len(str(row["text"]).encode()) + _ROW_BYTES for row in rows)


def _entries(events: Sequence[Event]) -> Iterator[_Entry]:
    is_taken_back, asks = False, 0
    for n, event in enumerate(events):
        is_taken_back = event.taken_back if isinstance(event, Turn) else is_taken_back
        is_ending, line = n >= len(events) - _ENDING, event.line
        if isinstance(event, Call):
            entry = _call(event)
        elif is_taken_back:
            continue
        elif isinstance(event, Turn):
            asks += 1
            asked = [(line, "agent", event.question, 300)] if event.question else []
            speaker = "script" if event.kind == "headless" else "owner"
            entry = _Entry(0 if asks <= 2 else 1, (*asked, (line, speaker, event.text, 700)))
        elif isinstance(event, Reply):
            after = (e for e in events[n + 1 : n + 4] if not isinstance(e, Notice))
            closes = not isinstance(next(after, None), Call | Reply)
            most = 1_600 if is_ending else 600 if closes else 240
            entry = _Entry(2 if closes else 4, ((line, "agent", event.text, most),))
        elif isinstance(event, Notice) and event.kind != "recap":
            is_request = event.kind in ("brief", "summary") and not asks
            said = _NOTICES.get(event.kind, "tool"), event.text or event.kind
            entry = _Entry(0 if is_request else 3, ((line, *said, 1_200 if is_request else 240),))
        else:
            continue
        yield entry._replace(rank=0) if is_ending else entry


def _call(call: Call) -> _Entry:
    lands = call.action == "shell" and any(words in call.target for words in _LANDINGS)
    if lands or call.outcome != "ok":
        rank = 3
    elif runs_tests(call) or is_a_poll(call) or call.action in ("edit", "delegate"):
        rank = 5
    else:
        rank = 6
    speaker = "call" if call.result else "call with no result"
    rows = [(call.line, speaker, f"{call.tool}: {call.target}", 240 if rank == 3 else 160)]
    is_telling = call.outcome != "ok" or call.action in ("shell", "delegate") or is_a_poll(call)
    if call.result and is_telling:
        result = call.result
        rows.append((result.line, f"result: {result.outcome}", result.text, 240))
    return _Entry(rank, tuple(rows))
