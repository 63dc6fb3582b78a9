"""The owner reporting, turn after turn, that it still does not work."""

from collections.abc import Iterator

from reflect_build.accounts.waste.ledger import Ledger
from reflect_build.accounts.waste.rows import WasteRow, in_minutes
from reflect_build.records.figures import duration
from reflect_build.records.session import Turn
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import shorten

LONGEST_BREAK_S = 1_800
_FAULT = (
    r"(?:(?:does|did|is|was)(?: not|n['’]?t) (?:\w+ )?(?:work|help|fix|load|start"
    r"|build)|not working|broken|fail(?:s|ing|ed))"
)
_COMPLAINT = regex(rf"(?i)\b{_FAULT}|\b(?:getting|got|see|seeing) (?:\w+ ){{0,2}}errors?\b")
_AGAIN = regex(
    r"(?i)\bstill (?!(?:\w+ ){0,2}(?:not|don['’]?t) (?:\w+ )?(?:sure|clear|understand|know))"
    rf"(?:\w+ ){{0,2}}(?:{_FAULT}|no\b|not\b|get|see|the same"
    r"|crash|wrong|nothing|error|does ?n|can)"
    r"|\bsame (?:error|problem|issue)\b|\bno (?:luck|change|difference)\b"
    r"|^(?:nope|same (?:thing|result))\b|^(?:(?:hm+|ok|no)\W+)?(?:it(?:['’]?s| is)? )?still\b"
    r"|\b(?:work|help)(?:ed|s)? either\b|\b(?:fails|failed|broken) again\b"
)
_EXASPERATION = regex(r"(?i)\b(?:annoying|ugh+|argh+|f[fg]s|wtf|are you sure)\b")
_RELIEF = regex(r"(?i)\b(?:that (?:fixed|worked|did it)|works now|now (?:it )?works)\b")
_PASTED_ERROR = regex(r"(?i)\n.*(?:error|traceback|exception|failed|blocked|fatal)")


def owner_loops(ledger: Ledger) -> Iterator[WasteRow]:
    turns = [t for t in ledger.thread.only(Turn) if t.kind in ("prompt", "queued", "command")]
    breaks = [gap.line for gap in ledger.gaps if gap.seconds > LONGEST_BREAK_S]
    index = 0
    while index < len(turns):
        end = index + 1
        stop = next((line for line in breaks if line > turns[index].line), ledger.last_line + 1)
        if reports_a_fault(turns[index]):
            while end < len(turns) and turns[end].line < stop and _keeps_on(turns[end]):
                end += 1
        reports = turns[index:end]
        last = min(stop, turns[end].line if end < len(turns) else stop) - 1
        is_loop = last > reports[0].line and _is_one_fault([t.text[:300] for t in reports[1:]])
        if is_loop:
            yield _row(ledger, reports, last)
        index = end if is_loop else index + 1


def reports_a_fault(turn: Turn) -> bool:
    return bool(_COMPLAINT.search(opening := turn.text[:300]) or _AGAIN.search(opening))


def says_it_persists(turn: Turn) -> bool:
    return bool(_AGAIN.search(turn.text[:300]))


def _is_one_fault(later: list[str]) -> bool:
    """Different faults in a row are only a list, unless the owner says or shows otherwise."""
    return any(map(_AGAIN.search, later)) or (
        len(later) > 1 and any(map(_EXASPERATION.search, later))
    )


def _keeps_on(turn: Turn) -> bool:
    if turn.kind == "command" or _RELIEF.search(turn.text[:300]):
        return False
    said = (pattern.search(turn.text[:300]) for pattern in (_AGAIN, _COMPLAINT, _EXASPERATION))
    return any(said) or bool(_PASTED_ERROR.search(turn.text[:2_000]))


def _row(ledger: Ledger, reports: list[Turn], last: int) -> WasteRow:
    first = reports[0]
    within = ledger.gaps_within(first.line, last)
    elapsed = sum(gap.seconds for gap in within)
    agent = sum(gap.seconds for gap in within if gap.wait == "agent")
    typing = sum(gap.seconds for gap in within if isinstance(gap.event, Turn))
    rest = elapsed - agent - typing
    charge = ledger.take_episode(first.line, last, (first.at, within[-1].end if within else None))
    return WasteRow(
        cause="owner loop",
        what=(
            f"You reported {len(reports)} times that it did not work,"
            f" from “{shorten(first.text, 80)}”"
        ),
        kind="real",
        usd=charge.usd,
        minutes=in_minutes(elapsed) if within else None,
        agent_minutes=in_minutes(agent) if within else None,
        derivation=f"{charge.derivation}; {duration(agent)} of the agent's"
        f" + {duration(typing)} waiting for your messages"
        + (f" + {duration(rest)} of permission prompts and other waits" if rest >= 1 else ""),
        fix="Give the agent a way to see the failure and check a fix itself.",
        lands="to-do",
        evidence=tuple(ledger.place(turn.line) for turn in reports),
    )
