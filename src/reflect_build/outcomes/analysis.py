"""One analysis of how things turned out, which the terminal, JSON and the site only format."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from reflect_build.outcomes.follow_ups import FollowUp
from reflect_build.outcomes.hypotheses.learning import Learning
from reflect_build.outcomes.recurrence.capabilities import Gap
from reflect_build.outcomes.recurrence.fixes import FixResult
from reflect_build.outcomes.recurrence.hits import finder
from reflect_build.outcomes.recurrence.marks import Marks
from reflect_build.outcomes.recurrence.patterns import Pattern
from reflect_build.outcomes.recurrence.signals import Signal
from reflect_build.outcomes.rules.review import Review
from reflect_build.records.problems import Diagnostic


class Notable(Struct, frozen=True):
    session: str
    title: str
    started: datetime | None
    signals: tuple[Signal, ...]


class Outcomes(Struct, frozen=True, kw_only=True):
    fixes: tuple[FixResult, ...]  # what came back first
    rules: Review = Review()
    patterns: tuple[Pattern, ...]
    cured: frozenset[str] = frozenset()  # patterns, by id, that ended with a fix that held
    notable: dict[str, Notable]  # by session; a routine one is not here
    sessions: int
    errors: int  # that were searched for patterns
    gaps: tuple[Gap, ...]
    learning: Learning
    follow_ups: tuple[FollowUp, ...]
    diagnostics: tuple[Diagnostic, ...]


def cured_among(
    patterns: Sequence[Pattern], fixes: Sequence[FixResult], sessions: Sequence[Marks]
) -> frozenset[str]:
    finders = [finder(result.fix.signature) for result in fixes if result.verdict == "held"]
    by_id = {marks.session: marks for marks in sessions}
    return frozenset(
        pattern.id
        for pattern in patterns
        for last in pattern.occurrences[:1]
        for find in finders
        if any((m.path, m.line) == (last.path, last.line) for m, _ in find(by_id[last.session]))
    )


def notable_among(sessions: Sequence[Marks], patterns: Sequence[Pattern]) -> dict[str, Notable]:
    recurring: dict[str, Signal] = {}
    for pattern in patterns:
        why = f"“{pattern.signature}” is in other sessions too"
        for each in reversed(pattern.occurrences):
            recurring.setdefault(
                each.session, Signal("recurring_pattern", why, each.path, each.line)
            )
    return {
        marks.session: Notable(marks.session, marks.title, marks.started, signals)
        for marks in sessions
        if (signals := (*marks.signals, *filter(None, [recurring.get(marks.session)])))
    }
