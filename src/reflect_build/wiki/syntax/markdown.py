"""CommonMark with tables and wikilinks: enough to find a page's structure and its words."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from reflect_build.text.patterns.lazy import regex

MOST_NESTING = 100  # a quote takes one level, and a list two
_MOST_BRACKETS = 8  # within one another, in a link's label
TOO_DENSE = "too_dense"  # in the meta of a paragraph that was not read
_MOST_OPENINGS = 100_000  # in a page
_COUNTS_AGAIN_EVERY = 5_000  # characters of its paragraph, which the parser may scan for its end
_OPENINGS = ("[", "<", "&", "://")
# A heading may hold [brackets]. [[1]](https://…) is an ordinary link, labelled [1].
WIKILINK = re.compile(
    r"(!?)\[\[(?!\[)((?>(?:[^\[\]\n]|\[[^\[\]\n]{0,100}\]){1,500}))\]\](?!\((?:https?://|#))"
)
_FRONT_MATTER = regex(r"(?ms)\A---[ \t]*\r?\n(.*?)^(?:---|\.\.\.)[ \t]*\r?$")
_PASTED_ITEM = regex(r"(?m)^[ \xa0]*(?:[-*+]|\d+[.)])\xa0.*")


class Wikilink(NamedTuple):
    page: str
    heading: str
    label: str
    embed: bool


class Heading(NamedTuple):
    level: int
    text: str
    line: int


def new_parser() -> MarkdownIt:
    """HTML is parsed so that comments can be told apart. A renderer must never pass it on."""
    options = {"html": True, "maxNesting": MOST_NESTING}
    parser = MarkdownIt("commonmark", options).enable(["table", "strikethrough"])
    parser.core.ruler.after("block", "dense_text", _drop_dense_text)
    parser.inline.ruler.before("link", "wikilink", _wikilink)
    parser.inline.ruler.before("link", "deep_brackets", _deep_brackets)
    return parser


_parser = cache(new_parser)


def split_front_matter(text: str) -> tuple[str | None, str]:
    """The YAML, and the body with blank lines in its place so that line numbers hold."""
    match = _FRONT_MATTER.match(text)
    if match is None:
        return None, text
    return match[1], "\n" * match[0].count("\n") + text[match.end() :]


def parse(text: str) -> list[Token]:
    return _parser().parse(_body(text))


def outline(text: str) -> list[Token]:
    """As `parse`, but only headings have `children`, which on a long index is far quicker."""
    return _outliner().parse(_body(text))


def _body(text: str) -> str:
    """An item pasted from a web page has no-break spaces, which would join it to the one above."""
    body = with_our_line_ends(split_front_matter(text)[1])
    if "\xa0" not in body:
        return body
    return _PASTED_ITEM.sub(lambda item: item[0].replace("\xa0", " "), body)


@cache
def _outliner() -> MarkdownIt:
    def read_headings(state: StateCore) -> None:
        for opening, inline in pairwise(state.tokens):
            if opening.type == "heading_open":
                inline.children = state.md.inline.parse(inline.content, state.md, state.env, [])

    parser = new_parser()
    parser.core.ruler.at("inline", read_headings)
    return parser


def with_our_line_ends(text: str) -> str:
    """The parser takes a lone carriage return for a line end, and we do not."""
    return text.replace("\r\n", "\n").replace("\r", " ")


def read_wikilink(match: re.Match[str]) -> Wikilink:
    target, _, label = match[2].replace("\\|", "|").partition("|")
    page, _, heading = (part.strip() for part in target.partition("#"))
    shown = label.strip() or " > ".join(filter(None, (page, *heading.split("#"))))
    return Wikilink(page, heading, shown, embed=bool(match[1]))


def headings(tokens: Sequence[Token]) -> Iterator[Heading]:
    """Headings of the page itself: not those in code, quotes or lists."""
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            yield Heading(int(token.tag[1]), plain_text(tokens[index + 1]), token.map[0] + 1)


def plain_text(inline: Token) -> str:
    parts = []
    for child in inline.children or ():
        if child.type in ("softbreak", "hardbreak"):
            parts.append(" ")
        elif child.type == "code_inline":
            parts.append(f"`{child.content}`")
        elif not child.content.startswith("<!--") or child.type != "html_inline":
            parts.append(child.content)
    return "".join(parts).strip()


def prose_of(markdown: str) -> str:
    return " ".join(plain_text(token) for token in parse(markdown) if token.type == "inline")


def _drop_dense_text(state: StateCore) -> None:
    """Megabytes of brackets take minutes. Unparsed text is not shown, as it may hide comments."""
    left = float(_MOST_OPENINGS)
    for token in state.tokens if len(state.src) > _COUNTS_AGAIN_EVERY else ():
        if token.type == "inline":
            openings = sum(map(WIKILINK.sub("", token.content).count, _OPENINGS))
            work = openings * (1 + len(token.content) / _COUNTS_AGAIN_EVERY)
            if work > left:
                token.content, token.meta[TOO_DENSE] = "(Too many brackets to show.)", True
            else:
                left -= work


def _deep_brackets(state: StateInline, silent: bool) -> bool:
    """Give up on a label sooner than on a list: every open bracket is tried to this depth."""
    if is_deep := silent and state.level > _MOST_BRACKETS:
        state.pos = state.posMax
    return is_deep


def _wikilink(state: StateInline, silent: bool) -> bool:
    match = WIKILINK.match(state.src, state.pos, state.posMax)
    if match is None:
        return False
    if not silent:
        token = state.push("wikilink", "", 0)
        token.meta["link"] = link = read_wikilink(match)
        token.content = link.label
    state.pos = match.end()
    return True
