"""Recording the owner's own note."""

from collections.abc import Callable

from msgspec.structs import replace

from reflect_build.delivery.placing.choices import Choice
from reflect_build.jobs.amending import choose
from reflect_build.llm.embedder import Embedder
from reflect_build.records.findings import Applied, Plan, Ruling
from reflect_build.sessions.library import read_library
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.review.approval import apply_rulings
from reflect_build.sweep.review.notes import Note, plan_of
from reflect_build.sweep.review.ways import agents_in, with_ways

__all__ = ["Note", "add", "planned"]


def planned(
    settings: Settings, note: Note, announce: Callable[[str], None], choice: Choice | None
) -> Plan:
    """With its way, and the replay of any guard. Nothing is written."""
    plan = plan_of(
        note, settings, Embedder(offline=settings.offline, announce=announce, cache=settings.cache)
    )
    if not choice:
        return with_ways(settings, plan)
    plan = replace(plan, agents=agents_in(read_library(settings, skim=True)))
    return choose(settings, plan, plan.numbered, choice, announce)


def add(settings: Settings, plan: Plan, *, commit: bool) -> Applied:
    """Typing it is the approval. It is no review, and the saved plan stays as it is."""
    rulings: dict[int, Ruling] = dict.fromkeys(plan.numbered, "approved")
    return apply_rulings(settings, plan, rulings, is_review=False, commit=commit)
