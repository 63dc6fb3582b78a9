"""Commands that report on sessions, or manage what is kept of them."""

from functools import partial

import click

from reflect_build.accounts.account import account_for
from reflect_build.accounts.billing import prices_for, prices_stamp
from reflect_build.accounts.waste.rows import WasteRow
from reflect_build.accounts.waste.table import waste_table
from reflect_build.cli import building, documents, options, reports
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.output import Output
from reflect_build.jobs import forgetting
from reflect_build.sessions.library import find_session
from reflect_build.sessions.results import derive_each
from reflect_build.settings.resolve import Settings


@click.command()
@click.argument("session")
@options.project
@options.sources
@options.intent
@runs_with_settings
def show(settings: Settings, output: Output, session: str) -> None:
    """Print what a session did, and where its time and money went. A prefix of its id will do."""
    library = building.read(settings, output)
    account = account_for(find_session(library, session), library, settings)
    table = partial(waste_table, prices=prices_for(library, settings))
    tables = derive_each(
        library, "waste", tuple[WasteRow, ...], table, library.sessions, prices_stamp(settings)
    )
    everywhere = [row for rows in tables for row in rows]
    output.document |= documents.account_json(account, everywhere)
    reports.show_account(account, output)
    reports.show_causes(everywhere, len(library.sessions), output)


@click.command()
@click.argument("session", nargs=-1, required=True)
@options.project
@runs_with_settings
def forget(settings: Settings, output: Output, session: tuple[str, ...]) -> None:
    """Delete what is stored of each SESSION, apart from approved findings."""
    forgotten = forgetting.forget(settings, session)
    output.document["forgotten"] = list(forgotten)
    for name, returns in forgotten.items():
        remark = " Its transcript still exists, and is read again until you delete it." * returns
        output.tell(f"Forgot {name}.{remark}")
    output.tell("A site that showed it is now empty. Run `reflect-build` to build it again.")
