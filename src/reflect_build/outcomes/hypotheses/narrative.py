"""A reflection as labelled lines, so that the terminal and the site tell one story."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reflect_build.outcomes.hypotheses.reflection import Reflection
from reflect_build.outcomes.hypotheses.scores import surprise_of
from reflect_build.records.figures import local_time
from reflect_build.records.hypotheses import Hypothesis, Simulation
from reflect_build.text.plain import count_of


class Line(NamedTuple):
    label: str
    text: str
    page: str = ""  # of the wiki, if the text is from one
    line: int = 0
    term: str = ""  # that a reader may need explained


class Part(NamedTuple):
    heading: str
    lines: list[Line]


def headline(hypothesis: Hypothesis, reflection: Reflection | None) -> str:
    odds = (
        "with no probability"
        if hypothesis.probability is None
        else f"at {hypothesis.probability:.0%}"
    )
    facts = [f"{(hypothesis.outcome or 'open').capitalize()} {odds}"]
    if (surprise := surprise_of(hypothesis)) is not None:
        facts.append(f"surprise {surprise} of 10")
    if reflection and reflection.classification:
        facts.append(reflection.classification.partition("_")[0])
    if hypothesis.due and hypothesis.outcome is None:
        facts.append(f"due {local_time(hypothesis.due, '%Y-%m-%d')}")
    return ", ".join(facts)


def narrative(hypothesis: Hypothesis, reflection: Reflection | None) -> list[Part]:
    simulation = reflection and reflection.simulation
    parts: dict[str, Iterable[Line]] = {
        "Antecedent: what was known": _antecedent(reflection) if reflection else (),
        "Behaviour: what was predicted": _behaviour(hypothesis),
        "Consequence: what happened": _consequence(hypothesis, reflection),
        "Reflection": _lessons(reflection) if reflection else (),
        "Simulated, not observed": _simulated(simulation) if simulation else (),
    }
    stated = (Part(name, [line for line in lines if line.text]) for name, lines in parts.items())
    return [part for part in stated if part.lines]


def _antecedent(reflection: Reflection) -> Iterator[Line]:
    wiki = reflection.wiki
    yield from (Line(a.key or "Recorded", f"“{a.text}”") for a in reflection.hypothesis.anchors)
    for said in wiki.then:
        label = "The wiki said" if said.still_there else "The wiki said, and no longer does"
        yield Line(label, f"“{said.text}”", said.page, said.line)
    if not wiki.then:
        why = f"Nothing close, at commit {wiki.commit}." if wiki.commit else ""
        yield Line("The wiki said", why or "Unknown: git has no wiki from before it was formed.")
    for advice in reflection.advice[:5]:
        yield Line(f"In force: {advice.id}", advice.text, term="in force")


def _behaviour(hypothesis: Hypothesis) -> Iterator[Line]:
    yield Line("Predicted to be false" if hypothesis.denied else "Predicted", hypothesis.claim)
    yield Line("Reasoning", hypothesis.rationale)
    yield Line("Key assumption", hypothesis.assumption)
    yield Line("Sources", ", ".join(source.name for source in hypothesis.sources))
    yield Line("To be settled by", hypothesis.settled_by)


def _consequence(hypothesis: Hypothesis, reflection: Reflection | None) -> Iterator[Line]:
    if hypothesis.outcome:
        yield Line(hypothesis.outcome.capitalize(), hypothesis.detail or "No detail was recorded.")
    if reflection and reflection.days is not None:
        yield Line("Settled after", count_of(reflection.days, "day"))


def _lessons(reflection: Reflection) -> Iterator[Line]:
    encoding, context = reflection.encoding, reflection.hypothesis.context
    yield Line("Calibration", reflection.calibration_note, term="calibration")
    if lesson := reflection.lesson:
        is_record = lesson.kind == "record"
        yield Line(
            "No lesson" if is_record else lesson.kind.capitalize(),
            f"{lesson.why.capitalize()}." if is_record else lesson.text,
            term="" if is_record else lesson.kind,
        )
    if (routing := reflection.routing) and routing.slot:
        verb = {"promote": "Becomes", "pending": "May become", "guardrail": "Does not become"}
        fate = f"{verb[routing.route]} a {routing.slot} step: {routing.why}."
        yield Line("Convention", fate, term="convention")
    if violation := reflection.violation:
        how = " (heuristic)" if violation.is_inferred else ""
        cause = f"{violation.cause}{how}, seen {count_of(violation.nth, 'time')}"
        yield Line("Cause", cause, term=violation.cause)
    if reflection.gaps is not None:
        gaps = ", ".join(reflection.gaps) or "Nothing that bore on it."
        yield Line("Not consulted", gaps, term="not consulted")
    if context and context.usefulness != "pending":
        yield Line("Its context was", context.usefulness, term="its context was")
    for stale in reflection.stale:
        said = stale.said
        yield Line("Stale", f"It {stale.why}: “{said.text}”", said.page, said.line, term="stale")
    score = f"{encoding.score:.2f}, {encoding.band}: {encoding.derivation}"
    yield Line("Encoding score", score, term="encoding score")
    if reflection.depth == "light":
        yield Line("Depth", "Light, as its horizon was one session.")


def _simulated(simulation: Simulation) -> Iterator[Line]:
    for each in simulation.counterfactuals:
        yield Line("Instead", each.instead, term="instead")
        yield Line("Predicted (simulated)", f"{each.predicted} {each.lesson}".strip())
    for other in simulation.alternatives:
        test = f" Test: {other.test}" if other.test else ""
        label = f"Alternative (simulated, {other.plausibility:.0%})"
        yield Line(label, other.explanation + test, term="alternative")
    yield Line("From", simulation.by)
