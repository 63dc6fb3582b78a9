"""A redacted digest of each session, kept in the user's data folder.

A digest is gzipped JSON lines: a small header, so that choosing this project's digests is cheap,
then the session. While its transcripts are unchanged it also saves reading them again.
"""

import gzip
import io
import os
import zlib
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from reflect_build.agents.files import SessionFiles
from reflect_build.records.problems import Diagnostic, reason_of
from reflect_build.records.session import Session
from reflect_build.sessions.digest_lines import is_split, lines_of, session_on
from reflect_build.sessions.discovery import read_session
from reflect_build.sessions.redacting import redacted_again
from reflect_build.system.disk import private_folder, replace_file
from reflect_build.system.unchanged import FileStamp, stamp_of
from reflect_build.text.redact import rules_stamp

FORMAT = 2  # 1 is the same with the whole session on one line, and most are still written so
READER = 4  # raise it when a reader changes, so that transcripts are read again
_STREAMED_FROM_BYTES = 1_000_000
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
    redaction: int | None = None  # the stamp of the rules that its text went through

    @property
    def right_checksum(self) -> int:
        return zlib.crc32(msgspec.json.encode((self.id, self.project, self.home)))


class Digest(NamedTuple):
    path: Path
    header: Header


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

    def digests(self) -> Iterator[Digest]:
        for path in sorted(self.folder.glob(f"*{_SUFFIX}")):
            if header := self.header(path):
                yield Digest(path, header)

    def files_by_session(self) -> dict[str, list[Path]]:
        """By their names, so with those that are damaged or were set aside."""
        found = defaultdict(list)
        for path in self.folder.glob(f"*{_SUFFIX}*"):
            found[path.name.partition("-")[2].partition(_SUFFIX)[0]].append(path)
        return found

    def load(self, path: Path, *, whole: bool = True) -> Session | None:
        try:
            lines = _lines_in(path)
            header = msgspec.json.decode(next(lines, b""), type=Header)
            session = session_on(islice(lines, None if whole else 1))
        except _DAMAGE as error:
            self._set_aside(path, error)
            return None
        if whole and header.redaction != rules_stamp():
            lines.close()
            session = redacted_again(session)
            if header.reader <= READER:  # a later version may have stored more than we read
                self._save(path, header, session, durable=True)  # it may be the last copy
        return session

    def read_through(self, files: SessionFiles, home: str | None) -> Session:
        """The session as its files have it now, plus any thread whose file has since gone."""
        path = self.folder / digest_name(files.harness, files.id)
        header = self.header(path) if path.exists() else None
        too_new = header is None and path.exists()
        # A file that was deleted since it was found has no stamp; reading it will say so.
        stamps = {name: stamp for name in files.names if (stamp := stamp_of(name))}
        current = READER, rules_stamp(), stamps
        is_current = header and (header.reader, header.redaction, header.stamps) == current
        # Of a long session that is about to be read again, the first line is usually enough.
        stored = self.load(path, whole=bool(is_current) or header.format == 1) if header else None
        if header and stored and is_current:
            if home and header.home != home:
                self._save(path, replace(header, home=home), stored)
            return stored
        session = read_session(files)
        has_shrunk = False
        if header and stored:
            size, was = stamps.get(session.path, (0, 0)), header.stamps.get(stored.path, (0, 0))
            has_shrunk = size[0] < was[0]
            if header.format > 1 and (has_shrunk or _threads_read(stored) - _threads_read(session)):
                stored = self.load(path)
        if stored:
            session = _with_lost_threads(session, stored)
        session = replace(session, first_end=(stored and stored.first_end) or session.ended)
        # An excerpt of a transcript, or what is left of one, must not replace the whole.
        if stored and has_shrunk and len(session.main.events) < len(stored.main.events):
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

    def header(self, path: Path) -> Header | None:
        try:
            with gzip.open(path) as file:
                line = file.readline()
            if msgspec.json.decode(line, type=_Version).format > FORMAT:
                self._note(path, "was written by a newer reflect-build. Upgrade to read it.")
                return None
            header = msgspec.json.decode(line, type=Header)
            if header.checksum not in (None, header.right_checksum):
                raise ValueError("its header does not match its checksum")
            return header
        except _DAMAGE as error:
            self._set_aside(path, error)
        return None

    def _save(self, path: Path, header: Header, session: Session, *, durable: bool = False) -> None:
        if not any(t.events or t.requests for t in session.threads):
            return
        version = FORMAT if is_split(session) else 1
        header = replace(
            header, format=version, checksum=header.right_checksum, redaction=rules_stamp()
        )
        content = _gzipped(chain([msgspec.json.encode(header)], lines_of(session)))
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            private_folder(self.folder)
            replace_file(path, content, durable=durable)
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


def _gzipped(lines: Iterable[bytes]) -> bytes:
    packer = zlib.compressobj(level=1, wbits=31)
    return b"".join([*(packer.compress(line + b"\n") for line in lines), packer.flush()])


def _lines_in(path: Path) -> Generator[bytes, None, None]:
    if path.stat().st_size < _STREAMED_FROM_BYTES:
        yield from io.BytesIO(gzip.decompress(path.read_bytes()))
    else:
        with gzip.open(path) as file:
            yield from file


def _threads_read(session: Session) -> set[str]:
    return {thread.name for thread in session.threads if thread.events or thread.requests}


def _with_lost_threads(session: Session, stored: Session) -> Session:
    """Claude Code deletes files one by one, so sub-agents can outlive their parent or not."""
    read = _threads_read(session)
    lost = [thread for thread in stored.threads if thread.name not in read and thread.events]
    if not lost:
        return session
    kept = [thread for thread in session.threads if thread.name in read]
    threads = tuple(sorted([*kept, *lost], key=lambda thread: thread.kind != "main"))
    return replace(stored if "main" not in read else session, threads=threads)
