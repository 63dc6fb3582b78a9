"""Codex's folder layout: which rollouts make up a session."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from reflect_build.agents.codex.forks import RECORDS
from reflect_build.agents.codex.rollout import Rollout
from reflect_build.agents.codex.schema import Payload
from reflect_build.agents.codex.tools import judge_output
from reflect_build.agents.files import SessionFiles, TranscriptFile
from reflect_build.agents.jsonl import text_of_parts
from reflect_build.records.session import Notice, Session, Thread
from reflect_build.text.plain import one_line, shorten
from reflect_build.text.redact import redact

HARNESS = "codex"
_RECORDS_TO_IDENTIFY = 10
_ROLLOUTS = "rollout-*.jsonl*"


def stored_files(home: Path) -> Iterator[str]:
    for folder in ("sessions", "archived_sessions"):
        yield from map(str, _rollouts((home / folder).rglob(_ROLLOUTS)))


def companions(main: Path) -> Iterator[Path]:
    """Rollouts that began later, since a sub-agent's is filed under the day that it starts."""
    is_dated = len(main.parents) > 3 and all(folder.name.isdigit() for folder in main.parents[:3])
    found = main.parents[3].glob(f"*/*/*/{_ROLLOUTS}") if is_dated else main.parent.glob(_ROLLOUTS)
    return (path for path in _rollouts(found) if not is_dated or path.name > main.name)


def _rollouts(paths: Iterable[Path]) -> Iterator[Path]:
    """Codex compresses one that has been idle for a week. While it is resumed, both may exist."""
    for path in paths:
        if path.suffix == ".jsonl" or (path.suffix == ".zst" and not path.with_suffix("").exists()):
            yield path


def identify(path: str) -> TranscriptFile | None:
    if (header := _header(path)) is None:
        return None
    own_id = str(header.id or Path(path).stem)
    return TranscriptFile(
        path, HARNESS, header.spawned_by or own_id, header.cwd, header.is_subagent, own_id
    )


def read_session(files: SessionFiles) -> Session:
    headers = {path: _header(path) or Payload() for path in files.paths}
    rollouts = [Rollout(path, header) for path, header in headers.items()]
    threads = [_described(rollout.thread) for rollout in rollouts]
    first = headers[files.paths[0]]
    branch = first.git.get("branch") if isinstance(first.git, dict) else None
    return Session(
        id=files.id,
        harness=HARNESS,
        path=str(files.paths[0]),
        project=files.project,
        threads=tuple(threads),
        name=rollouts[0].title,
        branch=one_line(redact(branch)) if isinstance(branch, str) else "",
        tally=dict(rollouts[0].tally),
        is_copy=bool(first.forked_from_id or first.spawned_by),
        diagnostics=tuple(each for rollout in rollouts for each in rollout.diagnostics),
    )


def tool_output(line: bytes) -> str:
    payloads = (record.payload or record for record in RECORDS.decode(line))
    outputs = (payload.output for payload in payloads if payload.type.endswith("_call_output"))
    return "\n".join(judge_output(output)[1] for output in outputs)


def _header(path: Path | str) -> Payload | None:
    """The first one identifies the file. A later one is its parent's, or a repeat."""
    header = None
    for _, record in islice(RECORDS.read(path, []), _RECORDS_TO_IDENTIFY):
        header = header or record.header
        if header and header.cwd:
            break
        # The oldest format names the folder only in a message to the model.
        if header and (folder := text_of_parts(record.content).partition("<cwd>")[2]):
            header.cwd = folder.partition("</cwd>")[0]
    return header


def _described(thread: Thread) -> Thread:
    briefs = [notice.text for notice in thread.only(Notice) if notice.kind == "brief"]
    if thread.kind == "main" or not briefs:
        return thread
    return replace(thread, description=shorten(briefs[0], 100))
