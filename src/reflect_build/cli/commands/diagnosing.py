"""`doctor`. No message of another command is passed on, as it may name a path or quote a line."""

import click

from reflect_build.cli import options
from reflect_build.cli.output import Output
from reflect_build.jobs.diagnosing import Check, diagnose
from reflect_build.records.problems import ReflectError
from reflect_build.settings.resolve import load_settings


@click.command()
@options.root
@options.general
def doctor(root: str | None, offline: bool, as_json: bool, verbose: bool) -> None:
    """Say what was found for each agent, and what to do next. Safe to paste into a bug report."""
    output = Output(as_json=as_json, verbose=verbose)

    def show(heading: str, checks: dict[str, Check]) -> None:
        output.say(heading, bold=True)
        for name, check in checks.items():
            output.paragraph(check.says, f"  {name.replace('_', ' ').capitalize():16}")
            if check.next_step:
                output.paragraph(check.next_step, f"{'':18}Next: ")

    def work() -> None:
        try:
            general, agents = diagnose(load_settings(root, offline=offline))
        except (ReflectError, OSError) as error:
            advice = "`reflect-build sessions` names the file and the cause."
            raise ReflectError("the settings or the project cannot be read", advice) from error
        output.document |= general | {"agents": {row.name: each for row, each in agents.items()}}
        show("reflect-build", general)
        for row, checks in agents.items():
            show(f"\n{row.label}", checks)

    options.with_reporting(output, work)
