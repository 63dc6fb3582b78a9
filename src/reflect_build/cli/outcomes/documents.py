"""The JSON of `outcomes`. Keys may be added here, but never renamed or removed."""

from collections.abc import Iterable

from msgspec.structs import asdict

from reflect_build.cli.listings import Json
from reflect_build.outcomes.analysis import Outcomes
from reflect_build.outcomes.hypotheses.learning import Learning
from reflect_build.outcomes.hypotheses.micro import Batch
from reflect_build.outcomes.hypotheses.reflection import Reflection
from reflect_build.outcomes.hypotheses.scores import surprise_of
from reflect_build.outcomes.recurrence.fixes import FixResult
from reflect_build.outcomes.recurrence.patterns import Pattern
from reflect_build.outcomes.simulating import wanted_for
from reflect_build.records.hypotheses import Hypothesis


def outcomes_json(outcomes: Outcomes) -> Json:
    learning, calibration = outcomes.learning, asdict(outcomes.learning.calibration)
    return {
        "fixes": list(map(fix_json, outcomes.fixes)),
        "patterns": list(map(_pattern_json, outcomes.patterns)),
        "searched": {"sessions": outcomes.sessions, "errors": outcomes.errors},
        "notable": list(outcomes.notable.values()),
        "follow_ups": [
            {"id": f.id, "kind": f.kind, "priority": f.priority, "action": f.action, "why": f.why}
            for f in outcomes.follow_ups
        ],
        "hypotheses": hypotheses_json(learning.hypotheses, learning),
        "calibration": asdict(calibration.pop("overall")) | calibration,
        "micro": learning.micro and _batch_json(learning.micro),
        "pairs": [
            {"confirmed": pair.confirmed.id, "corrected": pair.corrected.id, "text": pair.text}
            for pair in learning.pairs
        ],
        "violations": learning.violations,
        "beliefs": learning.beliefs,
        "contradictions": learning.transitions,
        "sources": learning.sources,
        "utilisation": learning.utilisation,
        "depth": learning.depth,
        "capability_gaps": outcomes.gaps,
        "outgrown": learning.outgrown,
    }


def fix_json(result: FixResult) -> Json:
    fix = result.fix
    return {
        "page": fix.page,
        "line": fix.line,
        "claim": fix.claim,
        "signature": str(fix.signature),
        "since": fix.since.isoformat(),
        "dated_by": fix.dated_by,
        "issue": fix.issue or None,
        "open": fix.is_open,
        **{name: value for name, value in asdict(result).items() if name != "fix"},
    }


def hypotheses_json(hypotheses: Iterable[Hypothesis], learning: Learning) -> list[Json]:
    return [_hypothesis_json(each, learning.reflections.get(each.id)) for each in hypotheses]


def _hypothesis_json(hypothesis: Hypothesis, reflection: Reflection | None) -> Json:
    stated = ("id", "path", "line", "title", "claim", "category", "horizon", "probability")
    return {
        **{name: getattr(hypothesis, name) for name in (*stated, "formed", "outcome", "settled")},
        "page": hypothesis.page or None,
        "settled_by": hypothesis.settled_by or None,
        "is_simulated": hypothesis.is_simulated,
        "surprise": surprise_of(hypothesis),
        "classification": reflection and reflection.classification,
        "process_quality": reflection and reflection.process_quality,
        "encoding": reflection and reflection.encoding,
        "reflection": reflection and _reflection_json(reflection),
    }


def _reflection_json(reflection: Reflection) -> Json:
    hypothesis, simulation = reflection.hypothesis, reflection.simulation
    return {
        "depth": reflection.depth,
        "antecedent": {
            "anchors": hypothesis.anchors,
            "commit": reflection.wiki.commit or None,
            "wiki": reflection.wiki.then,
            "advice": [advice.id for advice in reflection.advice],
        },
        "behaviour": {"claim": hypothesis.claim, "reasoning": hypothesis.rationale or None},
        "consequence": {"detail": hypothesis.detail or None, "days": reflection.days},
        "calibration": reflection.calibration_note,
        "lesson": reflection.lesson,
        "convention": reflection.routing,
        "violation": reflection.violation,
        "context_gaps": reflection.gaps,
        "stale": [
            {"page": s.said.page, "line": s.said.line, "why": s.why} for s in reflection.stale
        ],
        "may_simulate": wanted_for(reflection),
        "simulated": simulation,
    }


def _pattern_json(pattern: Pattern) -> Json:
    fields = {name: value for name, value in asdict(pattern).items() if name != "stored_status"}
    return fields | {"status": pattern.status, "remedy": pattern.remedy or None}


def _batch_json(batch: Batch) -> Json:
    return {
        **asdict(batch.counts),
        "by_category": batch.by_category,
        "without_signal": batch.without_signal,
        "promoted": [
            {"id": each.hypothesis.id, "surprise": each.surprise, "score": each.score}
            for each in batch.promoted
        ],
        "all_time": batch.all_time,
    }
