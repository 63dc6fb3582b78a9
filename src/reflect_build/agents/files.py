"""Transcript files before they are read: whose they are, and which make up one session."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

import msgspec

from reflect_build.agents.jsonl import JsonLines, whole_document
from reflect_build.records.problems import Diagnostic, reason_of
from reflect_build.records.session import Session
from reflect_build.text.plain import fingerprint

T = TypeVar("T")
HASHED = "sha256:"  # for a working folder that is only known by its hash
_SAFE = re.compile(r"(?!-)[A-Za-z0-9_-]{1,80}(?<!-)")


class TranscriptFile(NamedTuple):
    path: str
    harness: str
    session_id: str
    project: str | None
    of_subagent: bool
    thread_id: str | None = None  # a sub-agent's own id, if others can name it as their parent
    repository: str = ""  # the address of its git remote, if that was recorded
    commit: str = ""  # that was checked out at the start


class SessionFiles(NamedTuple):
    harness: str
    id: str  # unique among the sessions read, and safe in a file name or an address
    recorded_id: str
    project: str | None
    main_file: str | None
    subagent_files: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return (self.main_file, *self.subagent_files) if self.main_file else self.subagent_files

    @property
    def main(self) -> Path | None:
        return Path(self.main_file) if self.main_file else None

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(map(Path, self.names))


class Reader(Protocol):
    """An agent's `sessions.py`. For a faster listing it may add `outline_session(files, keyed)`."""

    def stored_files(self, home: Path) -> Iterator[str]:
        """Whatever may be a transcript, without opening it."""

    def companions(self, main: Path) -> Iterator[Path]:
        """Whatever may be one of that transcript's sub-agents."""

    def identify(self, path: str, /) -> TranscriptFile | None:
        """From its first records. It is also asked of other agents' files, and never raises."""

    def read_session(self, files: SessionFiles) -> Session:
        """With all its text redacted."""

    def tool_output(self, line: bytes) -> str:
        """What the tool results on one raw line say."""


def group_into_sessions(files: Iterable[TranscriptFile]) -> list[SessionFiles]:
    """The result does not depend on the order of the files."""
    groups: dict[tuple[str, str], list[TranscriptFile]] = defaultdict(list)
    for file in with_root_sessions(sorted({file.path: file for file in files}.values())):
        groups[file.harness, file.session_id].append(file)
    sessions = []
    for (harness, recorded_id), group in sorted(groups.items()):
        mains = [file for file in group if not file.of_subagent]
        # By name, so that a second copy of a session's folder adds no second thread.
        agents = tuple(
            {f.path.rpartition(os.sep)[2]: f.path for f in group if f.of_subagent}.values()
        )
        project = next((file.project for file in (*mains, *group) if file.project), None)
        name = safe_id(recorded_id)
        main = mains[0].path if mains else None
        sessions.append(SessionFiles(harness, name, recorded_id, project, main, agents))
        for twin in mains[1:]:
            twin_id = f"{name}-{fingerprint(twin.path)[:6]}"
            sessions.append(
                SessionFiles(harness, twin_id, recorded_id, twin.project, twin.path, ())
            )
    return sessions


def with_root_sessions(files: list[TranscriptFile]) -> Iterator[TranscriptFile]:
    """A sub-agent of a sub-agent belongs to the session at the top."""
    parents = {file.thread_id: file.session_id for file in files if file.of_subagent}
    for file in files:
        chain = [file.session_id]
        while file.of_subagent and parents.get(chain[-1]) not in (None, *chain):
            chain.append(parents[chain[-1]])
        yield file._replace(session_id=chain[-1]) if chain[1:] else file


def files_below(folder: Path) -> Iterator[str]:
    """As text, since a `Path` for each of many thousands costs more than the walk."""
    errors: list[OSError] = []
    for parent, _, names in os.walk(folder, onerror=errors.append):
        yield from (f"{parent}{os.sep}{name}" for name in names)
    for error in errors:  # last, so that a locked folder costs no other
        if isinstance(error, PermissionError):
            raise error


def is_document(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def records_in(
    path: Path, kind: JsonLines[T], problems: list[Diagnostic]
) -> Iterator[tuple[int, T]]:
    if not is_document(path):
        yield from kind.read(path, problems)
        return
    try:
        yield from ((1, record) for record in kind.decode(whole_document(path).encode()))
    except (OSError, ValueError, msgspec.DecodeError, RecursionError) as error:
        problems.append(Diagnostic(str(path), None, f"cannot be read: {reason_of(error)}"))


def stem_of(path: str) -> str:
    name = path.rpartition(os.sep)[2]
    return name.rpartition(".")[0] or name


def hyphenated(path: str) -> str:
    """A project's path as the name of a folder in an agent's home."""
    return re.sub(r"[^A-Za-z0-9]", "-", path)


def safe_id(recorded: str) -> str:
    if _SAFE.fullmatch(recorded):
        return recorded
    safe = re.sub(r"[^A-Za-z0-9_-]+", "-", recorded).strip("-")[:80]
    return f"{safe or 'session'}-{fingerprint(recorded)[:6]}"
