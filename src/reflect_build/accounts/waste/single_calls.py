"""Calls that failed or were refused, outside any episode."""

from collections.abc import Iterator
from typing import NamedTuple

from reflect_build.accounts.calls import error_line, found_nothing, label, quoted_error
from reflect_build.accounts.waste.ledger import Ledger
from reflect_build.accounts.waste.rows import Cause, Landing, WasteKind, WasteRow
from reflect_build.records.session import Call, Outcome, Result, Turn
from reflect_build.text.plain import shorten


class _Verdict(NamedTuple):
    cause: Cause
    verb: str
    kind: WasteKind
    lands: Landing
    fix: str


OWN_SLIP = "Between the agent and its tool, which says what is wrong."
_WRITE_IT_DOWN = "If your reason will hold, write it down, so that the agent does not try."
_VERDICTS: dict[Outcome, _Verdict] = {
    "misuse": _Verdict("failed call", "was refused by the tool", "real", "accepted", OWN_SLIP),
    "cancelled": _Verdict(
        "failed call", "was cancelled", "real", "accepted", "The cause lay outside the call."
    ),
    # A failing test or build is often the information that was wanted.
    "failed": _Verdict(
        "failed call",
        "failed",
        "arguable",
        "accepted",
        "A failure is often informative.",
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
_DECLINED = _Verdict(
    "denial", "was declined by you", "arguable", "accepted", "Declining is one way to answer."
)
_UNEXPLAINED = "You gave no reason with it, so there is nothing to write down."
_BUILT_IN = _Verdict(
    "denial", "was blocked by the agent's program", "arguable", "accepted", OWN_SLIP
)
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
        if found_nothing(call):
            continue
        verdict, charge = _verdict(call, result), ledger.take_call(call)
        if verdict.fix == _WRITE_IT_DOWN and result.line not in reasons:
            verdict = verdict._replace(lands="accepted", fix=_UNEXPLAINED)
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


def _verdict(call: Call, result: Result) -> _Verdict:
    if call.tool == "Skill" and result.outcome == "failed":
        return _BROKEN_SKILL
    if call.action == "ask" and result.outcome == "rejected":
        return _DECLINED
    if result.outcome == "denied" and error_line(result.text).startswith("Blocked: sleep"):
        return _BUILT_IN
    return _VERDICTS[result.outcome]


def _detail(result: Result, reason: str | None, project: str | None) -> str:
    if reason:
        return f": “{shorten(reason, 110)}”"
    if result.outcome in ("failed", "misuse", "denied", "cancelled") and result.text:
        return quoted_error(result, project)
    return ""
