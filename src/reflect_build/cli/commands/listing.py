"""The command that lists sessions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from reflect_build.accounts.billing import bills_of
from reflect_build.accounts.meter import Bill, total_of
from reflect_build.cli import options
from reflect_build.cli.listings import bill_json, card_json, spending
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.output import Output
from reflect_build.records.cards import Card
from reflect_build.records.figures import local_time
from reflect_build.records.problems import UsageError
from reflect_build.sessions.library import chosen_sessions, read_library
from reflect_build.sessions.recaps import Recaps
from reflect_build.settings.resolve import Settings
from reflect_build.text.plain import count_of, shorten

if TYPE_CHECKING:
    from reflect_build.accounts.spending.groups import By

TOKENS_FROM_COLUMNS = 100  # in a narrower terminal, the titles need the room


@click.command()
@options.project
@options.sources
@options.choice
@click.option(
    "--by",
    type=click.Choice(["branch", "day", "week", "model", "agent"]),
    help="Total the cost by this, with the change on the period before.",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print the table as CSV.")
@runs_with_settings
def sessions(
    settings: Settings, output: Output, by: "By | None" = None, as_csv: bool = False
) -> None:
    """List sessions with their tokens and cost."""
    if as_csv and output.as_json:
        raise UsageError("--csv and --json are two formats", "Give only one of them.")
    # An outline does not know the branches, which a day and a week show too.
    library = read_library(settings, skim=True, outlines=by in (None, "model", "agent"))
    output.warn(library.diagnostics)
    chosen = chosen_sessions(library, settings)
    bills = bills_of(chosen, library, settings)
    billed, total = list(zip(chosen.cards, bills, strict=True)), total_of(bills)
    titles = (recaps := Recaps(settings.history)).titles(chosen.cards)
    output.warn(recaps.problems)
    if output.as_json:
        output.document["sessions"] = [
            card_json(card, bill) | {"recap_title": titles.get(card.id)} for card, bill in billed
        ]
        output.document["totals"] = bill_json(total)
    if by or as_csv:
        from reflect_build.cli.spending import report

        report(billed, library, settings, output, by=by, as_csv=as_csv)
    elif not output.as_json:
        _show(billed, total, titles, output)
    if library.skimmed:
        output.aside(
            f"{count_of(library.skimmed, 'session')} had no digest yet, and were only skimmed."
            " `reflect-build site` keeps them, so that they outlive their transcripts."
        )


def _show(
    billed: Sequence[tuple[Card, Bill]], total: Bill, titles: dict[str, str], output: Output
) -> None:
    has_room = not output.is_terminal or output.width >= TOKENS_FROM_COLUMNS
    header = ("Session", "Started", "Turns", *["Tokens"] * has_room, "Cost", "Title")
    rows = (
        (
            card.short_id,
            local_time(card.started),
            str(card.owner_turns),
            *[f"{bill.tokens.total:,}"] * has_room,
            bill.cost,
            shorten(titles.get(card.id, card.title), 50)
            + " *" * (card.id in titles)
            + (" (transcript deleted)" if card.gone else ""),
        )
        for card, bill in billed
    )
    if billed:
        output.table(header, rows, range(2, len(header) - 1))
        output.say()
        output.tell(f"{count_of(len(billed), 'session')}: {spending(total)}", bold=True)
        output.tell(
            "Turns are your prompts, commands, queued messages, rejection reasons and answers."
        )
    if titles:
        output.tell("A title with * is a model's.")
    for caveat in total.caveats:
        output.tell(caveat)
