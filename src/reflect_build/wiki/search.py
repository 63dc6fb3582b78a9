"""Finding passages by their words."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from reflect_build.cache.fulltext import Entry, Holder, Index
from reflect_build.text.redact import redact_in_place
from reflect_build.text.words import terms_in
from reflect_build.wiki.outside import Outside
from reflect_build.wiki.page import Page, page_stamp
from reflect_build.wiki.passages import Passage, passages_of, without_stock_wording

_MOST_QUERY_TERMS = 40
_LEAST_STATEMENT_TERMS = 3
_WIKI = "passages"
# Embedding is slow, so a large shelf is searched by meaning only at the top of each file.
_STATEMENTS = {_WIKI: 1_000, "rules": 400, "own": 300, "skills": 100, "docs": 300}


class SearchIndex:
    """An index for each shelf, so that a thousand docs cannot crowd out a page or a rule."""

    def __init__(self, pages: Mapping[str, Page], cache: Path) -> None:
        self._shelves: dict[str, dict[str, Holder[Passage]]] = {}
        for name, page in pages.items():
            shelf = self._shelves.setdefault(page.shelf if isinstance(page, Outside) else _WIKI, {})
            shelf[name] = Holder(str(page.stamp or page_stamp(page.file)), partial(_entries, page))
        self._indexes = {
            name: Index(cache, name, Passage, holders) for name, holders in self._shelves.items()
        }

    def close(self) -> None:
        for index in self._indexes.values():
            index.close()

    def search(self, text: str, limit: int) -> list[Passage]:
        """Passages that share any term with the text: the wiki's best, and fewer of the rest."""
        terms = list(dict.fromkeys(terms_in(text)))[:_MOST_QUERY_TERMS]
        query = " OR ".join(f'"{term}"' for term in terms)
        return [
            passage
            for name, index in self._indexes.items()
            for passage in (
                index.best(query, limit // (1 if name == _WIKI else 2)) if terms else ()
            )
        ]

    def statements(self) -> list[Passage]:
        """Each file's first passages that are long enough to claim something."""
        limits = _STATEMENTS | {_WIKI: max(_STATEMENTS[_WIKI], len(self._shelves.get(_WIKI, ())))}
        return [
            each for name, index in self._indexes.items() for each in index.leading(limits[name])
        ]


def searched_passages(page: Page) -> Iterator[Passage]:
    return filter(None, map(without_stock_wording, passages_of(page, redact_in_place)))


def _entries(page: Page) -> Iterator[Entry[Passage]]:
    statements = 0
    for passage in searched_passages(page):
        if terms := terms_in(passage.text):
            is_statement = passage.is_prose and len(terms) >= _LEAST_STATEMENT_TERMS
            statements += is_statement
            yield Entry(passage, plain=" ".join(terms), lead=statements if is_statement else None)
