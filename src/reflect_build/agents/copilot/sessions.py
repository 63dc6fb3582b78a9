"""Copilot CLI's folder layout: one log of events for each session, sub-agents included."""

import contextlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from reflect_build.agents.copilot.events import Events
from reflect_build.agents.copilot.schema import RECORDS
from reflect_build.agents.files import SessionFiles, TranscriptFile, titled
from reflect_build.records.session import Session
from reflect_build.text.plain import shorten
from reflect_build.text.redact import redact

HARNESS = "copilot"


def stored_files(home: Path) -> Iterator[str]:
    folder = home / "session-state"
    return map(str, (*folder.glob("*/events.jsonl"), *folder.glob("*.jsonl")))


def companions(main: Path) -> Iterator[Path]:
    return iter(())


def identify(path: str) -> TranscriptFile | None:
    """Without its first line, it goes by its folder's name."""
    for _, record in islice(RECORDS.read(path, []), 3):
        if record.type == "session.start" and (name := record.text("sessionId")):
            folder, repository, commit = (
                record.text("context", field) for field in ("cwd", "repository", "headCommit")
            )
            return TranscriptFile(
                path, HARNESS, name, folder or None, False, repository=repository, commit=commit
            )
    if Path(path).match("session-state/*/events.jsonl") and next(RECORDS.read(path, []), None):
        folder = _workspace(Path(path), "cwd")
        return TranscriptFile(path, HARNESS, Path(path).parent.name, folder or None, False)
    return None


def title_of(files: SessionFiles) -> str:
    """A rename leaves the log as it was."""
    return _workspace(files.paths[0], "name")


def read_session(files: SessionFiles) -> Session:
    events = Events(files.names[0], files.recorded_id)
    session = Session(
        id=files.id,
        harness=HARNESS,
        path=files.names[0],
        project=files.project,
        threads=events.threads(),
        branch=shorten(redact(events.branch), 200),
        version=shorten(redact(events.version), 40),
        unknown=dict(events.unknown.counts),
        diagnostics=(*events.problems, *events.unknown.diagnostics()),
    )
    return titled(session, files)


def tool_output(line: bytes) -> str:
    results = (r for r in RECORDS.decode(line) if r.type == "tool.execution_complete")
    return "\n".join(result.text("result", "content") for result in results)


def _workspace(log: Path, field: str) -> str:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    with contextlib.suppress(OSError, ValueError, AttributeError, RecursionError, YAMLError):
        value = YAML(typ="base").load(log.with_name("workspace.yaml")).get(field)
        return value if isinstance(value, str) else ""
    return ""
