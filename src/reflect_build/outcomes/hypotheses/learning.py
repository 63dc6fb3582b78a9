"""Everything that the hypotheses show, worked out once."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.outcomes.hypotheses.beliefs import projected, transition_of
from reflect_build.outcomes.hypotheses.calibration import Calibration, calibration_of
from reflect_build.outcomes.hypotheses.conventions import Router
from reflect_build.outcomes.hypotheses.depth import DepthBias, depth_biases
from reflect_build.outcomes.hypotheses.lessons import Pair, contrastive_pairs
from reflect_build.outcomes.hypotheses.micro import Batch, batch_of
from reflect_build.outcomes.hypotheses.reflection import Reflection, reflections_on
from reflect_build.outcomes.hypotheses.reliance import (
    Reliability,
    Utilisation,
    source_reliability,
    utilisation,
)
from reflect_build.records.hypotheses import Hindsight, Hypothesis, Simulation
from reflect_build.records.problems import Diagnostic
from reflect_build.records.stores import Belief, Stores, Transition

ONE_TOPIC_LINES = 80


class Learning(Struct, frozen=True, kw_only=True):
    hypotheses: tuple[Hypothesis, ...]  # oldest first, by when they were settled or else formed
    reflections: dict[str, Reflection]
    calibration: Calibration
    micro: Batch | None
    pairs: tuple[Pair, ...]
    violations: dict[str, int]  # by cause
    beliefs: tuple[Belief, ...]
    transitions: tuple[Transition, ...]
    sources: tuple[Reliability, ...]
    utilisation: tuple[Utilisation, ...]
    depth: tuple[DepthBias, ...]
    outgrown: dict[str, int]  # pages on these subjects, with their lengths


def distinct(
    hypotheses: Iterable[Hypothesis], stores: Stores, problems: list[Diagnostic]
) -> list[Hypothesis]:
    """One of each, oldest first, with the anchors and lesson that its store keeps elsewhere."""
    anchors = {experience.id: experience.anchors for experience in stores.experiences}
    observed = sorted(
        (a for a in stores.advice if a.is_active and not a.is_simulated),
        key=lambda a: a.kind == "guardrail",
    )
    lessons = {advice.hypothesis: advice.text for advice in observed}
    whole = (
        replace(
            h,
            anchors=(*h.anchors, *anchors.get(h.experience, ())),
            lesson=h.lesson or lessons.get(h.id, ""),
        )
        for h in _one_of_each(hypotheses, problems)
    )
    return sorted(whole, key=lambda h: (t.timestamp() if (t := h.settled or h.formed) else 0, h.id))


def _one_of_each(hypotheses: Iterable[Hypothesis], problems: list[Diagnostic]) -> list[Hypothesis]:
    """A record can be in both the pipeline and its archive. The further advanced copy stands."""
    by_progress = sorted(
        hypotheses, key=lambda h: (h.outcome is not None, h.reflected, h.path, h.line)
    )
    standing = {h.id: h for h in by_progress}
    for each in by_progress:
        kept = standing[each.id]
        if each.claim != kept.claim or each.outcome not in (None, kept.outcome):
            place = f"{PurePath(kept.path).name}:{kept.line}"
            message = f"record skipped: {place} has its id and says otherwise. Correct one of them."
            problems.append(Diagnostic(each.path, each.line, message))
    return list(standing.values())


def learn_from(
    hypotheses: Sequence[Hypothesis],
    stores: Stores,
    hindsight: Mapping[str, Hindsight],
    simulations: Mapping[str, Simulation],
    most_steps: int,
) -> Learning:
    """`hypotheses` are `distinct`."""
    guardrails = {a.id: a.text for a in stores.advice if a.kind == "guardrail" and a.is_active}
    router = Router(guardrails, stores.conventions, most_steps)
    reflections = list(reflections_on(hypotheses, stores, hindsight, simulations, router))
    in_full = [r.hypothesis for r in reflections if r.depth == "full"]
    beliefs = [(belief, projected(belief, in_full)) for belief in stores.beliefs]
    routings = (r.routing for r in reflections if r.routing)
    subsumed = {name: routing.slot for routing in routings for name in routing.subsumes}
    lengths = {page: n for r in reflections for page, n in r.wiki.lengths.items()}
    return Learning(
        hypotheses=tuple(hypotheses),
        reflections={reflection.hypothesis.id: reflection for reflection in reflections},
        calibration=calibration_of(hypotheses),
        micro=batch_of(hypotheses, stores.totals),
        pairs=tuple(contrastive_pairs(in_full)),
        violations=dict(
            Counter(r.violation.cause for r in reflections if r.violation).most_common()
        ),
        beliefs=tuple(after for _, after in beliefs),
        transitions=(*stores.transitions, *filter(None, (transition_of(*p) for p in beliefs))),
        sources=tuple(source_reliability(r.hypothesis for r in reflections)),
        utilisation=tuple(utilisation(stores.advice, in_full, subsumed)),
        depth=tuple(depth_biases(stores.depths)),
        outgrown={page: n for page, n in sorted(lengths.items()) if n > ONE_TOPIC_LINES},
    )
