"""Long gaps in which nothing moved. Waiting for the owner to speak is not one of them."""

from collections.abc import Iterator

from reflect_build.accounts.calls import label
from reflect_build.accounts.timeline import Wait, gaps
from reflect_build.accounts.waste.ledger import Ledger
from reflect_build.accounts.waste.rows import WasteKind, WasteRow, in_minutes
from reflect_build.records.figures import duration, local_time
from reflect_build.records.session import Call

_WAITS: dict[Wait, tuple[str, WasteKind, str]] = {
    "stall": (
        "Stall: dispatched work sat unanswered until you spoke",
        "real",
        "Have the agent check on dispatched work, or give the work a deadline.",
    ),
    "call": (
        "was running, or waiting at a permission prompt",
        "arguable",
        "Allow the call in advance, or run it in the background.",
    ),
    "background": (
        "The agent waited for background work",
        "structural",
        "Accept, or give it something else to do meanwhile.",
    ),
    "silence": (
        "Nothing was recorded in the middle of the agent's turn",
        "arguable",
        "Check for a sleeping machine, a rate limit or a dropped connection.",
    ),
}


def idle_time(ledger: Ledger) -> Iterator[WasteRow]:
    # Sub-agents wait side by side with the main thread, so their gaps would count twice.
    for gap in gaps(ledger.thread) if ledger.thread.kind == "main" else ():
        if gap.wait not in _WAITS:
            continue
        what, kind, fix = _WAITS[gap.wait]
        call = (
            label(gap.event, ledger.project)
            if gap.wait == "call" and isinstance(gap.event, Call)
            else ""
        )
        pattern = "%H:%M:%S" if gap.seconds < 12 * 3600 else "%d %b %H:%M"
        start, end = local_time(gap.start, pattern), local_time(gap.end, pattern)
        yield WasteRow(
            cause="idle time",
            call=call,
            what=what,
            kind=kind,
            usd=None,
            minutes=in_minutes(gap.seconds),
            derivation=f"no record from {start} to {end} = {duration(gap.seconds)}",
            fix=fix,
            evidence=(ledger.place(gap.line),),
        )
