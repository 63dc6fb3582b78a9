"""What `--yes` may approve. The bounds are paths, not judgement."""

import os
from pathlib import Path

from reflect_build.agents.table import instruction_folders
from reflect_build.records.findings import MOVE, RESIDUE, Candidate, Plan, Ruling
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.gate.noise import rests_on_noise
from reflect_build.system.disk import real_path
from reflect_build.wiki.rules import rule_names

_NEVER = ("user", "developments", "known-issues.md", "manual.md", "readme.md")


def standing_approval(plan: Plan, settings: Settings) -> dict[int, Ruling]:
    """Approve what is within bounds. The rest is not ruled on: it waits for the owner."""
    return {
        n: "approved"
        for n, candidate in plan.numbered.items()
        if candidate.status == "proposed" and not why_it_waits(candidate, settings)
    }


def why_it_waits(candidate: Candidate, settings: Settings) -> str | None:
    route, dedup = candidate.route, candidate.dedup
    if candidate.origin == MOVE:
        return "--yes never changes how a lesson is delivered"
    if candidate.is_lead:
        return "it is only a lead"
    if candidate.reworded_from:
        return "you reworded it without approving it"
    if candidate.objection:
        return "the critic objects"
    if candidate.rests_on_a_paste or rests_on_noise(candidate.evidence):
        return "it rests on pasted text, or on the agent's own noise"
    if route is None or dedup is None or dedup.verdict == "unresolved" or not dedup.is_certain:
        return "only you can judge it against what the wiki says"
    if route.edit not in ("create", "append", "conflict", "recurrence"):
        return "--yes never changes a rule or the register"
    if candidate.origin == RESIDUE or candidate.was_deferred or candidate.advice == "strike":
        return "it was deferred, refuted in part or advised against"
    page = Path(os.path.normpath(settings.wiki / route.destination))
    # A write reaches the index and the log as well, and either may be a link.
    layout = settings.layout
    catalogues = [_as_spelled(settings.wiki / name) for name in (layout.index, layout.log)]
    paths = (page, *map(real_path, (page, *catalogues)))
    return next(filter(None, (_out_of_bounds(path, settings) for path in paths)), None)


def _as_spelled(path: Path) -> Path:
    twins = (each for each in path.parent.glob("*") if each.name.casefold() == path.name.casefold())
    return next(twins, path)


def _out_of_bounds(path: Path, settings: Settings) -> str | None:
    wiki, layout = settings.wiki, settings.layout
    if not path.is_relative_to(wiki) or path == wiki:
        return "it would change a file outside the wiki"
    page = path.relative_to(wiki).as_posix().casefold()
    obeyed = (*rule_names(), *(folder.partition("/")[0] for folder in instruction_folders()))
    never = {*_NEVER, *map(str.casefold, obeyed)}
    if barred := [part for part in page.split("/") if part in never]:
        return f"--yes never writes to {barred[0]}"
    if (
        layout.holds("user", page)
        or layout.holds("development", page)
        or page == layout.register.casefold()
    ):
        return f"--yes never writes to {page}"
    is_catalogue = page in (layout.index.casefold(), layout.log.casefold())
    if not (
        path.exists()
        or is_catalogue
        or layout.is_about_a_subject(page)
        or layout.holds("synthesis", page)
    ):
        return "--yes creates no page in that folder"
    return None
