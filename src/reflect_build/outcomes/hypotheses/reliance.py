"""How far sources, and a store's lessons and guardrails, have earned their keep."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.records.hypotheses import Hypothesis
from reflect_build.records.stores import Advice, Usage

RETIRED_BELOW, RETIRED_FROM = 0.20, 5


class Reliability(Struct, frozen=True, kw_only=True):
    source: str
    signals: int
    correct: int
    reliability: float
    unanimous: int
    contested: int
    wrong_when_contested: int
    categories: tuple[str, ...]


class Utilisation(Struct, frozen=True, kw_only=True):
    id: str
    kind: str
    text: str
    usage: Usage
    score: float
    score_v2: float
    retire: str  # why it is a candidate for retirement, if it is


def source_reliability(hypotheses: Iterable[Hypothesis]) -> list[Reliability]:
    """A source that took no side gave no signal."""
    signals: dict[str, list[tuple[Hypothesis, bool]]] = defaultdict(list)
    for hypothesis in hypotheses:
        for source in (s for s in hypothesis.sources if s.agreed is not None):
            was_right = source.agreed == (hypothesis.outcome == "confirmed")
            signals[source.name].append((hypothesis, was_right))
    found = (
        Reliability(
            source=name,
            signals=len(given),
            correct=(correct := sum(right for _, right in given)),
            reliability=round(correct / len(given), 4),
            unanimous=sum(h.agreement == "unanimous" for h, _ in given),
            contested=sum(h.agreement == "contested" for h, _ in given),
            wrong_when_contested=sum(h.agreement == "contested" and not r for h, r in given),
            categories=tuple(sorted({h.category for h, _ in given})),
        )
        for name, given in signals.items()
    )
    return sorted(found, key=lambda each: (-each.signals, each.source))


def utilisation(
    advice: Iterable[Advice], hypotheses: Sequence[Hypothesis], subsumed: dict[str, str]
) -> list[Utilisation]:
    """Least used first. `subsumed` maps a guardrail to the convention that would replace it."""
    contexts = [h.context for h in hypotheses if h.context and not h.reflected]
    found = []
    for entry in (entry for entry in advice if entry.is_active):
        usage = replace(
            entry.usage,
            active=entry.usage.active + sum(entry.id in c.used for c in contexts),
            skipped=entry.usage.skipped + sum(entry.id in c.skipped for c in contexts),
            helpful=entry.usage.helpful + sum(entry.id == c.most_valuable for c in contexts),
            noise=entry.usage.noise + sum(entry.id == c.least_valuable for c in contexts),
        )
        credit, uses = (
            usage.helpful + usage.inferred_helpful / 2,
            usage.helpful + usage.inferred_helpful,
        )
        score = round(credit / (max(usage.retrievals, uses) + 1), 4)
        all_uses = max(usage.retrievals, uses + usage.active + usage.cited)
        retire = f"a {subsumed[entry.id]} step would cover it" if entry.id in subsumed else ""
        if score < RETIRED_BELOW and usage.retrievals >= RETIRED_FROM:
            retire = f"it scores {score:.2f} after {usage.retrievals} retrievals"
        found.append(
            Utilisation(
                id=entry.id,
                kind=entry.kind,
                text=entry.text,
                usage=usage,
                score=score,
                score_v2=round((credit + usage.active / 4 + usage.cited) / (all_uses + 1), 4),
                retire=retire,
            )
        )
    return sorted(found, key=lambda each: (not each.retire, each.score, each.id))
