"""Where a session's elapsed time went, from the gaps between its records."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import Struct

from reflect_build.records.session import Call, Compaction, Event, Notice, Thread, Turn

IDLE_AFTER_S = 300
Wait = Literal["agent", "owner", "stall", "call", "background", "silence"]


class Gap(NamedTuple):
    """The time before one record, and what was being waited for."""

    wait: Wait
    seconds: float
    start: datetime
    end: datetime
    line: int
    event: Event


class TimeSpent(Struct, frozen=True):
    """Three parts that add up to the elapsed time."""

    elapsed_s: float
    agent_s: float
    owner_s: float
    idle_s: float


class _Moment(NamedTuple):
    line: int
    at: datetime
    event: Event
    is_result: bool


def gaps(thread: Thread) -> list[Gap]:
    """File order gives the sequence; a timestamp that steps backwards opens no gap."""
    found: list[Gap] = []
    latest: datetime | None = None
    unanswered = 0
    for moment in sorted(_moments(thread), key=lambda moment: moment.line):
        if latest and moment.at > latest:
            seconds = (moment.at - latest).total_seconds()
            wait = _wait(moment, seconds, unanswered)
            found.append(Gap(wait, seconds, latest, moment.at, moment.line, moment.event))
        latest = max(latest or moment.at, moment.at)
        unanswered = _still_unanswered(unanswered, moment)
    return found


def time_spent(thread: Thread) -> TimeSpent | None:
    if not any(_moments(thread)):
        return None
    found = gaps(thread)
    agent = sum(gap.seconds for gap in found if gap.wait == "agent")
    # A long call is most often waiting at a permission prompt.
    owner = sum(gap.seconds for gap in found if gap.wait in ("owner", "call"))
    idle = sum(gap.seconds for gap in found if gap.wait not in ("agent", "owner", "call"))
    return TimeSpent(agent + owner + idle, agent, owner, idle)


def _moments(thread: Thread) -> Iterator[_Moment]:
    for event in thread.events:
        # A queued message is typed while the agent works, so it ends no wait.
        if event.at and not (isinstance(event, Turn) and event.kind == "queued"):
            yield _Moment(event.line, event.at, event, False)
        if isinstance(event, Call) and event.result and event.result.at:
            yield _Moment(event.result.line, event.result.at, event, True)


def _wait(moment: _Moment, seconds: float, unanswered: int) -> Wait:
    event, long = moment.event, seconds >= IDLE_AFTER_S
    if isinstance(event, Turn):
        return "stall" if long and unanswered else "owner"
    if isinstance(event, Compaction) and event.trigger == "manual":
        return "owner"  # the command that asked for it is recorded afterwards
    if isinstance(event, Call) and moment.is_result:
        if event.action == "ask" or event.outcome == "rejected":
            return "owner"
        return "call" if long and event.action != "delegate" else "agent"
    if not long:
        return "agent"
    if isinstance(event, Notice) and event.kind == "api_error":
        return "agent"  # retries have a row of their own
    return "background" if isinstance(event, Notice) and event.kind == "report" else "silence"


def _still_unanswered(before: int, moment: _Moment) -> int:
    event = moment.event
    if isinstance(event, Call) and moment.is_result and event.result:
        return before + event.result.dispatched
    if isinstance(event, Notice) and event.kind == "report":
        return max(0, before - 1)
    return 0 if isinstance(event, Turn) else before
