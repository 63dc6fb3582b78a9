"""Codex's folder layout: which rollouts make up a session."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path, PureWindowsPath

from msgspec.structs import replace

from reflect_build.agents.codex.forks import RECORDS
from reflect_build.agents.codex.rollout import Rollout
from reflect_build.agents.codex.schema import Payload
from reflect_build.agents.codex.tools import judge_output
from reflect_build.agents.files import SessionFiles, TranscriptFile, safe_id, titled
from reflect_build.agents.jsonl import text_of_parts, whole_document
from reflect_build.records.session import Notice, Session, Thread
from reflect_build.system.unchanged import stamp_of
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import one_line, shorten
from reflect_build.text.redact import redact

HARNESS = "codex"
_RECORDS_TO_IDENTIFY = 10
_ROLLOUTS = "rollout-*.jsonl*"
_FOLDERS = ("sessions", "archived_sessions")
_NAME = regex(r"rollout-.*?-([0-9a-f-]{36})(?:_([0-9a-f-]{36}))?\.jsonl(?:\.zst)?")


def stored_files(home: Path) -> Iterator[str]:
    for folder in _FOLDERS:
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


def sequels(path: Path) -> list[Path]:
    """Going back to an earlier turn starts a file named for the thread and for itself."""
    if not (name := _NAME.fullmatch(path.name)):
        return []
    home, pattern = _home_of(path), f"rollout-*-{name[1]}_*.jsonl*"
    folders = [home / folder for folder in _FOLDERS] if home else [path.parent]
    found = (each for folder in folders for each in folder.rglob(pattern))
    later = {_order(each): each for each in _rollouts(found) if _order(each) > _order(path)}
    return [later[order] for order in sorted(later)]


def identify(path: str) -> TranscriptFile | None:
    if (header := _header(path)) is None:
        return None
    own_id = str(header.id or Path(path).stem)
    return TranscriptFile(
        path,
        HARNESS,
        header.spawned_by or own_id,
        header.cwd,
        header.is_subagent,
        own_id,
        repository=_of_git(header, "repository_url"),
        commit=_of_git(header, "commit_hash"),
        may_continue=f"{own_id}_" in path,
    )


def title_of(files: SessionFiles) -> str:
    """Names are kept in an index, where the last line wins."""
    home, _, _ = files.names[0].rpartition(f"sessions{os.sep}")
    index = f"{home.removesuffix('archived_')}session_index.jsonl"
    return _titles(index, stamp_of(index)).get(files.recorded_id, "") if home else ""


def read_session(files: SessionFiles) -> Session:
    parts: dict[str, list[tuple[Path, Payload]]] = defaultdict(list)
    for path in sorted(files.paths, key=_order):
        header = _header(path) or Payload()
        parts[str(header.id) if header.is_subagent else ""].append((path, header))
    groups = sorted(parts.values(), key=lambda group: group[0][1].is_subagent)
    rollouts = [Rollout([path for path, _ in group], group[0][1]) for group in groups]
    (path, first), threads = groups[0][0], [_described(rollout.thread) for rollout in rollouts]
    source = _imported_from(path, files.recorded_id) if rollouts[0].is_imported else ""
    session = Session(
        id=files.id,
        harness=HARNESS,
        path=str(path),
        project=files.project,
        threads=tuple(threads),
        name=rollouts[0].title,
        branch=one_line(redact(_of_git(first, "branch"))),
        tally=dict(rollouts[0].tally),
        version=rollouts[0].version,
        unknown=dict(sum((rollout.unknown for rollout in rollouts), Counter[str]())),
        is_copy=bool(first.forked_from_id or first.spawned_by),
        imported_from=source,
        diagnostics=tuple(each for rollout in rollouts for each in rollout.diagnostics),
    )
    session = titled(session, files)
    # An original that cannot be named is taken to be among the sessions read.
    return session.without_imports() if rollouts[0].is_imported and not source else session


@lru_cache(maxsize=8)
def _titles(index: str, _stamp: object) -> dict[str, str]:
    return {str(entry.id): entry.thread_name or "" for _, entry in RECORDS.read(index, [])}


def _imported_from(path: Path, thread: str) -> str:
    """The id of the Claude Code session, which names its transcript."""
    with suppress(OSError, ValueError, RecursionError, TypeError, KeyError):
        ledger = (_home_of(path) or path.parent) / "external_agent_session_imports.json"
        for entry in json.loads(whole_document(ledger))["records"]:
            if entry["imported_thread_id"] == thread:
                return safe_id(PureWindowsPath(entry["source_path"]).stem)
    return ""


def _home_of(path: Path) -> Path | None:
    return next((folder.parent for folder in path.parents if folder.name in _FOLDERS), None)


def _order(path: Path) -> str:
    """A later file's own id begins with its time. The time in a name is local, and can go back."""
    return (name[2] or "") if (name := _NAME.fullmatch(path.name)) else ""


def _of_git(header: Payload, name: str) -> str:
    return text_of_parts(header.git.get(name)) if isinstance(header.git, dict) else ""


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
