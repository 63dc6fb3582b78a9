"""Counting history once, when forks and resumed sessions repeat it in other files."""

from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec.structs import replace

from reflect_build.agents.threads import fuller
from reflect_build.records.session import Session, Thread
from reflect_build.records.usage import Request

_UNDATED = datetime.max.replace(tzinfo=UTC)


def without_replays(sessions: Iterable[Session]) -> list[Session]:
    """Give each shared event and request to one session, whatever order they come in."""
    ordered = list(sessions)
    if len(ordered) > 1:  # the claim takes a pass over every event
        ordered.sort(key=_claim_to_be_the_original)
    owned: dict[str, tuple[Thread, Request]] = {}
    for thread in (thread for session in ordered for thread in session.threads):
        for request in thread.requests:
            owner, known = owned.get(request.key, (thread, request))
            owned[request.key] = owner, fuller(known, request)
    seen: set[str] = set()
    return [_own_part(session, owned, seen) for session in ordered]


def _claim_to_be_the_original(session: Session) -> tuple[bool, datetime, datetime, str]:
    # Copies keep their timestamps, so the one that stopped first is the likeliest original.
    # Resuming it later must not hand its history to the copy.
    stopped = session.first_end or session.ended or _UNDATED
    return session.is_copy, session.started or _UNDATED, stopped, session.id


def _own_part(
    session: Session, owned: dict[str, tuple[Thread, Request]], seen: set[str]
) -> Session:
    threads, replayed = [], 0
    for thread in session.threads:
        events = tuple(event for event in thread.events if event.key not in seen)
        seen.update(event.key for event in events)
        replayed += len(thread.events) - len(events)
        claims = (owned[request.key] for request in thread.requests)
        requests = tuple(request for owner, request in claims if owner is thread)
        threads.append(replace(thread, events=events, requests=requests))
    return replace(session, threads=tuple(threads), replayed=replayed)
