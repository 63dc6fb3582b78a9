"""A run record's billed lines and waste fields. Every figure is read from a field."""

import math
import re
from typing import NamedTuple

from msgspec import Struct

from reflect_build.accounts.waste.rows import WasteKind
from reflect_build.records.figures import dollars
from reflect_build.records.runs import Run, RunEvent
from reflect_build.records.text import shorten

_SESSION_DOLLARS = re.compile(r"(?:^|[:·])\s*session \$(\d[\d,]*(?:\.\d+)?)")


class _Field(NamedTuple):
    name: str
    label: str
    kind: WasteKind
    pattern: str


_FIELDS = (
    _Field("idle_min", "Idle time", "real", "{:,.1f} min"),
    _Field("over_cap_reports", "Reports over the word cap", "arguable", "{:,g}"),
    _Field("denials", "Denials", "arguable", "{:,g}"),
    _Field("respawn_cost_usd", "Lanes cut and not resumed", "real", "${:,.2f}"),
    _Field("rewrites", "Cache rewrites", "structural", "{:,g}"),
)


class Reading(Struct, frozen=True):
    """One waste field at one boundary."""

    field: str
    label: str
    kind: WasteKind
    value: float | None
    shown: str  # the figure, `field absent` or `unmeasured`
    note: str


class Boundary(Struct, frozen=True):
    line: int
    label: str
    session: str | None
    billed_line: str  # as printed
    session_usd: float | None
    readings: tuple[Reading, ...]


class RunAccount(Struct, frozen=True):
    id: str
    path: str
    sessions: tuple[str, ...]
    boundaries: tuple[Boundary, ...]
    usd: float | None
    derivation: str


def account_for_run(run: Run) -> RunAccount:
    boundaries = tuple(map(_boundary, run.of_kind("phase-boundary")))
    # A billed line is its session's running total, so only the last of each counts.
    last = {b.session: b for b in boundaries if b.session_usd is not None}
    terms = [
        f"{dollars(b.session_usd)} ({_whose(b.session)}, line {b.line})" for b in last.values()
    ]
    terms += [f"unmetered ({_whose(session)})" for session in run.sessions if session not in last]
    return RunAccount(
        id=run.id,
        path=run.path,
        sessions=tuple(run.sessions),
        boundaries=boundaries,
        usd=math.fsum(b.session_usd or 0 for b in last.values()) if last else None,
        derivation=" + ".join(terms) if last else "no boundary carries a session figure",
    )


def _whose(session: str | None) -> str:
    return f"session {session[:8]}" if session else "unnamed session"


def _boundary(event: RunEvent) -> Boundary:
    meter = event.fields.get("meter", "field absent")
    billed = meter if isinstance(meter, str) else "unmeasured"
    figure = _SESSION_DOLLARS.search(billed)
    ends = (event.fields.get("from"), event.fields.get("to"))
    return Boundary(
        line=event.line,
        label=" → ".join(shorten(str(end), 40) for end in ends if end) or "boundary",
        session=event.session,
        billed_line=billed,
        session_usd=float(figure[1].replace(",", "")) if figure else None,
        readings=tuple(_reading(event, field) for field in _FIELDS),
    )


def _reading(event: RunEvent, field: _Field) -> Reading:
    written = event.fields.get(field.name)
    value = None
    if field.name not in event.fields:
        shown = "field absent"
    elif isinstance(written, int | float) and not isinstance(written, bool) and 0 <= written < 1e12:
        value, shown = float(written), field.pattern.format(written)
    else:
        shown = "unmeasured" if written is None else f"unmeasured ({shorten(str(written), 40)})"
    return Reading(
        field.name, field.label, field.kind, value, shown, _note(event, field) if value else ""
    )


def _note(event: RunEvent, field: _Field) -> str:
    if field.name == "rewrites" and "rewrites_total" not in event.fields:
        return "a running total, in a record of this age"
    if field.name == "respawn_cost_usd" and "respawn_excluded" not in event.fields:
        return "includes resumed lanes, in a record of this age"
    if field.name == "idle_min" and event.fields.get("idle_src") == "record":
        return "overstated if lanes overlapped"
    return ""
