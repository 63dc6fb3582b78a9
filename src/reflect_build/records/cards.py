"""What is known of a session without opening it, and a list that opens each on demand."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import overload

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.records.session import Session, short_id


class Card(Struct, frozen=True, kw_only=True, array_like=True, gc=False):
    id: str
    harness: str
    path: str
    project: str | None
    title: str
    started: datetime | None
    ended: datetime | None
    gone: bool
    paths: tuple[str, ...]  # of its threads
    last_line: int  # of the main thread's last event; 0 if it has none
    turn_counts: dict[str, int]
    is_empty: bool
    stamp: bytes = b""  # changes whenever the session does
    in_main: str | None = None  # as on the session

    @classmethod
    def of(cls, session: Session) -> "Card":
        times = list(session.times())
        return cls(
            id=session.id,
            harness=session.harness,
            path=session.path,
            project=session.project,
            in_main=session.in_main,
            title=session.title,
            started=min(times, default=None),
            ended=max(times, default=None),
            gone=session.gone,
            paths=tuple(dict.fromkeys(p for t in session.threads for p in (t.path, *t.sequels))),
            last_line=session.main.last_line,
            turn_counts=dict(Counter(turn.kind for turn in session.turns)),
            is_empty=not any(thread.events or thread.requests for thread in session.threads),
        )

    @property
    def short_id(self) -> str:
        return short_id(self.id)

    @property
    def owner_turns(self) -> int:
        return sum(n for kind, n in self.turn_counts.items() if kind != "headless")


class Sessions(Sequence[Session]):
    """Years of sessions do not fit in memory, so go by `cards` and open only what you need."""

    def __init__(self, cards: Iterable[Card], open_card: Callable[[Card], Session]) -> None:
        self.cards = tuple(cards)
        self.open = open_card

    @classmethod
    def held(cls, sessions: Sequence[Session]) -> "Sessions":
        by_id = {session.id: session for session in sessions}
        return cls(
            (replace(Card.of(each), stamp=secrets.token_bytes(16)) for each in sessions),
            lambda card: by_id[card.id],
        )

    @cached_property
    def by_id(self) -> dict[str, Card]:
        return {card.id: card for card in self.cards}

    def where(self, is_wanted: Callable[[Card], object]) -> "Sessions":
        return Sessions(filter(is_wanted, self.cards), self.open)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and (*self,) == (*other,)

    def __add__(self, other: Sequence[Session]) -> tuple[Session, ...]:
        return (*self, *other)

    def __radd__(self, other: Sequence[Session]) -> tuple[Session, ...]:
        return (*other, *self)

    def __len__(self) -> int:
        return len(self.cards)

    @overload
    def __getitem__(self, index: int) -> Session: ...

    @overload
    def __getitem__(self, index: slice) -> "Sessions": ...

    def __getitem__(self, index: int | slice) -> "Session | Sessions":
        if isinstance(index, slice):
            return Sessions(self.cards[index], self.open)
        return self.open(self.cards[index])
