"""Results that can be worked out again. Deleting the cache changes only the speed."""

import contextlib
import functools
import hashlib
import os
import sqlite3
import zlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from reflect_build.settings.bundled import bundled
from reflect_build.settings.disk import private_folder

T = TypeVar("T")
_FILE_NAME = "results.sqlite"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS results (
    kind TEXT, key BLOB, stamp BLOB, checksum INTEGER, value BLOB, PRIMARY KEY (kind, key)
)"""
_WRITTEN_EVERY = 200
_BUSY_WAIT_S = 2


def digest_of(*parts: object) -> bytes:
    encoded = msgspec.msgpack.encode(parts, enc_hook=os.fsencode, order="deterministic")
    return hashlib.blake2b(encoded, digest_size=16).digest()


@functools.cache
def code_stamp() -> bytes:
    """Changes with any of our files, so that no result outlives the code that made it."""
    stamps: list[tuple[str, int, int]] = []
    for top in (Path(__file__).parent.parent, bundled("site_templates")):
        for folder, folders, names in os.walk(top):
            folders[:] = [name for name in folders if name not in ("__pycache__", "_bundled")]
            statuses = ((name, os.stat(f"{folder}/{name}")) for name in names)  # noqa: PTH116
            stamps += ((name, status.st_size, status.st_mtime_ns) for name, status in statuses)
    return digest_of(sorted(stamps))


@contextlib.contextmanager
def open_cache(folder: Path) -> Iterator["Cache"]:
    cache = Cache(folder)
    try:
        yield cache
    finally:
        cache.close()


class Cache:
    """One that is damaged, busy or read-only acts as an empty one."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / _FILE_NAME
        self._db: sqlite3.Connection | None = None
        self._unwritten: dict[tuple[str, bytes], tuple[bytes, int, bytes]] = {}
        with self._coping():
            private_folder(folder)
            if not self._file.is_symlink():
                self._db = sqlite3.connect(self._file, timeout=_BUSY_WAIT_S)
                self._db.execute("PRAGMA synchronous = OFF")
                self._db.execute("PRAGMA secure_delete = ON")  # a forgotten session leaves no text
                self._db.execute(_SCHEMA)

    def get(self, kind: str, key: str, stamp: object, shape: type[T]) -> T | None:
        """None unless it was put with an equal `stamp`."""
        row = self._unwritten.get((kind, _bytes(key)))
        if row is None and self._db:
            query = "SELECT stamp, checksum, value FROM results WHERE kind = ? AND key = ?"
            with self._coping():
                row = self._db.execute(query, (kind, _bytes(key))).fetchone()
        if row is None or row[0] != digest_of(code_stamp(), stamp):
            return None
        try:
            is_whole = zlib.crc32(row[2]) == row[1]
            return msgspec.msgpack.decode(row[2], type=shape) if is_whole else None
        except (TypeError, ValueError, msgspec.DecodeError):
            return None

    def put(self, kind: str, key: str, stamp: object, value: T) -> T:
        with contextlib.suppress(UnicodeEncodeError):  # a file name that is not text
            encoded = msgspec.msgpack.encode(value)
            row = (digest_of(code_stamp(), stamp), zlib.crc32(encoded), encoded)
            self._unwritten[kind, _bytes(key)] = row
        if len(self._unwritten) >= _WRITTEN_EVERY:
            self._write()
        return value

    def remembered(
        self, kind: str, key: str, stamp: object, shape: type[T], work_out: Callable[[], T]
    ) -> T:
        known = self.get(kind, key, stamp, shape)
        return self.put(kind, key, stamp, work_out()) if known is None else known

    def keep_only(self, kind: str, keys: Collection[str]) -> None:
        self._write()
        wanted = set(map(_bytes, keys))
        with self._coping():
            if db := self._db:
                rows = db.execute("SELECT key FROM results WHERE kind = ?", (kind,)).fetchall()
                with db:
                    gone = [(kind, key) for (key,) in rows if key not in wanted]
                    db.executemany("DELETE FROM results WHERE kind = ? AND key = ?", gone)

    def close(self) -> None:
        self._write()
        if self._db:
            self._db.close()
            self._db = None

    def _write(self) -> None:
        rows, self._unwritten = [(*key, *row) for key, row in self._unwritten.items()], {}
        with self._coping():
            if rows and (db := self._db):
                with db:
                    db.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?)", rows)

    @contextlib.contextmanager
    def _coping(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            if self._db:
                self._db.close()
                self._db = None
            if type(error) is sqlite3.DatabaseError:  # damaged, rather than busy or read-only
                with contextlib.suppress(OSError):
                    self._file.unlink()


def _bytes(key: str) -> bytes:
    return key.encode(errors="backslashreplace")
