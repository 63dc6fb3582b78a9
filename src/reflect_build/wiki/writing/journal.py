"""The durable record of one write: what each file held before, and what it holds after."""

import re
import zlib
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from reflect_build.records.problems import ReflectError, reason_of
from reflect_build.records.stored import DamagedError, decode_stored

FORMAT = 1
_MARKS = re.compile(rb"[^0-9A-Za-z\x80-\xff]+")


class FileRecord(Struct, frozen=True):
    path: str  # relative to the project, or absolute for a wiki outside it
    before: bytes | None
    after: bytes | None  # None: it was deleted
    is_doc: bool = False  # any Markdown of the project's, since a lesson was sent there


class Journal(Struct, frozen=True, kw_only=True):
    format: int
    run: str
    at: datetime
    files: tuple[FileRecord, ...]
    new_folders: tuple[str, ...]  # outermost first
    checksum: int | None = None  # of the files, since garbled base64 can still be valid
    branch: str = ""
    during: str = ""  # such as a merge, if one was under way
    passed_over: bool = False  # `undo` has said that it is not checked out

    def with_files(self, files: Iterable[FileRecord]) -> "Journal":
        files = tuple(files)
        return replace(self, files=files, checksum=checksum_of(files))


def is_same_text(one: bytes | None, other: bytes | None) -> bool:
    """But for line endings, which git may convert at any checkout."""
    return one == other or bool(one and other and _with_lf(one) == _with_lf(other))


def as_checked_out(record: FileRecord, now: bytes | None) -> FileRecord:
    """The same change, in the line endings that the file has come to have."""
    if now is None or now in (record.before, record.after):
        return record
    if is_same_text(now, record.after):
        ending = b"\r\n" if b"\r\n" in now else b"\n"
        before = record.before and _with_lf(record.before).replace(b"\n", ending)
        return replace(record, before=before, after=now)
    return replace(record, before=now) if is_same_text(now, record.before) else record


def as_reformatted(record: FileRecord, now: bytes | None) -> FileRecord:
    """With the file's present text, if only its spacing and punctuation differ."""
    if now and record.after and _MARKS.sub(b"", now) == _MARKS.sub(b"", record.after):
        return replace(record, after=now)
    return record


def _with_lf(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n")


def checksum_of(files: Iterable[FileRecord]) -> int:
    return zlib.crc32(msgspec.json.encode([(f.path, f.before, f.after) for f in files]))


def read_journal(path: Path) -> Journal:
    try:
        journal: Journal = decode_stored(path.read_bytes(), Journal, FORMAT, path)
        if journal.checksum not in (None, checksum_of(journal.files)):
            raise DamagedError("is damaged: it does not match its checksum")
    except (OSError, DamagedError) as error:
        cause = f"cannot be read: {reason_of(error)}" if isinstance(error, OSError) else error
        raise ReflectError(
            f"this record of a write {cause}",
            "Check the wiki with `git status`, then move this file away. Nothing was changed.",
            path,
        ) from error
    return journal
