"""Markdown to HTML. Raw HTML is shown as text, and nothing is fetched from elsewhere."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from mdit_py_plugins.footnote import footnote_plugin

from reflect_build.site.addresses import heading_anchor
from reflect_build.wiki.markdown import Wikilink, new_parser, plain_text

_COMMENT = re.compile(r"(?s)<!--.*?-->")
_EXTERNAL = re.compile(r"(?i)(?:https?://|mailto:)")
_TASK = re.compile(r"\[([ xX])\] ")
_IMAGE = re.compile(r"(?i)\.(?:png|jpe?g|gif|webp|avif|svg)$")


class Links(Protocol):
    """Finds the address of a local link. None: there is nothing there."""

    def of_wikilink(self, link: Wikilink, line: int) -> str | None: ...

    def of_path(self, target: str, line: int) -> str | None: ...


def parse_page(text: str) -> list[Token]:
    """Tokens with an anchor on every heading."""
    tokens = _parser(footnotes=True).parse(text)
    taken: set[str] = set()
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            anchor = base = heading_anchor(plain_text(tokens[index + 1]))
            repeats = 0
            while anchor in taken:
                repeats += 1
                anchor = f"{base}-{repeats}"
            taken.add(anchor)
            token.attrSet("id", anchor)
    return tokens


def render_page(tokens: list[Token], links: Links | None) -> Markup:
    """Without `links`, local links are left as text."""
    line = 1
    for index, token in enumerate(tokens):
        line = token.map[0] + 1 if token.map else line
        if token.children:
            if index > 1 and tokens[index - 2].type == "list_item_open":
                _tick_box(token.children[0])
            _settle_links(token.children, links, line)
    parser = _parser(footnotes=True)
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def render_fragment(text: str, links: Links | None = None, *, inline: bool = False) -> Markup:
    """Text that sits inside another page, so its headings must not read as that page's."""
    parser = _parser(footnotes=False)
    tokens = parser.parseInline(text) if inline else parser.parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h6"
    return render_page(tokens, links)


def _settle_links(children: list[Token], links: Links | None, line: int) -> None:
    opened = Token("link_open", "a", 1)
    for token in children:
        if token.type == "wikilink":
            token.meta["href"] = links.of_wikilink(token.meta["link"], line) if links else None
            token.meta["is_text"] = links is None
        elif token.type == "image":
            token.meta["href"] = _address(str(token.attrs["src"]), links, line)
        elif token.type == "link_open":
            opened = token
            if address := _address(str(token.attrs["href"]), links, line):
                token.attrSet("href", address)
            else:
                token.tag, token.attrs = "span", dict(_DEAD) if links else {}
        elif token.type == "link_close":
            token.tag = opened.tag


_DEAD = {"class": "rb-dead", "title": "This is not in the site"}


def _address(target: str, links: Links | None, line: int) -> str | None:
    if _EXTERNAL.match(target):
        return target
    is_local = not re.match(r"(?i)[a-z][a-z0-9+.-]*:|//", target)
    return links.of_path(target, line) if links and is_local else None


def _tick_box(first: Token) -> None:
    if first.type == "text" and (box := _TASK.match(first.content)):
        first.content = ("☐ " if box[1] == " " else "☑ ") + first.content[box.end() :]


def _link_or_image(address: str | None, label: str, *, embed: bool) -> str:
    if address is None:
        return Markup('<span class="{class}" title="{title}">{}</span>').format(label, **_DEAD)
    if embed and _IMAGE.search(address) and not _EXTERNAL.match(address):
        return Markup('<img src="{}" alt="{}" loading="lazy">').format(address, label)
    return Markup('<a href="{}">{}</a>').format(address, label)


def _wikilink(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    token = tokens[index]
    if token.meta["is_text"]:
        return str(escape(f"[[{token.content}]]"))
    return str(_link_or_image(token.meta["href"], token.content, embed=token.meta["link"].embed))


def _image(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    token = tokens[index]
    return str(_link_or_image(token.meta["href"], token.content or "image", embed=True))


def _html_as_text(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    token = tokens[index]
    text = _COMMENT.sub("", token.content)
    if token.type == "html_inline":
        return "<br>" if re.fullmatch(r"<br ?/?>", text) else str(escape(text))
    return f'<p class="rb-verbatim">{escape(text.strip())}</p>\n' if text.strip() else ""


def _highlight(code: str, language: str, _attributes: str) -> str:
    from pygments import highlight
    from pygments.formatters import HtmlFormatter

    lexer = _lexer(language.lower())
    body = highlight(code, lexer, HtmlFormatter(nowrap=True)) if lexer else escape(code)
    return f'<pre class="highlight"><code>{body}</code></pre>'


@cache
def _lexer(language: str) -> Any:
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None


@cache
def _parser(*, footnotes: bool) -> MarkdownIt:
    parser = new_parser().use(footnote_plugin) if footnotes else new_parser()
    parser.options["highlight"] = _highlight
    parser.add_render_rule("wikilink", _wikilink)
    parser.add_render_rule("image", _image)
    parser.add_render_rule("html_block", _html_as_text)
    parser.add_render_rule("html_inline", _html_as_text)
    return parser
