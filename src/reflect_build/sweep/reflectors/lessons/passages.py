"""Choosing which of a turn's sentences make the note."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from reflect_build.sweep.reflectors.lessons.remarks import Remark
from reflect_build.text.claims import claim_from, is_question, names_its_subject, stands_alone
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import one_line

LONGEST_CLAIM = 320
SHORT_CLAIM = 50
LEANS = "it makes sense only in the conversation"
ASKS = "you asked it rather than said it"
ORDERS = "it reads as a one-off task"

_EXPLAINS = regex(
    r"(?i)(?:because|otherwise|that way|or else|that'?s why|(?:it|they)(?:'s|'re| is| are| will))\b"
)
_ONE_OFF_ORDER = regex(
    r"(?i)(?:add|create|fix|write|remove|delete|implement|rename|move|log|read|look|investigate"
    r"|analy[sz]e)\b(?!.*\b(?:always|never|every|each|all|any|when|whenever|before|after|first)\b)"
)
# In log-odds. The likeliest sentence is often only the longest, and not the best to read.
_COST_OF_A_FLAW = 4.0
_COST_OF_BORROWING = 0.5
_READING_BONUS = {"must": 1.0, "should": 0.5, "prohibition": 0.5, "unsure": -1.0}


class Passage(NamedTuple):
    claim: str
    quote: str  # an unbroken span of the turn
    point: int  # the index of the sentence that carries it
    headline: str  # the words to take a title from
    flaw: str = ""  # why it would not do as a note


def best_passage(remark: Remark, log_odds: Sequence[float]) -> Passage:
    def merit(passage: Passage) -> float:
        sentence = remark.sentences[passage.point]
        return (
            log_odds[passage.point]
            + sum(bonus * sentence.wording[cue] for cue, bonus in _READING_BONUS.items())
            - _COST_OF_A_FLAW * bool(passage.flaw)
            - _COST_OF_BORROWING * (passage.headline != claim_from(sentence.text))
        )

    return max((passage_at(remark, index) for index in range(len(log_odds))), key=merit)


def passage_at(remark: Remark, index: int) -> Passage:
    """One sentence, with the question, subject or reason that completes it."""
    texts = [sentence.text for sentence in remark.sentences]
    claim = claim_from(texts[index])
    alone = Passage(claim, texts[index], index, claim, _flaw_in(claim))
    if alone.flaw == ASKS:
        return alone
    is_incomplete = alone.flaw == LEANS or len(claim) < SHORT_CLAIM
    question = one_line(remark.turn.question)
    if index == 0 and is_incomplete and _can_introduce(question, claim):
        return Passage(f"{question} {claim}", texts[index], index, question)
    if alone.flaw == LEANS and index > 0:
        return _joined(remark, texts[index - 1], texts[index], index) or alone
    if index + 1 < len(texts) and _EXPLAINS.match(texts[index + 1]):
        return _joined(remark, texts[index], texts[index + 1], index) or alone
    return alone


def _flaw_in(claim: str) -> str:
    if is_question(claim):
        return ASKS
    if not stands_alone(claim):
        return LEANS
    return ORDERS if _ONE_OFF_ORDER.match(claim) else ""


def _can_introduce(question: str, answer: str) -> bool:
    return names_its_subject(question) and len(question) + len(answer) < LONGEST_CLAIM


def _joined(remark: Remark, first: str, second: str, point: int) -> Passage | None:
    """None unless the two are adjacent and read as one note."""
    span = re.search(rf"{re.escape(first)}[ .]*\n?{re.escape(second)}", remark.turn.words)
    opening = claim_from(first)
    claim = f"{opening} {claim_from(second)}"
    if not span or _flaw_in(opening) or is_question(claim) or len(claim) > LONGEST_CLAIM:
        return None
    return Passage(claim, span[0], point, opening)
