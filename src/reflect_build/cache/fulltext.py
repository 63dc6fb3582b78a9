"""A full-text index of things that change one at a time, such as pages or sessions."""

import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar

import msgspec

from reflect_build.cache.database import Connection, Database

T = TypeVar("T")
R = TypeVar("R")

START, END = "\x02", "\x03"  # around each match
_SCHEMA = """
CREATE TABLE IF NOT EXISTS holders (name TEXT PRIMARY KEY, stamp TEXT);
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY, holder TEXT, record BLOB, checksum INTEGER
);
CREATE INDEX IF NOT EXISTS entries_by_holder ON entries (holder);
CREATE VIRTUAL TABLE IF NOT EXISTS texts USING fts5(
    strong, plain, weak, tokenize = 'porter unicode61 remove_diacritics 2'
);
"""
_RANKED = """
SELECT holder, record, checksum, id FROM texts JOIN entries ON id = texts.rowid
WHERE texts MATCH ? ORDER BY bm25(texts, 10.0, 1.0, 0.1), holder, id LIMIT ?
"""
_MARKED = """
SELECT highlight(texts, 0, :start, :end), highlight(texts, 1, :start, :end),
    highlight(texts, 2, :start, :end) FROM texts WHERE texts MATCH :expression AND rowid = :id
"""


class Entry(NamedTuple, Generic[T]):
    """One thing that can be found. Its text is redacted, and goes in a column by its weight."""

    record: T  # what a search gives back
    strong: str = ""
    plain: str = ""
    weak: str = ""


class Holder(NamedTuple, Generic[T]):
    """Its entries are made again only when its stamp changes."""

    stamp: str
    entries: Callable[[], Iterable[Entry[T]]]


class Index(Generic[T]):
    def __init__(
        self, folder: Path, name: str, shape: type[T], holders: Mapping[str, Holder[T]]
    ) -> None:
        self._database = Database(folder, name, _SCHEMA)
        self._decoder = msgspec.msgpack.Decoder(shape)
        self._holders = holders
        self._refreshed: Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def best(self, expression: str, limit: int) -> list[T]:
        return self._run(lambda db: [*map(self._record, db.execute(_RANKED, (expression, limit)))])

    def marked(
        self, expression: str, limit: int, among: Collection[str], most_per_holder: int
    ) -> tuple[list[tuple[str, Entry[T]]], int]:
        """The best entries, with their holders' names and their matches marked; and a count."""

        def find(db: Connection) -> tuple[list[tuple[str, Entry[T]]], int]:
            seen: Counter[str] = Counter()
            first: list[Any] = []
            surplus: list[Any] = []
            for row in db.execute(_RANKED, (expression, -1)):
                if row[0] in among:
                    seen[row[0]] += 1
                    rows = first if seen[row[0]] <= most_per_holder else surplus
                    rows += [row] if len(rows) < limit else []
            best = []
            for row in [*first, *surplus][:limit]:
                values = {"start": START, "end": END, "expression": expression, "id": row[3]}
                texts = db.execute(_MARKED, values).fetchone()
                best.append((row[0], Entry(self._record(row), *texts)))
            return best, seen.total()

        return self._run(find)

    def _run(self, query: Callable[[Connection], R]) -> R:
        def once_current(db: Connection) -> R:
            if db is not self._refreshed:
                with db:
                    db.execute("BEGIN IMMEDIATE")  # so that two runs do not both add a holder
                    self._refresh(db)
                self._refreshed = db
            return query(db)

        return self._database.run(once_current)

    def _refresh(self, db: Connection) -> None:
        known, holders = dict(db.execute("SELECT name, stamp FROM holders")), self._holders
        for name, stamp in known.items():
            if name not in holders or holders[name].stamp != stamp:
                of_holder = "SELECT id FROM entries WHERE holder = ?"
                db.execute(f"DELETE FROM texts WHERE rowid IN ({of_holder})", (name,))
                db.execute("DELETE FROM entries WHERE holder = ?", (name,))
                db.execute("DELETE FROM holders WHERE name = ?", (name,))
        if known.keys() - holders.keys():  # until then, FTS5 only marks their words as deleted
            db.execute("INSERT INTO texts (texts) VALUES ('optimize')")
        for name, holder in holders.items():
            if known.get(name) != holder.stamp:
                db.execute("INSERT INTO holders VALUES (?, ?)", (name, holder.stamp))
                for record, *texts in holder.entries():
                    encoded = msgspec.msgpack.encode(record)
                    values = (name, encoded, zlib.crc32(encoded))
                    row = db.execute("INSERT INTO entries VALUES (NULL, ?, ?, ?)", values)
                    insert = "INSERT INTO texts (rowid, strong, plain, weak) VALUES (?, ?, ?, ?)"
                    db.execute(insert, (row.lastrowid, *texts))

    def _record(self, row: Any) -> T:
        if zlib.crc32(row[1]) != row[2]:
            raise ValueError("an entry does not match its checksum")
        return self._decoder.decode(row[1])
