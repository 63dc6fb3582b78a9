"""The command that builds the site."""

import click

from reflect_build.cli import job, options
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.output import Output
from reflect_build.cli.watch import watch
from reflect_build.settings.resolve import Settings


@click.command()
@options.project
@options.sources
@options.choice
@options.intent
@click.option(
    "--watch", "keep_watching", is_flag=True, help="Build again whenever a source changes."
)
@runs_with_settings
def site(settings: Settings, output: Output, keep_watching: bool) -> None:
    """Build the site only."""

    def build() -> None:
        job.build_site(settings, job.read(settings, output), output)

    if keep_watching:
        watch(settings, output, build)
    else:
        build()
