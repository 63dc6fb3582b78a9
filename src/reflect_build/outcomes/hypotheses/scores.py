"""Surprise, the dual classification and the encoding score."""

from typing import Literal

from msgspec import Struct

from reflect_build.records.hypotheses import Hypothesis
from reflect_build.text.patterns.lazy import regex

Classification = Literal[
    "earned_confirmed", "lucky_confirmed", "unlucky_corrected", "deserved_corrected"
]
Band = Literal["encode", "review", "skip"]
SURE_FROM = 0.60
HIGH_SURPRISE = 7
ROUTINE_BELOW = 3
ENCODE_FROM, REVIEW_FROM = 0.40, 0.15
GAP_BONUS = 0.15
_EXACT_VALUE = regex(r"`[^`]+`|(?<![\w.])\d(?:[\d,.]*\d)?(?:%|[a-z]{1,3}\b)?|\b[A-Z]+\d{3,}\b")


class Encoding(Struct, frozen=True):
    score: float
    band: Band
    derivation: str


def surprise_of(hypothesis: Hypothesis) -> int | None:
    """Halves go to the even number, as the stores round them."""
    probability = hypothesis.probability
    if probability is None or not hypothesis.is_scored or hypothesis.is_simulated:
        return None
    return round((probability if hypothesis.outcome == "corrected" else 1 - probability) * 10)


def classification_of(hypothesis: Hypothesis) -> Classification | None:
    if hypothesis.probability is None or not hypothesis.is_scored:
        return None
    was_sure = hypothesis.probability >= SURE_FROM
    if hypothesis.outcome == "confirmed":
        return "earned_confirmed" if was_sure else "lucky_confirmed"
    return "unlucky_corrected" if was_sure else "deserved_corrected"


def process_quality_of(hypothesis: Hypothesis) -> float | None:
    probability = hypothesis.probability
    if probability is None or not hypothesis.is_scored:
        return None
    return round(probability if hypothesis.outcome == "confirmed" else 1 - probability, 4)


def encoding_of(
    hypothesis: Hypothesis, *, is_first: bool, repeats: int, multiplier: float, has_gap: bool
) -> Encoding:
    """`is_first` in its category; `repeats` counts the violations with its cause, itself too."""
    surprise = surprise_of(hypothesis)
    is_expected = surprise is not None and surprise < ROUTINE_BELOW
    is_routine = is_expected and hypothesis.outcome == "confirmed"
    parts = {
        "novelty": (0.30, 1.0 if is_first else 0.1 if is_routine else 0.5),
        "impact": (0.25, 1.0 if hypothesis.costly else 0.1 if is_routine else 0.5),
        "surprise": (0.20, (surprise or 0) / 10),
        "relevance": (0.15, 1.0 if hypothesis.has_goal else 0.5),
        "repetition": (0.10, min(1.0, repeats / 10)),
    }
    score = round(multiplier * sum(weight * value for weight, value in parts.values()), 4)
    derivation = " + ".join(f"{w:.2f} × {name} {v:g}" for name, (w, v) in parts.items())
    derivation = derivation if multiplier == 1 else f"({derivation}) × {multiplier:g}"
    # Exact values raise what is already worth keeping; they never lift it over the bar.
    texts = (hypothesis.detail, *(anchor.text for anchor in hypothesis.anchors))
    values = {value for text in texts for value in _EXACT_VALUE.findall(text)}
    if score >= ENCODE_FROM and values:
        bonus = 0.10 if len(values) >= 3 else 0.05
        score, derivation = score + bonus, f"{derivation} + {bonus:.2f} for exact values"
    if has_gap and hypothesis.outcome == "corrected":
        score, derivation = score + GAP_BONUS, f"{derivation} + {GAP_BONUS} for a context gap"
    score = round(min(1.0, score), 4)
    band: Band = "encode" if score >= ENCODE_FROM else "review" if score >= REVIEW_FROM else "skip"
    return Encoding(score, band, derivation)
