"""Candidates from outside, in the format of `--candidates`."""

import json
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from reflect_build.agents.threads import redact_json
from reflect_build.delivery.placing.choices import hints_from
from reflect_build.records.findings import (
    OFFERED,
    Citation,
    Defect,
    Delivery,
    Draft,
    Kind,
    Severity,
)
from reflect_build.records.fixes import Signature
from reflect_build.records.problems import ReflectError, reason_of
from reflect_build.text.encoding import text_of
from reflect_build.text.plain import shorten
from reflect_build.text.redact import redact

SHAPE = '[{"kind": "context", "claim": "…", "evidence": [{"line": 77, "quote": "…"}]}]'


class Offer(Struct):
    kind: Kind
    claim: Annotated[str, Meta(pattern=r"\w", max_length=2_000)]
    evidence: list[Citation] = []
    title: str | None = None
    rationale: str | None = None
    applies: str | None = None
    hypothesis: bool = False
    settled_by: str | None = None
    conduct: bool = False
    sources: list[str] = []
    surface: str | None = None
    severity: Severity | None = None
    cause: str | None = None
    prevents: str | None = None
    triggers: list[str] | None = None
    always: bool | None = None
    paths: list[str] | None = None
    guard: str | None = None

    @property
    def delivery(self) -> Delivery:
        guards = [self.guard or ""]
        return hints_from(self.triggers or (), guards, self.paths or (), bool(self.always))

    def __post_init__(self) -> None:
        self.prevents = self.prevents and str(Signature.parse(self.prevents[:400]))
        _ = self.delivery


def read_offers(content: bytes | str, name: str) -> list[Draft]:
    """They rank above built-in findings, in the order given."""
    try:
        text = content if isinstance(content, str) else text_of(content)
        # Lax, since a model often writes a line number as "77".
        offers = msgspec.convert(redact_json(json.loads(text)), list[Offer], strict=False)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        cause = f"is not a list of candidates: {shorten(redact(reason_of(error)), 200)}"
        kinds = "Kinds are knowledge, context, method and defect."
        raise ReflectError(cause, f"The shape is {SHAPE}. {kinds}", name) from error
    return [_draft(offer) for offer in offers]


def _draft(offer: Offer) -> Draft:
    usual = Defect()
    return Draft(
        kind=offer.kind,
        claim=offer.claim,
        citations=tuple(offer.evidence),
        origin=OFFERED,
        score=1.0,
        why="offered with evidence that checks out",
        title=offer.title or "",
        rationale=shorten(offer.rationale or "", 400),
        applies=shorten(offer.applies or "", 200),
        hypothesis=offer.hypothesis or bool(offer.settled_by),
        settled_by=shorten(offer.settled_by or "", 400),
        conduct=offer.conduct,
        prevents=offer.prevents or "",
        delivery=offer.delivery,
        sources=tuple(offer.sources),
        defect=Defect(
            surface=shorten(offer.surface or usual.surface, 60),
            severity=offer.severity or usual.severity,
            cause=shorten(offer.cause or usual.cause, 400),
        ),
    )
