"""A confidence tier from the evidence, and the advice that goes with a proposal."""

from reflect_build.outcomes.recurrence.fixes import NEVER_DELIVERED
from reflect_build.records.figures import local_time
from reflect_build.records.findings import (
    MOVE,
    OUTCOME,
    RECURRENCE,
    Advice,
    Candidate,
    Dedup,
    Evidence,
    Tier,
)
from reflect_build.sweep.gate.noise import NOISE, rests_on_noise
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.words import overlap
from reflect_build.wiki.vault import Wiki

# Only what a speaker says of their own certainty: a firm rule can hold "might", or end in "?".
_DOUBT = regex(r"(?i)\b(?:maybe|perhaps|i (?:guess|wonder)|not sure)\b")
_HEDGE = regex(r"(?i)\b(?:i (?:\w+ly )?(?:think|feel|believe)|probably)\b")
_HUNCH = regex(
    r"(?i)\b(?:i suspect|my (?:hunch|theory|guess|hypothesis)|i have a (?:hunch|feeling))\b"
)
_TIERS: tuple[Tier, ...] = ("very-low", "low", "medium", "high")


def is_hunch(candidate: Candidate) -> bool:
    """A suspicion that something else went on to bear out is one no longer."""
    quotes = (evidence.quote for evidence in candidate.evidence if evidence.speaker != "agent")
    is_only_suspected = candidate.evidence[0].speaker == "owner" and all(map(_HUNCH.search, quotes))
    return candidate.hypothesis or (candidate.kind != "defect" and is_only_suspected)


def grade(candidate: Candidate, wiki: Wiki) -> tuple[Tier, str]:
    speakers = {evidence.speaker for evidence in candidate.evidence}
    said = [e for e in candidate.evidence if e.speaker == "owner" and not e.is_pasted]
    if candidate.table:
        return "medium", "list prices applied to the transcript"
    if candidate.is_simulated:
        return "very-low", "simulated, and not observed"
    if candidate.origin == MOVE:
        return "medium", "counted from the sessions, or from git"
    if candidate.origin == OUTCOME:
        return "medium", "drawn from a recorded outcome"
    if candidate.hypothesis and speakers != {"agent"}:
        return "low", "a hunch, not yet tested"
    if said:
        return _as_sure_as(said)
    if speakers & {"tool", "log"}:
        return "medium", "recorded output, from one machine"
    if candidate.rests_on_a_paste:
        return "low", "text that the owner pasted, and someone else wrote"
    if candidate.origin == RECURRENCE:
        return "medium", "a recorded command"
    if candidate.sources and not candidate.hypothesis:
        standing = (_standing(wiki.pages[name].field("confidence")) for name in candidate.sources)
        return min(standing, key=_TIERS.index), "inferred from pages, so as sure as the least sure"
    return "very-low", "only the agent's own account"


def _as_sure_as(said: list[Evidence]) -> tuple[Tier, str]:
    """The firmest of the owner's words count."""
    if all(_DOUBT.search(e.quote) for e in said):
        return "low", "the owner's words, with doubt stated"
    if all(_DOUBT.search(e.quote) or _HEDGE.search(e.quote) for e in said):
        return "medium", "the owner's words, hedged"
    if all(e.heuristic for e in said):
        return "medium", "probably the owner's words, though the transcript does not mark them"
    return "high", "the owner's own words"


def advise(candidate: Candidate) -> tuple[Advice, str]:
    dedup, edit = candidate.dedup, candidate.route and candidate.route.edit
    where = f"{dedup.hits[0].page}:{dedup.hits[0].line}" if dedup and dedup.hits else "the wiki"
    if candidate.move:
        why = candidate.move.why
        if candidate.evidence[0].holder == "rule":
            return "defer", f"{why}: only you know whether it is still needed"
        return "approve", why
    if rests_on_noise(candidate.evidence):
        return "defer", NOISE
    if candidate.rests_on_a_paste:
        return "defer", "it comes from text that you pasted: approve if you hold to it"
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
        return "approve", _why_it_came_back(candidate, dedup, where)
    if dedup and dedup.verdict == "conflict":
        return "approve", f"it contradicts {where}, and both will stand"
    if edit == "rule":
        return "defer", f"approve if it sharpens {where}, and strike if it only repeats it"
    if dedup and dedup.verdict == "unresolved" and edit != "reopen":
        return "defer", f"{where} may already say it"
    return _on_its_merits(candidate)


def _why_it_came_back(candidate: Candidate, dedup: Dedup, where: str) -> str:
    remedy = "it needs a test, a hook or a sharper rule"
    if not dedup.is_known:
        return f"{where} has said so since {local_time(dedup.since, '%Y-%m-%d')}: {remedy}"
    if NEVER_DELIVERED in dedup.control:
        return candidate.reason
    is_reopened = candidate.route and candidate.route.edit == "reopen"
    return f"{where} did not hold ({dedup.control}): {'reopen it' if is_reopened else remedy}"


def _on_its_merits(candidate: Candidate) -> tuple[Advice, str]:
    if candidate.tier == "very-low":
        return "strike", "nothing outside the agent bears it out"
    if candidate.is_lead:
        return "defer", candidate.reason
    if candidate.origin == OUTCOME and candidate.evidence[0].quote == candidate.gist:
        return "defer", "the record does not say what happened: reword it to add that"
    return "approve", candidate.reason


def _standing(confidence: str) -> Tier:
    stated = "high" if confidence == "authoritative" else confidence
    return next((tier for tier in _TIERS if tier == stated), "medium")
