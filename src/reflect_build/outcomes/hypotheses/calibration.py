"""How well stated probabilities matched what happened."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from reflect_build.records.hypotheses import Hypothesis

BINS = 5
JUDGED_FROM = 5
WEAK_BELOW, STRONG_ABOVE = 0.40, 0.70


class Score(Struct, frozen=True):
    settled: int
    confirmed: int
    accuracy: float | None
    brier: float | None
    mean_probability: float | None

    @property
    def standing(self) -> str:
        if self.accuracy is None or self.settled < JUDGED_FROM:
            return "too few to judge"
        is_weak, is_strong = self.accuracy < WEAK_BELOW, self.accuracy > STRONG_ABOVE
        return "weak" if is_weak else "strong" if is_strong else "middling"


class Bin(Struct, frozen=True):
    low: float
    high: float
    score: Score


class Calibration(Struct, frozen=True, kw_only=True):
    overall: Score
    without_probability: int  # settled, and left out
    by_category: dict[str, Score]
    by_horizon: dict[str, Score]
    by_depth: dict[str, Score]  # of the research behind it
    by_edge: dict[str, Score]
    bins: tuple[Bin, ...]  # only those that hold something


def counts(hypothesis: Hypothesis) -> bool:
    has_probability = hypothesis.probability is not None and not hypothesis.is_simulated
    return hypothesis.is_scored and has_probability


def calibration_of(hypotheses: Sequence[Hypothesis]) -> Calibration:
    scored = [hypothesis for hypothesis in hypotheses if counts(hypothesis)]

    def by(key: Callable[[Hypothesis], str]) -> dict[str, Score]:
        groups = defaultdict(list)
        for hypothesis in scored:
            groups[key(hypothesis)].append(hypothesis)
        return {name: score_of(group) for name, group in sorted(groups.items()) if name}

    bins = by(lambda h: str(min(BINS - 1, int(round((h.probability or 0) * BINS, 9)))))
    return Calibration(
        overall=score_of(scored),
        without_probability=sum(h.is_scored and h.probability is None for h in hypotheses),
        by_category=by(lambda h: h.category),
        by_horizon=by(lambda h: h.horizon),
        by_depth=by(lambda h: h.depth),
        by_edge=by(lambda h: h.edge),
        bins=tuple(Bin(int(n) / BINS, (int(n) + 1) / BINS, score) for n, score in bins.items()),
    )


def score_of(hypotheses: Iterable[Hypothesis]) -> Score:
    pairs = [(h.probability or 0, h.outcome == "confirmed") for h in hypotheses if counts(h)]

    def mean(values: Iterable[float]) -> float | None:
        return round(math.fsum(values) / len(pairs), 6) if pairs else None

    return Score(
        settled=len(pairs),
        confirmed=sum(held for _, held in pairs),
        accuracy=mean(held for _, held in pairs),
        brier=mean((probability - held) ** 2 for probability, held in pairs),
        mean_probability=mean(probability for probability, _ in pairs),
    )
