"""`deliver`: another way for a finding, a page or a rule."""

from typing import Any

import click
from msgspec.structs import replace

from reflect_build.cli import building, options
from reflect_build.cli.documents import delivery_json
from reflect_build.cli.loop import ways
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.output import Output
from reflect_build.cli.prompt import show_diff
from reflect_build.cli.reports import nearby
from reflect_build.delivery.placing.choices import Choice
from reflect_build.jobs.delivering import Redelivery
from reflect_build.records.problems import UsageError
from reflect_build.settings.resolve import Settings


@click.command()
@click.argument("which", nargs=-1, required=True)
@click.argument("way", metavar="HOW", type=ways.WAY)
@ways.details
@click.option("--words", metavar="TEXT", default="", help="What the agent gets. Default: its own.")
@click.option("--diff", is_flag=True, help="Show the change instead of making it.")
@options.project
@options.sources
@runs_with_settings
@options.after_recovery
def deliver(
    settings: Settings, output: Output, which: tuple[str, ...], words: str, diff: bool, **how: Any
) -> None:
    """Change how a lesson reaches your agents.

    WHICH is a finding's id, a page, a rule such as CLAUDE.md:12, or some
    of its words. HOW is wiki, recall, rule, personal or guard.
    """
    named = " ".join(which)
    if named.isdecimal() and len(named) < 7:
        advice = f"For an item of the preview: reflect-build apply {named} --deliver {how['way']}"
        raise UsageError("`deliver` takes an id, a page, a rule or words, not a number", advice)
    change = Redelivery(settings, named, ways.choice_of(settings, **how) or Choice(), words)
    (lesson, previewed, _), difference = change.preview()
    output.document["lesson"] = {"id": lesson.key, "page": lesson.page, "words": lesson.words}
    output.document |= {"delivery": delivery_json(previewed), "files": []}
    output.paragraph(lesson.words, bold=True)
    if not ways.is_approved([previewed], output, may_ask=not diff):
        return
    if diff:
        output.document["diff"] = difference
        show_diff(difference, output)
        return
    (_, delivery, notes), changes, problems = change.write()
    delivery = replace(delivery, replay=previewed.replay, stopped=previewed.stopped)
    output.warn(problems, always=True)
    output.document["delivery"] = delivery_json(delivery)
    output.document["files"] = [str(each.path) for each in changes]
    ways.show_way(delivery, output)
    for note in notes:
        output.paragraph(note)
    for each in changes:
        output.tell(
            f"{'Removed' if each.after is None else 'Changed'} {nearby(each.path, settings)}"
        )
    output.say("`reflect-build undo` reverses it." if changes else "It was so already.")
    ways.show_if_unconnected([delivery], settings, output)
    if changes:
        building.refresh_site(settings, output)
