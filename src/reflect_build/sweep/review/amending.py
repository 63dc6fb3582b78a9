"""The owner's changes to an item: new words, or a page of its own."""

from contextlib import closing

from msgspec.structs import replace

from reflect_build.llm.embedder import Embedder
from reflect_build.records.clock import Stamp
from reflect_build.records.findings import Plan
from reflect_build.records.problems import ReflectError
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.gate.assess import Assessor
from reflect_build.sweep.gate.dedup import Prober
from reflect_build.sweep.review.plans import previewed
from reflect_build.text.claims import title_for
from reflect_build.text.plain import one_line
from reflect_build.text.redact import redact
from reflect_build.wiki.vault import Wiki


def amended(
    settings: Settings, plan: Plan, n: int, embedder: Embedder, *, claim: str | None = None
) -> Plan:
    """An item in the owner's wording, or with no `claim` as a page of its own, assessed again."""
    old = plan.numbered[n]
    new = replace(old, as_page=True, reason="as a page of its own")
    if claim is not None:
        if not (claim := one_line(redact(claim))):
            raise ReflectError(
                "the new wording is empty", "Type the claim as its page should state it."
            )
        new = replace(
            old,
            claim=claim,
            gist="",
            title=title_for(claim),
            reason="in your own wording",
            objection="",
            is_lead=False,
        )
    with closing(Prober(Wiki.of(settings), settings, embedder)) as prober:
        new = Assessor(prober, Stamp(plan.made_at, plan.run)).assess(new)
    if new.status == "discarded":
        raise ReflectError(f"item {n} is {new.reason}", "Strike it, or word it differently.")
    return replace(
        plan,
        candidates=tuple(new if candidate is old else candidate for candidate in plan.candidates),
        previewed=previewed([new], settings.wiki) | plan.previewed,
    )
