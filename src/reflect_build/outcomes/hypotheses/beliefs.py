"""Where outcomes would take a store's beliefs. The store itself is never changed."""

from collections.abc import Sequence

from msgspec.structs import replace

from reflect_build.outcomes.hypotheses.context import agrees
from reflect_build.outcomes.hypotheses.scores import HIGH_SURPRISE, surprise_of
from reflect_build.records.hypotheses import Hypothesis
from reflect_build.records.stores import Belief, BeliefStep, Effect, Transition
from reflect_build.text.polarity import disagree
from reflect_build.text.words import overlap

BEARS_ON_FROM = 0.4
CONTRADICTED_BELOW = 0.20
# The change at no surprise. Full surprise makes it 0.10 larger.
_LEAST_CHANGE: dict[Effect, float] = {"reinforce": 0.05, "weaken": -0.10, "contradict": -0.20}


def projected(belief: Belief, oldest_first: Sequence[Hypothesis]) -> Belief:
    for hypothesis in oldest_first:
        is_counted = hypothesis.reflected or any(
            hypothesis.id in s.evidence for s in belief.trajectory
        )
        effect = "neutral" if is_counted else _effect(belief, hypothesis)
        if effect != "neutral" and belief.status in ("active", "weakened"):
            belief = _moved(belief, effect, hypothesis)
    is_too_weak = belief.confidence < CONTRADICTED_BELOW and belief.status in ("active", "weakened")
    return replace(belief, status="contradicted") if is_too_weak else belief


def transition_of(before: Belief, after: Belief) -> Transition | None:
    if after.status != "contradicted" or before.status == after.status:
        return None
    evidence = after.trajectory[-1].evidence if after.trajectory else ""
    return Transition(f"{before.id}: {before.claim}", before.status, after.status, evidence)


def _effect(belief: Belief, hypothesis: Hypothesis) -> Effect:
    surprise = surprise_of(hypothesis)
    if surprise is None or belief.category != hypothesis.category:
        return "neutral"
    held = hypothesis.outcome == "confirmed"
    if (same := agrees(hypothesis.claim, belief.claim)) is not None:
        is_borne_out = same == (held != hypothesis.denied)
    else:
        # Failing that, the hypothesis may have rested on the belief.
        grounds = (hypothesis.assumption, hypothesis.rationale)
        ground = max(grounds, key=lambda text: overlap(belief.claim, text))
        if overlap(belief.claim, ground) < BEARS_ON_FROM or disagree(belief.claim, ground):
            return "neutral"
        is_borne_out = held
    if is_borne_out:
        return "reinforce"
    return "contradict" if same is not None and surprise >= HIGH_SURPRISE else "weaken"


def _moved(belief: Belief, effect: Effect, hypothesis: Hypothesis) -> Belief:
    more = (surprise_of(hypothesis) or 0) / 100
    change = _LEAST_CHANGE[effect] + (more if effect == "reinforce" else -more)
    confidence = round(min(1.0, max(0.0, belief.confidence + change)), 2)
    step = BeliefStep(effect, confidence, f"{hypothesis.id} was {hypothesis.outcome}", True)
    status = {"contradict": "contradicted", "weaken": "weakened"}.get(effect, belief.status)
    return replace(
        belief, confidence=confidence, status=status, trajectory=(*belief.trajectory, step)
    )
