"""Markdown to HTML. Only a wiki page's own HTML is rendered, and nothing is fetched."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, Protocol

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from reflect_build.site.theme.highlight import highlighted
from reflect_build.site.wiki import link_markup
from reflect_build.site.wiki.link_markup import WITHHELD, Lead
from reflect_build.site.wiki.maths import typeset
from reflect_build.site.wiki.sanitising import authors_tag, sanitised
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.redact import redact
from reflect_build.wiki.links import Target
from reflect_build.wiki.reading import keep_quotes_as_text, redact_as_read
from reflect_build.wiki.syntax.markdown import new_parser
from reflect_build.wiki.syntax.obsidian import new_page_parser, without_comments
from reflect_build.wiki.syntax.raw_html import HTML_COMMENT
from reflect_build.wiki.syntax.references import address_of, with_lines

DIAGRAM = Markup(
    '<pre class="highlight rb-diagram" title="To draw this, set mermaid in your own settings">'
)
_EXTERNAL = regex(r"(?i)(?:https?://|mailto:)")
_WRAPPED_WIDTHS = range(55, 125)
_WITHOUT_ATTRIBUTES = ("fence", "code_block", "html_block", "inline", "heading_open")


class Links(Protocol):
    """What the text of a wiki page can reach."""

    def lead(self, token: Token, line: int) -> Lead | None:
        """None: the token does not name a file."""

    def embedded(self, lead: Lead) -> Markup | None:
        """Another page's text. None: it is to be a link instead."""

    def tag_address(self, tag: str) -> str: ...


def render_fragment(text: str, links: Links | None = None, *, inline: bool = False) -> Markup:
    """Text inside another page. Only with `links` is it a wiki's; without, its links are text."""
    parser = _fragment_parser(is_wiki=links is not None)
    text = without_comments(text)[0] if links else text
    tokens = parser.parseInline(text) if inline else parser.parse(text)
    keep_quotes_as_text(tokens)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h6"  # so that they do not read as the page's own
    redact_as_read(tokens, redact)
    return render_tokens(tokens, links)


def render_tokens(tokens: Iterable[Token], links: Links | None) -> Markup:
    """The tokens are left as they are."""
    settled: list[Token] = []
    holds_a_page = False
    for token in tokens:
        if anchor := token.meta.get("anchor"):
            if token.type in _WITHOUT_ATTRIBUTES or token.hidden:
                settled.append(markup_token(Markup('<span id="{}"></span>').format(anchor)))
            else:
                token = token.copy(attrs=token.attrs | {"id": anchor})
        if token.children:
            may_embed = bool(settled) and settled[-1].type == "paragraph_open"
            parts = list(_settled(token, links, may_embed=may_embed))
            token = Token("inline", "", 0, children=parts)
            if holds_a_page := any(part.block for part in parts):  # which a <p> cannot
                settled[-1] = settled[-1].copy(tag="div")
        elif links and token.type == "fence" and token.info.lower().split()[:1] == ["mermaid"]:
            token = markup_token(Markup("{}<code>{}</code></pre>\n").format(DIAGRAM, token.content))
        elif holds_a_page and token.type == "paragraph_close":
            token, holds_a_page = token.copy(tag="div"), False
        settled.append(token)
    parser = _renderer()
    return sanitised(parser.renderer.render(settled, parser.options, {}))


def unmarked(markdown: str) -> str:
    """Roughly as it reads, without the cost of parsing. That can reveal a secret's name."""
    text = markdown.replace("**", "").replace("`", "")
    return redact(text) if text != markdown else text


def markup_token(html: Markup, *, block: bool = False) -> Token:
    return Token("markup", "", 0, content=str(html), block=block)


def _settled(inline: Token, links: Links | None, *, may_embed: bool) -> Iterator[Token]:
    closers: list[Markup] = []
    parts = with_lines(inline)
    keeps_breaks = links is not None and not _is_wrapped(inline.content)
    for token, line in parts:
        if token.type == "link_open":
            lead = _lead(token, links, line)
            if lead.target.kind == "withheld":
                next((part for part, _ in parts if part.type == "link_close"), None)
                yield markup_token(WITHHELD)
                continue
            is_text = closers or (links is None and not lead.address)
            before, after = (Markup(), Markup()) if is_text else link_markup.opening(lead)
            closers.append(after)
            yield markup_token(before)
        elif token.type == "link_close":
            yield markup_token(closers.pop() if closers else Markup())
        elif token.type in ("wikilink", "image"):
            yield _reference(token, links, line, in_link=bool(closers), may_embed=may_embed)
        elif token.type == "tag" and links:
            yield markup_token(tag_link(token.content[1:], links.tag_address(token.content[1:])))
        elif token.type == "softbreak" and keeps_breaks:
            yield Token("hardbreak", "br", 0)
        else:
            yield token
    yield from map(markup_token, closers)  # HTML may leave a link open


def _is_wrapped(paragraph: str) -> bool:
    """Obsidian keeps every line break, but those made to fit a column mean nothing."""
    lines = paragraph.split("\n")
    is_labelled = any(line.lstrip().startswith("**") for line in lines[1:])
    return not is_labelled and all(len(line) in _WRAPPED_WIDTHS for line in lines[:-1])


def tag_link(tag: str, address: str) -> Markup:
    return Markup('<a class="rb-tag" href="{}">#{}</a>').format(address, tag)


def _reference(
    token: Token, links: Links | None, line: int, *, in_link: bool, may_embed: bool
) -> Token:
    if token.type == "wikilink" and links is None:
        return Token("text", "", 0, content=f"[[{token.content}]]")
    lead = _lead(token, links, line)
    if token.type == "wikilink" and not token.meta["link"].embed:
        return markup_token(link_markup.link(lead, token.content))
    if links and may_embed and not in_link and (page := links.embedded(lead)):
        return markup_token(page, block=True)
    return markup_token(link_markup.embed(lead, token.content, in_link=in_link))


def _lead(token: Token, links: Links | None, line: int) -> Lead:
    address = address_of(token)
    local = links.lead(token, line) if links else None
    return local or Lead(Target("other"), address if _EXTERNAL.match(address) else "")


def _markup(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    return tokens[index].content


def _formula(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    return str(typeset(tokens[index].content, is_display=tokens[index].markup == "$$"))


def _html_tag(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    return authors_tag(tokens[index].meta["source"])


def _html_anchor(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    anchor = tokens[index].meta.get("anchor")
    return f'<span id="{escape(anchor)}"></span>' if anchor else ""


def _html_as_text(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    token = tokens[index]
    text = HTML_COMMENT.sub("", token.content)
    if token.type == "html_inline":
        return "<br>" if re.fullmatch(r"<br ?/?>", text) else str(escape(text))
    return f'<p class="rb-verbatim">{escape(text.strip())}</p>\n' if text.strip() else ""


@cache
def _fragment_parser(*, is_wiki: bool) -> MarkdownIt:
    if is_wiki:
        return new_page_parser().disable(["footnote_def", "footnote_inline", "footnote_ref"])
    parser = new_parser()
    parser.options["tasklists"] = True
    return parser


@cache
def _renderer() -> MarkdownIt:
    parser = new_page_parser()
    parser.options["highlight"] = highlighted
    parser.add_render_rule("markup", _markup)
    parser.add_render_rule("formula", _formula)
    parser.add_render_rule("html_break", lambda *_: "\n")
    parser.add_render_rule("html_tag", _html_tag)
    parser.add_render_rule("html_anchor", _html_anchor)
    parser.add_render_rule("html_block", _html_as_text)
    parser.add_render_rule("html_inline", _html_as_text)
    return parser
