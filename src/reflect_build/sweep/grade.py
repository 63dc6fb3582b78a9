"""A confidence tier from the evidence, and the advice that goes with a proposal."""

import re

from reflect_build.records.findings import Advice, Candidate, Tier
from reflect_build.sweep.reflectors.claims import stands_alone

_DOUBT = re.compile(
    r"(?i)\b(?:maybe|perhaps|possibly|might|i (?:guess|suspect|wonder)|not sure|hunch|my theory)\b"
)
_HEDGE = re.compile(r"(?i)\b(?:i (?:think|feel|believe)|probably|seems?|likely)\b|\?")


def grade(candidate: Candidate) -> tuple[Tier, str]:
    speakers = {evidence.speaker for evidence in candidate.evidence}
    said = next((e for e in candidate.evidence if e.speaker == "owner"), None)
    if said and _DOUBT.search(said.quote):
        return "low", "the owner's hunch, not yet tested"
    if said and _HEDGE.search(said.quote):
        return "medium", "the owner's words, hedged"
    if said and said.heuristic:
        return "medium", "probably the owner's words, though the transcript does not mark them"
    if said:
        return "high", "the owner's own words"
    if speakers & {"tool", "log"}:
        return "medium", "recorded output, from one machine"
    return "very-low", "only the agent's own account"


def advise(candidate: Candidate, why: str) -> tuple[Advice, str]:
    dedup = candidate.dedup
    if dedup and dedup.verdict == "conflict":
        return "approve", f"it contradicts {dedup.hits[0].page}, and both will stand"
    if dedup and dedup.verdict == "unresolved":
        where = f"{dedup.hits[0].page}:{dedup.hits[0].line}" if dedup.hits else "the wiki"
        return "defer", f"{where} may already say it"
    if candidate.tier == "very-low":
        return "strike", "nothing outside the agent bears it out"
    if not stands_alone(candidate.claim):
        return "defer", "reword it first, as it leans on the conversation"
    return "approve", why
