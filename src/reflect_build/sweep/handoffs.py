"""A fix handed to another run: noting it on the issue, and noticing when that run is refused."""

from collections.abc import Iterator

from reflect_build.records.clock import clock_time
from reflect_build.records.findings import Citation, Draft
from reflect_build.records.problems import Diagnostic, ReflectError, UsageError
from reflect_build.records.runs import Run, RunEvent
from reflect_build.sessions.logs.events import run_by_id
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.gate.route import HANDOFF
from reflect_build.text.patterns.lazy import regex
from reflect_build.wiki.entries.register import Issue, read_issues
from reflect_build.wiki.vault import Wiki
from reflect_build.wiki.writing.compose import OPEN_AGAIN
from reflect_build.wiki.writing.edits import editing

# The record's line number orders the hand-off against later gates without comparing clocks.
_NOTE = regex(r"handed to `(?P<run>[\w.-]+)`, gate [\w ]+ at line (?P<line>\d+) of its record")


def hand_off(settings: Settings, words: str, run_id: str) -> tuple[Issue, str]:
    """Note on the open issue whose heading holds `words` that a run has taken it."""
    run = run_by_id(run_id, settings, [])
    if run is None or not run.events:
        store = settings.run_store / "spawn-records"
        raise ReflectError(
            f"has no record of the run {run_id!r}", "Check it, or pass --events.", store
        )
    gate = next(reversed(run.of_kind("gate")), None)
    state = {"allow": "allowing", "refuse": "refusing"}.get(_decision(gate), "not yet reached")
    note = f"handed to `{run_id}`, gate {state} at line {run.events[-1].line} of its record"
    with editing(settings) as (wiki, edits, stamp):
        issue = _one_open_issue(wiki, words)
        if note not in issue.body:
            edits.note_on_issue(issue.heading, f"{stamp}: {note}")
    return issue, note


def refused_handoffs(
    wiki: Wiki, settings: Settings, problems: list[Diagnostic]
) -> Iterator[tuple[Run, Draft]]:
    register = wiki.page(wiki.layout.register)
    for issue in read_issues(register) if register else ():
        handed = next(reversed(list(_NOTE.finditer(issue.body))), None)
        if handed is None or OPEN_AGAIN in issue.body[handed.end() :]:
            continue
        run = run_by_id(handed["run"], settings, problems)
        gates = (
            (gate for gate in run.of_kind("gate") if gate.line > int(handed["line"])) if run else ()
        )
        # A refusal stands until the same item is allowed.
        latest = {str(gate.fields.get("item")): gate for gate in gates}
        refused = next((gate for gate in latest.values() if _decision(gate) == "refuse"), None)
        if run and refused:
            yield run, _reopening(issue, run, refused)


def _reopening(issue: Issue, run: Run, gate: RunEvent) -> Draft:
    at = gate.at and gate.at.astimezone()
    when = f"on {at:%Y-%m-%d} at {clock_time(at)}" if at else "at an unrecorded time"
    return Draft(
        kind="defect",
        claim=(
            f"{OPEN_AGAIN} the gate of {run.id} refused {when}, so “{issue.title}” is not fixed."
        ),
        citations=(Citation(path=run.path, line=gate.line, quote="refuse"),),
        origin=HANDOFF,
        score=1.0,
        why="a fix that was handed on must not read as done",
        title=issue.title,
        reopens=issue.heading,
    )


def _decision(gate: RunEvent | None) -> str:
    return str(gate.fields.get("decision")) if gate else ""


def _one_open_issue(wiki: Wiki, words: str) -> Issue:
    register = wiki.page(wiki.layout.register)
    if register and not register.text and register.problems:
        raise ReflectError(register.problems[0].message, "Nothing was written.", register.file)
    issues = [
        issue for issue in (read_issues(register) if register else ()) if issue.state == "open"
    ]
    matches = [issue for issue in issues if words.casefold() in issue.heading.casefold()]
    if len(matches) != 1:
        headings = "; ".join(issue.heading for issue in matches or issues) or "none"
        cause = f"{len(matches) or 'no'} open issues have {words!r} in their heading"
        raise UsageError(
            cause, f"Give words from one of: {headings}", wiki.folder / wiki.layout.register
        )
    return matches[0]
