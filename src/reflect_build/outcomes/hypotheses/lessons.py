"""What to take from one outcome, and from two opposite ones. Luck reinforces nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from reflect_build.outcomes.hypotheses.scores import classification_of
from reflect_build.records.hypotheses import Hypothesis
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import shorten

PROVED_WRONG = "proved wrong"
_HUNCH = regex(r"(?i)^(?:i suspect|my (?:hunch|theory|guess|hypothesis) is):?(?: that)? ")


class Lesson(Struct, frozen=True):
    kind: Literal["strategy", "guardrail", "record"]  # a record only says what happened
    text: str
    why: str


class Pair(Struct, frozen=True):
    confirmed: Hypothesis
    corrected: Hypothesis
    differences: tuple[str, ...]  # in sources, research or reasoning

    @property
    def text(self) -> str:
        return (
            f"In {self.confirmed.category}, {quoted(self.confirmed)} held and"
            f" {quoted(self.corrected)} did not. {self.contrast}"
        )

    @property
    def contrast(self) -> str:
        return " ".join(self.differences) or "Their sources and reasoning do not tell them apart."


def quoted(hypothesis: Hypothesis) -> str:
    claim = f"“{shorten(_HUNCH.sub('', hypothesis.claim), 240).rstrip('.')}”"
    return f"the denial of {claim}" if hypothesis.denied else claim


def what_happened(hypothesis: Hypothesis) -> str:
    verb = "held" if hypothesis.outcome == "confirmed" else PROVED_WRONG
    return f"The prediction {quoted(hypothesis)} {verb}.{_sentence(hypothesis.detail)}"


def lesson_from(hypothesis: Hypothesis) -> Lesson:
    """In the record's own words where it states a lesson; else assembled from its fields."""
    classification = classification_of(hypothesis)
    if classification == "lucky_confirmed":
        why = "it held against the odds given, so its reasoning is not reinforced"
        return Lesson("record", what_happened(hypothesis), why)
    if classification == "unlucky_corrected":
        why = "it failed against the odds given, which may be variance, so no guardrail"
        return Lesson("record", what_happened(hypothesis), why)
    if hypothesis.outcome == "confirmed":
        grounds = hypothesis.rationale and f" It rested on this:{_sentence(hypothesis.rationale)}"
        text = hypothesis.lesson or what_happened(hypothesis) + grounds
        why = "an earned confirmation" if classification else "a confirmation"
        return Lesson("strategy", text, f"a strategy, from {why}")
    assumed = (
        f"“{hypothesis.assumption.rstrip('.')}”" if hypothesis.assumption else quoted(hypothesis)
    )
    text = f"Check before assuming {assumed}: it {PROVED_WRONG}.{_sentence(hypothesis.detail)}"
    why = "a deserved correction" if classification else "a correction"
    return Lesson("guardrail", hypothesis.lesson or text, f"a guardrail, from {why}")


def contrastive_pairs(oldest_first: Iterable[Hypothesis]) -> Iterator[Pair]:
    """The latest of each outcome in a category."""
    latest: dict[str, dict[str, Hypothesis]] = defaultdict(dict)
    for hypothesis in oldest_first:
        if hypothesis.outcome and classification_of(hypothesis) != "lucky_confirmed":
            latest[hypothesis.category][hypothesis.outcome] = hypothesis
    for _, by_outcome in sorted(latest.items()):
        held, failed = by_outcome.get("confirmed"), by_outcome.get("corrected")
        if held and failed:
            yield Pair(held, failed, tuple(_differences(held, failed)))


def _differences(held: Hypothesis, failed: Hypothesis) -> Iterator[str]:
    for which, one, other in (("first", held, failed), ("second", failed, held)):
        if only := [name for name in _relied_on(one) if name not in _relied_on(other)]:
            yield f"Only the {which} drew on {', '.join(only[:3])}."
    for name, ours, theirs in (
        ("Research", held.depth, failed.depth),
        ("The edge", held.edge, failed.edge),
        ("The reasoning", held.rationale, failed.rationale),
    ):
        if ours and theirs and ours != theirs:
            first, second = (shorten(text, 120).rstrip(".") for text in (ours, theirs))
            yield f"{name} was “{first}” against “{second}”."


def _relied_on(hypothesis: Hypothesis) -> list[str]:
    pages = hypothesis.context.pages if hypothesis.context else ()
    return list(dict.fromkeys((*(source.name for source in hypothesis.sources), *pages)))


def _sentence(text: str) -> str:
    text = shorten(text, 400)
    return text and f" {text}{'' if text.endswith(('.', '!', '?', '…', '。')) else '.'}"
