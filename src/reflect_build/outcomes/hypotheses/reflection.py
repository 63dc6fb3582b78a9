"""The reflection on each settled hypothesis. It only arranges what the records say."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.outcomes.hypotheses import context, scores
from reflect_build.outcomes.hypotheses.context import StalePage
from reflect_build.outcomes.hypotheses.conventions import Router, Routing
from reflect_build.outcomes.hypotheses.lessons import Lesson, lesson_from
from reflect_build.outcomes.hypotheses.scores import Classification, Encoding
from reflect_build.records.hypotheses import Hindsight, Hypothesis, Simulation
from reflect_build.records.stores import Advice, Stores

OVERCONFIDENT_ABOVE = 0.80
UNCLASSIFIED = "unclassified"
MOST_COUNTERFACTUALS, MOST_ALTERNATIVES = 2, 3


class Violation(Struct, frozen=True):
    cause: str
    is_inferred: bool
    nth: int  # with this cause


class Reflection(Struct, frozen=True, kw_only=True):
    hypothesis: Hypothesis
    depth: Literal["light", "full"]
    surprise: int | None
    classification: Classification | None
    process_quality: float | None
    encoding: Encoding
    wiki: Hindsight
    advice: tuple[Advice, ...]  # in force when it was formed
    gaps: tuple[str, ...] | None
    stale: tuple[StalePage, ...]
    lesson: Lesson | None
    routing: Routing | None
    violation: Violation | None
    simulation: Simulation | None

    @property
    def allows_counterfactuals(self) -> bool:
        is_grave = (self.surprise or 0) >= scores.HIGH_SURPRISE or self.hypothesis.costly
        return self.depth == "full" and is_grave

    @property
    def allows_alternatives(self) -> bool:
        is_routine = (self.surprise or 0) < scores.ROUTINE_BELOW and not self.violation
        return self.depth == "full" and not is_routine

    @property
    def days(self) -> int | None:
        formed, settled = self.hypothesis.formed, self.hypothesis.settled
        return max(0, (settled - formed).days) if formed and settled else None

    @property
    def calibration_note(self) -> str:
        probability, held = self.hypothesis.probability, self.hypothesis.outcome == "confirmed"
        if probability is None:
            return "No probability was given, so it enters no statistic."
        if held:
            note = "well judged" if probability >= scores.SURE_FROM else "underconfident"
        else:
            note = "overconfident" if probability > OVERCONFIDENT_ABOVE else "within the odds given"
        return f"{'Right' if held else 'Wrong'} at {probability:.0%}: {note}."


def reflections_on(
    oldest_first: Sequence[Hypothesis],
    stores: Stores,
    hindsight: Mapping[str, Hindsight],
    simulations: Mapping[str, Simulation],
    router: Router,
) -> Iterator[Reflection]:
    categories: set[str] = set()
    causes: Counter[str] = Counter()
    for hypothesis in oldest_first:
        if hypothesis.horizon == "micro" or not hypothesis.is_scored:
            continue
        is_overridden = any(hypothesis.category in tuning.in_full for tuning in stores.tunings)
        is_full = hypothesis.horizon != "session" or is_overridden
        surprise, wiki = scores.surprise_of(hypothesis), hindsight.get(hypothesis.id, Hindsight())
        violation = _violation(hypothesis, causes)
        gaps = context.context_gaps(hypothesis, wiki, stores) if is_full else None
        encoding = scores.encoding_of(
            hypothesis,
            is_first=hypothesis.category not in categories,
            repeats=violation.nth if violation and violation.cause != UNCLASSIFIED else 0,
            multiplier=_multiplier(hypothesis.category, stores),
            has_gap=bool(gaps),
        )
        categories.add(hypothesis.category)
        teaches = is_full or (surprise or 0) >= scores.HIGH_SURPRISE
        lesson = lesson_from(hypothesis) if teaches else None
        own = [
            a.id for a in stores.advice if a.hypothesis == hypothesis.id and a.kind == "guardrail"
        ]
        is_guardrail = lesson is not None and lesson.kind == "guardrail"
        reflection = Reflection(
            hypothesis=hypothesis,
            depth="full" if is_full else "light",
            surprise=surprise,
            classification=scores.classification_of(hypothesis) if is_full else None,
            process_quality=scores.process_quality_of(hypothesis) if is_full else None,
            encoding=encoding,
            wiki=wiki,
            advice=context.advice_at_the_time(hypothesis, stores) if is_full else (),
            gaps=gaps,
            stale=tuple(context.stale_pages(hypothesis, wiki, encoding.score)) if is_full else (),
            lesson=lesson,
            routing=router.route(hypothesis.id, lesson.text, own=own)
            if lesson and is_guardrail
            else None,
            violation=violation,
            simulation=None,
        )
        offered = simulations.get(hypothesis.id)
        yield replace(reflection, simulation=offered and within_gates(offered, reflection))


def within_gates(simulation: Simulation, reflection: Reflection) -> Simulation | None:
    likeliest = sorted(simulation.alternatives, key=lambda each: -each.plausibility)
    kept = replace(
        simulation,
        counterfactuals=simulation.counterfactuals[
            : MOST_COUNTERFACTUALS * reflection.allows_counterfactuals
        ],
        alternatives=tuple(likeliest[: MOST_ALTERNATIVES * reflection.allows_alternatives]),
    )
    return kept if kept.counterfactuals or kept.alternatives else None


def _violation(hypothesis: Hypothesis, causes: Counter[str]) -> Violation | None:
    """Only two causes can be read off a record. The others take someone's judgement."""
    if hypothesis.outcome != "corrected":
        return None
    inferred = ""
    if hypothesis.style == "contrarian":
        inferred = "crowd-was-right"
    elif (hypothesis.probability or 0) > OVERCONFIDENT_ABOVE:
        inferred = "overconfidence"
    cause = hypothesis.cause or inferred or UNCLASSIFIED
    causes[cause] += 1
    return Violation(cause, bool(inferred) and not hypothesis.cause, causes[cause])


def _multiplier(category: str, stores: Stores) -> float:
    domain = next((topic.domain_class for topic in stores.topics if topic.key == category), "")
    tunings = sorted(stores.tunings, key=lambda tuning: tuning.is_default)
    return next((t.multipliers[domain] for t in tunings if domain in t.multipliers), 1.0)
