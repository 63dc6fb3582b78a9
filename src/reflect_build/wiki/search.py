"""Full-text search over the wiki's passages. The index is a cache: deleting it loses nothing."""

import contextlib
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from reflect_build.system.disk import private_folder
from reflect_build.text.words import terms_in
from reflect_build.wiki.page import Page, page_stamp
from reflect_build.wiki.passages import Passage, passages_of

_FILE_NAME = "search-6.sqlite"  # renumber it when passages or terms are made differently
_UNREDACTED_FILE = "search-1.sqlite"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS pages (name TEXT PRIMARY KEY, stamp TEXT);
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY, page TEXT, line INTEGER, text TEXT,
    is_prose INTEGER, asserts INTEGER, ordinal INTEGER, checksum INTEGER
);
CREATE INDEX IF NOT EXISTS passages_by_page ON passages (page);
CREATE INDEX IF NOT EXISTS statements ON passages (ordinal) WHERE ordinal IS NOT NULL;
CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(stems);
"""
_UNUSABLE = (OSError, ValueError, sqlite3.Error)
_MOST_QUERY_TERMS = 40
_LEAST_STATEMENT_TERMS = 3


class SearchIndex:
    def __init__(
        self, pages: Mapping[str, Page], cache: Path, redact: Callable[[str], str]
    ) -> None:
        self._redact, self._pages, self._file = redact, pages, cache / _FILE_NAME
        try:
            (cache / _UNREDACTED_FILE).unlink(missing_ok=True)
            self._open(private_folder(cache) / _FILE_NAME, pages)
        except _UNUSABLE as error:
            self._do_without_the_file(error)

    def close(self) -> None:
        self._db.close()

    def search(self, text: str, limit: int) -> list[Passage]:
        """Passages that share any term with the text, best first."""
        terms = list(dict.fromkeys(terms_in(text)))[:_MOST_QUERY_TERMS]
        if not terms:
            return []
        return self._passages(
            "SELECT page, line, text, is_prose, asserts, checksum FROM terms"
            " JOIN passages ON id = terms.rowid"
            " WHERE terms MATCH ? ORDER BY bm25(terms), page, line LIMIT ?",
            (" OR ".join(f'"{term}"' for term in terms), limit),
        )

    def statements(self, most_per_page: int) -> list[Passage]:
        """The first passages of each page that are long enough to claim something."""
        return self._passages(
            "SELECT page, line, text, is_prose, asserts, checksum FROM passages"
            " INDEXED BY statements WHERE ordinal <= ? ORDER BY page, line",
            (most_per_page,),
        )

    def _passages(self, query: str, values: tuple[object, ...]) -> list[Passage]:
        """SQLite may meet damage only when a query reaches it."""
        try:
            return list(_checked(self._db.execute(query, values)))
        except _UNUSABLE as error:
            self.close()
            self._do_without_the_file(error)
            return list(_checked(self._db.execute(query, values)))

    def _do_without_the_file(self, error: Exception) -> None:
        if not isinstance(error, OSError) and "locked" not in str(error):  # damaged, not busy
            with contextlib.suppress(OSError):
                self._file.unlink()
        self._open(":memory:", self._pages)

    def _open(self, database: Path | str, pages: Mapping[str, Page]) -> None:
        self._db = sqlite3.connect(database)
        try:
            self._db.executescript(_SCHEMA)
            with self._db:
                self._refresh(pages)
        except BaseException:
            self._db.close()
            raise

    def _refresh(self, pages: Mapping[str, Page]) -> None:
        known = dict(self._db.execute("SELECT name, stamp FROM pages"))
        current = {name: str(page.stamp or page_stamp(page.file)) for name, page in pages.items()}
        for name in (name for name, stamp in known.items() if current.get(name) != stamp):
            of_page = "SELECT id FROM passages WHERE page = ?"
            self._db.execute(f"DELETE FROM terms WHERE rowid IN ({of_page})", (name,))
            self._db.execute("DELETE FROM passages WHERE page = ?", (name,))
            self._db.execute("DELETE FROM pages WHERE name = ?", (name,))
        for name in (name for name, stamp in current.items() if known.get(name) != stamp):
            self._db.execute("INSERT INTO pages VALUES (?, ?)", (name, current[name]))
            self._add(pages[name])

    def _add(self, page: Page) -> None:
        statements = 0
        for passage in passages_of(page, self._redact):
            if terms := terms_in(passage.text):
                is_statement = passage.is_prose and len(terms) >= _LEAST_STATEMENT_TERMS
                statements += is_statement
                values = (*passage, statements if is_statement else None, _checksum(passage))
                row = self._db.execute(
                    "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", values
                )
                insert = "INSERT INTO terms (rowid, stems) VALUES (?, ?)"
                self._db.execute(insert, (row.lastrowid, " ".join(terms)))


def _checked(rows: sqlite3.Cursor) -> Iterator[Passage]:
    for page, line, text, prose, asserts, checksum in rows:
        passage = Passage(page, line, text, bool(prose), bool(asserts))
        if checksum != _checksum(passage):
            raise sqlite3.DatabaseError("a passage does not match its checksum")
        yield passage


def _checksum(passage: Passage) -> int:
    return zlib.crc32(f"{passage.page}:{passage.line}:{passage.text}".encode())
