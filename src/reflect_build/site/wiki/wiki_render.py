"""One wiki page as HTML, with a record of everything else that went into it."""

from collections.abc import Iterator, Sequence

from markdown_it.token import Token
from markupsafe import Markup, escape
from msgspec import Struct
from msgspec.structs import replace

from reflect_build.cache.stamps import digest_of
from reflect_build.records.problems import Diagnostic
from reflect_build.site.addresses import wiki_file
from reflect_build.site.theme.markup import markup_token, render_tokens, tag_link
from reflect_build.site.wiki import link_markup
from reflect_build.site.wiki.page_links import Notes, PageLinks
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import shorten
from reflect_build.text.redact import redact, redact_field
from reflect_build.wiki.links import Resolver, Target
from reflect_build.wiki.page import MOST_PAGE_BYTES, Page, PageStamp, Summary, summary_of
from reflect_build.wiki.syntax.anchors import Section
from reflect_build.wiki.syntax.front_matter import Value
from reflect_build.wiki.syntax.markdown import WIKILINK, read_wikilink
from reflect_build.wiki.syntax.references import Reference, of_wikilink

# What a finding's card says depends on the sessions, so the page leaves a slot for it. A page's
# own text cannot forge one, since its comments are dropped.
FINDINGS_SLOT = regex(r"<!--findings (\d+) (\d+)-->")
_PROVENANCE = (
    "**Written**: ",
    "**Evidence**: ",
    "**Lesson**",
    "**Deliver**",
    "**Triggers**",
    "**Guard**",
)
_ADDRESS = regex(r"https?://[^\s<>]+")


class Rendered(Struct, frozen=True, kw_only=True):
    """It holds while what it `relies_on` is unchanged, and each link has the same target."""

    summary: Summary
    html: str
    properties: tuple[tuple[str, str], ...]  # names, and their values as HTML
    sections: tuple[Section, ...]
    tags: tuple[str, ...]
    links: tuple[tuple[Reference, Target], ...]  # attachments too, and those of embedded text
    dead_links: tuple[Diagnostic, ...]
    problems: tuple[Diagnostic, ...]  # from reading the page
    digest: bytes = b""  # of all the above
    relies_on: dict[str, PageStamp | None] = {}  # itself, and pages whose text or headings it uses


def render_wiki_page(resolver: Resolver, name: str) -> Rendered:
    pages, notes = resolver.wiki.pages, Notes()
    page, links = pages[name], PageLinks(resolver, name, wiki_file(name), notes)
    properties = tuple(_properties(page, links))
    html = render_tokens(_with_slots(resolver.reader.tokens(page)), links)
    rendered = Rendered(
        summary=summary_of(page),
        html=str(html),
        properties=properties,
        sections=tuple(s for s in resolver.reader.anchors(page).sections if s.level <= 3),
        tags=tuple(dict.fromkeys(notes.tags)),
        links=tuple(notes.links.items()),
        dead_links=tuple(dict.fromkeys(notes.dead_links)),
        problems=tuple(sorted(page.problems, key=lambda problem: problem.line or 0)),
    )
    into = (to.name for link, to in rendered.links if link.place and to.kind == "page")
    stamps = {each: _stamp_as_read(pages[each]) for each in (name, *notes.embedded, *into)}
    return replace(rendered, digest=digest_of(rendered), relies_on=stamps)


def _stamp_as_read(page: Page) -> PageStamp | None:
    """None if reading it failed, as it may not next time, though the file is the same."""
    has_failed = page.problems and not page.text
    return None if has_failed and page.stamp and page.stamp[0] <= MOST_PAGE_BYTES else page.stamp


def _properties(page: Page, links: PageLinks) -> Iterator[tuple[str, str]]:
    for name, values in page.properties:
        if name in ("tags", "tag") and page.tags and not WIKILINK.search(" ".join(page.tags)):
            tags = (tag_link(tag, links.tag_address(tag)) for tag in map(redact, page.tags))
            yield name, str(Markup(" ").join(tags))
        else:
            shown = (_value(_redacted(name, value), links) for value in values)
            yield redact(name), str(Markup(", ").join(shown))


def _redacted(name: str, value: Value) -> Value:
    """A property's name may be the only sign that its value is a secret."""
    text = redact(f"{name}: {redact_field(name, value.text)}")
    return value._replace(text=text.removeprefix(f"{name}: "))


def _value(value: Value, links: PageLinks) -> Markup:
    if _ADDRESS.fullmatch(value.text):
        return Markup('<a href="{}">{}</a>').format(value.text, shorten(value.text, 50))
    parts, done = [], 0
    for match in WIKILINK.finditer(value.text):
        link = read_wikilink(match)
        lead = links.follow(of_wikilink(link, links.source), value.line)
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
