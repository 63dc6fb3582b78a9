"""Calls that failed or were refused, outside any retry loop."""

from collections.abc import Iterator
from typing import NamedTuple

from reflect_build.accounts.calls import error_line, label, relative_to
from reflect_build.accounts.waste.ledger import Ledger
from reflect_build.accounts.waste.rows import Cause, WasteKind, WasteRow
from reflect_build.records.session import Outcome, Result, Turn
from reflect_build.records.text import shorten


class _Verdict(NamedTuple):
    cause: Cause
    verb: str
    kind: WasteKind
    fix: str


_VERDICTS: dict[Outcome, _Verdict] = {
    "misuse": _Verdict(
        "failed call", "was refused by the tool", "real", "If it recurs, add a rule for the agent."
    ),
    "cancelled": _Verdict(
        "failed call", "was cancelled", "real", "Accept: a call made beside it failed."
    ),
    # A failing test or build is often the information that was wanted.
    "failed": _Verdict(
        "failed call", "failed", "arguable", "Accept if it was a check; else note what works."
    ),
    "rejected": _Verdict(
        "denial", "was rejected by you", "real", "If the reason will hold, write it down."
    ),
    "interrupted": _Verdict(
        "denial", "was interrupted by you", "real", "If the reason will hold, write it down."
    ),
    "denied": _Verdict(
        "denial", "was denied by policy", "arguable", "Allow it, or say that it is off limits."
    ),
}


def failed_and_denied_calls(ledger: Ledger) -> Iterator[WasteRow]:
    reasons = {
        turn.line: turn.text for turn in ledger.thread.only(Turn) if turn.kind == "rejection"
    }
    for call in ledger.calls:
        result = call.result
        if result is None or result.outcome == "ok":
            continue
        if call.failed and call.key in ledger.explained:
            continue
        verdict = _VERDICTS[result.outcome]
        in_loop = call.key in ledger.explained
        charge = ledger.take_call(call)
        yield WasteRow(
            cause=verdict.cause,
            call=label(call, ledger.project),
            what=verdict.verb + _detail(result, reasons.get(result.line), ledger.project),
            kind=verdict.kind,
            usd=charge.usd,
            minutes=None,
            derivation="counted in the retry loop around it" if in_loop else charge.derivation,
            fix=verdict.fix,
            evidence=(ledger.place(call.line),),
        )


def _detail(result: Result, reason: str | None, project: str | None) -> str:
    if reason:
        return f": “{shorten(reason, 110)}”"
    if result.outcome in ("failed", "misuse", "denied") and result.text:
        return f": {shorten(relative_to(error_line(result.text), project), 110)}"
    return ""
