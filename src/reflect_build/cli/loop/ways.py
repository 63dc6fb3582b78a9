"""The options that choose how a lesson is delivered, and the report of where it goes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast, get_args

import click

from reflect_build.cli import options
from reflect_build.cli.loop.connecting import offer_to_connect
from reflect_build.cli.output import Output
from reflect_build.delivery.placing.choices import Choice, hints_from
from reflect_build.delivery.placing.deliverer import doc_named
from reflect_build.delivery.trust import is_trusted
from reflect_build.records.findings import Delivery
from reflect_build.records.lessons import Way
from reflect_build.records.problems import UsageError
from reflect_build.settings.resolve import Settings

WAY = click.Choice(get_args(Way), case_sensitive=False)
OPTIONS = ("way", "to", "triggers", "guards", "paths")
HOW_TO_CHANGE = "To change the way of what is written: reflect-build deliver ID HOW"
chosen_way = click.option("--deliver", "way", type=WAY, help="In place of the recommended way.")


def details(command: Callable[..., Any]) -> Callable[..., Any]:
    for flag, name, metavar, text in (
        ("--path", "paths", "GLOB", "Files that the lesson is limited to."),
        ("--guard", "guards", "SIGNATURE", "What to refuse, as in 'command: git push --force'."),
        ("--trigger", "triggers", "CUE", "When to recall it, as in 'file: web/**'."),
    ):
        command = click.option(flag, name, metavar=metavar, multiple=True, help=text)(command)
    return click.option(
        "--to", metavar="DOC", shell_complete=options.FILES, help="Copy it to this doc as well."
    )(command)


def choice_of(
    settings: Settings, way: str | None = None, to: str | None = None, **hints: Any
) -> Choice | None:
    try:
        given = hints_from(**hints)
    except ValueError as error:
        raise UsageError(str(error), "Nothing was changed.") from error
    choice = Choice(cast(Way | None, way), given, doc_named(to, settings) if to else "")
    return None if choice == Choice() else choice


def show_replay(delivery: Delivery, output: Output, *, is_said: bool = False) -> None:
    """`is_said`: the count has just been shown."""
    if delivery.replay and not is_said:
        output.paragraph(f"The guard {delivery.replay}{':' if delivery.stopped else '.'}")
    for call in delivery.stopped:
        output.paragraph(call, "   - ")


def is_approved(deliveries: Sequence[Delivery], output: Output, *, may_ask: bool = True) -> bool:
    """Shows what any guard would have stopped, and then asks in a terminal."""
    for delivery in deliveries:
        show_replay(delivery, output)
    is_asked = may_ask and output.can_ask and any(each.way == "guard" for each in deliveries)
    if is_asked and not click.confirm("Make it a guard?", True):
        output.say("Nothing was changed.")
        return False
    return True


def show_way(delivery: Delivery, output: Output) -> None:
    why = f", as {delivery.why}" if delivery.why and not delivery.is_chosen else ""
    said = delivery.summary if delivery.way != "wiki" or delivery.doc else f"wiki only{why}"
    output.paragraph(f"{said}. {delivery.caveat}", "  → ")


def show_if_unconnected(deliveries: Iterable[Delivery], settings: Settings, output: Output) -> None:
    ways = sorted({each.effective_way for each in deliveries} & {"recall", "guard"})
    output.document["connected"] = is_connected = is_trusted(settings.root)
    if ways and not is_connected:
        offer_to_connect(
            settings,
            output,
            f"This project is not connected, so nothing arrives by {' or '.join(ways)} until"
            " you run `reflect-build connect`.",
        )
