"""Carrying out the owner's answer, and taking it back."""

from typing import NamedTuple

from reflect_build.records.findings import Applied, Plan
from reflect_build.records.problems import Diagnostic
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.review.approval import apply_rulings, diff_of, rulings_of
from reflect_build.sweep.review.commit import follow_undo, review_command
from reflect_build.sweep.review.next_steps import queue_ideas
from reflect_build.sweep.review.selection import Answer
from reflect_build.sweep.review.standing import standing_approval
from reflect_build.sweep.review.ways import undelivered
from reflect_build.wiki.writing.writer import Change, open_writer

__all__ = ["apply", "apply_unasked", "diff_of", "review_command", "undo"]


class Undone(NamedTuple):
    changes: list[Change]
    diagnostics: list[Diagnostic]


def apply(
    settings: Settings, plan: Plan, answer: Answer, *, commit: bool = False
) -> tuple[Applied, list[str]]:
    """What was written, and the ideas that were newly queued."""
    is_review = answer.rulings is not None
    applied = apply_rulings(
        settings,
        plan,
        rulings_of(settings, plan, answer),
        is_review=is_review,
        is_by_id=answer.is_by_id,
        commit=commit,
    )
    return applied, queue_ideas(settings, plan, answer.queued) if answer.queued else []


def apply_unasked(settings: Settings, plan: Plan, *, commit: bool) -> Applied:
    rulings = standing_approval(plan, settings)
    plan = undelivered(plan)  # nobody has read it
    return apply_rulings(settings, plan, rulings, is_review=False, commit=commit)


def undo(settings: Settings) -> Undone:
    with open_writer(settings) as writer:
        changes = writer.undo()
        return Undone(changes, [*writer.problems, *follow_undo(changes)])
