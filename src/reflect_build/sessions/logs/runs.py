"""Reading run records."""

from pathlib import Path

from reflect_build.agents.jsonl import JsonLines
from reflect_build.agents.threads import redact_json
from reflect_build.records.clock import NOT_A_TIME, parse_time
from reflect_build.records.problems import Diagnostic, skipped_line
from reflect_build.records.runs import Run, RunEvent
from reflect_build.text.plain import one_line

_LINES = JsonLines(dict[str, object])
_SESSION_FIELD = {"run-open": "session", "run-resume": "session", "head-successor": "session_id"}


def read_run(path: Path, problems: list[Diagnostic]) -> Run:
    events: list[RunEvent] = []
    run_id, session = None, None
    for line, written in _LINES.read(path, problems):
        fields = {name: redact_json(value, name) for name, value in written.items()}
        kind = fields.get("event")
        if not isinstance(kind, str):
            problems.append(skipped_line(path, line, "it names no `event`"))
            continue
        run_id = run_id or fields.get("run")
        if kind in _SESSION_FIELD and isinstance(head := fields.get(_SESSION_FIELD[kind]), str):
            session = head
        at = parse_time(fields.get("ts"))
        if at is None and fields.get("ts"):
            problems.append(Diagnostic(str(path), line, f"`ts` {NOT_A_TIME}"))
        events.append(RunEvent(line=line, at=at, kind=kind, session=session, fields=fields))
    return Run(id=one_line(str(run_id or path.stem)), path=str(path), events=tuple(events))
