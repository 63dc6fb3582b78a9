"""What templates call to link from the page being rendered."""

from markupsafe import Markup

from reflect_build.site import addresses
from reflect_build.site.addresses import href
from reflect_build.site.theme.markup import render_fragment
from reflect_build.site.wiki.wiki_links import LinkedWiki
from reflect_build.text.redact import redact


class Linker:
    """Addresses follow from names alone, so a page needs no other page to link to it."""

    def __init__(self, source: str, linked: LinkedWiki | None = None) -> None:
        self._source = source
        self._linked = linked

    def section(self, section: str, anchor: str = "") -> str:
        return href(self._source, addresses.section_page(section), anchor)

    def page(self, path: str, anchor: str = "") -> str:
        return href(self._source, path, anchor)

    def session(self, session: str, anchor: str = "") -> str:
        return href(self._source, addresses.session_page(session), anchor)

    def transcript(self, session: str) -> str:
        return href(self._source, addresses.transcript_page(session))

    def turn(self, session: str, path: str, line: int) -> str:
        anchor = addresses.turn_anchor(session, path, line)
        return href(self._source, addresses.transcript_page(session), anchor)

    def run(self, run: str) -> str:
        return self.section(addresses.WASTE, addresses.run_anchor(run))

    def table(self, name: str) -> str:
        return href(self._source, addresses.table_file(name))

    def wiki(self, name: str) -> str:
        return href(self._source, addresses.wiki_file(name))

    def excerpt(self, text: str, page: str, inline: bool = False) -> Markup:
        """Markdown from a wiki page. Its links work from here, if this page knows the wiki."""
        if self._linked:
            return self._linked.excerpt(text, page, self._source, inline=inline)
        return render_fragment(redact(text), inline=inline)
