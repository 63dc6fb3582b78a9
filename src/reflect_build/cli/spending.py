"""`sessions --by` and `sessions --csv`. A plain listing never imports this."""

import codecs
from collections.abc import Sequence

import click
from msgspec.structs import replace
from rich.cells import cell_len, set_cell_size

from reflect_build.accounts.meter import Bill
from reflect_build.accounts.spending.groups import By, Change, Group, Spending
from reflect_build.cli.listings import Json, bill_json, spending, time_json, usd_json
from reflect_build.cli.output import Output
from reflect_build.records.cards import Card
from reflect_build.records.figures import dollars
from reflect_build.sessions.library import Library
from reflect_build.settings.resolve import Settings
from reflect_build.site.overviews.tables import (
    BILL_COLUMNS,
    Table,
    as_csv,
    bill_cells,
    groups_table,
)
from reflect_build.text.plain import count_of

NARROWEST_NAME = 12


def report(
    billed: Sequence[tuple[Card, Bill]],
    library: Library,
    settings: Settings,
    output: Output,
    *,
    by: By | None,
    as_csv: bool,
) -> None:
    if by is None:
        _print_csv(_listing_table(billed))
    elif as_csv:
        _print_csv(groups_table(by, Spending(library, settings).by(by)))
    elif output.as_json:
        output.document |= _spending_json(Spending(library, settings), by)
    else:
        _show(Spending(library, settings), by, output)


def _spending_json(spent: Spending, by: By) -> Json:
    period = spent.period
    return {
        "by": by,
        "groups": list(map(_group_json, spent.by(by))),
        "period": {
            "since": time_json(period.start),
            "previous_since": time_json(period.previous),
            **_change_json(spent.change),
        },
    }


def _group_json(group: Group) -> Json:
    return {
        "name": group.name,
        "label": group.label,
        "project": group.project,
        "sessions": len(group.sessions),
        "session_ids": group.sessions,
        **bill_json(group.bill),
        **_change_json(group.change),
        "mostly_on": group.mostly_on or None,
        "is_earlier": group.is_earlier,
    }


def _change_json(change: Change) -> Json:
    return {
        "period_cost_usd": usd_json(change.usd),
        "previous_cost_usd": usd_json(change.previous_usd),
        "change_usd": usd_json(change.difference),
        "change_is_partial": change.is_partial,
    }


def _show(spent: Spending, by: By, output: Output) -> None:
    groups, period, total = spent.by(by), spent.period, spent.total
    is_dated = by in ("day", "week")
    columns = {
        "Week of" if by == "week" else by.title(): [group.label for group in groups],
        "Sessions": [f"{len(group.sessions):,}" for group in groups],
        "Cost": [dollars(g.bill.usd) + "*" * bool(g.bill.unpriced and g.bill.usd) for g in groups],
    }
    if any(str(group.change) != "–" or group.is_recent for group in groups):
        if not (is_dated or period.is_chosen):
            columns[period.name] = [dollars(g.change.usd) if g.is_recent else "–" for g in groups]
        columns["Change"] = [_change_text(group.change) for group in groups]
    numeric = range(1, len(columns))
    if any(group.mostly_on for group in groups):
        columns["Mostly on"] = [group.mostly_on for group in groups]
    _fit(columns, "Mostly on" if is_dated else by.title(), output.width)
    if groups:
        output.table([*columns], zip(*columns.values(), strict=True), numeric)
        output.say()
    if spent.branches:
        output.paragraph(spent.headline, bold=True)
        output.paragraph(f"{count_of(len(spent.branches), 'session')}: {spending(total)}")
    if "Change" in columns:
        against = f"the whole {by} before" if is_dated else period.before
        output.paragraph(f"Each change is on {against}.")
    if groups and groups[-1].is_earlier:
        output.paragraph("(earlier) is what these sessions had spent before the period began.")
    if any(cell.endswith("*") for name in ("Cost", "Change") for cell in columns.get(name, ())):
        output.paragraph("* leaves out unpriced usage.")
    if spent.unmetered:
        output.paragraph(f"No usage is recorded for {count_of(spent.unmetered, 'session')}.")
    for caveat in total.caveats:
        output.paragraph(caveat)


def _change_text(change: Change) -> str:
    is_marked = change.is_partial and change.difference is not None
    return str(replace(change, is_partial=False)) + "*" * is_marked


def _fit(columns: dict[str, list[str]], name: str, width: int) -> None:
    """Names lose their middle, since branches often differ only at the end."""
    others = (max(map(len, (head, *cells))) + 2 for head, cells in columns.items() if head != name)
    room = max(NARROWEST_NAME, width - sum(others))

    def fitted(text: str) -> str:
        if cell_len(text) <= room:
            return text
        end = set_cell_size(text[::-1], room // 2)[::-1]
        return f"{set_cell_size(text, room - room // 2 - 1)}…{end}"

    if name in columns:
        columns[name] = list(map(fitted, columns[name]))


def _listing_table(billed: Sequence[tuple[Card, Bill]]) -> Table:
    header = ("session", "title", "agent", "project", "started", "ended", "owner_turns")
    rows = (
        (c.id, c.title, c.harness, c.in_main, c.started, c.ended, c.owner_turns, *bill_cells(bill))
        for c, bill in billed
    )
    return Table("sessions", (*header, *BILL_COLUMNS), rows)


def _print_csv(table: Table) -> None:
    """Without the mark for Excel, which a script would take as part of the first heading."""
    click.echo(as_csv(table).removeprefix(codecs.BOM_UTF8), nl=False)
