"""The same attempt failing again and again, with no word from the owner between."""

from collections.abc import Iterator

from reflect_build.accounts.calls import (
    error_line,
    found_nothing,
    job_of,
    label,
    quoted_error,
    untimed,
)
from reflect_build.accounts.waste.ledger import Ledger, on_lines
from reflect_build.accounts.waste.rows import Landing, WasteRow, in_minutes
from reflect_build.accounts.waste.single_calls import OWN_SLIP
from reflect_build.records.session import Call, Event, Turn
from reflect_build.text.plain import one_line

MAX_CALLS_BETWEEN = 8


def retry_loops(ledger: Ledger) -> Iterator[WasteRow]:
    events = [event for event in ledger.thread.events if isinstance(event, Call | Turn)]
    for index, first in enumerate(events):
        if isinstance(first, Call) and first.failed and not ledger.in_episode(first.line):
            if found_nothing(first):
                continue
            failures = _repeats(first, (events[i] for i in range(index + 1, len(events))))
            # Calls made side by side in one response are not retries of each other.
            if len({call.request for call in failures}) > 1:
                yield _row(ledger, failures)


def _repeats(first: Call, later: Iterator[Event]) -> list[Call]:
    failures, between = [first], 0
    for call in later:
        if not isinstance(call, Call) or between > MAX_CALLS_BETWEEN:
            break
        if call.failed and (_same_call(first, call) or _same_error(first, call)):
            failures, between = [*failures, call], 0
        elif _same_call(first, call) and call.outcome == "ok":
            break
        else:
            between += 1
    return failures


def _same_call(one: Call, other: Call) -> bool:
    if (one.tool, one_line(one.target)) != (other.tool, one_line(other.target)):
        return False
    if one.target and one.action != "edit":
        return True
    # Two edits of one file are different attempts, unless they change or hit the same thing.
    return one.arguments == other.arguments or not other.failed or _error(one) == _error(other)


def _same_error(one: Call, other: Call) -> bool:
    """A command that was reworded, and failed in the same way."""
    return (
        one.action == other.action == "shell"
        and job_of(one.target) == job_of(other.target)
        and _error(one) == _error(other)
        and not _error(one).startswith("Exit code")
    )


def _error(call: Call) -> str:
    return untimed(error_line(call.result.text)) if call.result else ""


def _advice(failures: list[Call], *, changed: bool, is_one_error: bool) -> tuple[Landing, str]:
    if all(call.outcome == "misuse" for call in failures):
        return "accepted", OWN_SLIP
    if not changed and not is_one_error:
        return "accepted", "The error changed, so the tries were getting somewhere."
    if not changed:
        return "to-do", "When an error repeats, find its cause and write it down for the agent."
    if len(failures) > 2 and is_one_error:
        return "to-do", "Have the agent find the cause when an edit leaves the error unchanged."
    return "accepted", "Editing and trying again is how a fix is found."


def _row(ledger: Ledger, failures: list[Call]) -> WasteRow:
    first, last = failures[0], failures[-1]
    span = on_lines(ledger.calls, first.line, last.line)
    changed = any(call.action == "edit" and call.outcome == "ok" for call in span)
    ending = last.result or last
    charge = ledger.take_episode(first.line, ending.line, (first.at, ending.at))
    waits = ledger.gaps_within(first.line, ending.line)
    reworded = any(one_line(call.target) != one_line(first.target) for call in failures)
    is_one_error = len(set(map(_error, failures))) == 1
    lands, fix = _advice(failures, changed=changed, is_one_error=is_one_error)
    error = quoted_error(last.result, ledger.session.project) if last.result else ""
    return WasteRow(
        cause="retry loop",
        call=label(first, ledger.session.project),
        what=f"failed {len(failures)} times{' in different wordings' * reworded},"
        f" {'with edits' if changed else 'with no edit'} between"
        f"{'' if is_one_error else ' (the last is quoted)'}{error}",
        kind="real" if is_one_error and not changed else "arguable",
        usd=charge.usd,
        minutes=in_minutes(sum(gap.seconds for gap in waits)),
        agent_minutes=in_minutes(sum(gap.seconds for gap in waits if gap.wait == "agent")),
        derivation=charge.derivation,
        lands=lands,
        fix=fix,
        evidence=tuple(ledger.place(call.line) for call in failures),
    )
