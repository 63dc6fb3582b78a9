"""Asking something of every session, without opening those that have not changed."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from reflect_build.cache.results import Cache, as_stored
from reflect_build.cache.stamps import digest_of, zone_stamp
from reflect_build.records.cards import Card, Sessions
from reflect_build.records.session import Session
from reflect_build.sessions.library import Library, key_of
from reflect_build.system.parallel import worked_through

T = TypeVar("T")


class Question(NamedTuple, Generic[T]):
    kind: str
    shape: type[T]
    make: Callable[[Session], T]
    inputs: object = ()  # whatever else every answer depends on


def derive_each(
    library: Library,
    kind: str,
    shape: type[T],
    make: Callable[[Session], T],
    sessions: Sessions,
    inputs: object = (),
) -> list[T]:
    return answers_to(Question(kind, shape, make, inputs), sessions, library)


def answers_to(
    question: Question[T],
    sessions: Sessions,
    library: Library,
    also: Sequence[Question[Any]] = (),
) -> list[T]:
    """A session that has to be opened is `also` asked what will soon be wanted of it."""
    questions = [
        each._replace(kind=f"session:{each.kind}", inputs=digest_of(each.inputs, zone_stamp()))
        for each in (question, *(also if library.cache else ()))
    ]

    def work(job: tuple[Card, list[Question[Any]]]) -> list[Any]:
        session = sessions.open(job[0])
        return [as_stored(each.make(session), each.shape) for each in job[1]]

    def stamp(card: Card, asked: Question[Any]) -> object:
        return card.stamp, card.in_main, asked.inputs

    def unanswered(card: Card) -> Iterator[Question[Any]]:
        yield first
        for each in others:
            if cache.get(each.kind, key_of(card), stamp(card, each), each.shape) is None:
                yield each

    first, *others = questions
    with Cache(library.cache) as cache:
        known = cache.table(first.kind, question.shape)
        results = {c.stamp: known(key_of(c), stamp(c, first)) for c in sessions.cards}
        jobs = [(c, list(unanswered(c))) for c in sessions.cards if results[c.stamp] is None]
        fresh = (
            map(work, jobs) if library.skimmed else worked_through("Analysing sessions", work, jobs)
        )
        for (card, asked), answers in zip(jobs, fresh, strict=True):
            results[card.stamp] = answers[0]
            for each, answer in zip(asked, answers, strict=True):
                cache.put(each.kind, key_of(card), stamp(card, each), answer)
    return [result for result in results.values() if result is not None]
