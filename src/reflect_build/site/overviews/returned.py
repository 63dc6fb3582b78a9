"""What came back, each thing once."""

from typing import NamedTuple

from reflect_build.outcomes.recurrence.fixes import FixResult
from reflect_build.outcomes.recurrence.patterns import Pattern
from reflect_build.records.findings import Candidate
from reflect_build.site.overviews.contents import Contents


class Returned(NamedTuple):
    fixes: list[tuple[int, FixResult]]  # each with its number on the Outcomes page
    restated: list[Candidate]  # written down, and yet said again
    patterns: list[Pattern]  # that no fix watches

    @property
    def total(self) -> int:
        return len(self.fixes) + len(self.restated) + len(self.patterns)


def returned_in(contents: Contents) -> Returned:
    if (outcomes := contents.outcomes) is None:
        return Returned([], [], [])
    waiting = contents.sweep.waiting if contents.sweep else []
    return Returned(
        [(n, each) for n, each in enumerate(outcomes.fixes, 1) if each.verdict == "recurred"],
        # One whose verdict was known came from a fix, which is listed already.
        [c for c in waiting if c.dedup and c.dedup.verdict == "recurred" and not c.dedup.is_known],
        [p for p in outcomes.own_patterns if p.occurrences and p.id not in outcomes.watched],
    )
