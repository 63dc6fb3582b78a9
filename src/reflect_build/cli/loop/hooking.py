"""The command that agents call, and the owner's way past a guard."""

import os

import click

from reflect_build.agents.hooks import DIALECTS
from reflect_build.cli import options
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.output import Output
from reflect_build.delivery.hook.entry import run_hook
from reflect_build.delivery.hook.index import index_of
from reflect_build.delivery.hook.switches import PASS_LASTS_S, Switches
from reflect_build.delivery.trust import trusted_at
from reflect_build.records.problems import ReflectError, UsageError
from reflect_build.settings.resolve import Settings


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("agent", nargs=-1, type=click.UNPROCESSED, metavar="AGENT")
@click.option("--refresh", is_flag=True, help="Update the history and the site, detached.")
def hook(agent: tuple[str, ...], refresh: bool) -> None:
    """Answer an agent's hook, given on standard input. `connect` installs it."""
    run_hook([*agent, *["--refresh"] * refresh])


@click.command()
@click.argument("guard", required=False)
@click.option("--off", is_flag=True, help="Switch the guard off, for you alone.")
@click.option("--on", is_flag=True, help="Switch it on again.")
@options.project
@runs_with_settings
def allow(settings: Settings, output: Output, guard: str | None, off: bool, on: bool) -> None:
    """Let one call past GUARD, named by the start of its key. With none, list the guards."""
    if (off and on) or ((off or on) and not guard):
        raise UsageError("this takes one guard, and --off or --on", "`allow` lists the guards.")
    if (project := trusted_at(str(settings.root))) is None:
        advice = "`reflect-build connect` puts them in force."
        raise ReflectError("is not connected, so its guards refuse nothing", advice, settings.root)
    index, switches = index_of(project), Switches(project.folder)
    guards = {index.lesson(n).key: index.lesson(n) for _, n, _ in index.cues("guard")}
    if guard:
        keys = [key for key in guards if key.startswith(guard)]
        if len(keys) != 1:
            cause = f"{'more than one' if keys else 'no'} guard's key starts with {guard!r}"
            raise UsageError(cause, "`reflect-build allow` lists them.")
        if not on:
            _refuse_an_agent()
        switches.turn(keys[0], on=not off) if off or on else switches.give_pass(keys[0])
        guards = {keys[0]: guards[keys[0]]}
    listed = output.document["guards"] = list[dict[str, str]]()
    for key, words, page, signatures in guards.values():
        state = "off" if switches.is_off(key) else "once" if switches.has_pass(key) else "on"
        listed.append({"key": key, "state": state, "page": page, "guard": signatures})
        output.tell(f"{key}  {_STATES[state]}: {signatures}", bold=True)
        output.paragraph(f"{words} ({page})", "  ")
    if not guards:
        output.say("No lesson is delivered as a guard.")


_STATES = {
    "on": "refuses",
    "off": "is off for you",
    "once": f"lets one call through within {PASS_LASTS_S // 60} minutes",
}


def _refuse_an_agent() -> None:
    for dialect in DIALECTS.values():
        if os.environ.get(dialect.shell_variable):
            cause = "only the owner can lift a guard, and this is an agent's shell"
            raise ReflectError(cause, "Run it in a terminal of your own.")
