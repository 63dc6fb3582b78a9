"""A row of a waste table, and totals over rows."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from reflect_build.records.figures import dollars, duration

# real: the output was lost or unused. arguable: it was used, but could have been had for less.
# structural: a cost of how the work was shaped. control: no waste, and what was searched.
WasteKind = Literal["real", "arguable", "structural", "control"]
Cause = Literal[
    "owner loop",
    "retry loop",
    "failed call",
    "denial",
    "repeated read",
    "idle time",
    "lost sub-agent",
    "API retry",
    "cache rewrite",
    "earlier task",
    "long context",
    "large output",
    "rule file",
    "tool listing",
    "fixed prefix",
    "none",
]
Landing = Literal["plan", "known issue", "to-do", "accepted"]


class Place(Struct, frozen=True):
    path: str
    line: int


class WasteRow(Struct, frozen=True, kw_only=True):
    cause: Cause
    call: str = ""  # the tool call that it is about, if it is about one
    what: str
    kind: WasteKind
    usd: float | None  # None: not a cost in money, or an unpriced model
    remedy_usd: float | None = None  # what the fix would have cost instead. None: not estimated
    minutes: float | None = None  # elapsed
    agent_minutes: float | None = None  # the part of that in which the agent was working
    derivation: str
    fix: str
    lands: Landing
    evidence: tuple[Place, ...]

    @property
    def item(self) -> str:
        return f"{self.call} {self.what}".strip()

    @property
    def saving_usd(self) -> float | None:
        if self.usd is None or self.lands == "accepted":
            return None
        return self.usd - (self.remedy_usd or 0)

    @property
    def figure(self) -> str:
        time = "" if self.minutes is None else duration(self.minutes * 60)
        if self.agent_minutes is not None and self.agent_minutes != self.minutes:
            time += f" ({duration(self.agent_minutes * 60)} the agent's)"
        return ", ".join(filter(None, (dollars(self.usd, ""), time)))


class Subtotal(Struct, frozen=True):
    cause: Cause
    kind: WasteKind
    rows: int
    usd: float | None
    minutes: float | None


def dearest_first(figures: WasteRow | Subtotal) -> tuple[float, float]:
    """A sort key: by cost, and then by time."""
    return -(figures.usd or 0), -(figures.minutes or 0)


def subtotals(rows: Iterable[WasteRow]) -> list[Subtotal]:
    """By cause and class, dearest first."""
    groups = defaultdict(list)
    for row in rows:
        if row.kind != "control":
            groups[row.cause, row.kind].append(row)
    totals = [
        Subtotal(cause, kind, len(group), total_usd(group), _sum(row.minutes for row in group))
        for (cause, kind), group in groups.items()
    ]
    return sorted(totals, key=lambda t: (*dearest_first(t), t.cause, t.kind))


class Saving(Struct, frozen=True):
    fix: str
    cause: Cause
    rows: int
    usd: float | None  # net of the remedy
    minutes: float | None
    gross_usd: float | None = None
    remedy_usd: float | None = None
    evidence: tuple[Place, ...] = ()  # where each of its rows begins, the largest saving first

    def covers(self, row: WasteRow) -> bool:
        return row.lands != "accepted" and (row.fix, row.cause) == (self.fix, self.cause)


def biggest_saving(rows: Iterable[WasteRow]) -> Saving | None:
    """The one fix that saves most money, net of its cost, or failing that the most time."""
    by_fix = defaultdict(list)
    for row in rows:
        if row.lands != "accepted":
            by_fix[row.fix, row.cause].append(row)
    savings = map(_saving, by_fix.values())
    return max(savings, key=lambda saving: (saving.usd or 0, saving.minutes or 0), default=None)


def _saving(rows: list[WasteRow]) -> Saving:
    rows.sort(key=lambda row: -(row.saving_usd or 0))
    return Saving(
        fix=rows[0].fix,
        cause=rows[0].cause,
        rows=len(rows),
        usd=_sum(row.saving_usd for row in rows),
        minutes=_sum(row.minutes for row in rows),
        gross_usd=total_usd(rows),
        remedy_usd=_sum(row.remedy_usd for row in rows),
        evidence=tuple(place for row in rows for place in row.evidence[:1]),
    )


def total_usd(rows: Iterable[WasteRow]) -> float | None:
    return _sum(row.usd for row in rows)


def in_minutes(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds / 60, 2)


def _sum(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return math.fsum(known) if known else None
