"""What was known when a hypothesis was formed: what was missed, and what its outcome dates."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import PurePosixPath

from msgspec import Struct

from reflect_build.outcomes.hypotheses.lessons import PROVED_WRONG
from reflect_build.outcomes.hypotheses.scores import surprise_of
from reflect_build.records.hypotheses import Hindsight, Hypothesis, Said
from reflect_build.records.stores import Advice, Stores
from reflect_build.text.compare import relation
from reflect_build.text.polarity import disagree
from reflect_build.text.words import overlap, sentences_in

STATES_IT_FROM = 0.6
RECONCILED_FROM_SURPRISE, RECONCILED_FROM_SCORE = 5, 0.6


class StalePage(Struct, frozen=True):
    said: Said
    hypothesis: str
    why: str
    is_contradicted: bool  # as opposed to only having been relied on


def advice_at_the_time(hypothesis: Hypothesis, stores: Stores) -> tuple[Advice, ...]:
    return tuple(
        advice
        for advice in stores.advice
        if advice.category == hypothesis.category
        and advice.hypothesis != hypothesis.id
        and _is_before(advice.valid_from, hypothesis.formed)
        and not _is_before(advice.valid_to, hypothesis.formed)
    )


def context_gaps(hypothesis: Hypothesis, wiki: Hindsight, stores: Stores) -> tuple[str, ...] | None:
    """What bore on it and was not consulted. None: there is no record of what was."""
    if (context := hypothesis.context) is None:
        return None
    consulted = {_name(each) for each in (*context.pages, *context.signatures)}
    category = hypothesis.category.casefold()
    topics = (
        topic.key
        for topic in stores.topics
        if category in (_name(part) for part in (topic.key, *topic.place.split("/")))
    )
    signatures = (
        signature.id
        for signature in stores.signatures
        if signature.category == hypothesis.category
        and signature.status == "active"
        and not _is_before(hypothesis.formed, signature.created)
    )
    # Another system's agent had its own knowledge to consult, and not this wiki.
    there = (said.page for said in wiki.then) if hypothesis.page else (*topics, *signatures)
    return tuple(name for name in dict.fromkeys(there) if _name(name) not in consulted)


def stale_pages(hypothesis: Hypothesis, wiki: Hindsight, score: float) -> Iterator[StalePage]:
    """Passages that nobody has touched since the outcome, and that it puts in doubt."""
    is_corrected = hypothesis.outcome == "corrected"
    is_news = (surprise_of(hypothesis) or 0) >= RECONCILED_FROM_SURPRISE
    if not (is_corrected or is_news or score >= RECONCILED_FROM_SCORE):
        return
    claim_is_false = is_corrected != hypothesis.denied
    consulted = {_name(page) for page in hypothesis.context.pages} if hypothesis.context else set()
    by_page: dict[str, StalePage] = {}
    for said in (said for said in wiki.now if not _is_before(hypothesis.settled, said.changed)):
        if PROVED_WRONG in said.text:
            continue
        if agrees(hypothesis.claim, said.text) is claim_is_false:
            why = "still says what proved wrong" if claim_is_false else "denies what proved right"
            by_page[said.page] = StalePage(said, hypothesis.id, why, is_contradicted=True)
        elif is_corrected and _name(said.page) in consulted:
            why = "was relied on for a prediction that proved wrong"
            by_page.setdefault(said.page, StalePage(said, hypothesis.id, why, False))
    yield from by_page.values()


def agrees(claim: str, passage: str) -> bool | None:
    """None if the passage does not take up the claim at all."""
    sentence = max(sentences_in(passage), key=lambda each: overlap(claim, each), default="")
    if how := relation(claim, passage):
        return how == "same"
    return not disagree(claim, sentence) if overlap(claim, sentence) >= STATES_IT_FROM else None


def _name(reference: str) -> str:
    return PurePosixPath(reference).name.removesuffix(".md").casefold()


def _is_before(one: datetime | None, other: datetime | None) -> bool:
    return one is not None and other is not None and one < other
