"""The sessions that stand out among their project's."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from msgspec import Struct

from reflect_build.outcomes.recurrence.marks import Marks
from reflect_build.outcomes.recurrence.patterns import Pattern
from reflect_build.outcomes.recurrence.signals import Signal

COMPARED_APART_FROM = 5  # sessions; smaller projects are compared with each other
RARE_UP_TO = 0.25  # of the project's other sessions
MOST_NOTABLE, ALWAYS_ROOM_FOR = 0.2, 2


class Notable(Struct, frozen=True):
    session: str
    title: str
    started: datetime | None
    signals: tuple[Signal, ...]  # those that stand out


def notable_among(sessions: Sequence[Marks], patterns: Sequence[Pattern]) -> dict[str, Notable]:
    recurring = _recurring(patterns)
    projects: dict[str | None, dict[str, list[Signal]]] = defaultdict(dict)
    held = Counter(marks.project for marks in sessions)
    for marks in sessions:
        signals = [*marks.signals, *filter(None, [recurring.get(marks.session)])]
        peers = marks.project if held[marks.project] >= COMPARED_APART_FROM else None
        projects[peers][marks.session] = signals
    chosen = dict(pair for project in projects.values() for pair in _standing_out(project))
    return {
        marks.session: Notable(marks.session, marks.title, marks.started, chosen[marks.session])
        for marks in sessions
        if marks.session in chosen
    }


def _recurring(patterns: Sequence[Pattern]) -> dict[str, Signal]:
    """Each session's dearest pattern, sized by how often it met any."""
    met = defaultdict(list)
    for pattern in (pattern for pattern in patterns if not pattern.is_noise):
        for each in reversed(pattern.occurrences):
            met[each.session].append((f"“{pattern.signature}” is in other sessions too", each))
    return {
        session: Signal("recurring_pattern", why, first.path, first.line, len(times))
        for session, times in met.items()
        for why, first in times[:1]
    }


def _standing_out(project: dict[str, list[Signal]]) -> Iterator[tuple[str, tuple[Signal, ...]]]:
    sizes = defaultdict(list)
    for signal in sorted((s for each in project.values() for s in each), key=lambda s: s.size):
        sizes[signal.kind].append(signal.size)

    def rivals(signal: Signal, size: int) -> int:
        """How many other sessions have its kind, at this size or more."""
        return len(sizes[signal.kind]) - bisect_left(sizes[signal.kind], size) - 1

    def stands_out(signal: Signal) -> bool:
        others = len(project) - 1
        is_twice_the_median = rivals(signal, signal.size // 2 + 1) <= others / 2
        return is_twice_the_median and rivals(signal, signal.size) <= RARE_UP_TO * others

    rare = {name: tuple(filter(stands_out, signals)) for name, signals in project.items()}
    rarest_first = sorted(
        filter(rare.get, rare),
        key=lambda name: (min(rivals(s, s.size) for s in rare[name]), -len(rare[name]), name),
    )
    for name in rarest_first[: max(ALWAYS_ROOM_FOR, int(MOST_NOTABLE * len(project)))]:
        yield name, rare[name]
