"""A session as lines of JSON, none so long that a huge session is in memory twice."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

import msgspec
from msgspec import Struct
from msgspec.structs import force_setattr, replace

from reflect_build.records.session import Call, Event, Session
from reflect_build.records.usage import Request

ITEMS_TO_A_LINE = 10_000


class _Continuation(Struct, omit_defaults=True):
    thread: int
    events: tuple[Event, ...] = ()
    requests: tuple[Request, ...] = ()


def is_split(session: Session) -> bool:
    return sum(len(t.events) + len(t.requests) for t in session.threads) > ITEMS_TO_A_LINE


def lines_of(session: Session) -> Iterator[bytes]:
    """If it is split, the first line has only the first event of each thread."""
    if not is_split(session):
        yield msgspec.json.encode(session)
        return
    openings = tuple(replace(t, events=t.events[:1], requests=()) for t in session.threads)
    yield msgspec.json.encode(replace(session, threads=openings))
    step = ITEMS_TO_A_LINE // 5
    for index, thread in enumerate(session.threads):
        for n in range(0, max(len(thread.events), len(thread.requests)), step):
            events, requests = thread.events[n + 1 : n + 1 + step], thread.requests[n : n + step]
            yield msgspec.json.encode(_Continuation(index, events, requests))


def session_on(lines: Iterator[bytes]) -> Session:
    session = msgspec.json.decode(next(lines, b""), type=Session)
    events: dict[int, list[Event]] = defaultdict(list)
    requests: dict[int, list[Request]] = defaultdict(list)
    for line in lines:
        more = msgspec.json.decode(line, type=_Continuation)
        _share_names(more)
        events[more.thread] += more.events
        requests[more.thread] += more.requests
    threads = (
        replace(t, events=(*t.events, *events[n]), requests=(*t.requests, *requests[n]))
        for n, t in enumerate(session.threads)
    )
    return replace(session, threads=tuple(threads)) if events else session


def _share_names(more: _Continuation) -> None:
    """Decoding makes a new copy of each, which comes to a tenth of the session."""
    calls = [event for event in more.events if isinstance(event, Call)]
    for records, fields in ((calls, ("tool", "request")), (more.requests, ("key", "model"))):
        for record, field in product(records, fields):
            force_setattr(record, field, sys.intern(getattr(record, field)))
