"""The main job: read, sweep, preview, ask, write, build the site."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from reflect_build.cli.building import build_site, read
from reflect_build.cli.documents import applied_json, plan_json
from reflect_build.cli.output import Output
from reflect_build.cli.preview import show_preview
from reflect_build.cli.prompt import ask
from reflect_build.cli.reports import show_applied
from reflect_build.llm.embedder import Embedder
from reflect_build.records.findings import Draft, Plan
from reflect_build.records.problems import ReflectError, UsageError, reason_of
from reflect_build.sessions.library import Library, read_library
from reflect_build.settings.resolve import Settings
from reflect_build.site.output import check_output_folder
from reflect_build.sweep.plan import SweepRequest, make_plan
from reflect_build.sweep.reflectors.offered import read_offers
from reflect_build.sweep.review.approval import Applied, apply_rulings
from reflect_build.sweep.review.next_steps import queue_ideas
from reflect_build.sweep.review.plans import save_plan
from reflect_build.sweep.review.selection import Answer, parse_answer
from reflect_build.sweep.review.standing import standing_approval, why_it_waits
from reflect_build.sweep.scope import scope_of
from reflect_build.system.disk import read_small, read_small_stream, real_path

HOW_TO_APPLY = (
    'Nothing was written. To approve: reflect-build apply "1 and 3" (or all, none, recommended).'
)


class SweepOptions(NamedTuple):
    candidates: str | None = None
    lift_cap: bool = False
    nonce: str | None = None
    full: bool = False
    cross: str | None = None
    no_critic: bool = False
    usage: bool = False


def run_main_job(
    settings: Settings,
    output: Output,
    options: SweepOptions,
    *,
    commit: bool = False,
    may_ask: bool = True,
    stand_in: str | None = None,
) -> None:
    """`stand_in` is the demo's answer for when it cannot or may not ask."""
    check_output_folder(settings.out)
    embedder = embedder_for(settings, output)
    library, plan = preview(settings, output, options, embedder)
    answer = None
    if plan.numbered and settings.yes and not plan.cross:
        _approve_unasked(settings, plan, output, commit=commit)
    elif plan.numbered:
        if output.can_ask and may_ask and options.candidates != "-":
            plan, answer = ask(settings, plan, embedder, output)
        elif stand_in:
            output.say(f"\nThe demo answers “{stand_in}” for you.")
            answer = parse_answer(stand_in, plan)
        if answer is None:
            output.say(f"\n{HOW_TO_APPLY}")
        else:
            carry_out(settings, plan, answer, output, commit=commit)
    del embedder  # the site needs its memory
    # These options narrowed the sweep. The site still covers the project.
    library = read_library(settings) if plan.cross else library
    build_site(replace(settings, sessions=(), since=None), library, output)


def preview(
    settings: Settings, output: Output, options: SweepOptions, embedder: Embedder
) -> tuple[Library, Plan]:
    request = SweepRequest(
        offered=tuple(_offers(options.candidates)),
        lift_cap=options.lift_cap,
        nonce=options.nonce,
        full=options.full,
        cross=options.cross is not None,
        no_critic=options.no_critic,
        usage=options.usage,
    )
    if options.cross is not None and options.nonce is not None:
        raise UsageError("a nonce only proves one's own session", "Leave it out with --cross.")
    swept = settings if options.cross is None else _aimed_at(options.cross, settings)
    library = read(swept, output)
    plan = replace(make_plan(swept, library, embedder, request), scope=scope_of(settings))
    save_plan(settings, plan)
    output.warn(plan.diagnostics)
    output.document |= plan_json(plan)
    show_preview(plan, output)
    return library, plan


def carry_out(
    settings: Settings, plan: Plan, answer: Answer, output: Output, *, commit: bool
) -> bool:
    """Returns whether the wiki or the decisions changed."""
    changed = False
    if answer.rulings is not None:
        changed = _report(
            apply_rulings(settings, plan, answer.rulings, commit=commit), settings, output
        )
    if answer.queued:
        queue(settings, plan, answer.queued, output)
    return changed


def queue(settings: Settings, plan: Plan, numbers: Iterable[int], output: Output) -> None:
    report_queued(queue_ideas(settings, plan, numbers), output)


def report_queued(added: list[str], output: Output) -> None:
    output.document["queued"] = added
    output.say(
        "\n".join(f"Queued in IDEAS.md: {idea}" for idea in added) or "IDEAS.md already has that."
    )


def embedder_for(settings: Settings, output: Output) -> Embedder:
    return Embedder(offline=settings.offline, announce=output.aside)


def _offers(name: str | None) -> list[Draft]:
    return [] if name is None else read_offers(*named_input(name, "--candidates"))


def named_input(name: str, option: str) -> tuple[bytes, str]:
    """A file's content, or for `-` standard input's, with what to call it in a message."""
    try:
        if name == "-":
            return read_small_stream(sys.stdin.buffer), "standard input"
        return read_small(Path(name)), name
    except OSError as error:
        cause = f"cannot be read: {reason_of(error)}"
        raise ReflectError(cause, f"Check the {option} path.", name) from error


def _aimed_at(target: str, settings: Settings) -> Settings:
    """`--cross` names a transcript, or a session of any project."""
    path = real_path(target)
    if path.exists() or path.suffix == ".jsonl":
        return replace(settings, transcripts=(path,), sessions=())
    return replace(settings, sessions=(target,), all_projects=True)


def _approve_unasked(settings: Settings, plan: Plan, output: Output, *, commit: bool) -> None:
    rulings = standing_approval(plan, settings)
    _report(
        apply_rulings(settings, plan, rulings, is_review=False, commit=commit), settings, output
    )
    for candidate in plan.with_status("proposed"):
        if why := why_it_waits(candidate, settings):
            output.say(f"{candidate.n} waits for you, as {why}: reflect-build apply {candidate.n}")


def _report(applied: Applied, settings: Settings, output: Output) -> bool:
    output.warn(applied.diagnostics)
    output.document |= applied_json(applied)
    show_applied(applied, settings, output)
    return bool(applied.files)
