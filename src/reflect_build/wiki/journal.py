"""The durable record of one write: what each file held before, and what it holds after."""

from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from reflect_build.records.problems import ReflectError, reason_of

FORMAT = 1


class FileRecord(Struct, frozen=True):
    path: str  # relative to the project, or absolute for a wiki outside it
    before: bytes | None
    after: bytes


class Journal(Struct, frozen=True, kw_only=True):
    format: int
    run: str
    at: datetime
    files: tuple[FileRecord, ...]
    new_folders: tuple[str, ...]  # outermost first


def read_journal(path: Path) -> Journal:
    try:
        journal = msgspec.json.decode(path.read_bytes(), type=Journal)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise ReflectError(
            f"this record of a write is damaged: {reason_of(error)}",
            "Check the wiki with `git status`, then move this file away. Nothing was changed.",
            path,
        ) from error
    if journal.format > FORMAT:
        raise ReflectError("was written by a newer reflect-build", "Upgrade to use it.", path)
    return journal
