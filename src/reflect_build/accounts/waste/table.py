"""A session's waste table."""

from collections.abc import Callable, Iterator

from reflect_build.accounts.tariffs import PriceList
from reflect_build.accounts.timeline import gaps
from reflect_build.accounts.waste.carried import earlier_tasks, large_outputs, long_contexts
from reflect_build.accounts.waste.context import Context
from reflect_build.accounts.waste.ledger import Ledger
from reflect_build.accounts.waste.loops import retry_loops
from reflect_build.accounts.waste.overheads import (
    api_retries,
    idle_time,
    lost_subagents,
    repeated_reads,
)
from reflect_build.accounts.waste.owner_loops import owner_loops
from reflect_build.accounts.waste.prefix import fixed_prefix, rules_and_tools
from reflect_build.accounts.waste.rewrites import cache_rewrites
from reflect_build.accounts.waste.rows import WasteRow, dearest_first
from reflect_build.accounts.waste.single_calls import failed_and_denied_calls
from reflect_build.records.session import Call, Session
from reflect_build.text.plain import count_of

Detector = Callable[[Context], Iterator[WasteRow]]


def _of_the_ledger(detect: Callable[[Ledger], Iterator[WasteRow]]) -> Detector:
    return lambda context: detect(context.ledger)


# Earlier detectors have first claim on the spend.
DETECTORS: tuple[Detector, ...] = (
    *map(_of_the_ledger, (owner_loops, lost_subagents, retry_loops)),
    cache_rewrites,
    earlier_tasks,
    long_contexts,
    *map(_of_the_ledger, (failed_and_denied_calls, repeated_reads, api_retries, idle_time)),
    large_outputs,
    rules_and_tools,
    fixed_prefix,
)


def waste_table(
    session: Session, prices: PriceList, *, has_runs: bool = False
) -> tuple[WasteRow, ...]:
    """Dearest first. With no waste, one row says what was searched."""
    ledgers = [Ledger(thread, session, prices) for thread in session.threads]
    if ledgers and ledgers[0].thread.kind == "main":
        ledgers[0].delegates = ledgers[1:]
    rows = [row for each in map(Context, ledgers) for detect in DETECTORS for row in detect(each)]
    rows.sort(key=dearest_first)
    return tuple(rows) or (nothing_found(session, has_runs),)


def nothing_found(session: Session, has_runs: bool) -> WasteRow:
    calls = sum(len(thread.only(Call)) for thread in session.threads)
    return WasteRow(
        cause="none",
        what="No waste found" + " in the transcript; its run record is counted apart" * has_runs,
        kind="control",
        usd=None,
        derivation=f"searched {count_of(calls, 'call')} for failures, loops and repeats,"
        f" {count_of(len(session.turns), 'turn')} for complaints,"
        f" {count_of(len(session.requests), 'response')} for cache misses and carried context, and"
        f" {count_of(len(gaps(session.main)), 'gap')} for idle time",
        fix="Nothing to fix.",
        lands="accepted",
        evidence=(),
    )
