"""A redacted digest of each session, kept in the user's data folder.

A digest is gzipped JSON lines: a small header, so that choosing this project's digests is cheap,
then the session. While its transcripts are unchanged it also saves reading them again.
"""

import contextlib
import gzip
import io
import os
import zlib
from collections import defaultdict, deque
from collections.abc import Generator, Iterable, Iterator
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from reflect_build.agents.files import SessionFiles, titled
from reflect_build.agents.stores import transcript_stamp
from reflect_build.agents.table import AGENTS
from reflect_build.records.problems import Diagnostic, reason_of
from reflect_build.records.session import Notice, Session, Thread
from reflect_build.sessions.digest_lines import is_split, lines_of, session_on
from reflect_build.sessions.discovery import read_session
from reflect_build.sessions.merging import merged, unwrapped
from reflect_build.sessions.redaction.stored import redacted_again
from reflect_build.system.disk import private_folder, replace_file
from reflect_build.system.set_aside import redact_set_aside
from reflect_build.system.unchanged import FileStamp, stamp_of
from reflect_build.text.redact import rules_stamp

# A digest has the lowest that holds it: 1 has the whole session on one line, 2 splits it, and 3 has
# a summary's notice, which earlier releases would set aside as damage.
FORMAT = 3
READER = 13  # raise it when a reader changes, so that transcripts are read again
_READ_AGAIN = 0
_UNWRAPS_FROM = 5
_STREAMED_FROM_BYTES = 1_000_000
_REDACTED_WITH = ".redacted"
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
    is_exact: bool = False  # it holds no more than its files did
    mirrors: dict[str, int | None] | None = None  # a checksum of each file of which that is true

    @property
    def right_checksum(self) -> int:
        return zlib.crc32(msgspec.json.encode((self.id, self.project, self.home)))


class Digest(NamedTuple):
    path: Path
    header: Header


def digest_name(harness: str, session: str) -> str:
    return f"{harness}-{session}{_SUFFIX}"


class History:
    def __init__(self, folder: Path, problems: list[Diagnostic], *, saves: bool = True) -> None:
        self._saves = saves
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

    def set_aside(self) -> Iterator[Path]:
        return self.folder.glob(f"*{_SUFFIX}.damaged-*")

    def redact_again(self, names: Iterable[str]) -> None:
        """Once for each change of the rules. A damaged digest is left for its project to report."""
        marker, stamp = self.folder / _REDACTED_WITH, str(rules_stamp()).encode()
        with contextlib.suppress(OSError):
            if marker.exists() and marker.read_bytes() == stamp:
                return
            for path in (self.folder / name for name in names):
                try:
                    if (
                        msgspec.json.decode(line := _first_line(path), type=_Version).format
                        > FORMAT
                    ):
                        continue
                    header = msgspec.json.decode(line, type=Header)
                    is_whole = header.checksum in (None, header.right_checksum)
                    if is_whole and header.redaction != rules_stamp():
                        self._load(path, whole=True)
                except _DAMAGE:
                    redact_set_aside(path)
            if not self._problems:
                replace_file(marker, stamp)

    def only_copy(self, name: str) -> Session | None:
        """As it is stored, if it awaits today's rules and its transcripts may hold less."""
        with contextlib.suppress(*_DAMAGE):
            header = msgspec.json.decode(_first_line(self.folder / name), type=Header)
            is_spare = header.is_exact and all(
                (now := transcript_stamp(file)) and (now == then or now[0] > then[0])
                for file, then in header.stamps.items()
            )
            if header.redaction != rules_stamp() and not is_spare:
                return session_on(islice(_lines_in(self.folder / name), 1, None))
        return None

    def load(self, path: Path, *, whole: bool = True) -> Session | None:
        try:
            return self._load(path, whole=whole)
        except _DAMAGE as error:
            self._set_aside(path, error)
            return None

    def _load(self, path: Path, *, whole: bool) -> Session:
        lines = _lines_in(path)
        header = msgspec.json.decode(next(lines, b""), type=Header)
        session = session_on(islice(lines, None if whole else 1))
        session = unwrapped(session) if header.reader < _UNWRAPS_FROM else session
        if whole and header.redaction != rules_stamp():
            lines.close()
            session = redacted_again(session)
            if header.reader <= READER:  # a later version may have stored more than we read
                # It may be the last copy. If not, its transcript is the better thing to redact.
                self._save(path, replace(header, reader=_READ_AGAIN), session, durable=True)
        return session

    def read_through(self, files: SessionFiles, home: str | None, *, named: bool) -> Session:
        """All that was ever read of the session or, if they were `named`, what its files hold."""
        path = self.folder / digest_name(files.harness, files.id)
        header = self.header(path) if path.exists() else None
        # A file that was deleted since it was found has no stamp; reading it will say so.
        stamps = {name: stamp for name in files.names if (stamp := transcript_stamp(name))}
        current = READER, rules_stamp(), stamps
        if (
            header
            and (header.reader, header.redaction, header.stamps) == current
            and (stored := self.load(path))
        ):
            if named and not header.is_exact:
                return replace(read_session(files), first_end=stored.first_end)
            renamed = titled(stored, files)
            if (home and header.home != home) or renamed.name != stored.name:
                self._save(path, replace(header, home=home or header.home), renamed)
            return renamed
        read = read_session(files)
        stored = self._beyond_its_files(path, header, stamps) if header and path.exists() else None
        read = replace(read, first_end=(stored and stored.first_end) or read.ended)
        if stored is None and path.exists():  # too new, or not readable
            return read
        whole = merged(stored, read) if stored and stored.threads else read
        as_read = {thread.name: thread for thread in read.threads}
        fuller = [thread for thread in whole.threads if thread != as_read.get(thread.name)]
        home = home or (header.home if header else None)
        if header and stored and fuller and named and read.path != stored.path:
            self._add_excerpt(path, header, read)
            return read
        was_rewound = AGENTS[files.harness].deletes_on_rewind and any(
            turn.taken_back for turn in whole.turns
        )
        for name in sorted({t.path for t in fuller if not was_rewound} & stamps.keys()):
            advice = f"History keeps what it lost; `reflect-build forget {read.id}` drops that."
            self._note(Path(name), f"is shorter than when it was last read, or changed. {advice}")
        mirrored = stamps.keys() - {thread.path for thread in fuller}
        new = Header(
            format=FORMAT,
            reader=READER,
            id=whole.id,
            project=whole.project,
            home=home,
            stamps=stamps,
            is_exact=not fuller,
            mirrors={name: _checksum(name, stamps[name][0]) for name in sorted(mirrored)},
        )
        self._save(path, new, whole, durable=bool(fuller))
        return read if named else whole

    def _beyond_its_files(
        self, path: Path, header: Header, stamps: dict[str, FileStamp]
    ) -> Session | None:
        """Without the threads of files that have only grown: today's reading of those stands."""

        def has_only_grown(name: str) -> bool:
            if name not in stamps or name not in header.stamps:
                return False
            if header.mirrors is None:  # from before they were recorded
                return stamps[name] == header.stamps[name]
            if (checksum := header.mirrors.get(name)) is None:  # such as a compressed file
                return name in header.mirrors and stamps[name] == header.stamps[name]
            return checksum == _checksum(name, header.stamps[name][0])

        def is_mirrored(thread: Thread) -> bool:
            return grown.issuperset((thread.path, *thread.sequels))

        grown = set(filter(has_only_grown, header.stamps))
        stored = self.load(path, whole=False)
        if stored and not all(map(is_mirrored, stored.threads)):
            stored = self.load(path)
        return stored and replace(stored, threads=tuple(filterfalse(is_mirrored, stored.threads)))

    def _add_excerpt(self, path: Path, header: Header, excerpt: Session) -> None:
        """The digest goes on standing for the files that it was made from."""
        stored = self.load(path)
        if stored and (whole := merged(stored, excerpt, is_excerpt=True)) != stored:
            reader = header.reader if header.redaction == rules_stamp() else _READ_AGAIN
            header = replace(header, reader=reader, is_exact=False, mirrors={})
            self._save(path, header, whole, durable=True)

    def header(self, path: Path) -> Header | None:
        try:
            line = _first_line(path)
            if msgspec.json.decode(line, type=_Version).format > FORMAT:
                self._note(path, "was written by a newer reflect-build. Upgrade to read it.")
                return None
            header = msgspec.json.decode(line, type=Header)
            if header.checksum is None:  # old, or garbled: gzip's own will tell
                deque(_lines_in(path), maxlen=0)
            elif header.checksum != header.right_checksum:
                raise ValueError("its header does not match its checksum")
            return header
        except _DAMAGE as error:
            self._set_aside(path, error)
        return None

    def _save(self, path: Path, header: Header, session: Session, *, durable: bool = False) -> None:
        if not self._saves or not any(t.events or t.requests for t in session.threads):
            return
        has_summary = any(n.kind == "summary" for t in session.threads for n in t.only(Notice))
        version = 3 if has_summary else 2 if is_split(session) else 1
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


def _first_line(path: Path) -> bytes:
    with gzip.open(path) as file:
        return file.readline()


def _lines_in(path: Path) -> Generator[bytes, None, None]:
    if path.stat().st_size < _STREAMED_FROM_BYTES:
        yield from io.BytesIO(gzip.decompress(path.read_bytes()))
    else:
        with gzip.open(path) as file:
            yield from file


def _checksum(name: str, size: int) -> int | None:
    """Of a file's first bytes, if they are whole lines, which nothing after them can spoil."""
    checksum, block = 0, b""
    try:
        with Path(name).open("rb") as file:
            while name.endswith(".jsonl") and size and (block := file.read(min(size, 1 << 20))):
                checksum, size = zlib.crc32(block, checksum), size - len(block)
    except OSError:
        return None
    return checksum if block.endswith(b"\n") else None
