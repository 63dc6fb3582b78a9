"""Results that can be worked out again, each kept with a stamp of its inputs."""

import contextlib
import zlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, Generic, Self, TypeVar, cast

import msgspec
from msgspec import Raw
from msgspec.msgpack import Decoder

from reflect_build.cache.database import Connection, Database
from reflect_build.cache.stamps import UNSTORABLE, digest_of

T = TypeVar("T")
_Row = tuple[bytes, int, bytes]

_SCHEMA = """
PRAGMA page_size = 16384;
CREATE TABLE IF NOT EXISTS results (
    kind TEXT, key BLOB, stamp BLOB, checksum INTEGER, value BLOB, PRIMARY KEY (kind, key)
)"""
_WRITTEN_EVERY = 500


def derive(
    folder: Path | None, kind: str, key: str, inputs: object, shape: type[T], make: Callable[[], T]
) -> T:
    """What `make` gave when the inputs were last the same. With no folder, nothing is kept."""
    with Cache(folder) as cache:
        known = cache.get(kind, key, inputs, shape)
        return cache.put(kind, key, inputs, make()) if known is None else known


def as_stored(value: T, shape: type[T]) -> T:
    """As the cache will give it back, so that the first run says what later ones do."""
    try:
        return msgspec.msgpack.decode(msgspec.msgpack.encode(value), type=shape)
    except UNSTORABLE:
        return value


def packed(value: object) -> Raw:
    """For a large part of a result that few runs look at, and only those have to decode."""
    try:
        return Raw(msgspec.msgpack.encode(value))
    except UNSTORABLE:
        return cast(Raw, value)  # and so the result is not stored either


def unpacked(value: Raw, shape: type[T]) -> T:
    return msgspec.msgpack.decode(value, type=shape) if isinstance(value, Raw) else value


class Cache:
    """For results that are made in parallel, or kept only on some condition."""

    def __init__(self, folder: Path | None, name: str = "results") -> None:
        self._database = Database(folder, name, _SCHEMA)
        self._unwritten: dict[tuple[str, bytes], _Row] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._write()
        self._database.close()

    def get(self, kind: str, key: str, inputs: object, shape: type[T]) -> T | None:
        row = self._unwritten.get((kind, _bytes(key)))
        query = "SELECT stamp, checksum, value FROM results WHERE kind = ? AND key = ?"
        row = row or next(iter(self._rows(query, kind, _bytes(key))), None)
        return _value(row, inputs, Decoder(shape))

    def table(self, kind: str, shape: type[T]) -> Callable[[str, object], T | None]:
        """`get` for one kind, when most of its keys are wanted."""
        self._write()
        # In the file's order, so that no page of it is read twice.
        query = """SELECT key, stamp, checksum, value FROM results
            WHERE rowid IN (SELECT rowid FROM results WHERE kind = ?)"""
        rows = {row[0]: row[1:] for row in self._rows(query, kind)}
        decoder = Decoder(shape)
        return lambda key, inputs: _value(rows.get(_bytes(key)), inputs, decoder)

    def put(self, kind: str, key: str, inputs: object, value: T) -> T:
        with contextlib.suppress(*UNSTORABLE):
            encoded = msgspec.msgpack.encode(value)
            self._unwritten[kind, _bytes(key)] = digest_of(inputs), zlib.crc32(encoded), encoded
        if len(self._unwritten) >= _WRITTEN_EVERY:
            self._write()
        return value

    def keep_only(self, kinds: str, keys: Collection[str]) -> None:
        """Of every kind that starts with `kinds`."""
        self._write()
        wanted = set(map(_bytes, keys))
        rows = self._rows("SELECT kind, key FROM results WHERE kind GLOB ?", f"{kinds}*")
        gone = [row for row in rows if row[1] not in wanted]
        self._change("DELETE FROM results WHERE kind = ? AND key = ?", gone)

    @contextlib.contextmanager
    def by_file(
        self, kind: str, shape: Any, key: str, inputs: object = ()
    ) -> Iterator["ByFile[Any]"]:
        table: Any = dict[str, tuple[tuple[int, ...], shape]]
        answers = ByFile[Any](self.get(kind, key, inputs, table) or {})
        yield answers
        if answers.current != answers.earlier:
            self.put(kind, key, inputs, answers.current)

    def _rows(self, query: str, *arguments: object) -> list[Any]:
        return self._database.run(lambda db: db.execute(query, arguments).fetchall())

    def _write(self) -> None:
        rows, self._unwritten = [(*key, *row) for key, row in self._unwritten.items()], {}
        self._change("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?)", rows)

    def _change(self, statement: str, rows: list[Any]) -> None:
        def commit(db: Connection) -> None:
            with db:
                db.executemany(statement, rows)

        if rows and self._database.is_on_disk:
            self._database.run(commit)


class ByFile(Generic[T]):
    """A small answer about each of thousands of files. They share a row, to be read at once."""

    def __init__(self, earlier: dict[str, tuple[tuple[int, ...], T]]) -> None:
        self.earlier = earlier
        self.current: dict[str, tuple[tuple[int, ...], T]] = {}

    def derive(self, name: str, stamp: tuple[int, ...] | None, make: Callable[[str], T]) -> T:
        """An answer of None is not kept, so that its warning is given while it holds."""
        known = self.current.get(name) or self.earlier.get(name)
        if known and known[0] == stamp:
            self.current[name] = known
            return known[1]
        if (answer := make(name)) is not None and stamp:
            self.current[name] = stamp, answer
        return answer


def _value(row: _Row | None, inputs: object, decoder: "Decoder[T]") -> T | None:
    if row is None or row[0] != digest_of(inputs):
        return None
    try:
        return decoder.decode(row[2]) if zlib.crc32(row[2]) == row[1] else None
    except (TypeError, ValueError, msgspec.DecodeError):
        return None


def _bytes(key: str) -> bytes:
    return key.encode(errors="backslashreplace")
