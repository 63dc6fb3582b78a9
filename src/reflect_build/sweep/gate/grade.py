"""A confidence tier from the evidence, and the advice that goes with a proposal."""

import re

from reflect_build.records.figures import local_time
from reflect_build.records.findings import OUTCOME, OWNER_WORDS, RECURRENCE, Advice, Candidate, Tier
from reflect_build.text.claims import reads_as_a_note, stands_alone
from reflect_build.text.words import overlap
from reflect_build.wiki.vault import Wiki

CLEAR_FROM = 0.55
_DOUBT = re.compile(r"(?i)\b(?:maybe|perhaps|possibly|might|i (?:guess|wonder)|not sure)\b")
_HEDGE = re.compile(r"(?i)\b(?:i (?:\w+ly )?(?:think|feel|believe)|probably|seems?|likely)\b|\?")
_HUNCH = re.compile(
    r"(?i)\b(?:i suspect|my (?:hunch|theory|guess|hypothesis)|i have a (?:hunch|feeling))\b"
)
_TIERS: tuple[Tier, ...] = ("very-low", "low", "medium", "high")


def is_hunch(candidate: Candidate) -> bool:
    said = (evidence.quote for evidence in candidate.evidence[:1] if evidence.speaker == "owner")
    return candidate.hypothesis or (candidate.kind != "defect" and any(map(_HUNCH.search, said)))


def grade(candidate: Candidate, wiki: Wiki) -> tuple[Tier, str]:
    speakers = {evidence.speaker for evidence in candidate.evidence}
    said = next((e for e in candidate.evidence if e.speaker == "owner"), None)
    if candidate.table:
        return "medium", "list prices applied to the transcript"
    if candidate.is_simulated:
        return "very-low", "simulated, and not observed"
    if candidate.origin == OUTCOME:
        return "medium", "drawn from a recorded outcome"
    if candidate.hypothesis and speakers != {"agent"}:
        return "low", "a hunch, not yet tested"
    if said and _DOUBT.search(said.quote):
        return "low", "the owner's words, with doubt stated"
    if said and _HEDGE.search(said.quote):
        return "medium", "the owner's words, hedged"
    if said and said.heuristic:
        return "medium", "probably the owner's words, though the transcript does not mark them"
    if said:
        return "high", "the owner's own words"
    if speakers & {"tool", "log"}:
        return "medium", "recorded output, from one machine"
    if candidate.origin == RECURRENCE:
        return "medium", "a recorded command"
    if candidate.sources and not candidate.hypothesis:
        standing = (_standing(wiki.pages[name].field("confidence")) for name in candidate.sources)
        return min(standing, key=_TIERS.index), "inferred from pages, so as sure as the least sure"
    return "very-low", "only the agent's own account"


def advise(candidate: Candidate) -> tuple[Advice, str]:
    dedup, edit = candidate.dedup, candidate.route and candidate.route.edit
    where = f"{dedup.hits[0].page}:{dedup.hits[0].line}" if dedup and dedup.hits else "the wiki"
    if edit == "close":
        is_clear = overlap(candidate.claim, candidate.issue) >= 0.4
        return (
            ("approve", "it reports an open issue fixed")
            if is_clear
            else ("defer", "check that it is this issue that was fixed")
        )
    if dedup and dedup.verdict == "conflict" and not dedup.is_certain:
        return "defer", f"it seems to contradict {where}: approve if it does"
    if dedup and dedup.verdict == "recurred":
        since = local_time(dedup.since, "%Y-%m-%d")
        if dedup.is_known:
            remedy = (
                "reopen it" if edit == "reopen" else "it needs a test, a hook or a sharper rule"
            )
            return "approve", f"{where} did not hold ({dedup.control}): {remedy}"
        return (
            "approve",
            f"{where} has said so since {since}: it needs a test, a hook or a sharper rule",
        )
    if dedup and dedup.verdict == "conflict":
        return "approve", f"it contradicts {where}, and both will stand"
    if edit == "rule":
        return "defer", f"approve if it sharpens {where}, and strike if it only repeats it"
    if dedup and dedup.verdict == "unresolved" and edit != "reopen":
        return "defer", f"{where} may already say it"
    if candidate.tier == "very-low":
        return "strike", "nothing outside the agent bears it out"
    return _on_its_merits(candidate)


def _on_its_merits(candidate: Candidate) -> tuple[Advice, str]:
    is_extract = candidate.origin == OWNER_WORDS
    reads_well = reads_as_a_note if is_extract else stands_alone
    if candidate.origin != OUTCOME and not reads_well(candidate.claim):
        return "defer", "reword it first, as it leans on the conversation"
    if is_extract and candidate.score < CLEAR_FROM:
        return "defer", f"a close call: {candidate.reason}"
    return "approve", candidate.reason


def _standing(confidence: str) -> Tier:
    stated = "high" if confidence == "authoritative" else confidence
    return next((tier for tier in _TIERS if tier == stated), "medium")
