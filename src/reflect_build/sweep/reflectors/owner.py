"""Lessons in the owner's own words: the likeliest sentence of each turn, weighed by its cues."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from reflect_build.models.embedder import Embedder
from reflect_build.records.findings import Citation, Defect, Draft, Kind
from reflect_build.records.session import Session, Turn
from reflect_build.sweep.reflectors.claims import claim_from, stands_alone
from reflect_build.sweep.reflectors.clauses import looks_pasted, typed_sentences

PROPOSE_ABOVE = 0.5
MENTION_ABOVE = 0.35
_BIAS = -2.0


class _Cue(NamedTuple):
    why: str
    weight: float
    pattern: re.Pattern[str]


def _cue(why: str, weight: float, pattern: str) -> _Cue:
    return _Cue(why, weight, re.compile(pattern, re.IGNORECASE))


_CUES = (
    _cue(
        "a standing rule",
        2.4,
        r"\b(?:always|never|from now on|going forward|in (?:the )?future|every time|remember)\b",
    ),
    _cue(
        "a prohibition",
        2.1,
        r"(?:^|\b(?:please|we|and|but|so) |, )(?:don'?t|do not|avoid|stop) (?!know|think|see|need|have|understand|worry)|\b(?:must|should)(?: not|n'?t)\b",
    ),
    _cue("a choice between ways", 2.1, r"\b(?:instead of|rather than)\b|, not \w"),
    _cue(
        "a preference",
        1.5,
        r"\b(?:i|we)(?:'d| would)? (?:prefer|rather|like to keep|(?:\w+ )?don'?t (?:want|like))|\bbetter (?:not )?to\b",
    ),
    _cue(
        "a convention",
        1.4,
        r"\b(?:we|this (?:project|repo)) (?:only )?(?:uses?|keeps?|follows?|supports?|deploys?)\b|\bconvention\b|\bdefault(?:s|ing)? to\b|\bstick (?:to|with)\b",
    ),
    _cue("a requirement", 1.0, r"\b(?:must|should|needs? to|has to|requires?|requirement)\b"),
    _cue("a reason given", 0.9, r"\b(?:because|since|otherwise|so that|given)\b"),
    _cue("", -1.2, r"\?$"),
    _cue("", -1.2, r"\b(?:for now|this time|right now|yet|still|again)\b"),
)
_FAULT = re.compile(
    r"(?i)\b((?:[\w./-]+ )?(?:hook|skill|script))\b[^.]{0,60}\b(?:is broken|fails|crashes|hangs|doesn'?t work|never fires)"
)
_METHOD = re.compile(
    r"(?i)\b(?:before|after|when(?:ever)?|first)\b.*\b(?:run|commit|push|test|deploy|merg|releas)"
    r"|\b(?:run|commit|push|test|deploy|merg|releas)\w*\b.*\b(?:before|after|when(?:ever)?|first)\b"
)
_WISH = re.compile(
    r"(?i)\b(?:i|we|let'?s|please|should|must|use|keep|don'?t|do not|prefer)\b|^(?:always|never|avoid)\b"
)


def owner_lessons(session: Session, embedder: Embedder) -> Iterator[Draft]:
    for turn in session.owner_turns:
        if turn.kind == "shell" or looks_pasted(turn.words):
            continue
        drafts = [_draft(sentence, turn, session) for sentence in typed_sentences(turn.words)]
        best = max(drafts, key=lambda draft: draft.score, default=None)
        if best and best.score >= MENTION_ABOVE:
            yield best


def _draft(sentence: str, turn: Turn, session: Session) -> Draft:
    claim = claim_from(sentence)
    grounds = [(cue.why, cue.weight) for cue in _CUES if cue.pattern.search(sentence)]
    if turn.kind == "rejection" and not turn.heuristic:
        grounds.append(("your reason for rejecting a call", 2.2))
    if fault := _FAULT.search(claim):
        grounds.append(("a fault that you reported", 2.6))
    if not stands_alone(claim):
        grounds.append(("", -1.2))
    score = 1 / (1 + math.exp(-_BIAS - sum(weight for _, weight in grounds)))
    why = ", ".join(why for why, _ in grounds if why)
    return Draft(
        kind="defect" if fault else _kind(claim),
        claim=claim,
        citations=(Citation(path=session.main.path, line=turn.line, quote=sentence),),
        origin="owner's words",
        score=score,
        why=why,
        defect=Defect(surface=re.sub(r"(?i)^(?:the|our|my) ", "", fault[1])) if fault else Defect(),
        shortfall="" if score >= PROPOSE_ABOVE else "it may only matter to that task",
    )


def _kind(claim: str) -> Kind:
    if _METHOD.search(claim):
        return "method"
    return "context" if _WISH.search(claim) else "knowledge"
