"""One wiki page as HTML, with a record of everything else that went into it."""

import re
from collections.abc import Iterator, Sequence

from markdown_it.token import Token
from markupsafe import Markup, escape
from msgspec import Struct

from reflect_build.records.problems import Diagnostic
from reflect_build.site.addresses import wiki_file
from reflect_build.site.theme.markup import markup_token, render_tokens, tag_link
from reflect_build.site.wiki import link_markup
from reflect_build.site.wiki.page_links import Notes, PageLinking
from reflect_build.text.plain import shorten
from reflect_build.text.redact import redact, redact_field
from reflect_build.wiki.links import Resolver, Target
from reflect_build.wiki.page import Page
from reflect_build.wiki.syntax.front_matter import Value
from reflect_build.wiki.syntax.markdown import WIKILINK, read_wikilink
from reflect_build.wiki.syntax.references import Reference, of_wikilink

# What a finding's card says depends on the sessions, so the page leaves a slot for it. A page's
# own text cannot forge one, since every < in it is escaped.
FINDINGS_SLOT = re.compile(r"<!--findings (\d+) (\d+)-->")
_PROVENANCE = ("**Written**: ", "**Evidence**: ")
_ADDRESS = re.compile(r"https?://[^\s<>]+")


class Link(Struct, frozen=True, array_like=True):
    reference: Reference
    target: Target


class Rendered(Struct, frozen=True, kw_only=True):
    """It holds while its page and `embedded` are unchanged, and each link has the same target."""

    html: str
    properties: tuple[tuple[str, str], ...]  # names, and their values as HTML
    tags: tuple[str, ...]
    links: tuple[Link, ...]  # attachments among them, and the links of embedded text
    embedded: tuple[str, ...]
    dead_links: tuple[Diagnostic, ...]
    problems: tuple[Diagnostic, ...]  # from reading the page


def render_wiki_page(page: Page, resolver: Resolver) -> Rendered:
    notes = Notes()
    links = PageLinking(resolver, page.name, wiki_file(page.name), notes)
    properties = tuple(_properties(page, links))
    html = render_tokens(_with_slots(resolver.reader.parsed(page).tokens), links)
    return Rendered(
        html=str(html),
        properties=properties,
        tags=tuple(dict.fromkeys(notes.tags)),
        links=tuple(Link(*pair) for pair in notes.links.items()),
        embedded=tuple(dict.fromkeys(notes.embedded)),
        dead_links=tuple(dict.fromkeys(notes.dead_links)),
        problems=tuple(sorted(page.problems, key=lambda problem: problem.line or 0)),
    )


def _properties(page: Page, links: PageLinking) -> Iterator[tuple[str, str]]:
    for name, values in page.properties:
        if name in ("tags", "tag") and page.tags and not WIKILINK.search(" ".join(page.tags)):
            tags = (tag_link(tag, links.tag_address(tag)) for tag in map(redact, page.tags))
            yield name, str(Markup(" ").join(tags))
        else:
            shown = (_value(_redacted(name, value), page.name, links) for value in values)
            yield redact(name), str(Markup(", ").join(shown))


def _redacted(name: str, value: Value) -> Value:
    """A property's name may be the only sign that its value is a secret."""
    text = redact(f"{name}: {redact_field(name, value.text)}")
    return value._replace(text=text.removeprefix(f"{name}: "))


def _value(value: Value, source: str, links: PageLinking) -> Markup:
    if _ADDRESS.fullmatch(value.text):
        return Markup('<a href="{}">{}</a>').format(value.text, shorten(value.text, 50))
    parts, done = [], 0
    for match in WIKILINK.finditer(value.text):
        link = read_wikilink(match)
        lead = links.follow(of_wikilink(link, source), value.line)
        parts += [escape(value.text[done : match.start()]), link_markup.link(lead, link.label)]
        done = match.end()
    return Markup("").join([*parts, value.text[done:]])


def _with_slots(tokens: Sequence[Token]) -> Iterator[Token]:
    """A list that is only provenance folds away under its card. Any other keeps its place."""
    held: list[Token] = []
    for token in tokens:
        if not held and (token.type, token.level) != ("bullet_list_open", 0):
            yield token
            continue
        held.append(token)
        if (token.type, token.level) == ("bullet_list_close", 0):
            yield from _list_with_slot(held)
            held = []


def _list_with_slot(tokens: list[Token]) -> list[Token]:
    items = [token.content for token in tokens if token.type == "inline" and token.level == 3]
    if not any(", finding `" in item for item in items):
        return tokens
    first, last = tokens[0].map or (0, 0)
    slot = markup_token(Markup("<!--findings {} {}-->").format(first + 1, last))
    if not all(item.startswith(_PROVENANCE) for item in items):
        return [*tokens, slot]
    fold = Markup('<details class="rb-plain rb-as-written"><summary>As written</summary>')
    return [slot, markup_token(fold), *tokens, markup_token(Markup("</details>"))]
