"""Pages as tokens, a few at a time, with what must not be shown already taken out."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from markdown_it.token import Token

from reflect_build.wiki.anchors import Anchors, mark_anchors
from reflect_build.wiki.markdown import MOST_NESTING, with_our_line_ends
from reflect_build.wiki.obsidian import page_parser, without_comments
from reflect_build.wiki.page import Page

_PAGES_HELD = 4


class Parsed(NamedTuple):
    tokens: Sequence[Token]  # shared between callers: copy a token to change it
    anchors: Anchors


class Reader:
    def __init__(self, clean: Callable[[Page, str], str]) -> None:
        """`clean` takes secrets out of a page's text, and leaves each line where it was."""
        self._clean = clean
        self.known_anchors: dict[str, Anchors] = {}
        self.parsed = lru_cache(_PAGES_HELD)(self._parse)

    def anchors(self, page: Page) -> Anchors:
        if page.name not in self.known_anchors:
            self.parsed(page)
        return self.known_anchors[page.name]

    def _parse(self, page: Page) -> Parsed:
        text, unclosed = without_comments(with_our_line_ends(page.body))
        if unclosed:
            page.report(unclosed, "this `%%` comment hides the rest of the page. Close it.")
        tokens = page_parser().parse(self._clean(page, text))
        for line in _too_deep(tokens):
            cause = f"lists or quotes are nested over {MOST_NESTING // 2 - 1} deep"
            page.report(line, f"{cause}, and what follows is not shown. Flatten them.")
        anchors = self.known_anchors[page.name] = mark_anchors(tokens)
        return Parsed(tokens, anchors)


def _too_deep(tokens: Sequence[Token]) -> Iterator[int]:
    for token in tokens:
        is_container = token.type in ("blockquote_open", "list_item_open")
        if is_container and token.level >= MOST_NESTING - 1 and token.map:
            yield token.map[0] + 1
            return
