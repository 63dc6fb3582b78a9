"""The part of a very long session that its pages show, so that a browser can open them."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby

from msgspec.structs import replace

from reflect_build.accounts.waste.rows import Place
from reflect_build.records.session import Call, Event, Notice, Session, Thread, Turn
from reflect_build.site.addresses import file_name
from reflect_build.text.plain import count_of

WHOLE_UP_TO = 10_000  # events
MOST_EVENTS = 3_000
MOST_ROWS = 1_000  # of each list on the session's own page


class Gap(Notice, frozen=True, kw_only=True, tag="Gap"):
    """On the last line that it stands for, so that a link to any of them leads to it."""


def abridged(session: Session, quoted: Iterable[Place]) -> Session:
    """What is `quoted`, the last events up to half the limit, then the latest turns, then more."""
    events = [event for thread in reversed(session.threads) for event in thread.events]
    if len(events) <= WHOLE_UP_TO:
        return session
    wanted = chain(
        _on_lines(session, quoted),
        events[-MOST_EVENTS // 2 :],
        reversed(session.turns),
        reversed(events),
    )
    shown: set[int] = set()
    for event in wanted:
        shown.add(id(event))
        if len(shown) == MOST_EVENTS:
            break
    return replace(session, threads=tuple(_cut(thread, shown) for thread in session.threads))


def _cut(thread: Thread, shown: set[int]) -> Thread:
    """What a hook added goes with the event before it."""
    before = (
        (each, thread.up_to(each.line)[-1:] or thread.events[:1]) for each in thread.injections
    )
    injections = tuple(each for each, events in before if events and id(events[0]) in shown)
    return replace(thread, events=tuple(_with_gaps(thread.events, shown)), injections=injections)


def _on_lines(session: Session, places: Iterable[Place]) -> Iterator[Event]:
    lines = {(file_name(place.path), place.line) for place in places}
    for thread in session.threads:
        name = file_name(thread.path)
        for event in thread.events:
            result = event.result if isinstance(event, Call) else None
            if (name, event.line) in lines or (result and (name, result.line) in lines):
                yield event


def _with_gaps(events: Iterable[Event], shown: set[int]) -> Iterator[Event]:
    for is_shown, group in groupby(events, lambda event: id(event) in shown):
        if is_shown:
            yield from group
            continue
        run = list(group)
        first, last = run[0], run[-1]
        end = last.result.line if isinstance(last, Call) and last.result else last.line
        turns = sum(isinstance(event, Turn) for event in run)
        text = f"{count_of(len(run), 'event')} from line {first.line} left out"
        text += f", with {count_of(turns, 'turn')} of yours" if turns else ""
        yield Gap(key=f"gap:{first.key}", line=end, at=None, kind="report", text=text)
