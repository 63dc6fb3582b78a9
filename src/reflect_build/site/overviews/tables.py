"""Tables to download, as CSV whose cells a spreadsheet cannot take for formulas."""

import codecs
import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from types import SimpleNamespace
from typing import NamedTuple

from msgspec.structs import astuple

from reflect_build.accounts.guidance import Firing
from reflect_build.accounts.meter import Bill
from reflect_build.accounts.runs import RunAccount
from reflect_build.accounts.spending.groups import By, Group
from reflect_build.accounts.waste.rows import WasteRow
from reflect_build.site.addresses import file_name
from reflect_build.site.sessions.summary import Summary
from reflect_build.text.redact import redacted_label

Cell = str | int | float | datetime | None
_STARTS_A_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # and their full-width forms
BILL_COLUMNS = (
    *("input_tokens", "cache_write_tokens", "cache_read_tokens", "output_tokens"),
    *("cost_usd", "recorded_cost_usd", "unpriced_models"),
)


class Table(NamedTuple):
    name: str
    header: Sequence[str]
    rows: Iterable[Sequence[Cell]]
    lines: Iterable[str] = ()  # more rows, which are CSV already


def as_csv(table: Table) -> bytes:
    """Text is always quoted, so no other separator can split it. The BOM is for Excel."""
    lines = [line.encode(errors="replace") for line in csv_lines(table)]
    return codecs.BOM_UTF8 + b"\r\n".join([*lines, b""])


def csv_lines(table: Table) -> list[str]:
    """The header and each row, for a list to carry: a page on `file://` cannot fetch its CSV."""
    lines: list[str] = []
    text = SimpleNamespace(write=lambda line: lines.append(line.removesuffix("\r\n")))
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(table.header)
    writer.writerows(map(_inert, row) for row in table.rows)
    return [*lines, *table.lines]


def sessions_table(
    summaries: Iterable[Summary], branches: Mapping[str, Sequence[str]] | None = None
) -> Table:
    header = (
        *("session", "title", "agent", "project", "started", "ended", "owner_turns", "calls"),
        *("failed_calls", "agent_seconds", "input_tokens", "cache_write_tokens"),
        *("cache_read_tokens", "output_tokens", "cost_usd", "waste_usd", "recorded_cost_usd"),
        "branch",
    )
    rows = (
        (
            *(s.id, s.title, s.agent, s.project, s.started, s.ended, s.turns, s.calls),
            *(s.failed, s.agent_s, s.bill.tokens.input, s.bill.tokens.cache_write),
            *(s.bill.tokens.cache_read, s.bill.tokens.output, s.bill.usd, s.waste_usd),
            *(s.bill.recorded_usd, " ".join(branches.get(s.id, ())) if branches else None),
        )
        for s in summaries
    )
    return Table("sessions", header, rows)


def groups_table(by: By, groups: Iterable[Group]) -> Table:
    header = (by, "project", "sessions", *BILL_COLUMNS, "period_cost_usd", "previous_cost_usd")
    rows = (
        (
            *(g.name or g.label, g.project and redacted_label(g.project)),
            *(len(g.sessions), *bill_cells(g.bill)),
            *(g.change.usd, g.change.previous_usd, g.change.difference, g.mostly_on),
        )
        for g in groups
    )
    return Table(f"spending-by-{by}", (*header, "change_usd", "mostly_on"), rows)


def bill_cells(bill: Bill) -> tuple[Cell, ...]:
    return (*astuple(bill.tokens), bill.usd, bill.recorded_usd, " ".join(bill.unpriced))


def waste_table(name: str, pairs: Iterable[tuple[Summary, WasteRow]]) -> Table:
    header = (
        *("session", "started", "cause", "class", "item", "cost_usd", "minutes"),
        *("agent_minutes", "derivation", "fix", "lands", "evidence", "remedy_usd", "saving_usd"),
    )
    rows = (
        (
            *(s.id, s.started, row.cause, row.kind, row.item, row.usd, row.minutes),
            *(row.agent_minutes, row.derivation, row.fix, row.lands),
            cited((place.path, place.line) for place in row.evidence),
            *(row.remedy_usd, row.saving_usd),
        )
        for s, row in pairs
    )
    return Table(name, header, rows)


def cited(places: Iterable[tuple[str, int]]) -> str:
    return " ".join(f"{redacted_label(file)}:{line}" for file, line in places)


def _inert(cell: Cell) -> str | float:
    """Unknown is an empty cell, never a zero."""
    if isinstance(cell, str) and cell[:1].isalnum():
        return cell
    if isinstance(cell, datetime):
        return cell.isoformat(timespec="seconds")
    if isinstance(cell, int | float):
        return round(cell, 6)
    text = cell or ""
    could_run = text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(_STARTS_A_FORMULA)
    return f"'{text}" if could_run else text


def tokens_table(name: str, bills: Mapping[str, Bill]) -> Table:
    header = (
        *("model", "responses", "input_tokens", "cache_write_tokens", "cache_read_tokens"),
        *("output_tokens", "cost_usd", "recorded_cost_usd"),
    )
    rows = (
        (model, bill.requests, *astuple(bill.tokens), bill.usd, bill.recorded_usd)
        for model, bill in bills.items()
    )
    return Table(name, header, rows)


def guidance_table(name: str, firings: Iterable[Firing]) -> Table:
    header = (
        *("way", "time", "event", "trigger", "matched_span", "score", "turn_line", "join"),
        "evidence",
    )
    rows = (
        (
            *(e.way, e.at, e.kind, e.trigger, e.matched_span, e.score, firing.line, firing.join),
            cited([(file_name(e.path), e.line)]),
        )
        for firing in firings
        for e in (firing.event,)
    )
    return Table(name, header, rows)


def runs_table(name: str, runs: Iterable[RunAccount]) -> Table:
    header = ("run", "boundary", "item", "field", "value", "shown", "class", "note", "evidence")
    return Table(name, header, (row for run in runs for row in _run_rows(run)))


def _run_rows(run: RunAccount) -> Iterator[tuple[Cell, ...]]:
    def at(line: int) -> str:
        return cited([(file_name(run.path), line)])

    yield run.id, None, "Run total", None, run.usd, None, None, run.derivation, None
    for b in run.boundaries:
        billed = ("Billed line", None, b.session_usd, b.billed_line, None, None)
        yield run.id, b.label, *billed, at(b.line)
    for label, readings in (*((b.label, b.readings) for b in run.boundaries), (None, run.others)):
        for r in readings:
            yield run.id, label, r.label, r.field, r.value, r.shown, r.kind, r.note, at(r.line)
