"""Long gaps in which nothing moved. Waiting for the owner, to speak or to permit, is none."""

from collections.abc import Iterator

from reflect_build.accounts.timeline import Wait
from reflect_build.accounts.waste.ledger import Ledger
from reflect_build.accounts.waste.rows import WasteKind, WasteRow, in_minutes
from reflect_build.records.figures import duration, local_time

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
        "Usually a sleeping machine, a rate limit or a dropped connection.",
    ),
}


def idle_time(ledger: Ledger) -> Iterator[WasteRow]:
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
