"""The main job: read, sweep, preview, ask, write, build the site."""

import sys
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from reflect_build.cli.documents import applied_json, plan_json
from reflect_build.cli.output import Output
from reflect_build.cli.preview import show_preview
from reflect_build.cli.prompt import ask
from reflect_build.cli.reports import show_applied
from reflect_build.models.embedder import Embedder
from reflect_build.records.findings import Draft, Plan
from reflect_build.records.problems import Diagnostic, ReflectError, reason_of
from reflect_build.records.text import count_of
from reflect_build.settings.resolve import Settings
from reflect_build.site.output import check_output_folder, is_our_site
from reflect_build.store.decisions import Ruling
from reflect_build.store.library import Library, read_library
from reflect_build.store.plans import load_plan, save_plan
from reflect_build.sweep.approval import apply_rulings
from reflect_build.sweep.plan import make_plan
from reflect_build.sweep.reflectors.offered import read_offers
from reflect_build.sweep.selection import parse_selection
from reflect_build.sweep.standing import standing_approval, why_it_waits

HOW_TO_APPLY = (
    'Nothing was written. To approve: reflect-build apply "1 and 3" (or all, none, recommended).'
)


class SweepOptions(NamedTuple):
    reflector: str = "builtin"
    candidates: str | None = None
    lift_cap: bool = False


def run_main_job(
    settings: Settings, output: Output, options: SweepOptions, stand_in: str | None = None
) -> None:
    """`stand_in` is the demo's answer for when there is no terminal to ask in."""
    check_output_folder(settings.out)
    embedder = embedder_for(settings, output)
    library, plan = preview(settings, output, options, embedder)
    if plan.numbered and settings.yes:
        write(settings, plan, standing_approval(plan, settings), output, is_review=False)
        for candidate in plan.with_status("proposed"):
            if why := why_it_waits(candidate, settings):
                output.say(
                    f"{candidate.n} waits for you: {why}. `reflect-build apply {candidate.n}`"
                )
    elif plan.numbered and output.can_ask:
        plan, rulings = ask(settings, plan, embedder, output)
        if rulings is None:
            output.say(HOW_TO_APPLY)
        else:
            write(settings, plan, rulings, output)
    elif plan.numbered and stand_in:
        output.say(f"\nThere is no terminal to ask in, so the demo answers “{stand_in}”.")
        write(settings, plan, parse_selection(stand_in, plan), output)
    elif plan.numbered:
        output.say(f"\n{HOW_TO_APPLY}")
    # --session and --since narrowed the sweep. The site still covers all that was read.
    build_site(replace(settings, sessions=(), since=None), library, output)


def preview(
    settings: Settings, output: Output, options: SweepOptions, embedder: Embedder
) -> tuple[Library, Plan]:
    offered = _offers(options.candidates)
    library = read(settings, output)
    builtin, lift_cap = options.reflector == "builtin", options.lift_cap
    plan = make_plan(
        settings, library, embedder, builtin=builtin, offered=offered, lift_cap=lift_cap
    )
    save_plan(settings, plan)
    output.warn(plan.diagnostics)
    output.document |= plan_json(plan)
    show_preview(plan, output)
    return library, plan


def read(settings: Settings, output: Output) -> Library:
    library = read_library(settings)
    output.warn(library.diagnostics)
    return library


def write(
    settings: Settings,
    plan: Plan,
    rulings: dict[int, Ruling],
    output: Output,
    *,
    is_review: bool = True,
) -> bool:
    """Whether anything changed."""
    applied = apply_rulings(settings, plan, rulings, is_review=is_review)
    output.warn(applied.diagnostics)
    output.document |= applied_json(applied)
    show_applied(applied, settings, output)
    return bool(applied.files)


def build_site(settings: Settings, library: Library, output: Output) -> None:
    from reflect_build.site.build import build

    built = build(settings, library)
    output.warn(built.diagnostics)
    output.warn(built.dead_links, quietly=True)
    output.document["site"] = str(built.home)
    contents = f"{count_of(built.sessions, 'session')}, {count_of(built.wiki_pages, 'wiki page')}"
    if built.dead_links:
        contents += f", {count_of(len(built.dead_links), 'dead link')} listed under Wiki"
    output.say(f"\nSite ({contents}): {built.home.as_uri()}", bold=True)


def refresh_site(settings: Settings, output: Output) -> None:
    """After a write, bring an existing site up to date from what the sweep read."""
    if not is_our_site(settings.out):
        return
    try:
        scope = load_plan(settings).scope
        settings = replace(
            settings,
            transcripts=tuple(map(Path, scope.transcripts)),
            events=tuple(map(Path, scope.events)),
            all_projects=scope.all_projects,
        )
        build_site(settings, read_library(settings), output)
    except ReflectError as error:
        output.warn([Diagnostic(error.path, None, f"the site was not refreshed: {error.message}")])


def embedder_for(settings: Settings, output: Output) -> Embedder:
    return Embedder(offline=settings.offline, announce=output.aside)


def _offers(name: str | None) -> list[Draft]:
    if name is None:
        return []
    if name == "-":
        return read_offers(sys.stdin.buffer.read(), "standard input")
    try:
        return read_offers(Path(name).read_bytes(), name)
    except OSError as error:
        cause = f"cannot be read: {reason_of(error)}"
        raise ReflectError(cause, "Check the --candidates path.", name) from error
