"""The main job as five steps: read, sweep, apply, undo, build_site."""

import logging
from pathlib import Path

from reflect_build.jobs import building, sweeping, writing
from reflect_build.records.findings import Applied, Plan
from reflect_build.records.problems import Diagnostic, ReflectError
from reflect_build.sessions.library import Library, read_library
from reflect_build.settings.resolve import Settings, load_settings
from reflect_build.sweep.reflectors.offered import read_offers
from reflect_build.sweep.review.plans import load_plan
from reflect_build.sweep.review.selection import parse_answer
from reflect_build.text.redact import use_patterns

__all__ = ["ReflectError", "apply", "build_site", "load_settings", "read", "sweep", "undo"]

_log = logging.getLogger(__name__)


def read(settings: Settings) -> Library:
    """Read the sessions and run records in scope, and keep a digest of each session."""
    use_patterns(settings.redact)
    return read_library(settings)


def sweep(
    settings: Settings,
    library: Library | None = None,
    *,
    candidates: str | None = None,
    lift_cap: bool = False,
) -> Plan:
    """Propose findings and save the plan. `candidates` is JSON, as for `--candidates`."""
    use_patterns(settings.redact)
    offered = () if candidates is None else tuple(read_offers(candidates, "candidates"))
    request = sweeping.SweepRequest(offered=offered, lift_cap=lift_cap)
    return sweeping.sweep(settings, request, _log.warning, library)[1]


def apply(settings: Settings, selection: str) -> Applied:
    """Write from the saved plan, and refresh any site. `selection` is such as `"1 and 3"`."""
    use_patterns(settings.redact)
    plan = load_plan(settings)
    applied, _ = writing.apply(settings, plan, parse_answer(selection, plan))
    if applied.files:
        _refresh(settings)
    return applied


def undo(settings: Settings) -> list[Path]:
    """Reverse the last write, refresh any site, and return the files that were changed."""
    use_patterns(settings.redact)
    undone = writing.undo(settings)
    _refresh(settings)
    return [change.path for change in undone.changes]


def build_site(settings: Settings, library: Library | None = None) -> Path:
    """Build the site, and return its home page."""
    use_patterns(settings.redact)
    return building.build(settings, read(settings) if library is None else library).home


def _refresh(settings: Settings) -> None:
    for result in building.refresh(settings):
        if isinstance(result, Diagnostic):
            _log.warning("%s", result)
