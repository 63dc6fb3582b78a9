"""Waste tables as rows of text, for a wiki page or a reflector's inputs."""

from collections.abc import Iterable

from reflect_build.accounts.runs import RunAccount
from reflect_build.accounts.waste.rows import WasteRow
from reflect_build.records.figures import dollars

HEADER = ("Item", "≈ $ or idle min", "Kind", "Fix and where it lands")
Row = tuple[str, str, str, str]


def session_rows(waste: Iterable[WasteRow]) -> list[Row]:
    rows = [HEADER]
    for row in waste:
        where = f" (line {row.evidence[0].line})" if row.evidence else ""
        figure = f"{row.figure}: {row.derivation}" if row.figure else row.derivation
        rows.append((row.item + where, figure, row.kind, f"{row.lands.capitalize()}: {row.fix}"))
    return rows


def run_rows(run: RunAccount) -> list[Row]:
    rows = [HEADER]
    for boundary in run.boundaries:
        where = f"{boundary.label}, line {boundary.line}"
        rows.append((f"Billed line at {where}", boundary.billed_line, "billed", "–"))
        rows += (
            (f"{r.field} at {where}", r.shown, r.kind, r.fix if r.value else "–")
            for r in boundary.readings
        )
    rows.append(("Run total", f"{dollars(run.usd, 'unmeasured')}: {run.derivation}", "billed", "–"))
    rows += ((f"{r.label}, line {r.line}", r.shown, r.kind, r.fix) for r in run.others)
    if not run.waste:
        searched = (
            f"searched five fields at {len(run.boundaries)} boundaries, the gates and the lanes"
        )
        rows.append(("no waste found", searched, "control", "–"))
    return rows
