"""The main job, and the other commands, each imported only when it is run."""

import importlib
from typing import Any

import click
from click.core import ParameterSource

from reflect_build.cli import options
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.output import Output
from reflect_build.settings.resolve import Settings

# Each command, and the module in `commands` that holds it.
MODULES = {
    **dict.fromkeys(("sweep", "nonce", "inputs"), "sweeping"),
    **dict.fromkeys(("apply", "undo", "queue", "handoff"), "writing"),
    **dict.fromkeys(("why", "reword"), "deciding"),
    **dict.fromkeys(("add", "retract"), "noting"),
    **dict.fromkeys(("show", "forget"), "reading"),
    **dict.fromkeys(("outcomes", "prevents"), "outcomes"),
    **dict.fromkeys(("init", "demo"), "setting_up"),
    **dict.fromkeys(("reflect", "reflector"), "reflecting"),
    "sessions": "listing",
    "site": "site",
    "recap": "recapping",
    "doctor": "diagnosing",
    "hypothesis": "hypotheses",
    "check": "checking",
    "search": "searching",
}
# Likewise in `loop`.
LOOP_MODULES = {
    "deliver": "delivering",
    "rules": "ruling",
    **dict.fromkeys(("hook", "allow"), "hooking"),
    "connect": "connecting",
}
_PATHS = {name: f"commands.{module}" for name, module in MODULES.items()}
_PATHS |= {name: f"loop.{module}" for name, module in LOOP_MODULES.items()}


class LazyGroup(click.Group):
    """Importing every command takes half a second."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_PATHS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # An unknown name loads them all, so that click can suggest the nearest.
        for name in [cmd_name] if cmd_name in _PATHS else _PATHS:
            module = importlib.import_module(f"{__package__}.{_PATHS[name]}")
            self.add_command(getattr(module, name))
        return self.commands.get(cmd_name)


@click.group(
    cls=LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@options.project
@options.sources
@options.choice
@options.sweeping
@options.consulting
@options.intent
@click.option(
    "--yes", is_flag=True, help="Write without asking, outside user/, rules and the register."
)
@options.commit
@click.version_option(package_name="reflect-build")
@click.pass_context
def main(context: click.Context, /, **given: Any) -> None:
    """Propose what your coding-agent sessions taught, write what you approve, build the site.

    With no command, does all of that for this project.
    """
    command = context.invoked_subcommand
    if command is None and given["yes"] and given["cross"]:
        raise click.UsageError("--yes never applies to --cross: approve its findings one by one.")
    if command is None:
        _main_job(**given)
    elif any(context.get_parameter_source(n) == ParameterSource.COMMANDLINE for n in given):
        raise click.UsageError(f"Options follow the command: reflect-build {command} --option")


@runs_with_settings
def _main_job(settings: Settings, output: Output, commit: bool, **sweeping: Any) -> None:
    from reflect_build.cli import job

    may_ask = sweeping["candidates"] != "-"
    job.run_main_job(settings, output, job.request_of(**sweeping), commit=commit, may_ask=may_ask)
