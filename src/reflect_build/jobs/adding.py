"""Recording the owner's own note."""

from collections.abc import Callable

from msgspec.structs import replace

from reflect_build.delivery.placing.choices import Choice
from reflect_build.jobs.amending import choose
from reflect_build.llm.embedder import Embedder
from reflect_build.records.findings import Applied, Candidate, Ruling
from reflect_build.sessions.library import read_library
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.review.approval import apply_rulings
from reflect_build.sweep.review.notes import Note, plan_of
from reflect_build.sweep.review.ways import agents_in, with_ways

__all__ = ["Note", "add"]


def add(
    settings: Settings,
    note: Note,
    announce: Callable[[str], None],
    *,
    commit: bool = False,
    choice: Choice | None = None,
) -> tuple[Candidate, Applied]:
    """Typing it is the approval. It is no review, and the saved plan stays as it is."""
    plan = plan_of(note, settings, Embedder(offline=settings.offline, announce=announce))
    if choice:
        plan = replace(plan, agents=agents_in(read_library(settings, skim=True)))
        plan = choose(settings, plan, plan.numbered, choice, announce)
    else:
        plan = with_ways(settings, plan)
    rulings: dict[int, Ruling] = dict.fromkeys(plan.numbered, "approved")
    applied = apply_rulings(settings, plan, rulings, is_review=False, commit=commit)
    return plan.candidates[0], applied
