"""Asking something of every session, without opening those that have not changed."""

from collections.abc import Callable
from typing import TypeVar

from reflect_build.cache.results import Cache, as_stored
from reflect_build.cache.stamps import digest_of, zone_stamp
from reflect_build.records.cards import Card, Sessions
from reflect_build.records.session import Session
from reflect_build.sessions.library import Library, key_of
from reflect_build.system.parallel import worked_through

T = TypeVar("T")


def derive_each(
    library: Library,
    kind: str,
    shape: type[T],
    make: Callable[[Session], T],
    sessions: Sessions,
    inputs: object = (),
) -> list[T]:
    """`inputs` is whatever else every result depends on."""
    kind, common = f"session:{kind}", digest_of(inputs, zone_stamp())

    def work(card: Card) -> T:
        return as_stored(make(sessions.open(card)), shape)

    with Cache(library.cache) as cache:
        known = cache.table(kind, shape)
        results = {c.stamp: known(key_of(c), (c.stamp, c.in_main, common)) for c in sessions.cards}
        missing = [card for card in sessions.cards if results[card.stamp] is None]
        fresh = (
            map(work, missing)
            if library.skimmed
            else worked_through("Analysing sessions", work, missing)
        )
        for card, result in zip(missing, fresh, strict=True):
            stamp = card.stamp, card.in_main, common
            results[card.stamp] = cache.put(kind, key_of(card), stamp, result)
    return [result for result in results.values() if result is not None]
