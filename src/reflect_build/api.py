"""The main job as five steps: read, sweep, apply, undo, build_site."""

import logging
from pathlib import Path

from reflect_build.llm.embedder import Embedder
from reflect_build.records.findings import Plan
from reflect_build.records.problems import ReflectError
from reflect_build.sessions.library import Library, read_library
from reflect_build.settings.resolve import Settings, load_settings
from reflect_build.sweep.plan import SweepRequest, make_plan
from reflect_build.sweep.reflectors.offered import read_offers
from reflect_build.sweep.review.approval import Applied, apply_rulings
from reflect_build.sweep.review.next_steps import queue_ideas
from reflect_build.sweep.review.plans import load_plan, save_plan
from reflect_build.sweep.review.selection import parse_answer
from reflect_build.wiki.writing.writer import open_writer

__all__ = ["ReflectError", "apply", "build_site", "load_settings", "read", "sweep", "undo"]


def read(settings: Settings) -> Library:
    """Read the sessions and run records in scope, and keep a digest of each session."""
    return read_library(settings)


def sweep(
    settings: Settings,
    library: Library | None = None,
    *,
    candidates: str | None = None,
    lift_cap: bool = False,
) -> Plan:
    """Propose findings and save the plan. `candidates` is JSON, as for `--candidates`."""
    offered = () if candidates is None else tuple(read_offers(candidates, "candidates"))
    embedder = Embedder(offline=settings.offline, announce=logging.getLogger(__name__).warning)
    request = SweepRequest(offered=offered, lift_cap=lift_cap)
    plan = make_plan(settings, read(settings) if library is None else library, embedder, request)
    save_plan(settings, plan)
    return plan


def apply(settings: Settings, selection: str) -> Applied:
    """Write from the saved plan. `selection` is an answer such as `"1 and 3"`."""
    plan = load_plan(settings)
    answer = parse_answer(selection, plan)
    applied = apply_rulings(
        settings, plan, answer.rulings or {}, is_review=answer.rulings is not None
    )
    if answer.queued:
        queue_ideas(settings, plan, answer.queued)
    return applied


def undo(settings: Settings) -> list[Path]:
    """Reverse the last write, and return the files that it had changed."""
    with open_writer(settings) as writer:
        return [change.path for change in writer.undo()]


def build_site(settings: Settings, library: Library | None = None) -> Path:
    """Build the site, and return its home page."""
    from reflect_build.site.build import build

    return build(settings, read(settings) if library is None else library).home
