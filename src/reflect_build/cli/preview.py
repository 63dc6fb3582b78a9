"""The preview: how far the sweep saw, what it recommends, and where every candidate ended."""

from collections import Counter

from reflect_build.cli.output import Output
from reflect_build.records.findings import Candidate, Evidence, Horizon, Plan
from reflect_build.records.session import short_id
from reflect_build.text.plain import count_of, one_line, shorten

_HEADER = ("#", "Candidate", "Evidence", "→ Destination", "Tier", "Edit")
_EDITS = {
    "create": "new page",
    "append": "append",
    "conflict": "conflict block",
    "recurrence": "note the recurrence",
    "rule": "sharpen the rule",
    "register": "register",
    "close": "close the issue",
    "reopen": "reopen the issue",
    "step": "add a step",
}
_HOW_CLOSE = {
    "conflict": "Contradicts",
    "unresolved": "Unresolved: close to",
    "recurred": "Recurred: already in",
}
_DISCARDS_LISTED = 8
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
        if duties := ", ".join(str(c.n) for c in proposed if c.is_preselected):
            output.say(
                f"  Any answer registers a defect ({duties}), unless it strikes or defers it."
            )
        output.say()
        show_table(proposed, output)
    else:
        output.say("Nothing to propose in the visible span.")
    output.say(f"Seen, not proposed ({len(seen)}){':' if seen else ''}", bold=True)
    for candidate in seen:
        output.say(f"  {candidate.n}. {shorten(candidate.claim, 110)} — {candidate.reason}")
    _show_discards(plan, output)
    output.say(plan.usage)
    output.say(f"{rules_line(proposed)} · critic: {plan.critic}")


def rules_line(proposed: list[Candidate]) -> str:
    rules = [c.route for c in proposed if c.route and c.route.edit == "rule"]
    cost = sum(rule.added_bytes for rule in rules if rule.always_on)
    return f"Proposed rules: {len(rules)}" + (f" · always-on cost +{cost:,} bytes" if rules else "")


def horizon_line(horizon: tuple[Horizon, ...]) -> str:
    if not horizon:
        return "Reflect — no session to sweep."
    earliest_first = horizon[::-1]
    first = next((h for h in earliest_first if h.opening), earliest_first[0])
    where = (
        f"session {short_id(first.session)}" if len(horizon) == 1 else f"{len(horizon):,} sessions"
    )
    start = f"from turn {first.first_visible} (“{first.opening}”)" if first.opening else ""
    caveats = "; ".join(dict.fromkeys(h.caveat for h in horizon if h.caveat))
    if any(h.visible is None for h in horizon):
        return (
            f"Reflect — visible {start or 'from the start'} of session"
            f" {short_id(first.session)}; earlier turns"
            f" may have been compacted. The boundary carries no control this run: {caveats}."
        )
    visible, recorded = sum(h.visible or 0 for h in horizon), sum(h.recorded for h in horizon)
    count = f"read {visible:,} of {count_of(recorded, 'turn')}"
    if first.control == "nonce":
        count = f"visible {visible:,} of {count_of(recorded, 'recorded turn')}"
    start = f", {start}" if start and len(horizon) == 1 else ""
    return f"Reflect — {count} in {where}{start}{'; ' + caveats if caveats else ''}."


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
        how = _HOW_CLOSE[dedup.verdict]
        claim += f"\n{how} {hit.page}:{hit.line}, “{shorten(hit.text, 160)}”"
    if candidate.issue:
        claim += f"\nTouches the known issue {shorten(candidate.issue, 120)}"
    if candidate.prevents and route and route.carries_a_signature:
        claim += f"\nWatches for {shorten(candidate.prevents, 100)}"
    edit = _EDITS[route.edit] if route else ""
    edit += f", +{route.added_bytes} bytes" if route and route.added_bytes else ""
    edit += ",\npreselected" if candidate.is_preselected else ""
    more = len(candidate.evidence) - 1
    return [
        str(candidate.n),
        claim,
        _evidence(candidate.evidence[0]) + (f" (+{more} more)" if more else ""),
        f"{route.destination}\n({route.rule})" if route else "",
        f"{candidate.tier}, hypothesis" if candidate.hypothesis else candidate.tier or "",
        edit,
    ]


def _evidence(evidence: Evidence) -> str:
    speaker = f"{evidence.speaker} (heuristic)" if evidence.heuristic else evidence.speaker
    holder = (
        evidence.session
        if evidence.speaker == "log" or evidence.holder != "session"
        else short_id(evidence.session)
    )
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


def _show_discards(plan: Plan, output: Output) -> None:
    """A cross-reflection lists every one in full, since a count would hide the dedup evidence."""
    discarded = plan.with_status("discarded")
    counts = Counter(candidate.discard for candidate in discarded)
    tally = ", ".join(f"{why} ×{count}" for why, count in counts.most_common())
    output.say(f"Discarded: {len(discarded)}{f' ({tally})' if tally else ''}", bold=True)
    listed = (
        discarded
        if plan.cross
        else [c for c in discarded if c.discard != "merged"][:_DISCARDS_LISTED]
    )
    for candidate in listed:
        claim = one_line(candidate.claim) if plan.cross else shorten(candidate.claim, 80)
        output.say(f"  {claim} — {candidate.reason}")
