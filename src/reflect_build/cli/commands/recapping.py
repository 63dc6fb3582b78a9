"""The command that has a model recap sessions that no sweep has."""

from functools import partial

import click

from reflect_build.cli import building, options
from reflect_build.cli.consent import ask_consent
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.output import Output
from reflect_build.cli.reports import show_model_recap
from reflect_build.jobs import sweeping
from reflect_build.settings.resolve import Settings
from reflect_build.text.plain import count_of


@click.command()
@click.argument("sessions", metavar="[SESSION]...", nargs=-1)
@click.option("--since", metavar="WHEN", help="Only sessions since a date, or an age like 7d.")
@options.project
@options.sources
@options.consulting
@runs_with_settings
def recap(settings: Settings, output: Output) -> None:
    """Have a model sum up each SESSION, or all with no current recap, newest first."""
    library = building.read(settings, output)
    consent = partial(ask_consent, output=output) if output.can_ask else None
    done = sweeping.recap(settings, library, output.aside, consent)
    output.warn(done.problems, always=True)
    output.document["recaps"] = [{"session": name, "recap": r} for name, r in done.recaps.items()]
    output.document["left"] = done.left
    for name, each in done.recaps.items():
        output.say(f"\n{library.sessions.by_id[name].short_id}", bold=True)
        show_model_recap(each, output)
    if done.left:
        why = f", past {done.cap}. Run again for more" if done.cap else ". Run again to ask anew"
        output.tell(f"\nLeft without a current recap: {count_of(len(done.left), 'session')}{why}.")
    elif not done.recaps:
        output.say("No session needs a recap.")
    if done.spending:
        output.tell(done.spending)
    if done.recaps:
        output.say("\n`reflect-build site` puts them on the sessions' pages.")
