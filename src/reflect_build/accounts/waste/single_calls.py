"""Calls that failed or were refused, outside any episode."""

from collections.abc import Iterator
from typing import NamedTuple

from reflect_build.accounts.calls import error_line, label, relative_to
from reflect_build.accounts.waste.ledger import Ledger
from reflect_build.accounts.waste.rows import Cause, Landing, WasteKind, WasteRow
from reflect_build.records.session import Outcome, Result, Turn
from reflect_build.text.plain import shorten


class _Verdict(NamedTuple):
    cause: Cause
    verb: str
    kind: WasteKind
    lands: Landing
    fix: str


_WRITE_IT_DOWN = "Write down the reasons that will hold, so that the agent does not try."
_VERDICTS: dict[Outcome, _Verdict] = {
    "misuse": _Verdict(
        "failed call",
        "was refused by the tool",
        "real",
        "to-do",
        "Add a rule for the misuse that recurs.",
    ),
    "cancelled": _Verdict(
        "failed call", "was cancelled", "real", "accepted", "A call made beside it failed."
    ),
    # A failing test or build is often the information that was wanted.
    "failed": _Verdict(
        "failed call", "failed", "arguable", "accepted", "A single failure is usually a check."
    ),
    "rejected": _Verdict("denial", "was rejected by you", "real", "to-do", _WRITE_IT_DOWN),
    "interrupted": _Verdict("denial", "was interrupted by you", "real", "to-do", _WRITE_IT_DOWN),
    "denied": _Verdict(
        "denial",
        "was denied by policy",
        "arguable",
        "to-do",
        "Allow it, or say that it is off limits.",
    ),
}
_BROKEN_SKILL = _Verdict(
    "failed call", "failed", "real", "known issue", "Register the skill's fault."
)


def failed_and_denied_calls(ledger: Ledger) -> Iterator[WasteRow]:
    reasons = {
        turn.line: turn.text for turn in ledger.thread.only(Turn) if turn.kind == "rejection"
    }
    for call in ledger.calls:
        result = call.result
        if result is None or result.outcome == "ok" or ledger.in_episode(call.line):
            continue
        is_broken = call.tool == "Skill" and result.outcome == "failed"
        verdict = _BROKEN_SKILL if is_broken else _VERDICTS[result.outcome]
        charge = ledger.take_call(call)
        yield WasteRow(
            cause=verdict.cause,
            call=label(call, ledger.session.project),
            what=verdict.verb + _detail(result, reasons.get(result.line), ledger.session.project),
            kind=verdict.kind,
            usd=charge.usd,
            derivation=charge.derivation,
            lands=verdict.lands,
            fix=verdict.fix,
            evidence=(ledger.place(call.line),),
        )


def _detail(result: Result, reason: str | None, project: str | None) -> str:
    if reason:
        return f": “{shorten(reason, 110)}”"
    if result.outcome in ("failed", "misuse", "denied") and result.text:
        return f": {shorten(relative_to(error_line(result.text), project), 110)}"
    return ""
