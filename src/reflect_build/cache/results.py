"""Results that can be worked out again. Deleting the cache changes only the speed."""

import contextlib
import functools
import hashlib
import os
import sqlite3
import sys
import time
import zlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.msgpack import Decoder

from reflect_build.system.bundled import bundled
from reflect_build.system.disk import private_folder

T = TypeVar("T")
_Row = tuple[bytes, int, bytes]
_FILE_NAME = "results.sqlite"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS results (
    kind TEXT, key BLOB, stamp BLOB, checksum INTEGER, value BLOB, PRIMARY KEY (kind, key)
)"""
_ENCODER = msgspec.msgpack.Encoder(enc_hook=os.fsencode, order="deterministic")
_WRITTEN_EVERY = 500
_BUSY_WAIT_S = 2
_UNSTORABLE = (UnicodeEncodeError, OverflowError)  # a file name that is not text; a huge number


def digest_of(*parts: object) -> bytes:
    try:
        encoded = _ENCODER.encode(parts)
    except _UNSTORABLE:
        encoded = ascii(parts).encode()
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
    # Installing or upgrading any library touches the folder that holds them.
    libraries = Path(msgspec.__file__).parent.parent.stat().st_mtime_ns
    return digest_of(sorted(stamps), libraries, sys.version)


def zone_stamp() -> object:
    """For results that show a time of day."""
    return os.environ.get("TZ"), time.tzname, time.timezone, time.altzone


def as_stored(value: T, shape: type[T]) -> T:
    """As the cache will give it back, so that the first run says what later ones do."""
    try:
        return msgspec.msgpack.decode(msgspec.msgpack.encode(value), type=shape)
    except _UNSTORABLE:
        return value


def drop_cache(folder: Path) -> None:
    """For `forget`. Results quote one another, so they all have to go."""
    for file in folder.glob(f"{_FILE_NAME}*"):
        file.unlink()


@contextlib.contextmanager
def open_cache(folder: Path | None) -> Iterator["Cache"]:
    cache = Cache(folder)
    try:
        yield cache
    finally:
        cache.close()


class Cache:
    """One that is damaged, busy or read-only acts as an empty one."""

    def __init__(self, folder: Path | None) -> None:
        self._file = folder and folder / _FILE_NAME
        self._db: sqlite3.Connection | None = None
        self._unwritten: dict[tuple[str, bytes], _Row] = {}
        self._salt = b""
        with self._coping():
            if self._file and not self._file.is_symlink():
                private_folder(self._file.parent)
                # It holds HTML, so one that came with a cloned repository must count for nothing.
                self._salt = digest_of(code_stamp(), folder, self._file.parent.stat().st_ino)
                self._db = sqlite3.connect(self._file, timeout=_BUSY_WAIT_S)
                self._db.execute("PRAGMA synchronous = OFF")
                self._db.execute("PRAGMA secure_delete = ON")  # a result can quote a transcript
                self._db.execute(_SCHEMA)

    def get(self, kind: str, key: str, stamp: object, shape: type[T]) -> T | None:
        """None unless it was put with an equal `stamp`."""
        row = self._unwritten.get((kind, _bytes(key)))
        query = "SELECT stamp, checksum, value FROM results WHERE kind = ? AND key = ?"
        row = row or next(iter(self._rows(query, kind, _bytes(key))), None)
        return self._value(row, stamp, Decoder(shape))

    def table(self, kind: str, shape: type[T]) -> Callable[[str, object], T | None]:
        """`get` for one kind, when most of its keys are wanted."""
        self._write()
        query = "SELECT key, stamp, checksum, value FROM results WHERE kind = ?"
        rows = {row[0]: row[1:] for row in self._rows(query, kind)}
        decoder = Decoder(shape)
        return lambda key, stamp: self._value(rows.get(_bytes(key)), stamp, decoder)

    def put(self, kind: str, key: str, stamp: object, value: T) -> T:
        with contextlib.suppress(*_UNSTORABLE):
            encoded = msgspec.msgpack.encode(value)
            row = (digest_of(self._salt, stamp), zlib.crc32(encoded), encoded)
            self._unwritten[kind, _bytes(key)] = row
        if len(self._unwritten) >= _WRITTEN_EVERY:
            self._write()
        return value

    def remembered(
        self, kind: str, key: str, stamp: object, shape: type[T], work_out: Callable[[], T]
    ) -> T:
        known = self.get(kind, key, stamp, shape)
        return self.put(kind, key, stamp, work_out()) if known is None else known

    def keep_only(self, kinds: str, keys: Collection[str]) -> None:
        """Of every kind that starts with `kinds`."""
        self._write()
        wanted = set(map(_bytes, keys))
        rows = self._rows("SELECT kind, key FROM results WHERE kind GLOB ?", f"{kinds}*")
        with self._coping():
            if (gone := [row for row in rows if row[1] not in wanted]) and (db := self._db):
                with db:
                    db.executemany("DELETE FROM results WHERE kind = ? AND key = ?", gone)

    def close(self) -> None:
        self._write()
        if self._db:
            self._db.close()
            self._db = None

    def _value(self, row: _Row | None, stamp: object, decoder: "Decoder[T]") -> T | None:
        if row is None or row[0] != digest_of(self._salt, stamp):
            return None
        try:
            return decoder.decode(row[2]) if zlib.crc32(row[2]) == row[1] else None
        except (TypeError, ValueError, msgspec.DecodeError):
            return None

    def _rows(self, query: str, *arguments: object) -> list[Any]:
        with self._coping():
            return self._db.execute(query, arguments).fetchall() if self._db else []
        return []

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
            is_damaged = type(error) is sqlite3.DatabaseError  # a subclass is busy or read-only
            if is_damaged and self._file:
                with contextlib.suppress(OSError):
                    self._file.unlink()


def _bytes(key: str) -> bytes:
    return key.encode(errors="backslashreplace")
