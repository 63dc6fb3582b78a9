"""Event logs of every kind: telling which a file is, and gathering them."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from reflect_build.agents.jsonl import JsonLines
from reflect_build.records.logs import FocusLog, GuidanceEvent
from reflect_build.records.problems import Diagnostic, ReflectError
from reflect_build.records.runs import Run
from reflect_build.records.stores import Stores
from reflect_build.sessions.logs.focus import read_activitywatch, read_focus_logs
from reflect_build.sessions.logs.guidance import KINDS, read_guidance, stored_logs
from reflect_build.sessions.logs.runs import read_run
from reflect_build.sessions.logs.stores.files import (
    KINDS_BY_NAME,
    is_document,
    kind_of_line,
    read_document,
    read_lines,
)
from reflect_build.settings.resolve import Settings
from reflect_build.system.unchanged import while_unchanged
from reflect_build.text.encoding import text_of

_ENDINGS = (".jsonl", ".jsonl.gz", ".json", ".yaml", ".yml")


class Logs(NamedTuple):
    runs: list[Run]
    focus: list[FocusLog]
    guidance: list[GuidanceEvent]
    stores: Stores
    problems: list[Diagnostic]


def named_logs(paths: Iterable[Path]) -> Logs:
    files: list[Path] = []
    problems: list[Diagnostic] = []
    for named in paths:
        if not named.exists():
            raise ReflectError("no such file or folder", "Check the --events path.", named)
        found = list(_recognised(log_files(named), problems))
        if not found:
            message = "holds no run record, guidance log, focus log, ActivityWatch export"
            message += " or hypothesis store"
            problems.append(Diagnostic(str(named), None, message))
        files += found
    return _gathered(map(_read, dict.fromkeys(files)), problems)


def discovered_logs(settings: Settings, sessions: set[str] | None) -> Logs:
    """Runs that one of these sessions led, or all for None; and every project's guidance."""
    records = map(_read, stored_runs(settings))
    ours = (
        r
        for r in records
        if r.runs and (sessions is None or sessions.intersection(r.runs[0].sessions))
    )
    stores = [path for path in settings.stores if path.exists()]
    missing = [
        Diagnostic(str(path), None, "is named under `stores` in the settings, but is not there")
        for path in settings.stores
        if path not in stores
    ]
    files = _recognised((f for s in stores for f in log_files(s) if _is_within(f, s)), missing)
    return _gathered((*ours, *map(_read, stored_logs(settings)), *map(_read, files)), missing)


def stored_runs(settings: Settings) -> list[Path]:
    return sorted((settings.run_store / "spawn-records").glob("*.jsonl"))


def log_files(named: Path) -> list[Path]:
    if not named.is_dir():
        return [named]
    return sorted(
        path
        for path in named.rglob("*")
        if path.name.lower().endswith(_ENDINGS) or path.match("conventions/*.md")
    )


def _recognised(files: Iterable[Path], problems: list[Diagnostic]) -> Iterator[Path]:
    """Other files are passed over quietly, unless they might be logs that cannot be read."""
    for path in files:
        if kind_of_log(path):
            yield path
        elif path.suffix.lower() == ".jsonl":
            unread: list[Diagnostic] = []
            if next(JsonLines(dict[str, object]).read(path, unread), None) is None:
                problems += unread[:1]


def _is_within(file: Path, folder: Path) -> bool:
    """A store that came with a clone could link to any file on the machine."""
    return Path(os.path.realpath(file)).is_relative_to(folder)


def run_by_id(run_id: str, settings: Settings, problems: list[Diagnostic]) -> Run | None:
    """From --events if that is given, else from the store."""
    stored = (path for path in stored_runs(settings) if path.stem == run_id)
    logs = named_logs(settings.events) if settings.events else _gathered(map(_read, stored))
    problems += logs.problems
    return next((run for run in logs.runs if run_id in (run.id, Path(run.path).stem)), None)


@while_unchanged
def kind_of_log(path: Path) -> str | None:
    """`run`, `focus`, `activitywatch`, `guidance`, `document`, or a list in `Stores`."""
    if path.suffix.lower() == ".json" and path.is_file():
        with contextlib.suppress(OSError), path.open("rb") as file:
            if '"buckets"' in text_of(file.read(4_096), "replace"):
                return "activitywatch"
    if is_document(path):
        return "document"
    for _, line in islice(JsonLines(dict[str, object]).read(path, []), 50):
        event = str(line.get("event"))
        if "run" in line and "event" in line:
            return "run"
        if event in ("start", "window") and "ts" in line:
            return "focus"
        if event in (*KINDS, "session_start", "judge_call", "check_fired"):
            return "guidance"
        if kind := kind_of_line(line):
            return kind
    return KINDS_BY_NAME.get(path.name)


@while_unchanged
def _read(path: Path) -> Logs:
    logs, kind = Logs([], [], [], Stores(), []), kind_of_log(path)
    if kind == "run":
        logs.runs.append(read_run(path, logs.problems))
    elif kind in ("focus", "activitywatch"):
        logs.focus.extend(
            (read_focus_logs if kind == "focus" else read_activitywatch)(path, logs.problems)
        )
    elif kind == "document":
        logs.stores.extend(read_document(path, logs.problems))
    elif kind in Stores.__struct_fields__:
        logs.stores.extend(read_lines(path, kind, logs.problems))
    else:
        logs.guidance.extend(read_guidance(path, logs.problems))
    return logs


def _gathered(parts: Iterable[Logs], problems: Iterable[Diagnostic] = ()) -> Logs:
    whole = Logs([], [], [], Stores(), [*problems])
    for part in parts:
        # Two logs can hold one firing, but a log that repeats a line means it.
        earlier = set(map(_identity, whole.guidance)) if part.guidance else set()
        whole.guidance.extend(event for event in part.guidance if _identity(event) not in earlier)
        whole.runs.extend(part.runs)
        whole.stores.extend(part.stores)
        whole.focus.extend(part.focus)
        whole.problems.extend(part.problems)
    return whole


def _identity(event: GuidanceEvent) -> tuple[object, ...]:
    return event.at, event.kind, event.session, event.way, event.trigger
