"""Transcript files before they are read: whose they are, and which make up one session."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

import msgspec
from msgspec.structs import replace

from reflect_build.agents.jsonl import JsonLines, numbered_lines, whole_document
from reflect_build.records.problems import Diagnostic, reason_of
from reflect_build.records.session import Session
from reflect_build.text.plain import fingerprint, shorten
from reflect_build.text.redact import redact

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
    may_continue: bool = False  # an earlier file of the same session, if there is one


class SessionFiles(NamedTuple):
    harness: str
    id: str  # unique among the sessions read, and safe in a file name or an address
    recorded_id: str
    project: str | None
    main_file: str | None
    subagent_files: tuple[str, ...]
    sequels: tuple[str, ...] = ()  # that continue the main file
    title: str = ""  # if the agent keeps it apart from the transcript. Not yet redacted

    @property
    def names(self) -> tuple[str, ...]:
        others = self.sequels + self.subagent_files
        return (self.main_file, *others) if self.main_file else others

    @property
    def main(self) -> Path | None:
        return Path(self.main_file) if self.main_file else None

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(map(Path, self.names))


class Reader(Protocol):
    """An agent's `sessions.py`. It may add `outline_session(files, keyed)` for a faster listing,
    `title_of(files)` for a name that is kept elsewhere, and `sequels(path)` for later files."""

    def stored_files(self, home: Path) -> Iterator[str]:
        """Whatever may be a transcript, without opening it."""

    def companions(self, main: Path) -> Iterator[Path]:
        """Whatever may be one of that transcript's sub-agents or sequels."""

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
        mains.sort(key=lambda file: _name_of(file) if file.may_continue else "")
        # By name, so that a second copy of a session's folder adds no second thread.
        agents = tuple({_name_of(f): f.path for f in group if f.of_subagent}.values())
        later = [f for f in mains if f.may_continue and _name_of(f) != _name_of(mains[0])]
        sequels = tuple({_name_of(file): file.path for file in later}.values())
        project = next((file.project for file in (*mains, *group) if file.project), None)
        name = safe_id(recorded_id)
        main = mains[0].path if mains else None
        sessions.append(SessionFiles(harness, name, recorded_id, project, main, agents, sequels))
        for twin in (file for file in mains[1:] if file not in later):
            twin_id = f"{name}-{fingerprint(twin.path)[:6]}"
            sessions.append(
                SessionFiles(harness, twin_id, recorded_id, twin.project, twin.path, ())
            )
    return sessions


def _name_of(file: TranscriptFile) -> str:
    return file.path.rpartition(os.sep)[2]


def titled(session: Session, files: SessionFiles) -> Session:
    return replace(session, name=shorten(redact(files.title), 200)) if files.title else session


def with_lines_before(paths: Sequence[Path]) -> Iterator[tuple[Path, int]]:
    """A transcript and its sequels, each with the number of lines in those before it."""
    before = 0
    yield paths[0], before
    for earlier, path in pairwise(paths):
        with suppress(OSError):  # reported when it was read
            for _ in numbered_lines(earlier):
                before += 1
        yield path, before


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
