"""A full-text index of things that change one at a time. Deleting it changes only the speed."""

import contextlib
import re
import sqlite3
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from reflect_build.system.disk import private_folder
from reflect_build.text.words import CJK

START, END = "\x02", "\x03"  # around each match
GAP = "\x1f"  # ends a word for FTS5. Redacted text has no control characters of its own
_CJK_RUN = re.compile(f"[{CJK}]+")
_SCHEMA = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS holders (name TEXT PRIMARY KEY, stamp TEXT);
CREATE TABLE IF NOT EXISTS places (
    id INTEGER PRIMARY KEY, holder TEXT, path TEXT, line INTEGER, speaker TEXT
);
CREATE INDEX IF NOT EXISTS places_by_holder ON places (holder);
CREATE VIRTUAL TABLE IF NOT EXISTS texts USING fts5(
    strong, plain, weak, tokenize = 'porter unicode61 remove_diacritics 2'
);
"""
_RANKED = """
SELECT id, holder, path, line, speaker FROM texts JOIN places ON id = texts.rowid
WHERE texts MATCH ? ORDER BY bm25(texts, 10.0, 1.0, 0.1), holder, path, line, speaker
"""
_MARKED = """
SELECT highlight(texts, 0, :start, :end), highlight(texts, 1, :start, :end),
    highlight(texts, 2, :start, :end) FROM texts WHERE texts MATCH :expression AND rowid = :id
"""


class Entry(NamedTuple):
    """One thing that can be found. Its text is redacted, and goes in a column by its weight."""

    path: str
    line: int
    speaker: str = ""
    strong: str = ""
    plain: str = ""
    weak: str = ""


class Holder(NamedTuple):
    """A page or a session. Its entries are made again only when its stamp changes."""

    stamp: str
    entries: Callable[[], Iterable[Entry]]


class Matches(NamedTuple):
    best: list[tuple[str, Entry]]  # with their holders' names, and their matches marked
    total: int


class Request(NamedTuple):
    expression: str
    limit: int
    among: Collection[str]  # holders
    most_per_holder: int


def search(file: Path, holders: Mapping[str, Holder], request: Request) -> Matches:
    try:
        private_folder(file.parent)
        return _search(file, holders, request)
    except (OSError, ValueError, TypeError, sqlite3.Error) as error:
        if not isinstance(error, OSError) and "locked" not in str(error):
            with contextlib.suppress(OSError):
                file.unlink()  # damaged, or it holds what we can no longer take out
        return _search(":memory:", holders, request)


def _search(database: Path | str, holders: Mapping[str, Holder], request: Request) -> Matches:
    with contextlib.closing(sqlite3.connect(database)) as db:
        db.executescript(_SCHEMA)
        with db:
            db.execute("BEGIN IMMEDIATE")  # so that two searches do not both add a holder
            _refresh(db, holders)
            return _matches(db, request)


def _refresh(db: sqlite3.Connection, holders: Mapping[str, Holder]) -> None:
    known = dict(db.execute("SELECT name, stamp FROM holders"))
    for name, stamp in known.items():
        if name not in holders or holders[name].stamp != stamp:
            of_holder = "SELECT id FROM places WHERE holder = ?"
            db.execute(f"DELETE FROM texts WHERE rowid IN ({of_holder})", (name,))
            db.execute("DELETE FROM places WHERE holder = ?", (name,))
            db.execute("DELETE FROM holders WHERE name = ?", (name,))
    if known.keys() - holders.keys():  # until then, FTS5 only marks their words as deleted
        db.execute("INSERT INTO texts (texts) VALUES ('optimize')")
    for name, holder in holders.items():
        if known.get(name) != holder.stamp:
            db.execute("INSERT INTO holders VALUES (?, ?)", (name, holder.stamp))
            for path, line, speaker, *texts in holder.entries():
                place = (name, path, line, speaker)
                row = db.execute("INSERT INTO places VALUES (NULL, ?, ?, ?, ?)", place).lastrowid
                insert = "INSERT INTO texts (rowid, strong, plain, weak) VALUES (?, ?, ?, ?)"
                db.execute(insert, (row, *map(searchable, texts)))


def _matches(db: sqlite3.Connection, request: Request) -> Matches:
    seen: Counter[str] = Counter()
    first: list[Any] = []
    surplus: list[Any] = []
    for row in db.execute(_RANKED, (request.expression,)):
        if row[1] in request.among:
            seen[row[1]] += 1
            rows = first if seen[row[1]] <= request.most_per_holder else surplus
            rows += [row] if len(rows) < request.limit else []
    best = []
    for row, holder, *place in [*first, *surplus][: request.limit]:
        values = {"start": START, "end": END, "expression": request.expression, "id": row}
        best.append((holder, Entry(*place, *db.execute(_MARKED, values).fetchone())))
    return Matches(best, seen.total())


def searchable(text: str) -> str:
    """Each Chinese, Japanese or Korean character becomes a word, so any run of them is a phrase."""
    if text.isascii():
        return text
    composed = unicodedata.normalize("NFC", text)
    return _CJK_RUN.sub(lambda run: GAP + GAP.join(run[0]) + GAP, composed)
