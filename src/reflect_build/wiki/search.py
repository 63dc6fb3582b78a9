"""Finding passages by their words."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from reflect_build.cache.fulltext import Entry, Holder, Index
from reflect_build.text.redact import redact_in_place
from reflect_build.text.words import terms_in
from reflect_build.wiki.outside import Outside
from reflect_build.wiki.page import Page, PageStamp, page_stamp
from reflect_build.wiki.passages import Passage, passages_of, without_stock_wording

_MOST_QUERY_TERMS = 40
WIKI = "passages"  # its shelf


class SearchIndex:
    """An index for each shelf, so that a thousand docs cannot crowd out a page or a rule."""

    def __init__(self, pages: Mapping[str, Page], cache: Path) -> None:
        self._indexes = {
            shelf: Index(cache, shelf, Passage, {name: _holder(page) for name, page in its.items()})
            for shelf, its in shelves_of(pages).items()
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
            for passage in (index.best(query, limit // (1 if name == WIKI else 2)) if terms else ())
        ]

    def finds(self, passage: Passage) -> bool:
        return any(each.page == passage.page for each in self.search(passage.text, 5_000))


def shelves_of(pages: Mapping[str, Page]) -> dict[str, dict[str, Page]]:
    shelves: dict[str, dict[str, Page]] = {}
    for name, page in pages.items():
        shelves.setdefault(page.shelf if isinstance(page, Outside) else WIKI, {})[name] = page
    return shelves


def stamp_of(page: Page) -> PageStamp | None:
    return page.stamp or page_stamp(page.file)


def searched_passages(page: Page) -> Iterator[Passage]:
    return filter(None, map(without_stock_wording, passages_of(page, redact_in_place)))


def _holder(page: Page) -> Holder[Passage]:
    return Holder(str(stamp_of(page)), partial(_entries, page))


def _entries(page: Page) -> Iterator[Entry[Passage]]:
    for passage in searched_passages(page):
        if terms := terms_in(passage.text):
            yield Entry(passage, plain=" ".join(terms))
