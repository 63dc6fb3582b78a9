"""Recording the owner's own note."""

from collections.abc import Callable

from reflect_build.llm.embedder import Embedder
from reflect_build.records.findings import Applied, Candidate, Ruling
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.review.approval import apply_rulings
from reflect_build.sweep.review.notes import Note, plan_of

__all__ = ["Note", "add"]


def add(
    settings: Settings, note: Note, announce: Callable[[str], None], *, commit: bool = False
) -> tuple[Candidate, Applied]:
    """Typing it is the approval. It is no review, and the saved plan stays as it is."""
    plan = plan_of(note, settings, Embedder(offline=settings.offline, announce=announce))
    rulings: dict[int, Ruling] = dict.fromkeys(plan.numbered, "approved")
    applied = apply_rulings(settings, plan, rulings, is_review=False, commit=commit)
    return plan.candidates[0], applied
