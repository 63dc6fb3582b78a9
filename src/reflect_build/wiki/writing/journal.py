"""The durable record of one write: what each file held before, and what it holds after."""

import zlib
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from reflect_build.records.problems import ReflectError, reason_of
from reflect_build.records.stored import DamagedError, decode_stored

FORMAT = 1


class FileRecord(Struct, frozen=True):
    path: str  # relative to the project, or absolute for a wiki outside it
    before: bytes | None
    after: bytes | None  # None: it was deleted


class Journal(Struct, frozen=True, kw_only=True):
    format: int
    run: str
    at: datetime
    files: tuple[FileRecord, ...]
    new_folders: tuple[str, ...]  # outermost first
    checksum: int | None = None  # of the files, since garbled base64 can still be valid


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
