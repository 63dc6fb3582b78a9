"""A redacted digest of each session, kept in the user's data folder.

A digest is two gzipped JSON lines: a small header, so that choosing this project's digests is
cheap, then the session. While its transcripts are unchanged it also saves reading them again.
"""

import gzip
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from reflect_build.records.problems import Diagnostic, reason_of
from reflect_build.records.session import Session
from reflect_build.runtime.unchanged import FileStamp, stamp_of
from reflect_build.settings.disk import private_folder, replace_file
from reflect_build.sources.discovery import read_session
from reflect_build.sources.files import SessionFiles

FORMAT = 1
READER = 4  # raise it when a reader or redaction changes, so that transcripts are read again
_SUFFIX = ".jsonl.gz"
_DAMAGE = (OSError, EOFError, ValueError, zlib.error, msgspec.DecodeError)


class _Version(Struct):
    format: int


class Header(Struct, frozen=True, kw_only=True):
    format: int
    reader: int
    id: str
    project: str | None
    home: str | None  # the main checkout of the project that it was found for
    stamps: dict[str, tuple[int, int]]  # each source file's size and modification time
    checksum: int | None = None  # gzip's own is at the end, and a header is read alone

    @property
    def right_checksum(self) -> int:
        return zlib.crc32(msgspec.json.encode((self.id, self.project, self.home)))


class Digest(NamedTuple):
    path: Path
    header: Header


class _NewerFormatError(ValueError):
    pass


def digest_name(harness: str, session: str) -> str:
    return f"{harness}-{session}{_SUFFIX}"


class History:
    def __init__(self, folder: Path, problems: list[Diagnostic]) -> None:
        self.folder = folder
        self._problems = problems

    def stamps(self) -> dict[str, FileStamp]:
        """By file name."""
        try:
            names = [name for name in os.listdir(self.folder) if name.endswith(_SUFFIX)]  # noqa: PTH208
        except OSError:
            return {}
        return {
            name: stamp for name in names if (stamp := stamp_of(f"{self.folder}{os.sep}{name}"))
        }

    def header(self, name: str) -> Header | None:
        return self._header(self.folder / name)

    def digests(self) -> Iterator[Digest]:
        for path in sorted(self.folder.glob(f"*{_SUFFIX}")):
            if header := self._header(path):
                yield Digest(path, header)

    def load(self, path: Path) -> Session | None:
        try:
            body = gzip.decompress(path.read_bytes()).partition(b"\n")[2]
            return msgspec.json.decode(body, type=Session)
        except _DAMAGE as error:
            self._set_aside(path, error)
            return None

    def read_through(self, files: SessionFiles, home: str | None) -> Session:
        """The session as its files have it now, plus any thread whose file has since gone."""
        path = self.folder / digest_name(files.harness, files.id)
        header = self._header(path) if path.exists() else None
        too_new = header is None and path.exists()
        stamps = _stamps(files)
        stored = self.load(path) if header else None
        if header and stored and (header.reader, header.stamps) == (READER, stamps):
            if home and header.home != home:
                self._save(path, replace(header, home=home), stored)
            return stored
        session = read_session(files)
        if stored:
            session = _with_lost_threads(session, stored)
        session = replace(session, first_end=(stored and stored.first_end) or session.ended)
        if header and stored and _is_lesser_copy(session, stored, header, stamps):
            if session.path == stored.path:
                advice = f"The fuller digest is kept; `reflect-build forget {session.id}` drops it."
                self._note(Path(session.path), f"is shorter than when it was last read. {advice}")
        elif not too_new:
            home = home or (header.home if header else None)
            header = Header(
                format=FORMAT,
                reader=READER,
                id=session.id,
                project=session.project,
                home=home,
                stamps=stamps,
            )
            self._save(path, header, session)
        return session

    def _header(self, path: Path) -> Header | None:
        try:
            with gzip.open(path) as file:
                line = file.readline()
            if msgspec.json.decode(line, type=_Version).format > FORMAT:
                raise _NewerFormatError
            header = msgspec.json.decode(line, type=Header)
            if header.checksum not in (None, header.right_checksum):
                raise ValueError("its header does not match its checksum")
            return header
        except _NewerFormatError:
            self._note(path, "was written by a newer reflect-build. Upgrade to read it.")
        except _DAMAGE as error:
            self._set_aside(path, error)
        return None

    def _save(self, path: Path, header: Header, session: Session) -> None:
        if not any(t.events or t.requests for t in session.threads):
            return
        header = replace(header, checksum=header.right_checksum)
        lines = b"%s\n%s\n" % (msgspec.json.encode(header), msgspec.json.encode(session))
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            private_folder(self.folder)
            replace_file(path, gzip.compress(lines, compresslevel=1, mtime=0))
        except OSError as error:
            self._note(
                self.folder,
                f"cannot keep session digests: {reason_of(error)}. Pages will not outlive their"
                " transcripts until this is fixed, or XDG_DATA_HOME points elsewhere.",
            )

    def _set_aside(self, path: Path, error: Exception) -> None:
        if isinstance(error, PermissionError):
            self._note(path, "cannot be read. Check its permissions.")
            return
        names = (path.with_name(f"{path.name}.damaged-{n}") for n in range(1, 10_000))
        aside = next(name for name in names if not name.exists())
        try:
            path.rename(aside)
        except OSError:
            aside = path
        self._note(
            aside,
            f"this digest is damaged ({reason_of(error)}) and is kept unread. It is made again if"
            " its transcript exists; otherwise restore it from a backup.",
        )

    def _note(self, path: Path, message: str) -> None:
        self._problems.append(Diagnostic(str(path), None, message))


def _stamps(files: SessionFiles) -> dict[str, tuple[int, int]]:
    # A file that was deleted since it was found has no stamp; reading it will say so.
    return {name: stamp for name in files.names if (stamp := stamp_of(name))}


def _with_lost_threads(session: Session, stored: Session) -> Session:
    """Claude Code deletes files one by one, so sub-agents can outlive their parent or not."""
    read = {thread.name for thread in session.threads if thread.events or thread.requests}
    lost = [thread for thread in stored.threads if thread.name not in read and thread.events]
    if not lost:
        return session
    kept = [thread for thread in session.threads if thread.name in read]
    threads = tuple(sorted([*kept, *lost], key=lambda thread: thread.kind != "main"))
    return replace(stored if "main" not in read else session, threads=threads)


def _is_lesser_copy(
    session: Session, stored: Session, header: Header, stamps: dict[str, tuple[int, int]]
) -> bool:
    """An excerpt of a transcript, or what is left of one, must not replace the whole."""
    size, earlier_size = (
        stamps.get(session.path, (0, 0))[0],
        header.stamps.get(stored.path, (0, 0))[0],
    )
    return size < earlier_size and len(session.main.events) < len(stored.main.events)
