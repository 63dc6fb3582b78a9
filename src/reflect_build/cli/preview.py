"""The preview: the claims, how far the sweep saw, and where every other candidate ended."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from rich.cells import cell_len

from reflect_build.cli.output import Output, cut
from reflect_build.records.findings import Candidate, Dedup, Delivery, Evidence, Horizon, Plan
from reflect_build.records.session import short_id
from reflect_build.text.plain import count_of, shorten

ROWS = 22  # of 24, which leaves one for the question and one for the cursor
MOST_ON_A_SCREEN = 5
MOST_DIFF_LINES = 4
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
    "move": "change its way",
}
_HOW_CLOSE = {"conflict": "contradicts", "unresolved": "close to", "recurred": "came back despite"}
_ADVICE_COLOURS = {"approve": "green", "defer": "yellow", "strike": "red"}
_ALWAYS_ON = ("rule", "personal")
_SHORTEST_DESTINATION = 16


class _Line(NamedTuple):
    text: str = ""
    bold: bool = False
    colour: str | None = None


class _Caveat(NamedTuple):
    """Something that the owner must know before approving."""

    brief: str
    full: str


def show_preview(plan: Plan, output: Output) -> None:
    if output.as_json:
        return
    _show(_laid_out(plan, output), output)
    if output.verbose:
        show_the_rest(plan, output)
        output.paragraph(plan.usage)
        output.paragraph(f"{rules_line(plan.with_status('proposed'))} · critic: {plan.critic}")
    elif plan.cross:  # a count would hide the dedup evidence
        _show_discards(plan, output)


def _laid_out(plan: Plan, output: Output) -> list[_Line]:
    """As roomily as fits one screen. A claim is never cut."""
    proposed = plan.with_status("proposed")
    horizon = horizon_line(plan.horizon, verbose=output.verbose)
    notes = [*plan.notes, *_counts(plan, output)]
    top = [_Line(line) for line in output.wrapped(horizon)]
    foot = [_Line(line) for note in notes for line in output.wrapped(note)]
    items = [_item(candidate, output) for candidate in proposed]
    if not items and plan.horizon:
        items = [[_Line("Nothing to propose in the visible span.")]]
    spaced = [*top, *(line for item in items for line in (_Line(), *item)), _Line(), *foot]
    if len(spaced) <= ROWS or output.verbose or not 0 < len(proposed) <= MOST_ON_A_SCREEN:
        return spaced
    brief = [_item(candidate, output, is_brief=True) for candidate in proposed]
    room = ROWS - len(top) - len(foot) - sum(map(len, brief))
    if room < 0:  # should even this overflow, it is the notes that scroll away
        return [*map(_Line, output.wrapped(" ".join((horizon, *notes)))), *chain(*brief)]
    for n in sorted(range(len(items)), key=lambda n: len(items[n]) - len(brief[n])):
        room -= len(items[n]) - len(brief[n])
        items[n] = items[n] if room >= 0 else brief[n]
    return [*top, *chain(*items), *foot]


def show_item(candidate: Candidate, output: Output) -> None:
    _show(_item(candidate, output), output)


def show_the_rest(plan: Plan, output: Output) -> None:
    seen = plan.with_status("seen")
    output.say(f"Seen, not proposed ({len(seen)}){':' if seen else ''}", bold=True)
    for candidate in seen:
        output.paragraph(f"{candidate.claim} — {candidate.reason}", f"{candidate.n:>2} ")
    _show_discards(plan, output)


def _show(lines: Sequence[_Line], output: Output) -> None:
    for line in lines:
        output.say(line.text, bold=line.bold, colour=line.colour)


def _counts(plan: Plan, output: Output) -> list[str]:
    counts = (
        (len(plan.with_status("seen")), "more seen"),
        (len(plan.with_status("discarded")), "discarded"),
    )
    said = ", ".join(f"{count:,} {what}" for count, what in counts if count)
    said += _tally(plan) if len(plan.with_status("proposed")) < MOST_ON_A_SCREEN else ""
    return [f"{said}: --verbose lists them."] if said and not output.verbose else []


def _tally(plan: Plan) -> str:
    counts = Counter(candidate.discard for candidate in plan.with_status("discarded"))
    tally = ", ".join(f"{why} ×{count}" for why, count in counts.most_common())
    return f" ({tally})" if tally else ""


def _item(candidate: Candidate, output: Output, *, is_brief: bool = False) -> list[_Line]:
    number = f"{candidate.n or '-':>2} "
    indent, route = " " * len(number), candidate.route
    lines = [_Line(line, bold=True) for line in output.wrapped(candidate.claim, number)]
    caveats = list(_caveats(candidate))
    marks = [*_marks(candidate), *(c.brief for c in caveats if is_brief and c.brief)]
    advice = "lead" if candidate.is_lead else candidate.advice or candidate.status
    place, after = route.destination if route else "", "".join(f" · {mark}" for mark in marks)
    if not output.verbose:
        room = output.width - cell_len(f"{indent}{advice} → {after}")
        place = cut(place, max(room, _SHORTEST_DESTINATION))
    summary = f"{advice} → {place}{after}" if place else f"{advice}{after}"
    colour = _ADVICE_COLOURS[candidate.advice or "defer"]
    lines += (_Line(line, colour=colour) for line in output.wrapped(summary, indent))
    details = [] if is_brief else [caveat.full for caveat in caveats]
    details += _details(candidate) if output.verbose else ()
    return lines + [_Line(line) for text in details for line in output.wrapped(text, indent)]


def _marks(candidate: Candidate) -> Iterator[str]:
    route = candidate.route
    if route and route.edit in ("close", "reopen"):
        yield f"{route.edit}s an issue"
    if route and route.edit == "rule":
        yield f"rule +{route.added_bytes:,} bytes{', always on' * route.always_on}"
    elif (way := candidate.delivery.effective_way) != "wiki":
        yield f"{way} {candidate.delivery.tokens:,} tokens{'/session' * (way in _ALWAYS_ON)}"
    elif route and route.edit not in ("close", "reopen"):
        yield "wiki only"
    if candidate.rests_on_a_paste:
        yield "from pasted text"
    if candidate.is_preselected:
        yield "preselected"
    if candidate.hypothesis:
        yield "hypothesis"
    if candidate.reworded_from:
        yield "your wording"


def _caveats(candidate: Candidate) -> Iterator[_Caveat]:
    dedup, route = candidate.dedup, candidate.route
    hit = dedup.hits[0] if dedup and dedup.hits and dedup.verdict in _HOW_CLOSE else None
    if dedup and hit:
        how = how_close(dedup)
        is_there = route and route.destination == hit.page
        where = f"line {hit.line}" if is_there else f"{hit.page}:{hit.line}"
        near = where if is_there else f"{cut(hit.page.rpartition('/')[2], 20)}:{hit.line}"
        says = "" if hit.text in candidate.claim else f", “{shorten(hit.text, 110)}”"
        brief = "came back" if dedup.verdict == "recurred" else f"{how} {near}"
        yield _Caveat(brief, f"{how} {where}{says}")
    if move := candidate.move:
        yield _Caveat(f"was {move.was}", move.why)
        yield from (_Caveat("", shorten(line, 150)) for line in move.diff[:MOST_DIFF_LINES])
    if candidate.issue and route and route.edit in ("close", "reopen", "register"):
        yield _Caveat("", f"known issue: {shorten(candidate.issue, 110)}")
    if candidate.objection:
        yield _Caveat(f"objection (why {candidate.n})", f"objection: {candidate.objection}")
    elif candidate.advice != "approve" and not (hit or candidate.is_lead or move):
        yield _Caveat("", candidate.reason)
    if (delivery := candidate.delivery).replay:
        stops = delivery.replay.rpartition("would have ")[2].partition(" in the ")[0]
        yield _Caveat(f"would have {stops}", delivery.replay)
    if delivery.files and route and route.edit != "rule" and not (move and move.diff):
        yield _Caveat("", f"adds a line to {' and '.join(delivery.files)}")
    if delivery.doc and delivery.doc not in delivery.files:
        yield _Caveat(f"copy in {delivery.doc}", f"a copy goes in {delivery.doc}")
    if delivery.caveat:
        yield _Caveat("", delivery.caveat)
    if candidate.is_preselected:
        yield _Caveat("", "any answer by number registers it, unless you strike or defer it")


def how_close(dedup: Dedup) -> str:
    return _HOW_CLOSE[dedup.verdict] if dedup.is_certain else "may contradict"


def _details(candidate: Candidate) -> Iterator[str]:
    for evidence in candidate.evidence[:1]:
        more = len(candidate.evidence) - 1
        yield f"{whence(evidence)}: “{shorten(evidence.quote, 140)}”" + f" (+{more} more)" * bool(
            more
        )
    yield from (f"{label}: {text}" for label, text in facts(candidate))


def facts(candidate: Candidate) -> list[tuple[str, str]]:
    """How it was judged, for `--verbose` and `why`."""
    route = candidate.route
    labelled = (
        ("Why", candidate.rationale),
        ("When", candidate.applies),
        ("Proposed as", candidate.reworded_from),
        ("Watches for", candidate.prevents if route and route.carries_a_signature else ""),
        ("Advice", f"{candidate.advice or candidate.status} — {candidate.reason}"),
        ("Tier", candidate.tier and f"{candidate.tier} ({candidate.tier_reason})"),
        ("Edit", route and f"{_EDITS[route.edit]} ({route.rule})"),
        *(delivery_facts(candidate.delivery) if route else ()),
        *(("Changes", line) for line in (candidate.move.diff if candidate.move else ())),
        ("Id", candidate.id),
    )
    return [(label, text) for label, text in labelled if text]


def delivery_facts(delivery: Delivery) -> list[tuple[str, str]]:
    way = delivery.effective_way
    triggers = [f"{kind}: {text}" for kind, text in delivery.triggers if way == "recall"]
    return [
        ("Deliver", delivery.summary + (f" ({delivery.why})" if delivery.why else "")),
        ("Note", delivery.caveat),
        ("Triggers", " · ".join(triggers)),
        ("Guard", delivery.replay),
        *(("Stopped", call) for call in delivery.stopped),
    ]


def rules_line(proposed: list[Candidate]) -> str:
    rules = [c.route for c in proposed if c.route and c.route.edit == "rule"]
    cost = sum(rule.added_bytes for rule in rules if rule.always_on)
    return f"Proposed rules: {len(rules)}" + (f" · always-on cost +{cost:,} bytes" if rules else "")


def horizon_line(horizon: tuple[Horizon, ...], *, verbose: bool) -> str:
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
    # Where it starts is news only if that could have been later than the first turn.
    is_news = verbose or first.control == "nonce" or visible < recorded
    start = f", {start}" if start and len(horizon) == 1 and is_news else ""
    return f"Reflect — {count} in {where}{start}{'; ' + caveats if caveats else ''}."


def whence(evidence: Evidence) -> str:
    speaker = f"{evidence.speaker} (heuristic)" if evidence.heuristic else evidence.speaker
    holder = (
        evidence.session
        if evidence.speaker == "log" or evidence.holder != "session"
        else short_id(evidence.session)
    )
    return f"{speaker}, {holder} line {evidence.line}"


def _show_discards(plan: Plan, output: Output) -> None:
    discarded = plan.with_status("discarded")
    output.paragraph(f"Discarded: {len(discarded)}{_tally(plan)}", bold=True)
    for candidate in discarded:
        output.paragraph(f"{candidate.claim} — {candidate.reason}", " - ")
