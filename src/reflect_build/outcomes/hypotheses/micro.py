"""Micro-hypotheses, which are only ever looked at as a batch."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.outcomes.hypotheses.calibration import counts
from reflect_build.outcomes.hypotheses.scores import HIGH_SURPRISE, surprise_of
from reflect_build.records.hypotheses import Hypothesis
from reflect_build.records.stores import MicroTotals

OVERCONFIDENT_FROM, UNDERCONFIDENT_TO = 0.80, 0.40


class Counts(Struct, frozen=True):
    total: int
    confirmed: int
    corrected: int
    unresolved: int
    accuracy_pct: float | None
    overconfident_misses: int = 0
    underconfident_hits: int = 0


class Promotion(Struct, frozen=True):
    hypothesis: Hypothesis
    surprise: int
    score: float


class Batch(Struct, frozen=True, kw_only=True):
    counts: Counts
    by_category: dict[str, Counts]
    without_signal: int  # unresolved, and with nothing named that could resolve them
    promoted: tuple[Promotion, ...]
    all_time: Counts


def batch_of(hypotheses: Sequence[Hypothesis], earlier: Sequence[MicroTotals]) -> Batch | None:
    """Worked out afresh from the store each time, so no item can be counted twice."""
    items = [h for h in hypotheses if h.horizon == "micro" and not h.is_simulated]
    if not items and not earlier:
        return None
    categories = defaultdict(list)
    for item in items:
        categories[item.category].append(item)
    now = _counts(items)
    confirmed = now.confirmed + sum(totals.confirmed for totals in earlier)
    corrected = now.corrected + sum(totals.corrected for totals in earlier)
    surprises = ((item, surprise_of(item) or 0) for item in items)
    return Batch(
        counts=now,
        by_category={name: _counts(group) for name, group in sorted(categories.items())},
        without_signal=sum(not (item.outcome or item.settled_by) for item in items),
        promoted=tuple(
            Promotion(item, surprise, round(0.5 + surprise / 20, 4))
            for item, surprise in surprises
            if surprise >= HIGH_SURPRISE
        ),
        all_time=_totals(confirmed, corrected, now.unresolved),
    )


def _counts(items: Sequence[Hypothesis]) -> Counts:
    hits, misses = (
        [item.probability or 0 for item in items if counts(item) and item.outcome == outcome]
        for outcome in ("confirmed", "corrected")
    )
    return replace(
        _totals(len(hits), len(misses), len(items) - len(hits) - len(misses)),
        overconfident_misses=sum(probability >= OVERCONFIDENT_FROM for probability in misses),
        underconfident_hits=sum(probability <= UNDERCONFIDENT_TO for probability in hits),
    )


def _totals(confirmed: int, corrected: int, unresolved: int) -> Counts:
    settled = confirmed + corrected
    percentage = round(100 * confirmed / settled, 2) if settled else None
    return Counts(settled + unresolved, confirmed, corrected, unresolved, percentage)
