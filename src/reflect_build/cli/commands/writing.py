"""Commands that change the wiki on the owner's word."""

from typing import Any

import click

from reflect_build.cli import building, job, options, reports
from reflect_build.cli.loop import ways
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.output import Output
from reflect_build.cli.prompt import show_diff
from reflect_build.jobs import writing
from reflect_build.jobs.amending import amend, choose, save_amended
from reflect_build.jobs.writing import diff_of
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.handoffs import hand_off
from reflect_build.sweep.review.next_steps import queue_ideas
from reflect_build.sweep.review.plans import load_plan
from reflect_build.sweep.review.selection import number_of, parse_answer


@click.command()
@click.argument("selection", nargs=-1, required=True)
@click.option("--reword", type=(str, str), metavar="N TEXT", multiple=True, help="Word item N so.")
@click.option("--as-page", metavar="N", multiple=True, help="Give item N a page of its own.")
@ways.chosen_way
@ways.details
@click.option("--diff", is_flag=True, help="Show the change instead of making it.")
@options.commit
@options.project
@options.sources
@runs_with_settings
def apply(
    settings: Settings,
    output: Output,
    selection: tuple[str, ...],
    reword: tuple[tuple[str, str], ...],
    as_page: tuple[str, ...],
    diff: bool,
    commit: bool,
    **delivery: Any,
) -> None:
    """Write from the saved plan.

    SELECTION is 1, 1,3, "1 and 3", all, "all but 2", none, recommended,
    or a mix such as "1, strike 2, defer 3, queue 4". An id serves for
    a number, and an answer of only ids leaves the other items waiting.
    """
    wordings = (*reword, *((n, None) for n in as_page))
    plan = amend(settings, load_plan(settings), wordings, output.aside)
    answer = parse_answer(" ".join(selection), plan)
    if choice := ways.choice_of(settings, **delivery):
        approved = [n for n, ruling in (answer.rulings or {}).items() if ruling == "approved"]
        plan = choose(settings, plan, approved, choice, output.aside)
        chosen = [plan.numbered[n].delivery for n in approved]
        if not ways.is_approved(chosen, output, may_ask=not diff):
            return
    if diff:
        output.document["diff"] = text = diff_of(settings, plan, answer)
        show_diff(text, output)
        return
    if wordings:
        save_amended(settings, plan)
    if job.carry_out(settings, plan, answer, output, commit=commit):
        building.refresh_site(settings, output)
    if choice and output.document.get("already_there"):
        output.say(ways.HOW_TO_CHANGE)


@click.command()
@options.project
@options.sources
@runs_with_settings
def undo(settings: Settings, output: Output) -> None:
    """Reverse the last write, unless its pages have changed since."""
    changes, problems = writing.undo(settings)
    output.warn(problems, always=True)
    output.document["files"] = [str(change.path) for change in changes]
    for change in changes:
        verb = "Removed" if change.before is None else "Restored"
        output.say(f"{verb} {reports.nearby(change.path, settings)}")
    building.refresh_site(settings, output)


@click.command()
@click.argument("items", metavar="N...", nargs=-1, required=True)
@options.project
@runs_with_settings
@options.after_recovery
def queue(settings: Settings, output: Output, items: tuple[str, ...]) -> None:
    """Add item N's recommended next step to IDEAS.md."""
    plan = load_plan(settings)
    numbers = [number_of(item, plan) for item in items]
    job.report_queued(queue_ideas(settings, plan, numbers), output)


@click.command()
@click.argument("issue")
@click.argument("run")
@options.project
@options.events
@runs_with_settings
@options.after_recovery
def handoff(settings: Settings, output: Output, issue: str, run: str) -> None:
    """Note that RUN has taken the fix of the open issue with ISSUE in its heading."""
    taken, note = hand_off(settings, issue, run)
    output.document |= {"issue": taken.heading, "note": note}
    output.tell(f"{taken.heading}: {note}.")
    output.say("If its gate refuses, the next sweep proposes marking the issue open again.")
    building.refresh_site(settings, output)
