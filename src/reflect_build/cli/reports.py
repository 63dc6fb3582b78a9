"""Sessions, accounts and writes as text."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from reflect_build.accounts.account import Account
from reflect_build.accounts.runs import RunAccount
from reflect_build.accounts.waste.rows import WasteRow, biggest_saving, subtotals
from reflect_build.agents.table import AGENTS
from reflect_build.cli.listings import spending
from reflect_build.cli.loop.ways import show_if_unconnected, show_way
from reflect_build.cli.output import Output
from reflect_build.cli.preview import facts, how_close, whence
from reflect_build.jobs.writing import review_command
from reflect_build.records.figures import dollars, duration, local_time
from reflect_build.records.findings import Applied, Candidate
from reflect_build.records.problems import ReflectError
from reflect_build.records.session import Session
from reflect_build.sessions.recaps import Recap
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.review.explaining import Said
from reflect_build.text.plain import count_of, shorten

_RULINGS = {
    "struck": "Struck, and will not return",
    "deferred": "Deferred to the next run",
}


def show_account(account: Account, output: Output) -> None:
    session, time, activity = account.session, account.time, account.activity
    output.tell(session.title, bold=True)
    output.tell(
        f"{session.id}, started {local_time(session.started)} in"
        f" {session.project or 'an unrecorded folder'}"
    )
    if session.gone:
        agent = AGENTS.get(session.harness)
        why = f" (see {agent.retention[0]})" if agent and agent.retention else ""
        output.tell(f"The transcript has been deleted{why}; this is its digest.")
    _show_recap(account, output)
    for line in (spending(account.bill), *account.bill.caveats):
        output.tell(line)
    if time:
        output.tell(
            f"{duration(time.elapsed_s)} in all: {duration(time.agent_s)} the agent's,"
            f" {duration(time.owner_s)} waiting for you, {duration(time.idle_s)} idle."
        )
    if time and time.untimed_to:
        output.tell(f"That leaves out lines 1 to {time.untimed_to}, a copy that lost its times.")
    output.tell(f"{count_of(activity.calls, 'tool call')}, {activity.failed} failed.")
    if account.attention:
        output.tell(f"\nOn and off task, from the {account.attention.source}", bold=True)
        output.tell(account.attention.block, hang=2)
    kinds = ", ".join(f"{kind} {n}" for kind, n in Counter(t.kind for t in session.turns).items())
    output.tell(f"\nTurns ({kinds or 'none recorded'})", bold=True)
    for turn in session.turns:
        kind = f"{turn.kind} (heuristic)" if turn.heuristic else turn.kind
        kind += " (taken back)" * turn.taken_back
        output.tell(f"  {turn.line:>5}  {kind:<9}  {shorten(turn.text, 100)}", hang=20)
    output.tell("\nWaste", bold=True)
    for row in account.waste:
        _show_waste_row(row, session, output)
    if account.guidance:
        output.tell("\nGuidance", bold=True)
    for firing in account.guidance:
        event, where = firing.event, f"line {firing.line}" if firing.line else "no turn"
        why = (
            f"“{event.matched_span}”"
            if event.matched_span
            else ""
            if event.score is None
            else f"score {event.score:.2f}"
        )
        output.tell(
            f"  {event.kind:<11} {event.way}  {event.trigger} {why}  ({where}, {firing.join})"
        )
        if event.lesson:
            output.paragraph(event.lesson.body, "    ")
            output.paragraph(event.lesson.criteria["triggers"], "    Triggers: ")
    for run in account.runs:
        _show_run(run, output)


def show_model_recap(recap: Recap, output: Output) -> None:
    output.tell(f"{recap.title or 'Recap'} (model-written, by {recap.by})")
    for sentence in recap.sentences:
        lines = ", ".join(dict.fromkeys(str(cited.line) for cited in sentence.evidence))
        output.paragraph(f"{sentence.text} (line {lines})", "  ")
    for each in recap.detours:
        output.paragraph(f"Detour, lines {each.first_line}–{each.last_line}: {each.reason}", "  ")
    if recap.is_outgrown:
        output.tell(f"  It covers only to line {recap.through}. `reflect-build recap` renews it.")


def _show_recap(account: Account, output: Output) -> None:
    facts, commits = account.facts, account.activity.commits

    def say(label: str, text: str, line: int) -> None:
        output.tell(f"{label}: {shorten(text, 200)} (line {line})", hang=2)

    output.say()
    if account.recap:
        show_model_recap(account.recap, output)
        output.say()
    for label, ask in ((facts.asked_as, facts.asked), ("Your last prompt", facts.asked_last)):
        if ask:
            say(label, ask.words, ask.line)
    for label, said in (
        ("How it ended", facts.cut_short),
        ("The agent's last reply", facts.last_reply),
        *(("Pull request", each) for each in facts.pull_requests),
        ("Last test run", facts.last_test),
        *(("Went wrong", each) for each in facts.troubles),
    ):
        if said:
            say(label, said.text, said.line)
    for commit in commits:
        say("Commit", f"{commit.hash[:7]} {commit.subject}", commit.line)
    output.say()


def show_causes(rows: Sequence[WasteRow], sessions: int, output: Output) -> None:
    if saving := biggest_saving(rows):
        output.tell(f"\nAcross {count_of(sessions, 'session')}", bold=True)
        for total in subtotals(rows)[:5]:
            output.tell(f"  {total.cause} ({total.kind}): {_amount(total.usd, total.minutes)}")
        worth = f"up to {_amount(saving.usd, saving.minutes)}"
        if saving.remedy_usd:
            worth = (
                f"about {dollars(saving.usd)} ({dollars(saving.gross_usd)} less"
                f" {dollars(saving.remedy_usd)} for the remedy)"
            )
        output.tell(f"  The one change that would save most, {worth}: {saving.fix}")
        places = ", ".join(f"{Path(each.path).name}:{each.line}" for each in saving.evidence[:3])
        largest = ", the largest" * (saving.rows > 3)
        output.tell(f"  From {count_of(saving.rows, saving.cause + ' row')}{largest} at {places}")


def _amount(usd: float | None, minutes: float | None) -> str:
    return (
        ", ".join(filter(None, (dollars(usd, ""), duration(minutes * 60) if minutes else "")))
        or "unmeasured"
    )


def show_applied(applied: Applied, settings: Settings, output: Output) -> None:
    for candidate in applied.written:
        page = (settings.wiki / (candidate.route.destination if candidate.route else "")).resolve()
        output.say(
            f"Wrote {candidate.n}: {nearby(page, settings)} ({candidate.tier})", colour="green"
        )
        show_way(candidate.delivery, output)
    show_if_unconnected((each.delivery for each in applied.written), settings, output)
    for candidate in applied.already_there:
        output.tell(
            f"{candidate.n} is already in the wiki, and stays unless you undo or retract it."
        )
    for ruling, meaning in _RULINGS.items():
        if numbers := [str(n) for n, given in applied.rulings.items() if given == ruling]:
            output.tell(f"{meaning}: {', '.join(numbers)}.")
    if applied.passed_over:
        output.tell("Passed over, and will not be proposed again (`apply N` still writes one):")
    for candidate in applied.passed_over:
        output.paragraph(shorten(candidate.claim, 75), f"{candidate.n:>2} ")
    if applied.commit or applied.commit_failure or applied.written:
        _show_standing(applied, settings, output)
    elif not applied.already_there:
        output.tell("The wiki is unchanged.")
    if applied.next_steps:
        output.tell("\nRecommended next (`reflect-build queue N` adds one to IDEAS.md)", bold=True)
    for step in applied.next_steps:
        text = f"{step.action} · decided by {step.whose} · matters {step.urgent}"
        output.paragraph(text, f"  {step.n}. ")


def show_added(item: Candidate, applied: Applied, settings: Settings, output: Output) -> None:
    hit = item.dedup.hits[0] if item.dedup and item.dedup.hits else None
    passage = hit and f"{hit.page}:{hit.line}, “{shorten(hit.text, 200)}”"
    if not (applied.written and item.route):
        output.paragraph(f"Not written, as it is already recorded in {passage}")
        return
    page = nearby((settings.wiki / item.route.destination).resolve(), settings)
    output.say(f"Wrote {item.id}: {page}", colour="green")
    show_way(applied.written[0].delivery, output)
    show_if_unconnected([applied.written[0].delivery], settings, output)
    if hit and item.dedup and item.dedup.verdict != "new":
        output.paragraph(f"Note: {how_close(item.dedup)} {passage}")
    if item.route.edit == "close":
        output.paragraph(f"It closed the known issue {item.issue}")
    _show_standing(applied, settings, output)


def _show_standing(applied: Applied, settings: Settings, output: Output) -> None:
    """Where the write stands with git."""
    if applied.commit:
        output.tell(f"Committed as {applied.commit}.")
        return
    if applied.commit_failure:
        advice = "The write stands: commit it by hand, or run `reflect-build undo`."
        output.failure = ReflectError(applied.commit_failure, advice, settings.root)
    pages = [file for file in applied.files if not file.is_relative_to(settings.state.parent)]
    if command := review_command(pages):
        output.tell(f"Review it with `{command}`")
    output.tell("`reflect-build undo` reverses it.")


def show_why(candidate: Candidate, exchange: Sequence[Said], output: Output) -> None:
    output.paragraph(candidate.claim, f"{candidate.n or '-':>2} ", bold=True)
    for evidence in candidate.evidence[:1]:
        output.say()
        output.paragraph(f"{whence(evidence)}: “{evidence.quote}”")
        for said in exchange:
            mark = ">" if said.is_quoted else " "
            text = said.near(evidence)
            output.paragraph(text, f" {mark} {said.speaker + ':':<7}", bold=mark == ">")
    for evidence in candidate.evidence[1:]:
        output.paragraph(f"Also {whence(evidence)}: “{shorten(evidence.quote, 140)}”")
    output.say()
    close = candidate.dedup.hits if candidate.dedup else ()
    rows = [
        *(("Close", f"{hit.page}:{hit.line}, “{shorten(hit.text, 200)}”") for hit in close),
        (
            "Wiki",
            f"{candidate.dedup.verdict} ({candidate.dedup.control})" if candidate.dedup else "",
        ),
        ("Objection", candidate.objection),
        ("Issue", candidate.issue),
        ("Goes in", candidate.route.destination if candidate.route else ""),
        *facts(candidate),
    ]
    for label, text in rows:
        if text:
            output.paragraph(text, f"{label:<12}")


def nearby(path: Path, settings: Settings) -> str:
    return str(path.relative_to(settings.root) if path.is_relative_to(settings.root) else path)


def _show_waste_row(row: WasteRow, session: Session, output: Output) -> None:
    figure = row.figure
    places = ", ".join(
        f"line {place.line}"
        if place.path == session.path
        else f"{Path(place.path).name}:{place.line}"
        for place in row.evidence
    )
    output.tell(f"  {row.kind:<10}  {figure + '  ' if figure else ''}{row.item}", hang=14)
    output.tell(
        f"{'':14}{row.derivation}{f' ({places})' if places else ''}."
        f" {row.lands.capitalize()}: {row.fix}"
    )


def _show_run(run: RunAccount, output: Output) -> None:
    output.tell(f"\nRun {run.id}: {dollars(run.usd, 'unmeasured')} ({run.derivation})", bold=True)
    for boundary in run.boundaries:
        output.tell(f"  {boundary.label}, line {boundary.line}: {boundary.billed_line}")
        for reading in boundary.readings:
            note = f" ({reading.note})" if reading.note else ""
            output.tell(f"    {reading.field:<17} {reading.kind:<11} {reading.shown}{note}")
            if reading in run.waste:
                output.tell(f"      {reading.fix}")
    for other in run.others:
        output.tell(f"  {other.label}, line {other.line}: {other.shown} ({other.kind})")
        if other in run.waste:
            output.tell(f"      {other.fix}")
