"""Following a wiki page's links and embeds while it is rendered, and noting what they reached."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from urllib.parse import quote

from markdown_it.token import Token
from markupsafe import Markup

from reflect_build.records.problems import Diagnostic
from reflect_build.site.addresses import WIKI, href, section_page, wiki_file
from reflect_build.site.theme.markup import markup_token, render_tokens
from reflect_build.site.wiki.attachments import attachment_file
from reflect_build.site.wiki.link_markup import Lead
from reflect_build.text.patterns.lazy import regex
from reflect_build.wiki.links import Resolver, Target
from reflect_build.wiki.page import MOST_PAGE_BYTES
from reflect_build.wiki.syntax.anchors import IN_HTML, part_at
from reflect_build.wiki.syntax.references import Reference, of_token

MOST_EMBEDS = 200  # in one page, counting those within embeds
MOST_EMBED_DEPTH = 6
_PDF_PAGE = regex(r"page=[0-9]+")
_EMBED = Markup('<div class="rb-embed"><a class="rb-embed-source" href="{}">{}</a>\n{}</div>')


@dataclass
class Notes:
    """Shared by a page and all that it embeds."""

    links: dict[Reference, Target] = field(default_factory=dict)
    embedded: list[str] = field(default_factory=list)
    dead_links: list[Diagnostic] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    characters: int = 0


@dataclass
class PageLinks:
    """The links of the wiki page `source`, shown at `address`."""

    resolver: Resolver
    source: str
    address: str
    notes: Notes = field(default_factory=Notes)
    within: tuple[Target, ...] = ()  # the embeds that led here, outermost first
    is_excerpt: bool = False  # if so, an embedded page becomes a link

    def lead(self, token: Token, line: int) -> Lead | None:
        reference = of_token(token, self.source)
        return self.follow(reference, line) if reference else None

    def follow(self, reference: Reference, line: int) -> Lead:
        if reference not in self.notes.links:
            self.notes.links[reference] = self.resolver.target_of(reference)
        target = self.notes.links[reference]
        if target.fault and not self.within and self.resolver.must_have_live_links(self.source):
            self.notes.dead_links.append(Diagnostic(self.source, line, target.fault))
        if target.kind == "page":
            return Lead(target, href(self.address, wiki_file(target.name), target.anchor))
        if target.kind in ("media", "asset"):
            sheet = f"#{reference.place}" if _PDF_PAGE.fullmatch(reference.place) else ""
            return Lead(target, href(self.address, attachment_file(target)) + sheet)
        return Lead(target)

    def embedded(self, lead: Lead) -> Markup | None:
        target, notes = lead.target, self.notes
        is_itself = wiki_file(target.name) == self.address and not target.anchor
        is_circular = is_itself or target in self.within
        is_whole = target.kind == "page" and not target.anchor.startswith(IN_HTML)
        if self.is_excerpt or not is_whole or target.fault or is_circular:
            return None
        page = self.resolver.wiki.pages[target.name]
        notes.embedded.append(target.name)
        notes.characters += len(page.text)
        if (
            len(self.within) >= MOST_EMBED_DEPTH
            or len(notes.embedded) > MOST_EMBEDS
            or notes.characters > MOST_PAGE_BYTES
        ):
            return None
        part = part_at(self.resolver.reader.tokens(page), target.anchor)
        inner = replace(self, source=page.name, within=(*self.within, target))
        home = href(self.address, wiki_file(page.name))
        return _EMBED.format(lead.address, page.stem, render_tokens(_as_guest(part, home), inner))

    def tag_address(self, tag: str) -> str:
        self.notes.tags += () if self.within else (tag,)
        return f"{href(self.address, section_page(WIKI))}?tag={quote(tag, safe='')}"


def _as_guest(tokens: Sequence[Token], home: str) -> Iterator[Token]:
    """Embedded text brings no anchors, and its footnotes stay on its own page."""
    is_item = bool(tokens) and tokens[0].type == "list_item_open"
    yield from (Token("bullet_list_open", "ul", 1),) if is_item else ()
    for token in tokens:
        yield token.copy(
            attrs={name: value for name, value in token.attrs.items() if name != "id"},
            meta={name: value for name, value in token.meta.items() if name != "anchor"},
            children=token.children
            and [_footnote_at(home, part) for part in token.children if part.type != "html_anchor"],
        )
    yield from (Token("bullet_list_close", "ul", -1),) if is_item else ()


def _footnote_at(home: str, token: Token) -> Token:
    if token.type != "footnote_ref":
        return token
    link = Markup('<sup class="footnote-ref"><a href="{0}#fn{1}">[{1}]</a></sup>')
    return markup_token(link.format(home, token.meta["id"] + 1))
