"""One analysis of how things turned out, which the terminal, JSON and the site only format."""

from collections.abc import Sequence

from msgspec import Struct

from reflect_build.outcomes.follow_ups import FollowUp
from reflect_build.outcomes.hypotheses.learning import Learning
from reflect_build.outcomes.notable import Notable
from reflect_build.outcomes.recurrence.capabilities import Gap
from reflect_build.outcomes.recurrence.fixes import FixResult
from reflect_build.outcomes.recurrence.hits import finder
from reflect_build.outcomes.recurrence.losses import Loss, summed
from reflect_build.outcomes.recurrence.marks import Marks
from reflect_build.outcomes.recurrence.patterns import Pattern
from reflect_build.outcomes.rules.review import Review
from reflect_build.records.problems import Diagnostic
from reflect_build.text.plain import count_of


class Outcomes(Struct, frozen=True, kw_only=True):
    fixes: tuple[FixResult, ...]  # what came back first
    rules: Review = Review()
    patterns: tuple[Pattern, ...]  # the dearest first, and the noise last
    watched: frozenset[str] = frozenset()  # patterns, by id, that a fix's verdict accounts for
    notable: dict[str, Notable]  # by session; a routine one is not here
    sessions: int
    errors: int  # that were searched for patterns
    gaps: tuple[Gap, ...]
    learning: Learning
    follow_ups: tuple[FollowUp, ...]
    diagnostics: tuple[Diagnostic, ...]

    @property
    def own_patterns(self) -> list[Pattern]:
        return [pattern for pattern in self.patterns if not pattern.is_noise]

    @property
    def noise(self) -> str:
        """The other patterns, in one line."""
        noise = [pattern for pattern in self.patterns if pattern.is_noise]
        if not noise:
            return ""
        times = count_of(sum(pattern.count for pattern in noise), "time")
        loss = summed([Loss(pattern.usd, pattern.seconds) for pattern in noise])
        return f"The agent's own noise: {count_of(len(noise), 'kind')}, {times}, {loss}"


def watched_among(
    patterns: Sequence[Pattern], fixes: Sequence[FixResult], sessions: Sequence[Marks]
) -> frozenset[str]:
    finders = [finder(result.fix.signature) for result in fixes]
    by_id = {marks.session: marks for marks in sessions}
    return frozenset(
        pattern.id
        for pattern in patterns
        for last in pattern.occurrences[:1]
        for find in finders
        if any((m.path, m.line) == (last.path, last.line) for m, _ in find(by_id[last.session]))
    )
