"""The preview: how far the sweep saw, what it recommends, and where every candidate ended."""

from collections import Counter

from reflect_build.cli.output import Output
from reflect_build.records.findings import Candidate, Evidence, Horizon, Plan
from reflect_build.records.session import short_id
from reflect_build.records.text import count_of, one_line, shorten

_HEADER = ("#", "Candidate", "Evidence", "→ Destination", "Tier", "Edit")
_EDITS = {
    "create": "new page",
    "append": "append",
    "conflict": "conflict block",
    "register": "register",
}
_ADVICE_COLOURS = {"approve": "green", "defer": "yellow", "strike": "red"}
_SIX_COLUMNS_FROM = 150


def show_preview(plan: Plan, output: Output) -> None:
    output.say(horizon_line(plan.horizon), bold=True)
    for note in plan.notes:
        output.say(note)
    proposed, seen = plan.with_status("proposed"), plan.with_status("seen")
    output.say()
    if proposed:
        output.say("Recommendation", bold=True)
        for c in proposed:
            output.say(
                f"  {c.n} {c.advice} — {c.reason}", colour=_ADVICE_COLOURS[c.advice or "defer"]
            )
        output.say()
        show_table(proposed, output)
    else:
        output.say("Nothing to propose in the visible span.")
    output.say(f"Seen, not proposed ({len(seen)}){':' if seen else ''}", bold=True)
    for candidate in seen:
        output.say(f"  {candidate.n}. {shorten(candidate.claim, 110)} — {candidate.reason}")
    _show_discards(plan.with_status("discarded"), output)


def horizon_line(horizon: tuple[Horizon, ...]) -> str:
    if not horizon:
        return "Reflect — no session to sweep."
    visible, recorded = sum(h.visible for h in horizon), sum(h.recorded for h in horizon)
    first = horizon[0]
    where = (
        f"session {short_id(first.session)}" if len(horizon) == 1 else f"{len(horizon):,} sessions"
    )
    start = f", from turn 1 (“{first.opening}”)" if len(horizon) == 1 and first.opening else ""
    line = f"Reflect — read {visible:,} of {count_of(recorded, 'turn')} in {where}{start}."
    if unchecked := sum(h.control == "none" for h in horizon):
        line += (
            f" {count_of(unchecked, 'transcript')} deleted: read from the digest, with no control."
        )
    return line


def show_table(candidates: list[Candidate], output: Output) -> None:
    rows = [_cells(candidate) for candidate in candidates]
    if output.is_terminal:
        _terminal_table(rows, output)
    else:
        for row in (_HEADER, ["---"] * len(_HEADER), *rows):
            output.say(f"| {' | '.join(_markdown_cell(cell) for cell in row)} |")
    output.say()


def _cells(candidate: Candidate) -> list[str]:
    route, dedup = candidate.route, candidate.dedup
    claim = one_line(candidate.claim)
    if dedup and dedup.hits and dedup.verdict != "new":
        hit = dedup.hits[0]
        how = "Contradicts" if dedup.verdict == "conflict" else "Unresolved: close to"
        claim += f"\n{how} {hit.page}:{hit.line}, “{shorten(hit.text, 160)}”"
    more = len(candidate.evidence) - 1
    return [
        str(candidate.n),
        claim,
        _evidence(candidate.evidence[0]) + (f" (+{more} more)" if more else ""),
        f"{route.destination}\n({route.rule})" if route else "",
        candidate.tier or "",
        _EDITS[route.edit] if route else "",
    ]


def _evidence(evidence: Evidence) -> str:
    speaker = f"{evidence.speaker} (heuristic)" if evidence.heuristic else evidence.speaker
    holder = evidence.session if evidence.speaker == "log" else short_id(evidence.session)
    return f"{speaker}, {holder} line {evidence.line}: “{shorten(evidence.quote, 140)}”"


def _markdown_cell(cell: str) -> str:
    return cell.replace("|", "\\|").replace("\n", " ")


def _terminal_table(rows: list[list[str]], output: Output) -> None:
    from rich import box
    from rich.table import Column, Table
    from rich.text import Text

    is_wide = output.console.width >= _SIX_COLUMNS_FROM
    header = _HEADER if is_wide else ("#", "Candidate, evidence → destination", "Tier, edit")
    columns = (Column(name, overflow="fold") for name in header)
    table = Table(*columns, box=box.HORIZONTALS, show_lines=True, pad_edge=False)
    for n, claim, evidence, destination, tier, edit in rows:
        statement, _, caveat = claim.partition("\n")
        page, _, rule = destination.partition("\n")
        candidate = Text.assemble((statement, "bold"), (f"\n{caveat}" if caveat else "", "yellow"))
        place = Text.assemble((page, "cyan"), (f" {rule}", "dim"))
        if is_wide:
            table.add_row(n, candidate, evidence, place, tier, edit)
        else:
            table.add_row(
                n, Text.assemble(candidate, f"\n{evidence}\n→ ", place), f"{tier}\n{edit}"
            )
    output.console.print(table)


def _show_discards(discarded: list[Candidate], output: Output) -> None:
    counts = Counter(candidate.discard for candidate in discarded)
    tally = ", ".join(f"{why} ×{count}" for why, count in counts.most_common())
    output.say(f"Discarded: {len(discarded)}{f' ({tally})' if tally else ''}", bold=True)
    for candidate in discarded:
        output.say(f"  {shorten(candidate.claim, 80)} — {candidate.reason}")
