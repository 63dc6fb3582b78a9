"""`rules`: whether the rule files and the delivered lessons are followed."""

import click
from msgspec.structs import asdict

from reflect_build.cli import building, options
from reflect_build.cli.loop.drafts import offer_drafts, take_answer
from reflect_build.cli.loop.rule_reports import show_rules
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.output import Output
from reflect_build.outcomes.gathering import gather_rules
from reflect_build.records.problems import Diagnostic, UsageError
from reflect_build.settings.resolve import Settings
from reflect_build.wiki.vault import Wiki


@click.command()
@click.option("--all", "in_full", is_flag=True, help="List every rule, and how costs are derived.")
@click.option("--draft", is_flag=True, help="Suggest how to check more rules. Writes nothing.")
@click.option("--approve", metavar="WHICH", default="", help="Attach those drafts: all, or 1,3.")
@options.project
@options.sources
@options.choice
@options.consulting
@runs_with_settings
@options.after_recovery
def rules(settings: Settings, output: Output, in_full: bool, draft: bool, approve: str) -> None:
    """Report which rules and lessons are followed, and what they cost.

    It covers the rule files that your agents load, such as CLAUDE.md,
    and the lessons that are delivered by recall or a guard.
    """
    if draft and approve:
        raise UsageError("drafts are approved once they have been read", "Run --draft alone first.")
    library = building.read(settings, output)
    answer = offer_drafts(settings, library, output) if draft else approve
    if (draft or approve) and not (answer and take_answer(settings, library, answer, output)):
        return
    wiki = Wiki.of(settings)
    problems: list[Diagnostic] = []
    review = gather_rules(settings, library, wiki, problems)
    output.warn((*problems, *wiki.problems))
    output.document |= {"counts": review.counts, **asdict(review)}
    show_rules(review, output, in_full=in_full)
