"""Counting history and its cost once, when forks and resumed sessions repeat it in other files."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec.structs import replace

from reflect_build.agents.threads import fuller
from reflect_build.records.session import Session, Thread
from reflect_build.records.usage import Request, Tokens, names_of

_UNDATED = datetime.max.replace(tzinfo=UTC)


def without_replays(sessions: Iterable[Session]) -> list[Session]:
    """Give each shared event and request to one session, whatever order they come in."""
    ordered = list(sessions)
    ids = {session.id for session in ordered}
    ordered = [each.without_imports() if each.imported_from in ids else each for each in ordered]
    if len(ordered) > 1:  # the claim takes a pass over every event
        ordered.sort(key=_claim_to_be_the_original)
    owned: dict[str, tuple[Thread, Request]] = {}
    for thread in (thread for session in ordered for thread in session.threads):
        for request in thread.requests:
            owner, known = owned.get(request.key, (thread, request))
            owned[request.key] = owner, fuller(known, request)
    seen: set[str] = set()
    return [_own_part(session, owned, seen) for session in ordered]


def with_spend_shared(session: Session) -> Session:
    """A model's recorded total goes to the requests that it covers, so that replays count once."""
    if not session.spent:
        return session
    totals: dict[str, float] = defaultdict(float)
    unmatched: dict[str, float] = defaultdict(float)  # prompt tokens
    since = next(iter(session.spent.values())).since
    for model, spend in session.spent.items():
        totals[names_of(model)[-1]] += spend.usd
        unmatched[names_of(model)[-1]] += spend.tokens.prompt or float("inf")
    covered: dict[str, dict[str, float]] = defaultdict(dict)
    for request in sorted(session.requests, key=lambda request: request.at or _UNDATED):
        if since and request.at and request.at < since:
            continue
        name = names_of(request.model)[-1]
        if unmatched[name] > 0 and request.tokens.total and request.key not in covered[name]:
            unmatched[name] -= request.tokens.prompt
            covered[name][request.key] = _weight(request.tokens)
    shares: dict[str, float] = {}
    for name, weights in covered.items():
        rate = totals[name] / sum(weights.values())
        shares |= {key: rate * weight for key, weight in weights.items()}
    threads = (
        replace(t, requests=tuple([replace(r, usd=shares.get(r.key, r.usd)) for r in t.requests]))
        for t in session.threads
    )
    return replace(session, threads=tuple(threads))


def _weight(tokens: Tokens) -> float:
    """The usual proportions between prices. They divide a total, and never change it."""
    return tokens.input + 1.25 * tokens.cache_write + 0.1 * tokens.cache_read + 5 * tokens.output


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
