"""Pipeline records and micro-hypotheses."""

from typing import get_args

from reflect_build.records.fields import Fields
from reflect_build.records.hypotheses import (
    UNCATEGORISED,
    Anchor,
    Cause,
    Context,
    Hypothesis,
    Outcome,
    Source,
    Span,
)
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import fingerprint, shorten

_STAGES = ("discovered", "active", "measurement-pending", "evaluating", "resolved", "archived")
_SETTLED_BY = ("resolution_criteria", "resolution_method", "measurement_channel", "resolves_when")
_SIDE = regex(r"(?i)(yes|no)\b")


def pipeline_record(fields: Fields, path: str, line: int) -> Hypothesis:
    """Stored surprise and classification are ignored: they often disagree with their own rule."""
    fields.choice(_STAGES, "stage")
    claim, side = fields.required("claim", "title"), _side(fields.text("position"))
    cause = fields.text("root_cause", "root_cause_category", "cause_category").lower()
    return Hypothesis(
        id=shorten(fields.required("id"), 120),
        path=path,
        line=line,
        title=shorten(fields.text("title") or claim, 120),
        claim=claim,
        denied=fields.text("position").startswith("NO") and side == "no",
        category=fields.text("category") or UNCATEGORISED,
        horizon=fields.choice(get_args(Span), "horizon") or "short",
        probability=fields.probability("confidence"),
        formed=fields.time("formed_date", "created", strict=True),
        due=fields.time("resolves_by"),
        settled_by=fields.text(*_SETTLED_BY),
        rationale=fields.text("reasoning_summary", "rationale"),
        assumption=fields.text("key_assumption"),
        edge=fields.text("edge_basis"),
        depth=fields.text("depth", "research_depth"),
        style=fields.text("type"),
        outcome=fields.choice(get_args(Outcome), "outcome"),
        settled=fields.time("outcome_date", "resolved_date", strict=True),
        detail=fields.text("outcome_detail", "outcome_notes"),
        lesson=fields.text("lesson"),
        cause=next((known for known in get_args(Cause) if known == cause), None),
        costly=fields.flag("high_cost") or len(fields.parts("blocked_goals")) >= 2,
        has_goal=bool(fields.text("source_goal", "goal_id", "origin_goal_id")),
        reflected=fields.flag("reflected"),
        anchors=anchors_in(fields),
        experience=fields.text("experience_ref"),
        sources=_sources(fields, side),
        agreement=fields.part("source_validation").text("agreement"),
        context=_context(fields),
        matched=fields.text("pattern_match") or fields.part("pattern_match").text("sig_id", "id"),
    )


def micro_record(fields: Fields, path: str, line: int) -> Hypothesis:
    """It has no id, so what was claimed, when and how surely is its identity."""
    claim, category = fields.required("claim"), fields.text("category") or UNCATEGORISED
    probability = fields.probability("confidence")
    identity = f"{claim} {fields.text('formed')} {category} {probability}"
    return Hypothesis(
        id=f"micro-{fingerprint(identity)[:8]}",
        path=path,
        line=line,
        title=shorten(claim, 120),
        claim=claim,
        category=category,
        horizon="micro",
        probability=probability,
        settled_by=fields.text("resolves_when"),
        outcome=fields.choice(get_args(Outcome), "outcome"),
        is_simulated=fields.text("source_step") == "divergent_alternatives",
    )


def anchors_in(fields: Fields) -> tuple[Anchor, ...]:
    items = fields.parts("verbatim_anchors")
    return tuple(Anchor(i.text("key"), i.text("content")) for i in items if "content" in i)


def _side(text: str) -> str:
    side = _SIDE.match(text)
    return side[1].lower() if side else ""


def _sources(fields: Fields, side: str) -> tuple[Source, ...]:
    checked = fields.part("source_validation").parts("sources")
    if not checked:
        used = fields.part("context_consulted", "context_manifest").texts("data_sources_used")
        return tuple(map(Source, dict.fromkeys((*fields.texts("sources"), *used))))
    said = {c.required("source_id", "source", "id"): _side(c.text("verdict")) for c in checked}
    return tuple(Source(name, v == (side or "yes") if v else None) for name, v in said.items())


def _context(fields: Fields) -> Context | None:
    consulted = fields.part("context_consulted", "context_manifest")
    if not consulted:
        return None
    quality = consulted.part("context_quality") or fields.part("context_quality")
    weighed = consulted.parts("deliberation")

    def marked(status: str) -> tuple[str, ...]:
        return tuple(i.text("item_id") for i in weighed if i.text("status").upper() == status)

    return Context(
        pages=(*consulted.texts("tree_nodes_read"), *consulted.texts("articles_read")),
        signatures=consulted.texts("pattern_signatures_checked"),
        used=marked("ACTIVE"),
        skipped=marked("SKIPPED"),
        most_valuable=quality.text("most_valuable_source").rpartition(":")[2],
        least_valuable=quality.text("least_valuable_source").rpartition(":")[2],
        usefulness=quality.text("usefulness"),
    )
