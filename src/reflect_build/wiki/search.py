"""Finding the wiki's passages by their words."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from reflect_build.cache.fulltext import Entry, Holder, Index
from reflect_build.text.redact import redact_in_place
from reflect_build.text.words import terms_in
from reflect_build.wiki.page import Page, page_stamp
from reflect_build.wiki.passages import Passage, passages_of

_MOST_QUERY_TERMS = 40
_LEAST_STATEMENT_TERMS = 3


class SearchIndex(Index[Passage]):
    """Its `leading` passages are each page's first that are long enough to claim something."""

    def __init__(self, pages: Mapping[str, Page], cache: Path) -> None:
        holders = {
            name: Holder(str(page.stamp or page_stamp(page.file)), partial(_entries, page))
            for name, page in pages.items()
        }
        super().__init__(cache, "passages", Passage, holders)

    def search(self, text: str, limit: int) -> list[Passage]:
        """Passages that share any term with the text, best first."""
        terms = list(dict.fromkeys(terms_in(text)))[:_MOST_QUERY_TERMS]
        return self.best(" OR ".join(f'"{term}"' for term in terms), limit) if terms else []


def _entries(page: Page) -> Iterator[Entry[Passage]]:
    statements = 0
    for passage in passages_of(page, redact_in_place):
        if terms := terms_in(passage.text):
            is_statement = passage.is_prose and len(terms) >= _LEAST_STATEMENT_TERMS
            statements += is_statement
            yield Entry(passage, plain=" ".join(terms), lead=statements if is_statement else None)
