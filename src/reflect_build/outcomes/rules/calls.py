"""The calls that each guard signature is about, worked out once for a session."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from reflect_build.cache.results import Cache
from reflect_build.delivery.guards import Guard
from reflect_build.outcomes.recurrence.hits import occasions
from reflect_build.outcomes.recurrence.marks import Marks
from reflect_build.outcomes.recurrence.patterns import Occurrence
from reflect_build.outcomes.replay import Guarded
from reflect_build.sessions.library import Library, key_of

_KIND = "session:guarded calls"
_Known = dict[str, list[tuple[str, int, str, bool]]]  # by signature


class Calls:
    def __init__(self, earlier: dict[str, _Known]) -> None:
        self._earlier, self._guard = earlier, cache(Guard)
        self.asked: dict[str, _Known] = {session: {} for session in earlier}

    def of(self, signature: str, marks: Marks, owes: bool = False) -> Iterator[Guarded]:
        """In order. `owes`: a check is due from the start, and not only after an edit."""
        guard, asked = self._guard(signature), self.asked[marks.session]
        if guard.program and guard.program not in marks.used:
            return
        if (key := "owing " * owes + signature) not in asked:
            found = self._earlier[marks.session].get(key)
            if found is None:
                found = [(m.path, m.line, m.quote, no) for m, no in occasions(guard, marks, owes)]
            asked[key] = found
        for path, line, quote, is_refused in asked[key]:
            yield Occurrence(marks.session, path, line, quote, marks.started), is_refused


@contextmanager
def remembered_calls(library: Library, sessions: Sequence[Marks]) -> Iterator[Calls]:
    cards = [library.sessions.by_id[marks.session] for marks in sessions]
    with Cache(library.cache) as kept:
        known = kept.table(_KIND, _Known)
        earlier = {card.id: known(key_of(card), card.stamp) or {} for card in cards}
    calls = Calls(earlier)
    yield calls
    with Cache(library.cache) as kept:
        for card in cards:
            if calls.asked[card.id].keys() - earlier[card.id].keys():
                kept.put(_KIND, key_of(card), card.stamp, calls.asked[card.id])
