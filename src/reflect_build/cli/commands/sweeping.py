"""Commands that propose findings or help another reflector to."""

from typing import Any

import click

from reflect_build.cli import building, job, options
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.output import Output
from reflect_build.records.problems import ReflectError, UsageError
from reflect_build.sessions.library import find_session
from reflect_build.sessions.logs.events import run_by_id
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.horizon import fresh_nonce
from reflect_build.sweep.inputs import write_inputs
from reflect_build.system.disk import real_path


@click.command()
@options.project
@options.sources
@options.choice
@options.sweeping
@options.consulting
@runs_with_settings
def sweep(settings: Settings, output: Output, **sweeping: Any) -> None:
    """Preview findings and save the plan. Never writes to the wiki."""
    _, plan = job.preview(
        settings, output, job.request_of(**sweeping), may_ask=sweeping["candidates"] != "-"
    )
    if plan.numbered:
        output.tell(job.HOW_TO_APPLY)


@click.command()
@options.project
def nonce(as_json: bool, **_: Any) -> None:
    """Print a random word. Given to --nonce in a later call, it finds this session."""
    output = Output(as_json=as_json)
    output.document["nonce"] = fresh = fresh_nonce()
    output.say(fresh)
    output.finish()


@click.command()
@click.option("--run", metavar="ID", help="The run. Default: the only one that was read.")
@click.option("--session", metavar="ID", help="The session. Default: the run's latest head.")
@click.option(
    "--out",
    "folder",
    metavar="DIR",
    shell_complete=options.FOLDERS,
    required=True,
    help="A new folder for the files.",
)
@options.root
@options.general
@options.sources
@runs_with_settings
def inputs(
    settings: Settings, output: Output, run: str | None, session: str | None, folder: str
) -> None:
    """Write the four files from which a separate agent can reflect on a run."""
    library = building.read(settings, output)
    named = find_session(library, session) if session else None
    runs = [
        r for r in library.runs if len(library.runs) == 1 or not named or named.id in r.sessions
    ]
    if run is None and len(runs) != 1:
        raise UsageError(
            f"{len(runs) or 'no'} run records were read", "Name one with --run or --events."
        )
    record = runs[0] if run is None else run_by_id(run, settings, [])
    if record is None:
        raise ReflectError(
            f"has no record of the run {run!r}", "Pass it with --events.", settings.run_store
        )
    if named is None and not record.sessions:
        raise UsageError("names no session", "Pass --session.", record.path)
    head = named or find_session(library, record.sessions[-1])
    written = write_inputs(settings, head, record, real_path(folder))
    output.document["files"] = list(map(str, written))
    for path in written:
        output.say(f"Wrote {path}")
