"""The cache's files: what makes one stale, and doing without one that cannot be used."""

import contextlib
import shutil
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from reflect_build.cache.stamps import code_stamp, digest_of
from reflect_build.system.disk import private_folder
from reflect_build.text.redact import rules_stamp

T = TypeVar("T")
Connection = sqlite3.Connection

_BUSY_WAIT_S = 2


class Database:
    """Its file is named for the code and redaction rules."""

    def __init__(self, folder: Path | None, name: str, schema: str) -> None:
        self._schema = schema
        self._file: Path | None = None
        self._connection: Connection | None = None
        if folder:
            with contextlib.suppress(OSError):
                self._file = _current_file(private_folder(folder), name)

    @property
    def is_on_disk(self) -> bool:
        return self._file is not None

    def run(self, work: Callable[[Connection], T]) -> T:
        """If the file turns out to be damaged, busy or read-only, again with an empty one."""
        try:
            return work(self._connected())
        except (sqlite3.Error, ValueError, TypeError) as error:
            if self._file is None:
                raise
            self.close()
            if "locked" not in str(error):
                with contextlib.suppress(OSError):
                    self._file.unlink()
            self._file = None
            return work(self._connected())

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _connected(self) -> Connection:
        if self._connection is None:
            self._connection = sqlite3.connect(self._file or ":memory:", timeout=_BUSY_WAIT_S)
            # Rows can quote a transcript, so a deleted one is overwritten.
            pragmas = "PRAGMA synchronous = OFF; PRAGMA secure_delete = ON;"
            self._connection.executescript(pragmas + self._schema)
        return self._connection


def clear(folder: Path) -> None:
    """Results quote one another, so only deleting them all is sure to leave no word behind."""
    for path in folder.glob("[!.]*"):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def _current_file(folder: Path, name: str) -> Path | None:
    # Results hold HTML, so those that came with a cloned repository must count for nothing.
    inputs = code_stamp(), rules_stamp(), folder, folder.stat().st_ino
    stamp = digest_of(inputs).hex()[:16]
    file = folder / f"{name}.{stamp}.sqlite"
    if not file.exists():
        for other in folder.glob("*.sqlite*"):
            if stamp not in other.name:
                other.unlink(missing_ok=True)
    return None if file.is_symlink() else file
