"""Which guidance fired in which turn. A join is `keyed` only by the parent chain or a call's id."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from typing import Literal

from msgspec import Struct

from reflect_build.records.logs import GuidanceEvent, Way
from reflect_build.records.session import Call, Session

SAME_TURN = timedelta(seconds=3)
NEAR_INJECTION = timedelta(seconds=8)
# These fire on a call, so a prompt's injection says nothing about them.
TOOL_TRIGGERS = ("bash", "file", "task", "postcheck", "semantic:bash")
CLOCK_SLACK = timedelta(seconds=2)  # the log's times are whole seconds


class Firing(Struct, frozen=True):
    event: GuidanceEvent
    line: int | None  # of the owner's turn; None if there is no transcript or no earlier turn
    join: Literal["keyed", "heuristic"]
    way: Way | None

    @property
    def was_shown(self) -> bool:
        return self.event.kind in ("fired", "redisclosed")


def firings_in(
    session: Session, events: Iterable[GuidanceEvent], ways: Mapping[str, Way]
) -> list[Firing]:
    injections = [i for i in session.main.injections if i.event == "UserPromptSubmit" and i.at]
    turns = [turn for turn in session.turns if turn.at]
    events = sorted(events, key=lambda event: event.at)
    firings = [_of_a_lesson(event, session) for event in events if event.lesson]
    for burst in _bursts([event for event in events if not event.lesson]):
        at = burst[0].at
        prompts = {i.prompt_line for i in injections if i.at and abs(i.at - at) <= NEAR_INJECTION}
        keyed = prompts.pop() if len(prompts) == 1 else None
        for event in burst:
            on_a_call = event.trigger.startswith(TOOL_TRIGGERS)
            latest = event.at if on_a_call else at + CLOCK_SLACK
            earlier = (turn.line for turn in reversed(turns) if turn.at and turn.at <= latest)
            if keyed and not on_a_call:
                firings.append(Firing(event, keyed, "keyed", ways.get(event.way)))
            else:
                firings.append(Firing(event, next(earlier, None), "heuristic", ways.get(event.way)))
    return sorted(firings, key=lambda firing: firing.event.at)


def _of_a_lesson(event: GuidanceEvent, session: Session) -> Firing:
    line = _line_marked(event, session)
    if line is None:
        latest = event.at + (CLOCK_SLACK if event.trigger == "prompt" else timedelta(seconds=1))
        earlier = [turn.line for turn in session.turns if turn.at and turn.at <= latest]
    else:
        earlier = [turn.line for turn in session.turns if turn.line <= line]
    join: Literal["keyed", "heuristic"] = "keyed" if line and earlier else "heuristic"
    return Firing(event, earlier[-1] if earlier else None, join, event.lesson)


def _line_marked(event: GuidanceEvent, session: Session) -> int | None:
    """Where the main thread has the call, or else the lesson's key at about that time."""
    calls = [each for each in session.main.events if isinstance(each, Call)]
    if named := [call.line for call in calls if call.key == event.call]:
        return named[0]
    mark = f"[{'guard' if event.trigger == 'guard' else 'lesson'} {event.way}]"
    marked = [(i.at, i.prompt_line or i.line) for i in session.main.injections if mark in i.text]
    marked += [(c.result.at, c.line) for c in calls if c.result and mark in c.result.text]
    gap, line = min(((abs(at - event.at), n) for at, n in marked if at), default=(None, None))
    return line if gap is not None and gap <= NEAR_INJECTION else None


def _bursts(events: list[GuidanceEvent]) -> Iterator[list[GuidanceEvent]]:
    burst: list[GuidanceEvent] = []
    for event in events:
        if burst and event.at - burst[-1].at > SAME_TURN:
            yield burst
            burst = []
        burst.append(event)
    yield from [burst] if burst else []
