"""Commands that add or withdraw one finding, with no sweep."""

from typing import Any, get_args

import click

from reflect_build.cli import building, options, reports
from reflect_build.cli.documents import applied_json, candidate_json
from reflect_build.cli.loop import ways
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.output import Output
from reflect_build.jobs import adding, retracting
from reflect_build.records.findings import Kind
from reflect_build.settings.resolve import Settings


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option(
    "--kind", type=click.Choice(get_args(Kind)), default="context", help="Default: context."
)
@click.option("--title", metavar="TEXT", default="", help="Default: from its words.")
@click.option("--because", "rationale", metavar="TEXT", default="", help="Why it holds.")
@click.option("--applies", metavar="TEXT", default="", help="When a session needs it.")
@ways.chosen_way
@ways.details
@options.commit
@options.project
@options.sources
@runs_with_settings
@options.after_recovery
def add(
    settings: Settings, output: Output, text: tuple[str, ...], commit: bool, **about: Any
) -> None:
    """Record a note of your own, unless the wiki already has it."""
    choice = ways.choice_of(settings, **{name: about.pop(name) for name in ways.OPTIONS})
    note = adding.Note(text=" ".join(text), **about)
    plan = adding.planned(settings, note, output.aside, choice)
    if not ways.is_approved([each.delivery for each in plan.numbered.values()], output):
        return
    item, applied = plan.candidates[0], adding.add(settings, plan, commit=commit)
    output.warn(applied.diagnostics, always=True)
    output.document |= {"candidate": candidate_json(item), **applied_json(applied)}
    reports.show_added(item, applied, settings, output)
    if choice and not applied.written:
        output.say(ways.HOW_TO_CHANGE)
    if applied.files:
        building.refresh_site(settings, output)


@click.command()
@click.argument("which", nargs=-1, required=True)
@click.option("--because", metavar="TEXT", default="", help="The reason, for the log.")
@options.project
@options.sources
@runs_with_settings
def retract(settings: Settings, output: Output, which: tuple[str, ...], because: str) -> None:
    """Withdraw a finding for good. WHICH is its id, its page, or words from its claim."""
    finding, claim, changes, problems = retracting.retract(settings, " ".join(which), because)
    output.warn(problems, always=True)
    output.document["retracted"] = {"id": finding.id, "page": finding.page, "claim": claim}
    output.document["files"] = [str(change.path) for change in changes]
    output.paragraph(f"Retracted {finding.id}: {claim}")
    for change in changes:
        verb = "Removed" if change.after is None else "Changed"
        output.say(f"{verb} {reports.nearby(change.path, settings)}")
    output.say("It will not be proposed again. `reflect-build undo` puts it back.")
    building.refresh_site(settings, output)
