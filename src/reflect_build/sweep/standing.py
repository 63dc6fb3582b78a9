"""What `--yes` may approve. The bounds are paths, not judgement."""

import os
from pathlib import Path

from reflect_build.records.findings import Candidate, Plan
from reflect_build.settings.resolve import Settings
from reflect_build.store.decisions import Ruling

_MAY_CREATE_IN = ("concepts", "entities", "tools", "models", "benchmarks", "syntheses")
_NEVER_IN = ("user", "developments", ".claude")
_NEVER = (
    "known-issues.md",
    "claude.md",
    "agents.md",
    "customisation.md",
    "manual.md",
    "readme.md",
    "claude.local.md",
)


def standing_approval(plan: Plan, settings: Settings) -> dict[int, Ruling]:
    """Approve what is within bounds. The rest is not ruled on: it waits for the owner."""
    return {
        n: "approved"
        for n, candidate in plan.numbered.items()
        if candidate.status == "proposed" and not why_it_waits(candidate, settings)
    }


def why_it_waits(candidate: Candidate, settings: Settings) -> str | None:
    if (
        candidate.route is None
        or candidate.dedup is None
        or candidate.dedup.verdict == "unresolved"
    ):
        return "the wiki may already say it"
    if candidate.route.edit not in ("create", "append", "conflict", "recurrence"):
        return "--yes never changes a rule or the register"
    named = Path(os.path.normpath(settings.wiki / candidate.route.destination))
    for path in (named, named.resolve()):
        if not path.is_relative_to(settings.wiki):
            return "its page is outside the wiki"
        *folders, name = (part.casefold() for part in path.relative_to(settings.wiki).parts)
        if barred := [part for part in (*folders, name) if part in (*_NEVER_IN, *_NEVER)]:
            return f"--yes never writes to {barred[0]}"
        if not path.exists() and (not folders or folders[0] not in _MAY_CREATE_IN):
            return "--yes creates no page in that folder"
    return None
