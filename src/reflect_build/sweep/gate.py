"""The one gate that every finding passes: verify, dedup, route, grade."""

from msgspec.structs import replace

from reflect_build.records.findings import Candidate, Draft, Evidence
from reflect_build.records.problems import Diagnostic
from reflect_build.records.text import fingerprint
from reflect_build.sources.redact import redact
from reflect_build.store.decisions import Decisions
from reflect_build.sweep.dedup import Prober
from reflect_build.sweep.grade import advise, grade
from reflect_build.sweep.reflectors.claims import title_for
from reflect_build.sweep.reflectors.offered import OFFERED
from reflect_build.sweep.route import route
from reflect_build.sweep.verify import Verifier
from reflect_build.wiki.vault import Wiki

_STRENGTH = {"owner": 0, "tool": 1, "log": 1, "agent": 2}


def verified(draft: Draft, verifier: Verifier, problems: list[Diagnostic]) -> Candidate:
    results = [verifier.check(citation) for citation in draft.citations]
    evidence = [result for result in results if isinstance(result, Evidence)]
    failures = [result for result in results if isinstance(result, str)]
    claim = redact(draft.claim)
    candidate = Candidate(
        id=fingerprint(claim),
        status="seen" if draft.shortfall else "proposed",
        reason=draft.shortfall or draft.why,
        kind=draft.kind,
        claim=claim,
        title=title_for(redact(draft.title) or claim),
        origin=draft.origin,
        score=draft.score,
        tool=draft.tool,
        defect=draft.defect,
        evidence=tuple(sorted(evidence, key=lambda each: _STRENGTH[each.speaker])),
    )
    if not evidence:
        return _discard(candidate, "no event behind it", next(iter(failures), "it cites nothing"))
    for failure in failures:
        problems.append(Diagnostic(None, None, f"“{candidate.title}” lost a citation: {failure}"))
    return candidate


def assessed(candidate: Candidate, wiki: Wiki, prober: Prober) -> Candidate:
    dedup = prober.probe(candidate.claim, candidate.id)
    candidate = replace(candidate, dedup=dedup)
    if dedup.verdict == "recorded":
        hit = dedup.hits[0]
        return _discard(candidate, "already recorded", f"in {hit.page}:{hit.line}")
    tier, tier_reason = grade(candidate)
    candidate = replace(candidate, route=route(candidate, wiki), tier=tier, tier_reason=tier_reason)
    if candidate.status != "proposed":
        return candidate
    advice, reason = advise(candidate, candidate.reason)
    return replace(candidate, advice=advice, reason=reason)


def with_earlier_ruling(candidate: Candidate, decisions: Decisions) -> Candidate:
    decision = decisions.about(candidate.id, evidence_hash(candidate))
    if decision is None or candidate.status == "discarded":
        return candidate
    when = decision.at.date().isoformat()
    if decision.ruling == "struck":
        return _discard(candidate, "struck earlier", f"you struck it on {when}")
    if decision.ruling == "passed" and candidate.origin != OFFERED:
        return replace(
            candidate, status="seen", advice=None, reason=f"you passed over it on {when}"
        )
    return candidate


def evidence_hash(candidate: Candidate) -> str:
    """Empty for an offered claim, since one quote can bear out several of those."""
    if candidate.origin == OFFERED or not candidate.evidence:
        return ""
    first = candidate.evidence[0]
    return fingerprint(f"{first.session} {first.line} {first.quote}")


def _discard(candidate: Candidate, why: str, detail: str) -> Candidate:
    reason = f"{why}: {detail}"
    return replace(candidate, status="discarded", discard=why, reason=reason, advice=None)
