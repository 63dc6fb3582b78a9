"""Where a session's elapsed time went, from the gaps between its records."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import takewhile
from operator import attrgetter
from typing import Literal

from msgspec import Struct

from reflect_build.records.session import Call, Compaction, Event, Notice, Thread, Turn
from reflect_build.text.shell import invocations

IDLE_AFTER_S = 300
_TIME_TO_STOP_S = 30  # for a command that has run out of time
_AT_ONCE, _FEWEST_COPIED = timedelta(milliseconds=20), 3  # no model answers so fast
_HELD_AFTER_S = 30  # for a call that returns at once
_QUICK_PROGRAMS = frozenset(
    {"cd", "echo", "ls", "pwd", "cat", "head", "tail", "wc", "sed", "grep", "rg", "nl", "sort"}
    | {"mkdir", "mv", "chmod", "touch", "which", "true"}
)
_QUICK_GIT = frozenset({"status", "diff", "log", "show", "branch", "checkout", "add", "rev-parse"})
Wait = Literal["agent", "owner", "stall", "call", "background", "silence"]
OWNERS: tuple[Wait, ...] = ("owner", "call")  # a long call is most often at a permission prompt


class Gap(Struct, frozen=True, gc=False):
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
    untimed_to: int = 0  # the last line of history that was copied in without its times


class _Moment(Struct, frozen=True, gc=False):
    line: int
    at: datetime
    event: Event
    is_result: bool


def gaps(thread: Thread) -> list[Gap]:
    """File order gives the sequence; a timestamp that steps backwards opens no gap."""
    found: list[Gap] = []
    latest: datetime | None = None
    unanswered = 0
    running: dict[str, Call] = {}
    for moment in sorted(_moments(thread), key=attrgetter("line")):
        if latest and moment.at > latest:
            seconds = (moment.at - latest).total_seconds()
            wait = _wait(moment, seconds, unanswered)
            is_overdue = wait == "agent" and moment.is_result and seconds >= _HELD_AFTER_S
            if is_overdue and running and all(map(_returns_at_once, running.values())):
                wait = "call"
            found.append(Gap(wait, seconds, latest, moment.at, moment.line, moment.event))
            latest = moment.at
        latest = latest or moment.at
        unanswered = _still_unanswered(unanswered, moment)
        if moment.is_result:
            running.pop(moment.event.key, None)
        elif isinstance(moment.event, Call) and moment.event.result and moment.event.result.at:
            running[moment.event.key] = moment.event
    return found


def time_spent(thread: Thread) -> TimeSpent | None:
    if not any(_moments(thread)):
        return None
    found = gaps(thread)
    agent = sum(gap.seconds for gap in found if gap.wait == "agent")
    owner = sum(gap.seconds for gap in found if gap.wait in OWNERS)
    idle = sum(gap.seconds for gap in found if gap.wait not in ("agent", *OWNERS))
    return TimeSpent(agent + owner + idle, agent, owner, idle, copied_until(thread))


def copied_until(thread: Thread) -> int:
    """Older Claude Code stamped a resumed session's earlier responses with the time of resuming."""
    first = thread.requests[0].at if thread.requests else None
    at_once = list(
        takewhile(lambda r: first and r.at and abs(r.at - first) < _AT_ONCE, thread.requests)
    )
    return at_once[-1].line if len(at_once) >= _FEWEST_COPIED else 0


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
    if isinstance(event, Notice) and event.kind == "brief":
        return "owner"  # an approved plan
    if isinstance(event, Call) and moment.is_result:
        return _wait_at(event, seconds)
    if not long:
        return "agent"
    if isinstance(event, Notice) and event.kind == "api_error":
        return "agent"  # retries have a row of their own
    return "background" if isinstance(event, Notice) and event.kind == "report" else "silence"


def _wait_at(call: Call, seconds: float) -> Wait:
    if call.action == "ask" or call.outcome == "rejected":
        return "owner"
    if seconds < IDLE_AFTER_S or call.action == "delegate":
        return "agent"
    is_instant = call.action in ("read", "edit") and "://" not in call.target
    if is_instant or call.arguments.get("sandbox_permissions") == "require_escalated":
        return "owner"
    limit_ms = call.arguments.get("timeout") or call.arguments.get("timeout_ms") or ""
    was_expected = limit_ms.isdecimal() and seconds <= float(limit_ms) / 1000 + _TIME_TO_STOP_S
    return "agent" if was_expected else "call"


def _returns_at_once(call: Call) -> bool:
    """Once it is allowed to run. Codex hands back a slow command after `yield_time_ms`."""
    if call.action != "shell" or call.outcome == "interrupted":
        return False
    if call.tool == "exec_command":
        yields_ms = call.arguments.get("yield_time_ms", "0")
        return yields_ms.isdecimal() and int(yields_ms) < _HELD_AFTER_S * 1000
    steps = [step.words for step in invocations(call.target)]
    return bool(steps) and all(
        words[0] in _QUICK_PROGRAMS or (words[0] == "git" and not _QUICK_GIT.isdisjoint(words[1:2]))
        for words in steps
    )


def _still_unanswered(before: int, moment: _Moment) -> int:
    event = moment.event
    if isinstance(event, Call) and moment.is_result and event.result:
        return before + event.result.dispatched
    if isinstance(event, Notice) and event.kind == "report":
        return max(0, before - 1)
    return 0 if isinstance(event, Turn) else before
