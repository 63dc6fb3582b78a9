"""Lessons in the owner's own words. docs/lesson-model.md has the method and its figures."""

import math
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from reflect_build.records.findings import OWNER_WORDS, Citation, Defect, Draft
from reflect_build.records.session import Session
from reflect_build.sweep.reflectors.lessons.doubts import doubt_about
from reflect_build.sweep.reflectors.lessons.grounds import grounds_for
from reflect_build.sweep.reflectors.lessons.kinds import kind_of
from reflect_build.sweep.reflectors.lessons.model import Judgement, shipped_weights
from reflect_build.sweep.reflectors.lessons.passages import (
    ORDERS,
    Passage,
    best_passage,
    passage_at,
)
from reflect_build.sweep.reflectors.lessons.plain import Form, faulty_surface, is_hunch, plain_form
from reflect_build.sweep.reflectors.lessons.remarks import Remark, remarks_in

PROPOSE_ABOVE = 0.5
MENTION_ABOVE = 0.38
MOST_MENTIONS = 3
PLAIN_SCORE = 0.65


def owner_lessons(session: Session) -> Iterator[Draft]:
    weights = shipped_weights()
    drafts = (
        draft
        for remark in remarks_in(session)
        for draft in drafts_from(remark, weights.judge(remark), session.main.path)
    )
    yield from _with_few_mentions(drafts)


def drafts_from(remark: Remark, judgement: Judgement, path: str) -> list[Draft]:
    """Each plainly put lesson in a turn; failing those, its likeliest passage."""
    score = 1 / (1 + math.exp(-judgement.margin))
    plain: dict[str, Draft] = {}
    for index, sentence in enumerate(remark.sentences):
        form = plain_form(sentence.text, remark)
        # "From now on" makes a rule of what would otherwise be a one-off order.
        if form and (passage := passage_at(remark, index)).flaw in ("", ORDERS):
            plain[passage.claim] = _draft(passage, remark, path, max(score, PLAIN_SCORE), form)
    if plain or score < MENTION_ABOVE:
        return list(plain.values())
    passage = best_passage(remark, judgement.sentences)
    draft = _draft(passage, remark, path, score, None)
    if score >= PROPOSE_ABOVE:
        return [replace(draft, shortfall=passage.flaw)]
    return [] if passage.flaw else [replace(draft, shortfall="it may only matter to that task")]


def _draft(passage: Passage, remark: Remark, path: str, score: float, form: Form | None) -> Draft:
    kind = kind_of(passage.claim)
    why = grounds_for(remark.sentences[passage.point], kind, form)
    doubt = doubt_about(passage, form)
    return Draft(
        kind=kind,
        claim=passage.claim,
        title=passage.headline,  # the gate redacts it, and then shortens it
        citations=(Citation(path=path, line=remark.turn.line, quote=passage.quote),),
        origin=OWNER_WORDS,
        score=score,
        why=why,
        doubt=doubt and f"{why}, but {doubt}",
        defect=Defect(surface=faulty_surface(passage.claim)) if kind == "defect" else Defect(),
        hypothesis=is_hunch(passage.quote),
    )


def _with_few_mentions(drafts: Iterable[Draft]) -> list[Draft]:
    best_first = sorted(drafts, key=lambda draft: -draft.score)
    mentions = [draft for draft in best_first if draft.shortfall]
    return [draft for draft in best_first if not draft.shortfall] + mentions[:MOST_MENTIONS]
