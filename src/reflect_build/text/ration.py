"""Keeping less of each text as a session grows, so that a huge one fits in memory."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from contextvars import ContextVar

IN_FULL = 5_000_000  # characters of each kind of text, before any is cut shorter than usual
HALVED_EVERY = 500_000
MOST_HALVINGS = 4
SPENT = 10_000_000  # past this, calls that worked keep only their target and their result


class Ration:
    """A kind of text is known by its usual limit, so tool output never crowds out a prompt."""

    def __init__(self) -> None:
        self.has_cut = False
        self._kept: Counter[int] = Counter()

    def limit_for(self, length: int, usual: int) -> int:
        over = self._kept[usual] - IN_FULL
        limit = usual if over < 0 else usual >> min(MOST_HALVINGS, 1 + over // HALVED_EVERY)
        self._kept[usual] += min(length, limit)
        self.has_cut |= limit < min(length, usual)
        return limit

    def is_spent(self, usual: int) -> bool:
        return self._kept[usual] > SPENT


# One for all the readers and all of a session's files, which know nothing of each other.
_current: ContextVar[Ration | None] = ContextVar("ration", default=None)


@contextlib.contextmanager
def rationed() -> Iterator[Ration]:
    token = _current.set(ration := Ration())
    try:
        yield ration
    finally:
        _current.reset(token)


def is_spent(usual: int) -> bool:
    ration = _current.get()
    return ration is not None and ration.is_spent(usual)


def limit_for(text: str, usual: int) -> int:
    ration = _current.get()
    return ration.limit_for(len(text), usual) if ration else usual
