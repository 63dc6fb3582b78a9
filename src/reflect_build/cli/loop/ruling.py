"""`rules`: whether the rule files and the delivered lessons are followed."""

import click
from msgspec.structs import asdict

from reflect_build.cli import building, options
from reflect_build.cli.loop.rule_reports import show_rules
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.output import Output
from reflect_build.outcomes.gathering import gather_rules
from reflect_build.records.problems import Diagnostic
from reflect_build.settings.resolve import Settings
from reflect_build.wiki.vault import Wiki


@click.command()
@click.option("--all", "in_full", is_flag=True, help="List every rule, and how costs are derived.")
@options.project
@options.sources
@options.choice
@runs_with_settings
@options.after_recovery
def rules(settings: Settings, output: Output, in_full: bool) -> None:
    """Report which rules and lessons are followed, and what they cost.

    It covers the rule files that your agents load, such as CLAUDE.md,
    and the lessons that are delivered by recall or a guard.
    """
    library, wiki = building.read(settings, output), Wiki.of(settings)
    problems: list[Diagnostic] = []
    review = gather_rules(settings, library, wiki, problems)
    output.warn((*problems, *wiki.problems))
    output.document |= {"counts": review.counts, **asdict(review)}
    show_rules(review, output, in_full=in_full)
