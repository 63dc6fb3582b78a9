"""Reading run records."""

import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from reflect_build.records.clock import parse_time
from reflect_build.records.problems import Diagnostic, ReflectError
from reflect_build.records.runs import Run, RunEvent
from reflect_build.records.text import one_line
from reflect_build.settings.resolve import Settings
from reflect_build.sources.jsonl import JsonLines
from reflect_build.sources.threads import redact_json

_LINES = JsonLines(dict[str, object])
_SESSION_FIELD = {"run-open": "session", "run-resume": "session", "head-successor": "session_id"}


def is_run_record(path: Path) -> bool:
    return any({"run", "event"} <= line.keys() for _, line in islice(_LINES.read(path, []), 20))


def named_runs(paths: Iterable[Path], problems: list[Diagnostic]) -> list[Run]:
    files: list[Path] = []
    for named in paths:
        if not named.exists():
            raise ReflectError("no such file or folder", "Check the --events path.", named)
        found = sorted(named.rglob("*.jsonl")) if named.is_dir() else [named]
        records = [path for path in found if is_run_record(path)]
        if not records:
            message = "holds no run record, whose lines each have `run` and `event`"
            problems.append(Diagnostic(str(named), None, message))
        files += records
    return [read_run(path, problems) for path in dict.fromkeys(files)]


def stored_runs(store: Path, sessions: set[str] | None, problems: list[Diagnostic]) -> list[Run]:
    """The runs that one of these sessions led, or all of them for None."""
    runs = []
    for path in sorted((store / "spawn-records").glob("*.jsonl")):
        its_problems: list[Diagnostic] = []
        run = read_run(path, its_problems)
        if sessions is None or sessions.intersection(run.sessions):
            runs.append(run)
            problems += its_problems
    return runs


def run_by_id(run_id: str, settings: Settings, problems: list[Diagnostic]) -> Run | None:
    """From --events if that is given, else from the store."""
    if settings.events:
        return next((run for run in named_runs(settings.events, []) if run.id == run_id), None)
    path = settings.run_store / "spawn-records" / f"{run_id}.jsonl"
    is_id = re.fullmatch(r"[A-Za-z0-9._-]{1,128}", run_id)
    return read_run(path, problems) if is_id and path.is_file() else None


def read_run(path: Path, problems: list[Diagnostic]) -> Run:
    events: list[RunEvent] = []
    run_id, session = None, None
    for line, written in _LINES.read(path, problems):
        fields = {name: redact_json(value, name) for name, value in written.items()}
        kind = fields.get("event")
        if not isinstance(kind, str):
            problems.append(Diagnostic(str(path), line, "line skipped: it names no `event`"))
            continue
        run_id = run_id or fields.get("run")
        if kind in _SESSION_FIELD and isinstance(head := fields.get(_SESSION_FIELD[kind]), str):
            session = head
        at = parse_time(fields.get("ts"))
        events.append(RunEvent(line=line, at=at, kind=kind, session=session, fields=fields))
    return Run(id=one_line(str(run_id or path.stem)), path=str(path), events=tuple(events))
