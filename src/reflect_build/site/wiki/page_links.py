"""Following a wiki page's links and embeds while it is rendered, and noting what they reached."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

from markdown_it.token import Token
from markupsafe import Markup

from reflect_build.records.problems import Diagnostic
from reflect_build.site.addresses import WIKI, href, section_page, wiki_file
from reflect_build.site.theme.markup import markup_token, render_tokens
from reflect_build.site.wiki.attachments import attachment_file
from reflect_build.site.wiki.link_markup import Lead
from reflect_build.wiki.links import Resolver, Target
from reflect_build.wiki.page import MOST_PAGE_BYTES
from reflect_build.wiki.syntax.anchors import part_at
from reflect_build.wiki.syntax.references import Reference, of_token

MOST_EMBEDS = 200  # in one page, counting those within embeds
MOST_EMBED_DEPTH = 6
_EMBED = Markup('<div class="rb-embed"><a class="rb-embed-source" href="{}">{}</a>\n{}</div>')


class Linking:
    """The links of one wiki page, shown at one address. Embedded pages become links."""

    def __init__(self, resolver: Resolver, source: str, address: str) -> None:
        self._resolver = resolver
        self._source = source
        self._address = address

    def lead(self, token: Token, line: int) -> Lead | None:
        reference = of_token(token, self._source)
        return self.follow(reference, line) if reference else None

    def follow(self, reference: Reference, line: int) -> Lead:
        target = self._target(reference, line)
        if target.kind == "page":
            return Lead(target, href(self._address, wiki_file(target.name), target.anchor))
        if target.kind in ("media", "asset"):
            return Lead(target, href(self._address, attachment_file(target)))
        return Lead(target)

    def embedded(self, lead: Lead, line: int) -> Markup | None:
        return None

    def tag_address(self, tag: str) -> str:
        return f"{href(self._address, section_page(WIKI))}?tag={quote(tag, safe='')}"

    def _target(self, reference: Reference, line: int) -> Target:
        return self._resolver.target_of(reference)


@dataclass
class Notes:
    """Shared by a page and all that it embeds."""

    links: dict[Reference, Target] = field(default_factory=dict)
    embedded: list[str] = field(default_factory=list)
    dead_links: list[Diagnostic] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    characters: int = 0


class PageLinking(Linking):
    """`within` is the embeds that led here, outermost first: empty for the page itself."""

    def __init__(
        self,
        resolver: Resolver,
        source: str,
        address: str,
        notes: Notes,
        within: tuple[Target, ...] = (),
    ) -> None:
        super().__init__(resolver, source, address)
        self._notes = notes
        self._within = within

    def embedded(self, lead: Lead, line: int) -> Markup | None:
        target, notes = lead.target, self._notes
        is_itself = wiki_file(target.name) == self._address and not target.anchor
        if target.kind != "page" or target.fault or is_itself or target in self._within:
            return None
        page = self._resolver.wiki.pages[target.name]
        notes.embedded.append(target.name)
        notes.characters += len(page.text)
        if (
            len(self._within) >= MOST_EMBED_DEPTH
            or len(notes.embedded) > MOST_EMBEDS
            or notes.characters > MOST_PAGE_BYTES
        ):
            return None
        part = part_at(self._resolver.reader.parsed(page).tokens, target.anchor)
        inner = PageLinking(
            self._resolver, page.name, self._address, notes, (*self._within, target)
        )
        home = href(self._address, wiki_file(page.name))
        return _EMBED.format(lead.address, page.stem, render_tokens(_as_guest(part, home), inner))

    def tag_address(self, tag: str) -> str:
        self._notes.tags += () if self._within else (tag,)
        return super().tag_address(tag)

    def _target(self, reference: Reference, line: int) -> Target:
        if reference not in self._notes.links:
            self._notes.links[reference] = super()._target(reference, line)
        target = self._notes.links[reference]
        if target.fault and not self._within and self._resolver.must_have_live_links(self._source):
            self._notes.dead_links.append(Diagnostic(self._source, line, target.fault))
        return target


def _as_guest(tokens: Sequence[Token], home: str) -> Iterator[Token]:
    """Embedded text brings no anchors, and its footnotes stay on its own page."""
    is_item = bool(tokens) and tokens[0].type == "list_item_open"
    yield from (Token("bullet_list_open", "ul", 1),) if is_item else ()
    for token in tokens:
        yield token.copy(
            attrs={name: value for name, value in token.attrs.items() if name != "id"},
            meta={name: value for name, value in token.meta.items() if name != "anchor"},
            children=token.children and [_footnote_at(home, child) for child in token.children],
        )
    yield from (Token("bullet_list_close", "ul", -1),) if is_item else ()


def _footnote_at(home: str, token: Token) -> Token:
    if token.type != "footnote_ref":
        return token
    link = Markup('<sup class="footnote-ref"><a href="{0}#fn{1}">[{1}]</a></sup>')
    return markup_token(link.format(home, token.meta["id"] + 1))
