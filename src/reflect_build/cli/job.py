"""The main job: read, sweep, preview, ask, write, build the site."""

import re
import sys
from functools import partial
from pathlib import Path
from typing import Any

from reflect_build.cli.building import build_site
from reflect_build.cli.consent import ask_consent
from reflect_build.cli.documents import applied_json, plan_json
from reflect_build.cli.output import Output
from reflect_build.cli.preview import show_preview
from reflect_build.cli.prompt import ask
from reflect_build.cli.reports import show_applied
from reflect_build.jobs import writing
from reflect_build.jobs.building import check_output_folder, whole_project
from reflect_build.jobs.sweeping import SweepRequest, sweep
from reflect_build.outcomes.gathering import gathering_once
from reflect_build.records.findings import Applied, Plan
from reflect_build.records.problems import ReflectError, reason_of
from reflect_build.sessions.library import Library, read_library
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.reflectors.offered import read_offers
from reflect_build.sweep.review.selection import Answer, parse_answer
from reflect_build.sweep.review.standing import why_it_waits
from reflect_build.system.disk import read_small, read_small_stream

HOW_TO_APPLY = 'Nothing was written. Next: reflect-build apply "1 and 3" (or ok, none), or why N'


def request_of(candidates: str | None = None, **options: Any) -> SweepRequest:
    offered = []
    if candidates is not None:
        is_inline = re.match(r"\s*\[\s*[{\]]", candidates)
        given = (
            (candidates, "--candidates") if is_inline else named_input(candidates, "--candidates")
        )
        offered = read_offers(*given)
    return SweepRequest(offered=tuple(offered), **options)


def run_main_job(
    settings: Settings,
    output: Output,
    request: SweepRequest,
    *,
    commit: bool = False,
    may_ask: bool = True,
) -> None:
    with gathering_once() as gathered:
        library, plan = sweep_and_write(settings, output, request, commit=commit, may_ask=may_ask)
        if plan.cross or (plan.numbered and (settings.yes or output.can_ask)):
            gathered.outcomes.clear()
        if plan.cross or plan.candidates:  # judging them takes long enough for a page to change
            gathered.wiki = None
        library = read_library(settings) if plan.cross else library
        build_site(whole_project(settings), library, output)


def sweep_and_write(
    settings: Settings,
    output: Output,
    request: SweepRequest,
    *,
    commit: bool = False,
    may_ask: bool = True,
    stand_in: str | None = None,
) -> tuple[Library, Plan]:
    """`stand_in` is the demo's answer for when it cannot or may not ask."""
    check_output_folder(settings.out)
    library, plan = preview(settings, output, request, may_ask=may_ask)
    answer = None
    if plan.numbered and settings.yes and not plan.cross:
        _approve_unasked(settings, plan, output, commit=commit)
    elif plan.numbered:
        if output.can_ask and may_ask:
            if not plan.with_status("proposed"):
                output.tell("`seen` lists the rest, and `ok` marks the sessions as reviewed.")
            plan, answer = ask(settings, plan, output)
        elif stand_in:
            output.say(f"\nThe demo answers “{stand_in}” for you.")
            answer = parse_answer(stand_in, plan)
        if answer is None:
            output.tell(HOW_TO_APPLY)
        else:
            carry_out(settings, plan, answer, output, commit=commit)
    return library, plan


def preview(
    settings: Settings, output: Output, request: SweepRequest, *, may_ask: bool = True
) -> tuple[Library, Plan]:
    may_ask = may_ask and output.can_ask and not settings.yes
    consent = partial(ask_consent, output=output) if may_ask else None
    library, plan = sweep(settings, request, output.aside, consent=consent)
    output.warn(plan.diagnostics)
    output.document |= plan_json(plan)
    show_preview(plan, output)
    return library, plan


def carry_out(
    settings: Settings, plan: Plan, answer: Answer, output: Output, *, commit: bool = False
) -> bool:
    """Returns whether the wiki or the decisions changed."""
    applied, queued = writing.apply(settings, plan, answer, commit=commit)
    if answer.rulings is not None:
        _report(applied, settings, output)
    if answer.queued:
        report_queued(queued, output)
    return bool(applied.files)


def report_queued(added: list[str], output: Output) -> None:
    output.document["queued"] = added
    output.tell(
        "\n".join(f"Queued in IDEAS.md: {idea}" for idea in added) or "IDEAS.md already has that."
    )


def named_input(name: str, option: str) -> tuple[bytes, str]:
    """A file's content, or for `-` standard input's, with what to call it in a message."""
    try:
        if name == "-":
            return read_small_stream(sys.stdin.buffer), "standard input"
        return read_small(Path(name)), name
    except OSError as error:
        cause = f"cannot be read: {reason_of(error)}"
        raise ReflectError(cause, f"Check the {option} path.", name) from error


def _approve_unasked(settings: Settings, plan: Plan, output: Output, *, commit: bool) -> None:
    _report(writing.apply_unasked(settings, plan, commit=commit), settings, output)
    for candidate in plan.with_status("proposed"):
        if why := why_it_waits(candidate, settings):
            output.tell(
                f"{candidate.n} waits for you, as {why}: reflect-build apply {candidate.id}"
            )


def _report(applied: Applied, settings: Settings, output: Output) -> None:
    output.warn(applied.diagnostics, always=True)
    output.document |= applied_json(applied)
    show_applied(applied, settings, output)
