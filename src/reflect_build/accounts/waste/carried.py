"""What was read again at every step: an earlier task, a long history, large outputs."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from reflect_build.accounts.calls import label
from reflect_build.accounts.waste.context import (
    REBUILT_TOKENS,
    SUMMARY_TOKENS,
    Context,
    Remedy,
    cost_of,
    net_of,
)
from reflect_build.accounts.waste.ledger import on_lines
from reflect_build.accounts.waste.rows import WasteRow
from reflect_build.accounts.waste.tasks import new_tasks, paths_in
from reflect_build.records.session import Call, Turn
from reflect_build.records.usage import Request
from reflect_build.text.plain import clipped_parts, count_of, shorten, unclipped_length

LONG_TOKENS = 150_000
LARGE_OUTPUT_TOKENS = 10_000
CARRIED_FROM_RESPONSES = 10
REPORT_TOKENS = 2_000  # what a sub-agent is taken to bring back


def earlier_tasks(context: Context) -> Iterator[WasteRow]:
    """After `/clear` the prefix is written again, and the agent has to find its bearings."""
    ledger, prefix = context.ledger, context.prefix
    for stretch in context.stretches if ledger.thread.kind == "main" else ():
        if stretch[-1].tokens.prompt < prefix + REBUILT_TOKENS:
            continue
        kept_from = prefix
        for task in new_tasks(ledger.thread, stretch[0].line, stretch[-1].line):
            later = [request for request in stretch if request.line > task.turn.line]
            if not later or len(later) == len(stretch) or not (rates := context.rates(later[0])):
                continue
            old = stretch[-len(later) - 1].tokens.prompt
            remedy = cost_of(rates, written=prefix + REBUILT_TOKENS)
            if old - kept_from < REBUILT_TOKENS:
                continue
            if context.price(later, kept_from, old).usd <= remedy.usd:
                continue
            carried = context.take(later, kept_from, old)
            yield WasteRow(
                cause="earlier task",
                what=f"“{shorten(task.turn.text, 80)}” looks like a new task, as {task.why}."
                f" It began on {old - kept_from:,} tokens of the work before it, which stayed for"
                f" {count_of(len(later), 'response')}",
                kind="arguable",
                usd=carried.usd,
                remedy_usd=remedy.usd,
                derivation=net_of(carried.usd, carried.derivation, remedy, "a new session"),
                fix="Start a new session for a new task.",
                lands="to-do",
                evidence=(ledger.place(task.turn.line),),
            )
            kept_from = old


def long_contexts(context: Context) -> Iterator[WasteRow]:
    """Only what lies beyond the limit is counted, though a compaction drops more than that."""
    ledger = context.ledger
    room = LONG_TOKENS - context.prefix - REBUILT_TOKENS
    for stretch in context.stretches:
        long = [request for request in stretch if request.tokens.prompt > LONG_TOKENS]
        if not long:
            continue
        first, peak = long[0].tokens.prompt, max(request.tokens.prompt for request in long)
        is_main = ledger.thread.kind == "main"
        usd = remedy_usd = None
        if rates := next(filter(None, map(context.rates, long)), None):
            times = 1 + (peak - first) // room
            each = cost_of(rates, read=first, output=SUMMARY_TOKENS, written=REBUILT_TOKENS)
            remedy = Remedy(times * each.usd, "each " * (times > 1) + each.derivation)
            if context.price(long, LONG_TOKENS).usd <= remedy.usd:
                continue
            carried = context.take(long, LONG_TOKENS)
            name = count_of(times, "compaction" if is_main else "hand-over")
            usd, remedy_usd = carried.usd, remedy.usd
            derivation = net_of(usd, carried.derivation, remedy, name)
        elif len(long) >= CARRIED_FROM_RESPONSES:
            beyond = sum(request.tokens.prompt - LONG_TOKENS for request in long)
            derivation = f"{beyond:,} tokens on {long[0].model}, which is unpriced"
        else:
            continue
        yield WasteRow(
            cause="long context",
            what=f"{'The' if is_main else 'A sub-agent’s'} context was over {LONG_TOKENS:,} tokens"
            f" for {count_of(len(long), 'response')}, and reached {peak:,}",
            kind="arguable",
            usd=usd,
            remedy_usd=remedy_usd,
            derivation=f"beyond the first {LONG_TOKENS:,} of each prompt, {derivation}",
            fix=f"Compact the conversation whenever it passes {LONG_TOKENS:,} tokens."
            if is_main
            else "Split a sub-agent's long job between several.",
            lands="to-do",
            evidence=(ledger.place(long[0].line),),
        )


def large_outputs(context: Context) -> Iterator[WasteRow]:
    """Measured by the growth of the prompt, since a transcript may hold only part of an output."""
    ledger, made = context.ledger, defaultdict(list)
    for call in ledger.calls:
        made[call.request].append(call)
    turns = ledger.thread.only(Turn)
    for stretch in context.stretches:
        for n, (before, after) in enumerate(pairwise(stretch), 2):
            start, end = before.tokens.prompt + before.tokens.output, after.tokens.prompt
            calls = made.get(before.key)
            if end - start < LARGE_OUTPUT_TOKENS or not calls or before.model != after.model:
                continue
            # An edit's own text, the owner's or the harness's could be what grew.
            is_output = any(map(_brings_text, calls)) and all(c.action != "edit" for c in calls)
            if not is_output or on_lines(turns, calls[0].line, after.line):
                continue
            later = stretch[n:]
            if context.price(later, start, end).responses >= CARRIED_FROM_RESPONSES:
                yield _output_row(context, calls, later, start, end)


def _output_row(
    context: Context, calls: list[Call], later: list[Request], start: int, end: int
) -> WasteRow:
    ledger, size = context.ledger, end - start
    carried = context.take(later, start, end)
    read = set().union(*map(paths_in, calls))
    edits = (c for c in on_lines(ledger.calls, calls[0].line, later[-1].line) if c.action == "edit")
    derivation, remedy, fix = carried.derivation, None, "A cost of how the work was shaped."
    can_delegate = ledger.thread.kind == "main" and all(map(_could_be_delegated, calls))
    if any(read & paths_in(edit) for edit in edits):
        fix = "The agent went on to edit a file that these calls name."
    elif can_delegate and (rates := context.rates(later[0])):
        report = REPORT_TOKENS * carried.responses
        remedy = cost_of(rates, read=report, output=REPORT_TOKENS, written=context.prefix)
        derivation = net_of(carried.usd, derivation, remedy, "a sub-agent and its report")
        fix = "Have a sub-agent read large outputs, or print only the part that is needed."
        if remedy.usd >= carried.usd:
            remedy, fix = None, "Handing it to a sub-agent would have cost more."
    longest = max(calls, key=lambda call: unclipped_length(call.result.text) if call.result else 0)
    beside = f"and {count_of(len(calls) - 1, 'call')} beside it " if calls[1:] else ""
    return WasteRow(
        cause="large output",
        call=label(longest, ledger.session.project),
        what=f"{beside}added about {size:,} tokens to the context, which stayed for"
        f" {count_of(len(later), 'more response')}",
        kind="arguable" if remedy else "structural",
        usd=carried.usd,
        remedy_usd=remedy.usd if remedy else None,
        derivation=derivation,
        fix=fix,
        lands="to-do" if remedy else "accepted",
        evidence=(ledger.place(longest.line),),
    )


def _brings_text(call: Call) -> bool:
    if call.tool in ("Skill", "ToolSearch", "write_stdin") or _could_be_delegated(call):
        return True
    return bool(call.result and len(clipped_parts(call.result.text)) > 1)


def _could_be_delegated(call: Call) -> bool:
    """Unlike a skill, a tool's definition or a sub-agent's report."""
    return call.action in ("read", "search", "shell") or call.tool.startswith("mcp__")
