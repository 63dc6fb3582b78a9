"""Which guidance fired in which turn. A join is `keyed` only through the parent chain."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from typing import Literal

from msgspec import Struct

from reflect_build.records.logs import GuidanceEvent, Way
from reflect_build.records.session import Session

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
    firings = []
    for burst in _bursts(sorted(events, key=lambda event: event.at)):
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
    return firings


def _bursts(events: list[GuidanceEvent]) -> Iterator[list[GuidanceEvent]]:
    burst: list[GuidanceEvent] = []
    for event in events:
        if burst and event.at - burst[-1].at > SAME_TURN:
            yield burst
            burst = []
        burst.append(event)
    yield from [burst] if burst else []
