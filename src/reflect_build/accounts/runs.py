"""A run record's billed lines and waste fields. Every figure is read from a field."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from msgspec import Struct

from reflect_build.accounts.waste.rows import WasteKind
from reflect_build.records.figures import dollars
from reflect_build.records.runs import Run, RunEvent
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import shorten

_SESSION_DOLLARS = regex(r"(?:^|[:·])\s*session \$(\d[\d,]*(?:\.\d+)?)")


class _Field(NamedTuple):
    name: str
    label: str
    kind: WasteKind
    pattern: str
    fix: str


_RESUME = "To-do: resume a cut lane instead of starting it again."
_ACCEPTED = "Accepted: a cost of the shape."
_FIELDS = (
    _Field(
        "idle_min",
        "Idle time",
        "real",
        "{:,.1f} min",
        "To-do: keep a lane running while the head waits.",
    ),
    _Field(
        "over_cap_reports",
        "Reports over the word cap",
        "arguable",
        "{:,g}",
        "To-do: state the cap in the brief.",
    ),
    _Field("denials", "Denials", "arguable", "{:,g}", "To-do: grant the tool, or brief around it."),
    _Field("respawn_cost_usd", "Lanes cut and not resumed", "real", "${:,.2f}", _RESUME),
    _Field("rewrites", "Cache rewrites", "structural", "{:,g}", _ACCEPTED),
)


class Reading(Struct, frozen=True):
    """One figure, from one field of one event."""

    line: int
    field: str
    label: str
    kind: WasteKind | Literal["context"]
    value: float | None
    shown: str  # the figure, `field absent` or `unmeasured`
    fix: str
    note: str = ""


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
    others: tuple[Reading, ...]  # from gates and lanes
    usd: float | None
    derivation: str

    @property
    def waste(self) -> list[Reading]:
        """Figures above zero, and lost lanes whatever they cost."""
        readings = (*self.others, *(r for boundary in self.boundaries for r in boundary.readings))
        return [
            r for r in readings if r.kind != "context" and (r.value or r.field == "total_cost_usd")
        ]


def account_for_run(run: Run) -> RunAccount:
    billed = (
        *map(_boundary, run.of_kind("phase-boundary")),
        *filter(None, map(_billed_decision, run.of_kind("decision"))),
    )
    boundaries = tuple(sorted(billed, key=lambda boundary: boundary.line))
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
        others=(*_context_per_item(run), *_orientation(run), *_lost_lanes(run)),
        usd=math.fsum(b.session_usd or 0 for b in last.values()) if last else None,
        derivation=" + ".join(terms) if last else "no boundary carries a session figure",
    )


def accounts_of_runs_led_by(session: str, runs: Iterable[Run]) -> tuple[RunAccount, ...]:
    return tuple(account_for_run(run) for run in runs if session in run.sessions)


def _whose(session: str | None) -> str:
    return f"session {session[:8]}" if session else "unnamed session"


def _boundary(event: RunEvent) -> Boundary:
    meter = event.fields.get("meter", "field absent")
    billed = meter if isinstance(meter, str) else "unmeasured"
    ends = (event.fields.get("from"), event.fields.get("to"))
    readings = [_reading(event, field) for field in _FIELDS]
    if isinstance(printed := event.fields.get("context"), str):
        readings.append(Reading(event.line, "context", "Context", "context", None, printed, "–"))
    return Boundary(
        line=event.line,
        label=" → ".join(shorten(str(end), 40) for end in ends if end) or "boundary",
        session=event.session,
        billed_line=billed,
        session_usd=_session_usd(billed),
        readings=tuple(readings),
    )


def _billed_decision(event: RunEvent) -> Boundary | None:
    what = event.fields.get("what")
    if not isinstance(what, str) or "billed (" not in what:
        return None
    return Boundary(event.line, "decision", event.session, what, _session_usd(what), ())


def _session_usd(billed: str) -> float | None:
    figure = _SESSION_DOLLARS.search(billed)
    return float(figure[1].replace(",", "")) if figure else None


def _reading(event: RunEvent, field: _Field) -> Reading:
    written, value = event.fields.get(field.name), _number(event, field.name)
    if field.name not in event.fields:
        shown = "field absent"
    elif value is not None:
        shown = field.pattern.format(value)
    else:
        shown = "unmeasured" if written is None else f"unmeasured ({shorten(str(written), 40)})"
    note = _note(event, field) if value else ""
    return Reading(event.line, field.name, field.label, field.kind, value, shown, field.fix, note)


def _number(event: RunEvent, name: str) -> float | None:
    written = event.fields.get(name)
    if isinstance(written, bool) or not isinstance(written, int | float):
        return None
    return float(written) if 0 <= written < 1e12 else None


def _context_per_item(run: Run) -> Iterator[Reading]:
    """An item's context is the rise from its gate to the next one in the same session."""
    gates = list(run.of_kind("gate"))
    pairs = [pair for pair in pairwise(gates) if pair[0].session == pair[1].session]
    for gate, following in pairs:
        before, after = _number(gate, "context"), _number(following, "context")
        label = f"Context for {shorten(str(gate.fields.get('item')), 40)}"
        if before is None or after is None:
            rise, shown = None, f"unmetered at line {(gate if before is None else following).line}"
        else:
            rise = after - before
            shown = f"{rise:+,.0f} tokens ({after:,.0f} − {before:,.0f})"
        yield Reading(following.line, "context", label, "context", rise, shown, "–")
    if not pairs and run.events:
        shown = "unmeasured: no session has two gates"
        yield Reading(
            run.events[0].line, "context", "Context per item", "context", None, shown, "–"
        )


def _orientation(run: Run) -> Iterator[Reading]:
    field = _Field("orientation_tokens", "Orientation", "structural", "{:,.0f} tokens", _ACCEPTED)
    return (_reading(gate, field) for gate in run.of_kind("gate") if field.name in gate.fields)


def _lost_lanes(run: Run) -> Iterator[Reading]:
    resumed = {str(event.fields.get("lane")): event.line for event in run.of_kind("lane-resumed")}
    for closed in run.of_kind("lane-closed"):
        lane, ending = str(closed.fields.get("lane")), closed.fields.get("exit_class")
        if ending not in ("completed", None) and resumed.get(lane, 0) < closed.line:
            label = shorten(f"Lost lane {lane} ({ending})", 80)
            yield _reading(closed, _Field("total_cost_usd", label, "real", "${:,.2f}", _RESUME))


def _note(event: RunEvent, field: _Field) -> str:
    if field.name == "rewrites" and "rewrites_total" not in event.fields:
        return "a running total, in a record of this age"
    if field.name == "respawn_cost_usd" and "respawn_excluded" not in event.fields:
        return "includes resumed lanes, in a record of this age"
    if field.name == "idle_min" and event.fields.get("idle_src") == "record":
        return "overstated if lanes overlapped"
    return ""
