"""Writes the demo's invented transcripts and run record: `python -m examples.generate`."""

import json
from datetime import UTC, datetime
from pathlib import Path

from examples.outcomes import store_files
from tests.transcripts import Transcript, tokens

PROJECT = "/projects/tidewatch"


def start(name, title, day, hour, month=9):
    session = Transcript(
        PROJECT, name, datetime(2026, month, day, hour, tzinfo=UTC), "claude-opus-4-6"
    )
    session.defaults = {"gitBranch": "main"}
    session.raw({"type": "ai-title", "aiTitle": title, "sessionId": session.id})
    return session


def export_session():
    t = start("export", "Add a CSV export of a harbour's tides", 10, 9)
    t.user("Add a button that exports the next seven days of tides for a harbour as CSV.")
    t.say("I'll look at how the tide table is built first.", after=6)
    t.call("Read", {"file_path": f"{PROJECT}/api/tides.py"}, "def week_of(harbour): ...", takes=20)
    t.reject("npm install file-saver", "Use pnpm, not npm, because the lock file is pnpm's.")
    t.bash("pnpm add file-saver", "+ file-saver 2.0.5", takes=14)
    t.edit("api/export.py", "", "def as_csv(rows): ...", takes=40)
    t.edit("web/ExportButton.tsx", "", "export function ExportButton() {}", takes=55)
    t.fail("pytest tests/test_export.py", "bash: pytest: command not found")
    t.bash("uv run pytest tests/test_export.py", "3 passed in 0.41s", takes=9)
    t.say("The export is in place, with times shown as they are at the harbour.", after=8)
    t.user("We store all timestamps in UTC, not local time. Convert at the edge.", after=1500)
    t.edit("api/export.py", "local", "utc", usage=tokens(4, t.cached + 900, 0, 240), takes=30)
    t.bash(
        'git commit -am "Export a week of tides as CSV"',
        "[main 4be19c2] Export a week of tides as CSV\n 3 files changed",
    )
    t.say("Done. The file holds **UTC** times, and the button converts them for display.")
    return t


def surge_session():
    t = start("surge", "Store storm surge beside each prediction", 11, 13)
    t.user("Add a surge column to predictions and get the integration tests passing.")
    t.edit("db/007_surge.sql", "", "ALTER TABLE predictions ADD surge REAL;", takes=25)
    for _ in range(3):
        t.fail("make integration", "sqlite3.OperationalError: no such column: surge", takes=70)
    t.user(
        "Always run the migrations before the integration tests, otherwise they fail on a stale"
        " schema.",
        after=45,
    )
    t.bash("make migrate && make integration", "41 passed", takes=75)
    for path in ("api/tides.py", "api/surge.py"):
        t.edit(path, takes=35)
        error = {"hookName": "PostToolUse:Edit", "stderr": "format.sh: black: command not found"}
        t.add("attachment", attachment={"type": "hook_non_blocking_error", **error})
    t.bash("cat .env", "This command requires approval", error=True)
    t.call(
        "Agent",
        {"description": "Check the surge figures", "prompt": "Compare them with the gauges."},
        "The agent is working in the background.",
        toolUseResult={"status": "async_launched"},
    )
    t.say("The tests pass. I'm waiting for the check of the surge figures.")
    t.user("Is that check still going?", after=720)
    t.say(
        "It had finished without reporting. The figures agree with the gauges to 4 cm.",
        usage=tokens(4, t.cached + 900, 0, 120),
        after=12,
    )
    return t


def routine_session():
    t = start("typo", "Correct a harbour's name", 12, 8)
    t.user("The harbour list says Saltmarhs. Fix the spelling.")
    t.edit("data/harbours.csv", "Saltmarhs", "Saltmarsh", takes=6)
    t.say("Corrected to Saltmarsh.")
    return t


def import_sessions():
    """Two imports fail, the wiki gains a fix on 26 August, and the next five read it."""
    harbours = (
        "Saltmarsh",
        "Gull Point",
        "Northquay",
        "Eelbrook",
        "Old Weir",
        "Tern Bay",
        "Skerry",
    )
    days = ((8, 21), (8, 24), (8, 27), (8, 31), (9, 2), (9, 4), (9, 8))
    for n, (harbour, (month, day)) in enumerate(zip(harbours, days, strict=True)):
        t = start(f"import {harbour}", f"Import the tides of {harbour}", day, 10, month)
        file = f"data/{harbour.lower().replace(' ', '-')}.csv"
        t.user(f"Import next year's tides for {harbour}.")
        if n < 2:
            error = f"UnicodeDecodeError: 'utf-8' codec can't decode byte 0xb0 in position {n + 71}"
            t.fail(f"tideimport {file}", error, takes=8)
        else:
            page = {"file_path": f"{PROJECT}/wiki/tools/tideimport.md"}
            t.call("Read", page, "Pass `--encoding latin-1`, as the tables hold degree signs.")
        t.bash(f"tideimport --encoding latin-1 {file}", "imported 52,560 rows", takes=12)
        if n in (1, 3, 5):
            t.edit("data/harbours.csv", output="File has not been read yet.", error=True)
            t.call("Read", {"file_path": f"{PROJECT}/data/harbours.csv"}, "name,datum")
            t.edit("data/harbours.csv", "name,datum", f"name,datum\n{harbour},2.1")
        if n == 0:
            t.fail("make release", "release.sh: error: tag v0.3 was pushed with no build behind it")
        if n == 6:
            t.fail("make release", "release.sh: error: tag v0.4 was pushed with no build behind it")
        t.say(f"{harbour} now has predictions to the end of next year.")
        yield t


def run_record(session):
    billed = "billed (list, prices 2026-09-04): head ${} · lanes ${} · session ${} · rewrites {}"
    events = (
        ("14:00", "run-open", {"session": session.id, "head": "surge", "regime": "multi"}),
        (
            "14:07",
            "phase-boundary",
            {"from": "schema", "to": "API", "meter": billed.format("0.24", "0.00", "0.24", 0)}
            | {"idle_min": 0.0, "over_cap_reports": 0, "denials": 0, "respawn_cost_usd": None},
        ),
        (
            "14:21",
            "phase-boundary",
            {"from": "API", "to": "done", "meter": billed.format("0.55", "0.30", "0.85", 1)}
            | {"idle_min": 12.0, "over_cap_reports": 1, "denials": 1, "respawn_cost_usd": 0.0}
            | {"rewrites": 1, "rewrites_total": 1, "respawn_excluded": 0},
        ),
    )
    lines = (
        {"ts": f"2026-09-11T{time}:00+0100", "run": "run-20260911-surge", "event": kind} | fields
        for time, kind, fields in events
    )
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)


def example_files():
    surge = surge_session()
    sessions = export_session(), surge, routine_session(), *import_sessions()
    files = {f"transcripts/{session.id}.jsonl": session.text() for session in sessions}
    return files | {"runs/run-20260911-surge.jsonl": run_record(surge)} | store_files()


if __name__ == "__main__":
    for name, text in example_files().items():
        (Path(__file__).parent / name).write_text(text, encoding="utf-8", newline="\n")
