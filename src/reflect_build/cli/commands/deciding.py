"""Commands that help the owner to decide on an item. None writes to the wiki."""

import click

from reflect_build.cli import building, options
from reflect_build.cli.documents import candidate_json
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.output import Output
from reflect_build.cli.preview import show_item
from reflect_build.cli.reports import show_why
from reflect_build.jobs.amending import amend, save_amended
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.review.explaining import exchange_around
from reflect_build.sweep.review.plans import load_plan
from reflect_build.sweep.review.selection import candidate_of


@click.command()
@click.argument("item", metavar="N")
@options.project
@options.sources
@runs_with_settings
def why(settings: Settings, output: Output, item: str) -> None:
    """Show the exchange behind item N, and how it was judged. An id will do."""
    candidate = candidate_of(item, load_plan(settings))
    exchange = exchange_around(settings, candidate)
    output.document |= {"candidate": candidate_json(candidate), "exchange": exchange}
    show_why(candidate, exchange, output)


@click.command()
@click.argument("item", metavar="N")
@click.argument("text", nargs=-1, required=True)
@options.project
@options.sources
@runs_with_settings
def reword(settings: Settings, output: Output, item: str, text: tuple[str, ...]) -> None:
    """Put item N in your own words, without approving it. An id will do."""
    plan = amend(settings, load_plan(settings), [(item, " ".join(text))], output.aside)
    save_amended(settings, plan)
    candidate = candidate_of(item, plan)
    output.document["candidate"] = candidate_json(candidate)
    show_item(candidate, output)
    output.say(f"Nothing was written. To approve: reflect-build apply {candidate.id}")
    building.refresh_site(settings, output)
