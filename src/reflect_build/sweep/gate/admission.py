"""The one gate that every finding passes: verify, merge, dedup, route, grade."""

import re
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from reflect_build.agents.table import AGENTS
from reflect_build.llm.embedder import Embedder
from reflect_build.records.findings import (
    MOVE,
    OFFERED,
    OUTCOME,
    OWNER_WORDS,
    RESIDUE,
    USAGE,
    Candidate,
    Dedup,
    Draft,
    Evidence,
)
from reflect_build.records.problems import Diagnostic
from reflect_build.sweep.gate.assess import Assessor, discarded
from reflect_build.sweep.gate.grade import is_hunch
from reflect_build.sweep.gate.merge import with_variations_merged, without_repeats
from reflect_build.sweep.gate.noise import NOISE, rests_on_noise
from reflect_build.sweep.gate.verify import Verifier, rule_as_evidence
from reflect_build.sweep.review.decisions import Decisions
from reflect_build.text.claims import TITLE_LENGTH, title_for
from reflect_build.text.plain import fingerprint, one_line, shorten
from reflect_build.text.redact import redact

_STRENGTH = {"owner": 0, "tool": 1, "log": 1, "agent": 2}
_OWN_CONDUCT = (
    r"(?i)\b(?:i|the (?:agent|assistant|model)|{agents}) (?:\w+ly |often |sometimes )?"
    r"(?:should|must|tends?|forg[eo]ts?|skip|assum|miss|overlook|fail|rush|did ?n|was too|keeps?)"
)


class Gate:
    def __init__(
        self,
        verifier: Verifier,
        assessor: Assessor,
        decisions: Decisions,
        embedder: Embedder,
        *,
        cross: bool,
    ) -> None:
        self._verifier = verifier
        self._assessor = assessor
        self._decisions = decisions
        self._embedder = embedder
        self._cross = cross
        self.problems: list[Diagnostic] = []

    def admit(self, drafts: Sequence[Draft]) -> list[Candidate]:
        """One candidate for each draft, whatever became of it."""
        self._verifier.expect(citation for draft in drafts for citation in draft.citations)
        verified = [self._verified(draft) for draft in drafts]
        distinct = without_repeats(c for c in verified if not c.discard)
        assessed = [c if c.discard else self._ruled(self._assessor.assess(c)) for c in distinct]
        # After dedup, so that what is new never goes down with a recorded look-alike.
        standing = with_variations_merged((c for c in assessed if not c.discard), self._embedder)
        return [*map(_concluded, standing), *(c for c in (*assessed, *verified) if c.discard)]

    def admit_each(self, drafts: Sequence[Draft]) -> list[Candidate]:
        """For changes of way, which are worded alike and yet are never the same."""
        verified = (self._verified(draft) for draft in drafts)
        return [c if c.discard else self._ruled(self._assessor.assess(c)) for c in verified]

    def reassessed(self, candidate: Candidate, judged: Dedup) -> Candidate:
        return _concluded(self._ruled(self._assessor.assess(candidate, judged)))

    def _verified(self, draft: Draft) -> Candidate:
        is_a_descent = draft.move and draft.move.was == "rule" and draft.delivery.way != "guard"
        check = rule_as_evidence if is_a_descent else self._verifier.check
        results = [check(citation) for citation in draft.citations]
        evidence = [result for result in results if isinstance(result, Evidence)]
        failures = [result for result in results if isinstance(result, str)]
        claim = redact(draft.claim)
        shortfall = NOISE if rests_on_noise(evidence) else draft.shortfall
        candidate = Candidate(
            id=id_of(draft),
            status="seen" if shortfall else "proposed",
            reason=shortfall or draft.doubt or draft.why,
            is_lead=bool(draft.doubt) and not shortfall,
            kind=draft.kind,
            claim=claim,
            title=_title(draft, claim),
            rationale=redact(draft.rationale),
            applies=redact(draft.applies),
            gist=draft.gist,
            origin=draft.origin,
            score=draft.score,
            tool=draft.tool,
            defect=draft.defect,
            hypothesis=draft.hypothesis,
            settled_by=draft.settled_by,
            sources=draft.sources,
            issue=draft.reopens,
            table=draft.table,
            run_page=draft.run_page,
            convention=draft.convention,
            is_simulated=draft.is_simulated,
            delivery=draft.delivery,
            move=draft.move,
            dedup=draft.known,
            evidence=tuple(sorted(evidence, key=lambda e: (_STRENGTH[e.speaker], e.is_pasted))),
        )
        if not evidence:
            return discarded(
                candidate, "no event behind it", next(iter(failures), "it cites nothing")
            )
        if draft.dismissal:
            return discarded(candidate, "a routine outcome", draft.dismissal)
        self.problems += (
            Diagnostic(None, None, f"“{candidate.title}” lost a citation: {f}") for f in failures
        )
        own_conduct = _OWN_CONDUCT.format(agents="|".join(AGENTS))
        is_conduct = not draft.known and (draft.conduct or re.search(own_conduct, claim))
        # In a cross-reflection the proposer is not the agent, so it is the witness.
        if is_conduct and not self._cross and all(e.speaker == "agent" for e in evidence):
            return discarded(
                candidate, "no outside witness", "only the agent speaks for its own conduct"
            )
        hunch = is_hunch(candidate) and not draft.table and draft.origin not in (OUTCOME, MOVE)
        # An error is surer to be recognised again than the owner's wording is.
        suggested = sorted(
            filter(None, (e.signature for e in evidence)), key=lambda s: not s.startswith("error")
        )
        prevents = "" if hunch or draft.table or draft.known else next(iter(suggested), "")
        return replace(candidate, hypothesis=hunch, prevents=draft.prevents or prevents)

    def _ruled(self, candidate: Candidate) -> Candidate:
        about = partial(self._decisions.about, is_personal=self._assessor.is_personal(candidate))
        decision = about(candidate.id, evidence_hash(candidate))
        if (plain := fingerprint(candidate.claim)) in candidate.twins:
            decision = decision or about(plain)  # from before a teammate's page took that id
        if decision is None or candidate.discard:
            return candidate
        when = decision.at.date().isoformat()
        if decision.ruling == "struck":
            return discarded(candidate, "struck earlier", decision.who_struck_it)
        if decision.ruling == "approved" and candidate.origin == MOVE:
            return discarded(
                candidate, "moved earlier", f"on {when}, and it has been put back since"
            )
        if decision.ruling == "passed" and candidate.origin != OFFERED:
            return replace(
                candidate, status="seen", advice=None, reason=f"you passed over it on {when}"
            )
        return replace(candidate, was_deferred=decision.ruling == "deferred")


def id_of(draft: Draft) -> str:
    """A convention's step is a new question, even in the words of a guardrail already answered."""
    claim = redact(draft.claim)
    return fingerprint(f"{draft.convention}: {claim}" if draft.convention else claim)


def _title(draft: Draft, claim: str) -> str:
    given = one_line(redact(draft.title))
    if not given or draft.origin == OWNER_WORDS:
        return title_for(given or claim)
    # Cut down to its main clause, "Corrected: it is safe" would say the opposite.
    return shorten(given, TITLE_LENGTH)


def _concluded(candidate: Candidate) -> Candidate:
    if candidate.advice != "approve":
        return candidate
    typed = (e for e in candidate.evidence if e.speaker == "owner" and not e.is_pasted)
    said = len({(e.session, e.line) for e in typed})
    occasions = f"; you said it {said} times" if said > 1 else ""
    # A lead that the wiki bears out, by saying it or its opposite, is a finding.
    return replace(
        candidate, is_lead=False, reason=candidate.reason.removesuffix(occasions) + occasions
    )


def evidence_hash(candidate: Candidate) -> str:
    """Empty for an offered claim, since one quote can bear out several of those."""
    if candidate.origin in (OFFERED, RESIDUE, USAGE, OUTCOME, MOVE) or not candidate.evidence:
        return ""
    first = candidate.evidence[0]
    return fingerprint(f"{first.session} {first.line} {first.quote}")
