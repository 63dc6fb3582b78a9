"""Which outcomes a sweep brings to the gate."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from reflect_build.outcomes.analysis import Outcomes
from reflect_build.records import clock
from reflect_build.records.findings import Draft
from reflect_build.records.session import Call, Session
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.gate.admission import id_of
from reflect_build.sweep.reflectors.outcomes import (
    hypothesis_drafts,
    pattern_drafts,
    promoted_drafts,
    recurrences,
)
from reflect_build.sweep.review.decisions import Decisions
from reflect_build.sweep.scope import RECENT_DAYS
from reflect_build.text.plain import count_of
from reflect_build.wiki.entries.provenance import Written

MOST_FROM_HYPOTHESES = 20


def drafts_from_sessions(
    outcomes: Outcomes,
    swept: Sequence[Session],
    findings: Sequence[Written],
    drafts: Sequence[Draft],
) -> list[Draft]:
    places = {
        (thread.path, each.line)
        for session in swept
        for thread in session.threads
        for event in thread.events
        for each in (event, event.result if isinstance(event, Call) else None)
        if each
    }
    cited = {(source.session, source.line) for finding in findings for source in finding.sources}
    came_back = list(recurrences(outcomes.fixes, places, cited))
    return [*came_back, *pattern_drafts(outcomes, places, [*drafts, *came_back])]


def standing(outcomes: Outcomes) -> list[str]:
    """A line for the preview, if any fix is being watched."""
    verdicts = Counter(result.verdict for result in outcomes.fixes)
    counts = ", ".join(f"{n} {verdict}" for verdict, n in verdicts.items())
    return [f"Fixes: {counts}. `reflect-build outcomes` has the counts."] if verdicts else []


def drafts_from_hypotheses(
    outcomes: Outcomes, settings: Settings, decisions: Decisions, *, lift_cap: bool
) -> tuple[list[Draft], list[str]]:
    """With a note on what was left out. No review closes a store, so each answer is looked up."""
    reflections = outcomes.learning.reflections
    promoted = list(promoted_drafts(outcomes.learning.micro))
    if not reflections and not promoted:
        return [], []
    now = clock.now()
    cutoff = settings.since or (None if settings.events else now - timedelta(days=RECENT_DAYS))
    recent = [
        name
        for name, reflection in reflections.items()
        if cutoff is None or (reflection.hypothesis.settled or now) >= cutoff
    ]
    drafts = [*hypothesis_drafts(outcomes.learning, dict.fromkeys(recent)), *promoted]
    rulings = (decisions.about(id_of(draft)) for draft in drafts)
    waiting = [d for d, r in zip(drafts, rulings, strict=True) if not r or r.ruling == "deferred"]
    waiting.sort(key=lambda draft: (bool(draft.shortfall or draft.dismissal), -draft.score))
    taken = waiting if lift_cap else waiting[:MOST_FROM_HYPOTHESES]
    left_out = (
        (len(reflections) - len(recent), "are older; --since WHEN includes them"),
        (len(drafts) - len(waiting), "of their findings were answered before"),
        (len(waiting) - len(taken), "findings with lower scores wait; --all includes them"),
    )
    settled = count_of(len(reflections) + len(promoted), "settled hypothesis", "settled hypotheses")
    return taken, [
        "; ".join((f"Read {settled}", *(f"{n} {why}" for n, why in left_out if n))) + "."
    ]
