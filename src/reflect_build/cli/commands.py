"""Every command."""

from pathlib import Path
from typing import Any

import click

from reflect_build.accounts.account import account_for
from reflect_build.accounts.meter import bill
from reflect_build.accounts.prices import PriceList
from reflect_build.accounts.runs import account_for_run
from reflect_build.cli import documents, job, options, reports
from reflect_build.cli.demo import example_project
from reflect_build.cli.options import runs_with_settings, with_reporting
from reflect_build.cli.output import Output
from reflect_build.cli.prompt import show_diff
from reflect_build.records.problems import UsageError
from reflect_build.settings.resolve import Settings
from reflect_build.store.library import chosen_sessions, find_session, forget_sessions
from reflect_build.store.plans import load_plan, save_plan
from reflect_build.sweep.approval import diff_of
from reflect_build.sweep.plan import reworded
from reflect_build.sweep.selection import parse_selection
from reflect_build.wiki.writer import open_writer


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@options.project
@options.sources
@options.choice
@options.sweeping
@click.option(
    "--yes", is_flag=True, help="Approve what is recommended, outside user/ and the register."
)
@click.version_option(package_name="reflect-build")
@click.pass_context
def main(context: click.Context, /, **given: Any) -> None:
    """Propose what your coding-agent sessions taught, write what you approve, build the site.

    With no command, does all of that for this project.
    """
    command = context.invoked_subcommand
    if command is None:
        _main_job(**given)
    elif any(context.get_parameter_source(n) == click.ParameterSource.COMMANDLINE for n in given):
        raise click.UsageError(f"Options follow the command: reflect-build {command} --option")


@runs_with_settings
def _main_job(settings: Settings, output: Output, **sweeping: Any) -> None:
    job.run_main_job(settings, output, job.SweepOptions(**sweeping))


@main.command()
@options.project
@options.sources
@options.choice
@options.sweeping
@runs_with_settings
def sweep(settings: Settings, output: Output, **sweeping: Any) -> None:
    """Preview findings and save the plan. Never writes to the wiki."""
    embedder = job.embedder_for(settings, output)
    _, plan = job.preview(settings, output, job.SweepOptions(**sweeping), embedder)
    if plan.numbered:
        output.say(f"\n{job.HOW_TO_APPLY}")


@main.command()
@click.argument("selection", nargs=-1, required=True)
@click.option("--reword", type=(int, str), metavar="N TEXT", multiple=True, help="Word item N so.")
@click.option("--diff", is_flag=True, help="Show the change instead of making it.")
@options.project
@runs_with_settings
def apply(
    settings: Settings,
    output: Output,
    selection: tuple[str, ...],
    reword: tuple[tuple[int, str], ...],
    diff: bool,
) -> None:
    """Write from the saved plan.

    SELECTION is 1, 1,3, "1 and 3", all, "all but 2", none, recommended,
    or a mix such as "1, strike 2, defer 3".
    """
    plan = load_plan(settings)
    rulings = parse_selection(" ".join(selection), plan)
    for n, wording in reword:
        if n not in plan.numbered:
            raise UsageError(f"the preview has no item {n}", "Check the number after --reword.")
        plan = reworded(settings, plan, n, wording, job.embedder_for(settings, output))
    if diff:
        text = diff_of(settings, plan, (n for n, ruling in rulings.items() if ruling == "approved"))
        output.document["diff"] = text
        show_diff(text, output)
        return
    if reword:
        save_plan(settings, plan)
    if job.write(settings, plan, rulings, output):
        job.refresh_site(settings, output)


@main.command()
@options.project
@runs_with_settings
def undo(settings: Settings, output: Output) -> None:
    """Reverse the last write, unless its pages have changed since."""
    with open_writer(settings) as writer:
        output.warn(writer.problems)
        changes = writer.undo()
    output.document["files"] = [str(change.path) for change in changes]
    for change in changes:
        verb = "Removed" if change.before is None else "Restored"
        output.say(f"{verb} {reports.nearby(change.path, settings)}")
    job.refresh_site(settings, output)


@main.command()
@options.project
@options.sources
@options.choice
@runs_with_settings
def site(settings: Settings, output: Output) -> None:
    """Build the site only."""
    job.build_site(settings, job.read(settings, output), output)


@main.command()
@options.project
@options.sources
@options.choice
@runs_with_settings
def sessions(settings: Settings, output: Output) -> None:
    """List sessions with their tokens and cost."""
    prices = PriceList(settings.prices)
    chosen = chosen_sessions(job.read(settings, output), settings)
    billed = [(session, bill(session.requests, prices)) for session in chosen]
    total = bill((request for session in chosen for request in session.requests), prices)
    output.document["sessions"] = [documents.session_json(*pair) for pair in billed]
    output.document["totals"] = documents.bill_json(total)
    reports.show_sessions(billed, total, output)


@main.command()
@click.argument("session")
@options.project
@options.sources
@runs_with_settings
def show(settings: Settings, output: Output, session: str) -> None:
    """Print one session's account. A prefix of its id will do."""
    library = job.read(settings, output)
    account = account_for(find_session(library, session), PriceList(settings.prices))
    runs = [account_for_run(run) for run in library.runs if account.session.id in run.sessions]
    output.document |= documents.account_json(account, runs)
    reports.show_account(account, runs, output)


@main.command()
@click.argument("session", nargs=-1, required=True)
@options.project
@runs_with_settings
def forget(settings: Settings, output: Output, session: tuple[str, ...]) -> None:
    """Delete the stored digest of each SESSION."""
    forgotten = [digest.header for digest in forget_sessions(settings, list(session))]
    output.document["forgotten"] = [header.id for header in forgotten]
    for header in forgotten:
        returns = any(Path(path).exists() for path in header.stamps)
        remark = " Its transcript still exists, and is read again until you delete it." * returns
        output.say(f"Forgot {header.id}.{remark}")
    output.say("Run `reflect-build site` to remove the pages.")


@main.command()
@click.option("--root", metavar="DIR", help="A new folder for it. Default: a temporary one.")
@options.general
def demo(root: str | None, offline: bool, as_json: bool) -> None:
    """Run the main job on an invented example, in a scratch git repository."""
    output = Output(as_json=as_json)

    def run() -> None:
        settings = example_project(root, offline=offline)
        output.say(f"An invented project, in {settings.root}\n")
        output.document["root"] = str(settings.root)
        job.run_main_job(settings, output, job.SweepOptions(), stand_in="recommended")

    with_reporting(output, run)
