"""The owner's changes to an item: new words, or a page of its own."""

from contextlib import closing

from msgspec.structs import replace

from reflect_build.llm.embedder import Embedder
from reflect_build.records.findings import Candidate, Plan
from reflect_build.records.problems import Diagnostic, ReflectError
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.gate.assess import Assessor, discarded
from reflect_build.sweep.gate.dedup import Prober
from reflect_build.sweep.review.decisions import Decisions
from reflect_build.sweep.review.plans import previewed
from reflect_build.sweep.review.wordings import kept_wordings
from reflect_build.text.claims import title_for
from reflect_build.text.plain import one_line
from reflect_build.text.redact import redact
from reflect_build.wiki.vault import Wiki


def amended(
    settings: Settings, plan: Plan, n: int, embedder: Embedder, *, claim: str | None = None
) -> Plan:
    """An item in the owner's wording, or with no `claim` as a page of its own, assessed again."""
    old = plan.numbered[n]
    if not old.is_rewordable:
        advice = "Approve or strike it. `reflect-build deliver --words` changes a lesson's words."
        raise ReflectError(f"item {n} only changes how a lesson is delivered", advice)
    if claim is None:
        new = replace(old, as_page=True)
    elif claim := one_line(redact(claim)):
        new = _reworded(old, claim)
    else:
        raise ReflectError(
            "the new wording is empty", "Type the claim as its page should state it."
        )
    with closing(Prober(Wiki.of(settings), settings, embedder)) as prober:
        new = _assessed(new, plan, prober)
    if new.status == "discarded":
        raise ReflectError(f"item {n} is {new.reason}", "Strike it, or word it differently.")
    return _swapped(settings, plan, old, new)


def with_kept_wordings(settings: Settings, plan: Plan, embedder: Embedder) -> Plan:
    """A fresh plan, with each item that the owner has amended as they left it."""
    # A discard counts, or its wording would pass to the next claim from the same turn.
    matches, unmatched = [], [c for c in plan.candidates if c.discard != "merged" and c.evidence]
    ids = {candidate.id for candidate in unmatched}
    for wording in sorted(kept_wordings(settings), key=lambda w: getattr(w, "id", "") not in ids):
        if isinstance(wording, ReflectError):
            problem = Diagnostic(wording.path, None, wording.message)
            plan = replace(plan, diagnostics=(*plan.diagnostics, problem))
        elif item := wording.item_among(unmatched):
            matches += [(item, wording)] if item.n else []
            unmatched.remove(item)
    if not matches:
        return plan
    decisions = Decisions(settings)
    with closing(Prober(Wiki.of(settings), settings, embedder)) as prober:
        for old, wording in matches:
            twins = tuple(sorted({old.id, *old.twins} - {wording.id}))
            new = replace(old, id=wording.id, twins=twins, as_page=wording.as_page)
            decision = decisions.about(new.id, is_personal=prober.is_personal(old))
            if decision and decision.ruling == "struck":
                new = discarded(old, "struck earlier", decision.who_struck_it)
            elif wording.claim != wording.proposed_as:
                new = _assessed(_reworded(new, wording.claim), plan, prober)
            elif wording.as_page:
                new = _assessed(replace(old, as_page=True), plan, prober)
            else:
                continue
            plan = _swapped(settings, plan, old, new)
    standing = (c for c in plan.candidates if c.status != "discarded")
    numbered = (replace(candidate, n=n) for n, candidate in enumerate(standing, 1))
    discards = (replace(candidate, n=None) for candidate in plan.with_status("discarded"))
    return replace(plan, candidates=(*numbered, *discards))


def _reworded(item: Candidate, claim: str) -> Candidate:
    return replace(
        item,
        claim=claim,
        reworded_from=item.reworded_from or item.claim,
        gist="",
        delivery=replace(item.delivery, triggers=()),
        rationale="",  # both were said of the old claim, and the owner may never have seen them
        applies="",
        title=title_for(claim),
        objection="",
        is_lead=False,
    )


def _assessed(item: Candidate, plan: Plan, prober: Prober) -> Candidate:
    if item.status == "proposed":  # otherwise its reason says why it is not
        reason = "in your own wording" if item.reworded_from else "as a page of its own"
        item = replace(item, reason=reason)
    return replace(Assessor(prober, plan.stamp()).assess(item), id=item.id)


def _swapped(settings: Settings, plan: Plan, old: Candidate, new: Candidate) -> Plan:
    return replace(
        plan,
        candidates=tuple(new if candidate is old else candidate for candidate in plan.candidates),
        previewed=previewed([new], settings.wiki) | plan.previewed,
    )
