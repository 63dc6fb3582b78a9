"""`connect`, and the offer of it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from reflect_build.agents.table import HEADLESS
from reflect_build.agents.wiring import WIRING
from reflect_build.cli import options
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.output import Output, from_here
from reflect_build.delivery.trust import is_trusted
from reflect_build.records.problems import Diagnostic, ReflectError, UsageError
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import private_folder
from reflect_build.system.programs import find_outside

if TYPE_CHECKING:
    from reflect_build.delivery.connecting.connector import Connector

_DECLINED = "connect-declined"
_TRUST = (
    "Connecting is your trust in this project's wiki: its lessons go to your agent and its guards"
    " refuse calls, those that arrive by a pull included. In other projects the hooks are silent."
)
_HOLDS = {
    "hooks": "`reflect-build hook` on prompts and tool calls",
    "script": "the plugin that calls our hook",
    "skill": "the skill",
    "exclude": "keeps our personal files out of git",
    "launcher": "what the hooks run",
}


@click.command()
@click.argument("agents", nargs=-1, type=click.Choice(list(WIRING), False), metavar="[AGENT]...")
@click.option("--share", is_flag=True, help="Use the project's own files, for you to commit.")
@click.option("--plugin", is_flag=True, help="Install no hooks or skill: the plugin has them.")
@click.option(
    "--refresh/--no-refresh", default=None, help="Update the history and site after each session."
)
@click.option("--remove", is_flag=True, help="Take out what was installed for this project.")
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
@options.project
@runs_with_settings
def connect(
    settings: Settings,
    output: Output,
    agents: Sequence[str],
    share: bool,
    plugin: bool,
    refresh: bool | None,
    remove: bool,
    dry_run: bool,
) -> None:
    """Install the hooks and the skill for this project, and trust its wiki.

    AGENT is claude, codex, gemini or opencode. Default: those that you have.
    """
    from reflect_build.delivery.connecting.connector import connector_for

    if (plugin and (share or remove)) or (remove and refresh is not None):
        raise UsageError("these options do not go together", "See `reflect-build connect --help`.")
    with connector_for(settings, share=share) as connector:
        usual = WIRING if remove else [each.agent for each in connector.connections]
        agents = [each for each in WIRING if each in (agents or (*usual, *_found(settings)))]
        if not agents:
            advice = f"Name one: `reflect-build connect {'|'.join(WIRING)}`."
            raise ReflectError("no agent is on PATH or has a folder in your home", advice)
        if remove:
            connector.disconnect(agents)
        else:
            connector.connect(agents, refresh, plugin=plugin)
        if not dry_run:
            connector.save()
    _show_changes(connector, output, dry_run=dry_run)
    still = sorted({each.agent for each in connector.connections})
    output.document |= {"agents": still, "connected": is_trusted(settings.root)}
    if remove and not dry_run:
        rest = f"Still connected: {_labels(still)}." if still else "The hooks are silent here."
        output.say(rest)
    elif not remove:
        _show_needs(agents, output)


def offer_to_connect(settings: Settings, output: Output, otherwise: str) -> None:
    """Ask in a terminal, unless the owner has declined before. Elsewhere, say `otherwise`."""
    from reflect_build.delivery.connecting.connector import connector_for

    # A folder in home may be a leftover, which is no reason to interrupt.
    agents = [agent for agent in WIRING if find_outside(settings.root, agent)]
    if not (agents and output.can_ask) or (settings.state / _DECLINED).exists():
        output.paragraph(otherwise, bold=True)
        return
    output.paragraph(_TRUST)
    try:
        if not click.confirm(f"Connect {_labels(agents)}, in personal files?"):
            never_offer(settings)
            output.paragraph(otherwise)
            return
        with connector_for(settings) as connector:
            connector.connect(agents, None, plugin=False)
            connector.save()
    except click.Abort:
        output.say(f"\n{otherwise}")
    except (ReflectError, OSError) as error:  # the rest of the job stands
        output.warn([Diagnostic(None, None, f"not connected: {error}")], always=True)
    else:
        _show_changes(connector, output)
        _show_needs(agents, output, is_trust_said=True)


def never_offer(settings: Settings) -> None:
    (private_folder(settings.state) / _DECLINED).touch()


def _found(settings: Settings) -> list[str]:
    return [a for a in WIRING if settings.homes[a].is_dir() or find_outside(settings.root, a)]


def _labels(agents: Sequence[str]) -> str:
    return ", ".join(HEADLESS[agent].label for agent in agents)


def _show_changes(connector: "Connector", output: Output, *, dry_run: bool = False) -> None:
    changes, left = connector.changes, list(dict.fromkeys(connector.left))
    output.document["changes"] = [each._asdict() | {"path": str(each.path)} for each in changes]
    output.document["kept"] = list(map(str, left))
    for path, action, kind in changes:
        done = f"Would {action}" if dry_run else f"{action.capitalize()}d"
        output.tell(f"{done} {from_here(path)} ({_HOLDS[kind]})")
    for path in left:
        output.tell(f"Kept {from_here(path)}: it is edited, or tracked and --share was not given.")
    shown = "is personal, but a `!` line in a .gitignore makes git show it. Do not commit it"
    output.warn((Diagnostic(str(path), None, shown) for path in connector.exposed), always=True)
    if not changes:
        output.say("No file needs to change.")


def _show_needs(agents: Sequence[str], output: Output, *, is_trust_said: bool = False) -> None:
    needs = []
    for agent in agents:
        row, wiring = HEADLESS[agent], WIRING[agent]
        needs += [f"{row.label} {wiring.still_needs}."] if wiring.still_needs else []
    output.document["needs"] = needs
    if not is_trust_said:
        output.paragraph(f"{_TRUST} `reflect-build connect --remove` takes it back.")
    for need in needs:
        output.paragraph(need, bold=True)
    output.say("An agent that is running must be started again.")
