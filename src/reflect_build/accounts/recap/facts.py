"""What was asked, how it ended and what went wrong, as far as the record proves it."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile

from msgspec import Struct

from reflect_build.accounts.calls import (
    LOOKING,
    error_line,
    lasting_error,
    reads_as_an_error,
    steps_of,
    untimed,
)
from reflect_build.accounts.recap.calls import Fact, Made, calls_in_order, is_a_poll
from reflect_build.accounts.recap.testing import last_test, runs_tests
from reflect_build.records.session import Ask, Call, Event, Notice, Reply, Session, Turn
from reflect_build.text.asks import names_work
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import count_of, shorten

MOST_ERRORS = 3
_ASKED_AS = {
    "prompt": "You asked",
    "headless": "A script or you asked",
    "command": "You ran",
    "plan": "You approved a plan",
    "summary": "Asked earlier, as the agent summarised it",
    "brief": "Its brief",
}
_STOPPED = {
    None: "The record stops at a call of {} that has no result.",
    "rejected": "The record stops after you rejected a call of {}.",
    "interrupted": "The record stops after you interrupted a call of {}.",
    "denied": "The record stops after a call of {} was denied.",
    "failed": "The record stops after a call of {} failed.",
}
_UNFINISHED = "The record stops after a call of {}, with no closing reply."
_SOURCE_LINE = regex(r"\d+[:-]\s")  # as a search prints it
_SUBCOMMAND = regex(r"[a-z][\w:-]*")
_OPENS_ONE = regex(r"\b(?:gh pr|glab mr) create\b")
_PULL_REQUEST = regex(r"(?m)^https://\S+/(?:pull|merge_requests)/\d+$")


class Facts(Struct, frozen=True):
    asked: Ask | None
    starts_late: bool  # the agent is at work before any request
    asked_last: Ask | None  # if that is another request
    cut_short: Fact | None  # why the last reply is not the ending
    last_reply: Reply | None
    pull_requests: tuple[Fact, ...]
    last_test: Fact | None
    troubles: tuple[Fact, ...]
    lacks_subagents: bool  # it delegated work, and no sub-agent's transcript was found

    @property
    def asked_as(self) -> str:
        return _ASKED_AS[self.asked.kind] if self.asked else "Asked"


def facts_of(session: Session) -> Facts:
    asked, calls = session.asked, calls_in_order(session)
    asks = list(session.main.asks())
    first, last = (asks[0], asks[-1]) if asks else (None, None)
    is_another = last and last != asked and last.kind in ("prompt", "command")
    work = next((e for e in session.main.events if isinstance(e, Reply | Call)), None)
    return Facts(
        asked=asked,
        starts_late=bool(first and work and work.line < first.line),
        asked_last=last if last and is_another and names_work(last.text) else None,
        cut_short=_cut_short(session, last.line if last else 0),
        last_reply=next(reversed(session.main.only(Reply)), None),
        pull_requests=tuple(_pull_requests(calls)),
        last_test=last_test(session),
        troubles=(*_errors(calls), *_stops(session)),
        lacks_subagents=all(thread.kind != "subagent" for thread in session.threads)
        and any(made.call.action == "delegate" and made.call.outcome == "ok" for made in calls),
    )


def _cut_short(session: Session, last_ask: int) -> Fact | None:
    for event in reversed(session.main.events):
        if isinstance(event, Reply):
            break
        if text := _ending_in(event, last_ask):
            return Fact(text, session.main.path, event.line)
    return None


def _ending_in(event: Event, last_ask: int) -> str:
    if isinstance(event, Call):
        return _STOPPED.get(event.outcome, _UNFINISHED).format(f"`{event.tool}`")
    if isinstance(event, Notice) and event.kind == "interruption":
        return "You interrupted the agent, and no reply follows."
    if isinstance(event, Notice) and event.kind == "api_error":
        return f"The record stops at an error from the provider: {shorten(event.text, 120)}"
    is_unanswered = isinstance(event, Turn) and event.kind != "command" and event.line == last_ask
    return "No reply to your last message is recorded." if is_unanswered else ""


def _pull_requests(calls: list[Made]) -> Iterator[Fact]:
    for made in calls:
        is_opened = " create" in made.call.target and _OPENS_ONE.search(made.call.target)
        if is_opened and made.call.outcome == "ok" and "already exists" not in made.output:
            yield from (
                Fact(address, made.path, made.call.line)
                for address in _PULL_REQUEST.findall(made.output)[:1]
            )


def _errors(calls: list[Made]) -> Iterator[Fact]:
    """Those that came most often, and then latest."""
    same: dict[str, list[Made]] = defaultdict(list)
    for made in calls:
        if made.call.outcome != "failed" or _only_looks(made.call):
            continue
        error = error_line(made.output)
        if " " in error and reads_as_an_error(error) and not _SOURCE_LINE.match(error):
            same[untimed(error)].append(made)
    # A test that failed once and was run again is how work is checked, and is often meant to fail.
    last = next((made for made in reversed(calls) if runs_tests(made.call)), None) if same else None
    rerun = {f[0].call.key for f in same.values() if f[0] is not last and runs_tests(f[0].call)}
    latest_first = [
        (error, failures)
        for error, failures in reversed(same.items())
        if failures[1:] or failures[0].call.key not in rerun or lasting_error(failures[0].call)
    ]
    for error, failures in sorted(latest_first, key=lambda each: -len(each[1]))[:MOST_ERRORS]:
        first = failures[0]
        subject = count_of(len(failures), "call") if failures[1:] else _called(first.call)
        line = first.call.result.line if first.call.result else first.call.line
        yield Fact(f"{subject} failed with “{shorten(error, 140)}”", first.path, line)


def _only_looks(call: Call) -> bool:
    """Not finding a file is an answer."""
    is_shell = call.action == "shell"
    return is_shell and all(step[0] in LOOKING for step in steps_of(call.target))


def _called(call: Call) -> str:
    """Of several steps, the record does not say which one failed."""
    steps = steps_of(call.target) if call.action == "shell" else []
    if len(steps) == 1:
        program, *rest = steps[0]
        return f"`{' '.join([program, *takewhile(_SUBCOMMAND.fullmatch, rest[:2])])}`"
    return "A command" if call.action == "shell" or is_a_poll(call) else f"`{call.tool}`"


def _stops(session: Session) -> Iterator[Fact]:
    main = session.main
    refusals = [turn for turn in session.turns if turn.kind == "rejection"]
    for turn in refusals[:MOST_ERRORS]:
        sure = "It seems that you" if turn.heuristic else "You"
        yield Fact(f"{sure} stopped a call: “{shorten(turn.text, 200)}”", main.path, turn.line)
    if denied := [call for call in main.only(Call) if call.outcome == "denied"]:
        calls = count_of(len(denied), "call was", "calls were")
        yield Fact(f"{calls} blocked by a setting, a hook or a sandbox", main.path, denied[0].line)
    for kind, noun in (("api_error", "provider error"), ("hook_error", "hook error")):
        if notices := [each for each in main.only(Notice) if each.kind == kind]:
            error = error_line(notices[0].text)
            quote = f", first “{shorten(error, 100)}”" if reads_as_an_error(error) else ""
            yield Fact(f"{count_of(len(notices), noun)}{quote}", main.path, notices[0].line)
