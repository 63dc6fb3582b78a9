"""The HTML in a page, as tokens. Its links and pictures become those of Markdown, so that they
are followed, checked and withheld in the same way. Any tag that is not listed here stays text.
"""

import html
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from html.parser import HTMLParser

from markdown_it.common.html_re import close_tag, open_tag
from markdown_it.token import Token

from reflect_build.text.patterns.lazy import regex
from reflect_build.wiki.syntax.markdown import MOST_NESTING

HTML_COMMENT = regex(r"(?s)<!--.*?(?:-->|\Z)")
_EMPTY = {"br", "col", "hr", "wbr"}
_END_IS_OPTIONAL = {"dd", "dt", "li", "p", "td", "th", "tr"}
TAGS = frozenset(
    {"abbr", "b", "bdi", "big", "cite", "code", "del", "dfn", "em", "font", "i", "ins", "kbd"}
    | {"mark", "q", "rp", "rt", "ruby", "s", "samp", "small", "span", "strike", "strong", "sub"}
    | {"sup", "time", "tt", "u", "var", "blockquote", "center", "details", "div", "dl", "figure"}
    | {"figcaption", "h1", "h2", "h3", "h4", "h5", "h6", "ol", "pre", "section", "summary", "ul"}
    | {"caption", "colgroup", "table", "tbody", "tfoot", "thead", *_EMPTY, *_END_IS_OPTIONAL}
)
_MEDIA = {"audio", "iframe", "img", "picture", "source", "video"}
_PIECE = regex(rf"(?s)(<!--.*?(?:-->|\Z)|{open_tag}|{close_tag})")
_NAME = regex(r"<(/?)([\w-]+)")
_STYLESHEET = regex(r"(?is)\A\s*<style\b.*?</style>")
_BREAK = regex("(\n)")
Attributes = dict[str, str]


def read_html(tokens: Iterable[Token]) -> None:
    """What is left as `html_inline` or `html_block` is to be shown as text."""
    unclosed: Counter[str] = Counter()
    for token in (token for token in tokens if "<" in token.content):
        _read(token)
        for part in (part for part in token.children or () if part.type == "html_tag"):
            if part.meta["depth"] > 0 and unclosed.total() >= MOST_NESTING:
                part.type, part.content = "html_inline", part.meta["source"]
            else:
                unclosed[part.tag] = max(0, unclosed[part.tag] + part.meta["depth"])


def _read(token: Token) -> None:
    if token.type == "html_block":
        source = _STYLESHEET.sub(lambda style: "\n" * style[0].count("\n"), token.content)
        name = _name_of(HTML_COMMENT.sub("", source).lstrip())[1]
        if name in TAGS or name in _MEDIA or name == "a" or source != token.content:
            token.type, token.children = "inline", list(_block(source))
    elif token.children:
        token.children = list(_paragraph(token.children))


def _block(source: str) -> Iterator[Token]:
    for index, piece in enumerate(_PIECE.split(source)):
        if index % 2:
            yield from _tag(piece)
        else:
            for text in filter(None, _BREAK.split(piece)):
                kind = "html_break" if text == "\n" else "text"
                yield Token(kind, "", 0, content=html.unescape(text))


def _paragraph(parts: Sequence[Token]) -> Iterator[Token]:
    """A tag that is never closed is being talked about: "wrap it in a <div>"."""
    tags = {n: _name_of(part.content) for n, part in enumerate(parts) if part.type == "html_inline"}
    closed_at = {name: index for index, (is_end, name) in tags.items() if is_end}
    last_end = max(closed_at.values(), default=-1)
    for index, part in enumerate(parts):
        is_end, name = tags.get(index, (False, ""))
        end = last_end if name in _END_IS_OPTIONAL else closed_at.get(name, -1)
        is_whole = is_end or end > index or name in _EMPTY or name in _MEDIA
        is_anchor = name == "a" and part.content.endswith("/>")
        yield from _tag(part.content) if is_whole or is_anchor else (part,)


def _tag(source: str) -> Iterator[Token]:
    is_end, name = _name_of(source)
    given = _attributes_of(source) if name and not is_end else {}
    is_bare = not is_end and not given and name not in ("audio", "picture", "video")
    if name not in TAGS and (is_bare or (name not in _MEDIA and name != "a")):
        yield Token("html_inline", "", 0, content=source)
        return
    if anchor := given.get("id") or (name == "a" and given.get("name")):
        yield Token("html_anchor", "", 0, meta={"name": anchor})
    if name in TAGS:
        is_paired = name not in _EMPTY and name not in _END_IS_OPTIONAL
        depth = is_paired * (-1 if is_end else 1)
        yield Token("html_tag", name, 0, meta={"source": source, "depth": depth})
    elif name == "a" and is_end:
        yield Token("link_close", "a", -1)
    elif name == "a" and "href" in given:
        yield Token("link_open", "a", 1, {"href": given["href"].strip()})
    elif name != "a" and given.get("src"):
        yield Token("image", "img", 0, {"src": given["src"].strip()}, content=_label(name, given))
    if "\n" in source:
        yield Token("html_inline", "", 0, content="<!--{}-->".format("\n" * source.count("\n")))


def _label(name: str, given: Attributes) -> str:
    """With its size as Obsidian writes one: `label|300x200`."""
    label = given.get("alt") or given.get("title") or ("" if name == "img" else "embedded media")
    width, height = (given.get(side, "").removesuffix("px") for side in ("width", "height"))
    size = f"{width}x{height}" if height.isdecimal() else width
    return f"{label}|{size}" if width.isdecimal() else label


def _name_of(source: str) -> tuple[bool, str]:
    match = _NAME.match(source)
    return (bool(match[1]), match[2].lower()) if match else (False, "")


class _OneTag(HTMLParser):
    given: Attributes

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.given = {name: value or "" for name, value in reversed(attrs)}


def _attributes_of(source: str) -> Attributes:
    parser = _OneTag()
    parser.given = {}
    parser.feed(source)
    return parser.given
