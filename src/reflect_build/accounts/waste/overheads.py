"""Smaller causes: lost sub-agents, repeated reads, API retries and idle time."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from reflect_build.accounts.calls import label
from reflect_build.accounts.timeline import Wait
from reflect_build.accounts.waste.ledger import Ledger
from reflect_build.accounts.waste.rows import WasteKind, WasteRow, in_minutes
from reflect_build.records.clock import seconds_between
from reflect_build.records.figures import dollars, duration, local_time
from reflect_build.records.session import Call, Compaction, Notice, Reply
from reflect_build.text.plain import count_of, shorten

_WAITS: dict[Wait, tuple[str, WasteKind, str]] = {
    "stall": (
        "Stall: dispatched work sat unanswered until you spoke",
        "real",
        "Have the agent check on dispatched work, or give the work a deadline.",
    ),
    "background": (
        "The agent waited for background work",
        "structural",
        "A cost of working in the background.",
    ),
    "silence": (
        "Nothing was recorded in the middle of the agent's turn",
        "arguable",
        "It could be long thinking, a sleeping machine, a rate limit or a dropped connection.",
    ),
}


def lost_subagents(ledger: Ledger) -> Iterator[WasteRow]:
    """One that stopped without reporting, while its parent went on."""
    thread, parent = ledger.thread, ledger.session.main.events
    if thread.kind != "subagent" or not thread.requests or not thread.events or not parent:
        return
    first, last = thread.events[0], thread.events[-1]
    reported = isinstance(last, Reply) or any(call.tool == "SendMessage" for call in ledger.calls)
    went_on = (seconds_between(last.at, parent[-1].at) or 0) > 60
    if not reported and went_on and not ledger.in_episode(first.line):
        charge = ledger.take_episode(first.line, ledger.last_line)
        minutes = in_minutes(seconds_between(first.at, last.at))
        yield WasteRow(
            cause="lost sub-agent",
            what=f"The sub-agent “{thread.description or thread.name}” stopped without reporting",
            kind="real",
            usd=charge.usd,
            minutes=minutes,
            agent_minutes=minutes,
            derivation=charge.derivation,
            fix="Give sub-agents smaller briefs, and resume one that is cut off.",
            lands="to-do",
            evidence=(ledger.place(last.line),),
        )


def repeated_reads(ledger: Ledger) -> Iterator[WasteRow]:
    """The same read with the same result, while the first was still in context."""
    seen: dict[tuple[str, str], str] = {}
    repeats: dict[str, list[Call]] = defaultdict(list)
    for event in ledger.thread.events:
        if isinstance(event, Compaction):
            seen = {}
        elif isinstance(event, Call) and event.action == "edit":
            seen = {read: text for read, text in seen.items() if read[0] != event.target}
        elif isinstance(event, Call) and (event.action, event.outcome) == ("read", "ok"):
            read = event.target, repr(sorted(event.arguments.items()))
            text = event.result.text if event.result else ""
            if text and seen.get(read) == text and not ledger.in_episode(event.line):
                repeats[event.target].append(event)
            seen[read] = text
    for calls in repeats.values():
        shares = [charge.usd for charge in map(ledger.take_call, calls) if charge.usd is not None]
        usd = sum(shares) if shares else None
        yield WasteRow(
            cause="repeated read",
            call=label(calls[0], ledger.session.project),
            what=f"was read {count_of(len(calls), 'more time')}, unchanged",
            kind="arguable",
            usd=usd,
            derivation=(
                "each call's share of its response:"
                f" {' + '.join(map(dollars, shares[:8])) or 'none'}{' + …' * (len(shares) > 8)}"
                f" = {dollars(usd)}"
            ),
            fix="Tell the agent not to read a file again unless it has changed.",
            lands="to-do",
            evidence=tuple(ledger.place(call.line) for call in calls),
        )


def api_retries(ledger: Ledger) -> Iterator[WasteRow]:
    """Failed requests are not billed, so they cost only time."""
    by_kind = groupby(ledger.thread.events, lambda e: isinstance(e, Notice) and e.kind)
    runs = [(kind == "api_error", list(run)) for kind, run in by_kind]
    for index, (is_error, errors) in enumerate(runs):
        if not is_error or ledger.in_episode(errors[0].line):
            continue
        after = runs[index + 1][1][0] if index + 1 < len(runs) else errors[-1]
        ended = after if isinstance(after, Reply | Call) else errors[-1]
        seconds = seconds_between(errors[0].at, ended.at)
        texts = dict.fromkeys(e.text for e in errors if isinstance(e, Notice) and e.text)
        said = ": " * bool(texts) + "; ".join(shorten(text, 80) for text in texts)
        yield WasteRow(
            cause="API retry",
            what=(f"The API failed {count_of(len(errors), 'time')}{shorten(said, 120)}"),
            kind="structural",
            usd=None,
            minutes=in_minutes(seconds),
            agent_minutes=in_minutes(seconds),
            derivation=(
                f"from the first error on line {errors[0].line} to line"
                f" {ended.line} = {duration(seconds)}"
            ),
            fix="A failed request is not billed.",
            lands="accepted",
            evidence=tuple(ledger.place(error.line) for error in errors),
        )


def idle_time(ledger: Ledger) -> Iterator[WasteRow]:
    """Long gaps in which nothing moved. Waiting for the owner, to speak or to permit, is none."""
    # Sub-agents wait side by side with the main thread, so their gaps would count twice.
    for gap in ledger.gaps if ledger.thread.kind == "main" else ():
        if gap.wait not in _WAITS or ledger.in_episode(gap.line):
            continue
        what, kind, fix = _WAITS[gap.wait]
        pattern = "%H:%M:%S" if gap.seconds < 12 * 3600 else "%d %b %H:%M"
        start, end = local_time(gap.start, pattern), local_time(gap.end, pattern)
        yield WasteRow(
            cause="idle time",
            what=what,
            kind=kind,
            usd=None,
            minutes=in_minutes(gap.seconds),
            derivation=f"no record from {start} to {end} = {duration(gap.seconds)}",
            agent_minutes=0,
            fix=fix,
            lands="to-do" if gap.wait == "stall" else "accepted",
            evidence=(ledger.place(gap.line),),
        )
