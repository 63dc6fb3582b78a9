"""The records that a store keeps beside its hypotheses."""

from typing import get_args

from reflect_build.records.fields import Fields, MalformedError
from reflect_build.records.hypotheses import UNCATEGORISED
from reflect_build.records.stores import (
    Advice,
    Belief,
    BeliefStep,
    DepthEstimate,
    Effect,
    Experience,
    MicroTotals,
    SkillGap,
    StoredSignature,
    Topic,
    Transition,
    Tuning,
    Usage,
)
from reflect_build.sessions.logs.stores.hypotheses import anchors_in

_DEPTHS = {"routine": 0, "routine_spark": 0, "standard": 1, "deep": 2}
_COUNTERS = (
    *("retrieval_count", "times_helpful", "times_inferred_helpful", "times_active"),
    *("times_cited", "times_skipped", "times_noise"),
)


def advice(fields: Fields) -> Advice:
    return Advice(
        id=fields.required("id"),
        kind="guardrail" if "rule" in fields else "lesson",
        text=fields.required("rule", "failure_lesson", "content"),
        category=fields.text("category") or UNCATEGORISED,
        hypothesis=fields.text("source_hypothesis", "source"),
        is_active=fields.choice(("active", "retired"), "status") != "retired",
        valid_from=fields.time("valid_from", "created", strict=True),
        valid_to=fields.time("valid_to", "retirement_date", strict=True),
        usage=Usage(*map(fields.part("utilization").count, _COUNTERS)),
        is_simulated="simulated" in fields.texts("tags"),
    )


def signature(fields: Fields) -> StoredSignature:
    stats = fields.part("outcome_stats")
    if stats.count("confirmed") > stats.count("total"):
        raise MalformedError("outcome_stats", "has more confirmed than its total")
    return StoredSignature(
        id=fields.required("id"),
        name=fields.required("name"),
        category=fields.text("category"),
        expected=fields.text("expected_outcome"),
        status=fields.choice(("active", "retired", "contradicted"), "status") or "active",
        created=fields.time("created", strict=True),
        total=stats.count("total"),
        confirmed=stats.count("confirmed"),
        markers=fields.texts("separation_markers", or_its=("marker", "feature", "description")),
        confused_with=fields.texts("confused_with", or_its=("name", "sig_id")),
    )


def belief(fields: Fields) -> Belief:
    steps = (
        BeliefStep(
            step.choice(get_args(Effect), "classification") or "neutral",
            step.probability("confidence"),
            step.text("evidence"),
        )
        for step in fields.parts("trajectory")
    )
    return Belief(
        id=fields.required("id"),
        claim=fields.required("claim", "statement", "belief"),
        category=fields.text("category") or UNCATEGORISED,
        status=fields.text("status").lower() or "active",
        confidence=fields.probability("confidence"),
        trajectory=tuple(steps),
    )


def transition(fields: Fields) -> Transition:
    subject = fields.required("belief_id", "entity")
    return Transition(subject, fields.text("from"), fields.required("to"), fields.text("evidence"))


def experience(fields: Fields) -> Experience:
    return Experience(fields.required("id"), anchors_in(fields))


def depth_estimate(fields: Fields) -> DepthEstimate:
    estimated = fields.choice(tuple(_DEPTHS), "estimated", "estimated_depth")
    actual = fields.choice(tuple(_DEPTHS), "actual", "outcome_class")
    if estimated is None or actual is None:
        raise MalformedError("estimated" if actual else "actual", "is missing")
    category = fields.text("category") or UNCATEGORISED
    return DepthEstimate(fields.text("goal_id"), category, _DEPTHS[actual] - _DEPTHS[estimated])


def skill_gap(fields: Fields) -> SkillGap:
    return SkillGap(
        fields.required("id"),
        fields.required("procedure_name", "description"),
        fields.count("times_encountered"),
        fields.text("estimated_value").lower(),
        fields.text("status").lower(),
    )


def topics(nodes: Fields) -> list[Topic]:
    parts = ((key, nodes.part(key)) for key in nodes.names())
    return [Topic(key, node.text("file"), node.text("domain_class")) for key, node in parts]


def micro_totals(stats: Fields) -> MicroTotals:
    return MicroTotals(stats.count("confirmed_all_time"), stats.count("corrected_all_time"))


def tuning(document: Fields, *, is_default: bool) -> Tuning:
    classes = document.part("encoding_gate").part("category_class_multiplier")
    depths = document.part("category_depth_overrides")
    return Tuning(
        {
            name: factor
            for name in classes.names()
            if (factor := classes.number(name, 10)) is not None
        },
        tuple(name for name in depths.names() if depths.text(name) == "full"),
        is_default,
    )
