"""The main job, and the other commands, each imported only when it is run."""

import importlib
import textwrap
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from reflect_build.cli import options
from reflect_build.cli.commands import COMMANDS, SECTIONS
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.output import Output
from reflect_build.settings.resolve import Settings

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_DAILY_OPTIONS = {"root", "since", "yes", "commit", "offline", "verbose", "version", "help"}


class LazyGroup(click.Group):
    """Importing every command takes half a second, so help and completion use the catalogue."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # An unknown name loads them all, so that click can suggest the nearest.
        for name in [cmd_name] if cmd_name in COMMANDS else COMMANDS:
            module = importlib.import_module(f"{__package__}.{COMMANDS[name].module}")
            self.add_command(getattr(module, name))
        return self.commands.get(cmd_name)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading, commands in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(n.ljust(width), c.summary) for n, c in commands.items()])
        daily = [each for each in self.get_params(ctx) if _is_daily(each)]
        with formatter.section("Options, with no command"):
            formatter.write_dl([row for each in daily if (row := each.get_help_record(ctx))])
        rest = " ".join(each.opts[0] for each in self.params if each not in daily)
        with formatter.section("More, which `sweep --help` and `site --help` explain"):
            for line in textwrap.wrap(rest, formatter.width - 2, break_on_hyphens=False):
                formatter.write_text(line)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        names = [name for name in COMMANDS if name.startswith(incomplete)]
        commands = [CompletionItem(name, help=COMMANDS[name].summary) for name in names]
        return commands + click.Command.shell_complete(self, ctx, incomplete)


def _is_daily(option: click.Parameter) -> bool:
    return option.opts[-1].removeprefix("--") in _DAILY_OPTIONS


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
    "--yes", is_flag=True, help="Write without asking, except to user/, rules and known issues."
)
@options.commit
@click.version_option(package_name="reflect-build")
@click.pass_context
def main(context: click.Context, /, **given: Any) -> None:
    """Propose what your coding-agent sessions taught, write what you approve, build the site.

    After a session, run it in your project with no command: it does all three. To try it on an
    invented project first, run `reflect-build demo`.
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
