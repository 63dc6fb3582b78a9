"""Commands that put a prediction on record, and say how it came out."""

from typing import get_args

import click

from reflect_build.cli import building, options, reports
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.output import Output
from reflect_build.outcomes.hypotheses.scores import surprise_of
from reflect_build.outcomes.predictions import add_hypothesis, rate_hypothesis, settle_hypothesis
from reflect_build.records.clock import parse_time
from reflect_build.records.fields import Fields, MalformedError
from reflect_build.records.hypotheses import UNCATEGORISED, Cause, Hypothesis, Outcome, Source, Span
from reflect_build.records.problems import UsageError
from reflect_build.settings.resolve import Settings
from reflect_build.text.plain import shorten
from reflect_build.text.redact import redact
from reflect_build.wiki.entries.hypotheses import Settlement


@click.group()
def hypothesis() -> None:
    """Add a hypothesis to the wiki, give it a probability, or settle it."""


@hypothesis.command()
@click.argument("claim")
@click.option("--probability", metavar="P", help="How sure you are, as 0.7 or 70%.")
@click.option("--settled-by", metavar="TEXT", default="", help="What would settle it.")
@click.option("--because", metavar="TEXT", default="", help="Your reasoning.")
@click.option("--category", metavar="NAME", default="", help="What to calibrate it with.")
@click.option(
    "--horizon", type=click.Choice(get_args(Span)), default="short", help="How soon it settles."
)
@click.option("--due", metavar="DATE", help="When it should be settled.")
@click.option("--source", metavar="NAME", multiple=True, help="A page or source. Repeatable.")
@options.project
@options.sources
@runs_with_settings
@options.after_recovery
def add(
    settings: Settings,
    output: Output,
    claim: str,
    probability: str | None,
    settled_by: str,
    because: str,
    category: str,
    horizon: Span,
    due: str | None,
    source: tuple[str, ...],
) -> None:
    """Write CLAIM to a page of its own."""
    if not any(character.isalnum() for character in claim):
        raise UsageError("the claim is empty", "State what you expect, in a sentence.")
    if due is not None and parse_time(due) is None:
        raise UsageError(f"--due {due!r} is not a date", "Give one such as 2026-09-12.")
    new = Hypothesis(
        id="",
        path="",
        line=0,
        title="",
        claim=_clean(claim),
        probability=None if probability is None else _probability(probability),
        settled_by=_clean(settled_by),
        rationale=_clean(because),
        category=_clean(category) or UNCATEGORISED,
        horizon=horizon,
        due=parse_time(due),
        sources=tuple(Source(_clean(name)) for name in source),
    )
    page = settings.wiki / add_hypothesis(settings, new)
    output.document |= {"id": page.stem, "files": [str(page)]}
    output.say(f"Wrote {reports.nearby(page, settings)}", colour="green")
    if probability is None:
        output.say("With no probability it enters no statistic; `hypothesis rate` adds one.")
    building.refresh_site(settings, output)


@hypothesis.command()
@click.argument("which")
@click.argument("probability")
@options.project
@options.sources
@runs_with_settings
@options.after_recovery
def rate(settings: Settings, output: Output, which: str, probability: str) -> None:
    """Give an open hypothesis your PROBABILITY. WHICH is its id, or words from its claim."""
    rated = rate_hypothesis(settings, which, odds := _probability(probability))
    output.document |= {"id": rated.id, "probability": odds, "files": [rated.path]}
    output.tell(f"“{rated.title}” now stands at {odds:.0%}.")
    building.refresh_site(settings, output)


@hypothesis.command()
@click.argument("which")
@click.argument("outcome", type=click.Choice(get_args(Outcome), case_sensitive=False))
@click.option("--detail", metavar="TEXT", default="", help="What happened.")
@click.option("--lesson", metavar="TEXT", default="", help="What to do next time.")
@click.option("--cause", type=click.Choice(get_args(Cause)), help="Why it was wrong.")
@click.option("--costly", is_flag=True, help="It was expensive to be wrong about.")
@options.project
@options.sources
@runs_with_settings
@options.after_recovery
def settle(
    settings: Settings,
    output: Output,
    which: str,
    outcome: Outcome,
    detail: str,
    lesson: str,
    cause: Cause | None,
    costly: bool,
) -> None:
    """Record how a hypothesis came out. WHICH is its id, or words from its claim."""
    if cause and outcome != "corrected":
        raise UsageError("only a corrected hypothesis has a cause", "Leave out --cause.")
    settlement = Settlement(outcome, _clean(detail), _clean(lesson), cause, costly)
    settled = settle_hypothesis(settings, which, settlement)
    surprise = surprise_of(settled)
    output.document |= {"id": settled.id, "surprise": surprise, "files": [settled.path]}
    remark = "It enters no statistic" if surprise is None else f"Surprise {surprise} of 10"
    output.tell(f"“{settled.title}” is {outcome}. {remark}.", colour="green")
    if settled.is_scored and settled.horizon != "micro":
        output.say("The next sweep weighs what it taught.")
    building.refresh_site(settings, output)


def _probability(written: str) -> float:
    try:
        return round(Fields({"probability": written}).probability("probability"), 6)
    except MalformedError as error:
        raise UsageError(str(error), "Give it as 0.7 or 70%.") from error


def _clean(text: str) -> str:
    return shorten(redact(text), 2_000)
