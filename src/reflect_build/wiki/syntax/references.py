"""The links that a page makes, before anything is known of where they lead."""

from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from markdown_it.token import Token
from msgspec import Struct

from reflect_build.text.patterns.lazy import regex
from reflect_build.wiki.syntax.markdown import Wikilink

_NOT_LOCAL = regex(r"(?i)[a-z][a-z0-9+.-]*:|//")


class Reference(Struct, frozen=True, array_like=True):
    source: str  # the page on which it is written
    path: str  # empty for the same page
    place: str  # what follows `#`
    is_wikilink: bool


def of_wikilink(link: Wikilink, source: str) -> Reference:
    return Reference(source, link.page, link.heading, is_wikilink=True)


def of_token(token: Token, source: str) -> Reference | None:
    """None for anything but a link to a file."""
    if token.type == "wikilink":
        return of_wikilink(token.meta["link"], source)
    if token.type not in ("link_open", "image") or _NOT_LOCAL.match(address := address_of(token)):
        return None
    path, _, place = address.partition("#")
    return Reference(source, unquote(path.partition("?")[0]), unquote(place), is_wikilink=False)


def address_of(token: Token) -> str:
    return str(token.attrs.get("href") or token.attrs.get("src") or "")


def with_lines(inline: Token) -> Iterator[tuple[Token, int]]:
    """The parts of a paragraph, each with its line in the page."""
    line = inline.map[0] + 1 if inline.map else 1
    for child in inline.children or ():
        yield child, line
        if child.type in ("softbreak", "hardbreak", "html_break"):
            line += 1
        elif child.type in ("html_inline", "formula"):
            line += child.content.count("\n")


def in_tokens(tokens: Iterable[Token], source: str) -> Iterator[tuple[Reference, int]]:
    for token in tokens:
        for child, line in with_lines(token) if token.children else ():
            if reference := of_token(child, source):
                yield reference, line
