"""The command that builds the site, and opens, serves or watches it."""

import threading
import webbrowser
from contextlib import ExitStack, suppress

import click

from reflect_build.cli import building, options
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.output import Output
from reflect_build.cli.watch import Watcher
from reflect_build.records.problems import Diagnostic, UsageError
from reflect_build.settings.resolve import Settings


@click.command()
@options.project
@options.sources
@options.choice
@options.intent
@click.option("--public", is_flag=True, help="Leave out transcripts, user/ and local paths.")
@click.option("--open", "opens", is_flag=True, help="Open the site in your browser.")
@click.option("--serve", "serves", is_flag=True, help="Serve it to this machine until Ctrl-C.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="With --serve. Default: 8000, or any free port if that is taken.",
)
@click.option("--watch", "watches", is_flag=True, help="Build again whenever a source changes.")
@runs_with_settings
def site(
    settings: Settings,
    output: Output,
    public: bool,
    opens: bool,
    serves: bool,
    port: int | None,
    watches: bool,
) -> None:
    """Build the site only."""
    if port is not None and not serves:
        raise UsageError("--port is the port to serve on", "Add --serve, or leave it out.")

    def build() -> None:
        building.build_site(settings, building.read(settings, output), output, public=public)

    watcher = Watcher(settings) if watches else None
    build()
    address = (settings.out / "index.html").as_uri()
    with ExitStack() as stack:
        if serves:
            from reflect_build.site.server import serving

            address = output.document["url"] = stack.enter_context(serving(settings.out, port))
            output.aside(f"Serving {address} to this machine only. Ctrl-C stops.")
        if opens and not webbrowser.open(address):
            output.warn([Diagnostic(None, None, f"no browser was found. Open {address} yourself.")])
        with suppress(KeyboardInterrupt):
            if watcher:
                watcher.run(build, output)
            elif serves:
                _wait_for_ctrl_c()


def _wait_for_ctrl_c() -> None:
    # With a timeout, since Windows does not interrupt an endless wait.
    while not threading.Event().wait(1):
        pass
