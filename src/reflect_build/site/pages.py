"""The site as one list of pages."""

from collections.abc import Iterator
from typing import NamedTuple

from markupsafe import Markup

from reflect_build.records.session import Session
from reflect_build.site import addresses
from reflect_build.site.addresses import HOME, ISSUES, SESSIONS, WASTE, WIKI, href, section_page
from reflect_build.site.contents import Contents
from reflect_build.site.markup import render_fragment
from reflect_build.site.templates import environment
from reflect_build.site.wiki_links import PageLinks
from reflect_build.site.wiki_pages import wiki_listing, wiki_pages
from reflect_build.sources.redact import redact


class SitePage(NamedTuple):
    path: str
    section: str
    title: str
    html: str


class Linker:
    """What templates call to link from the page being rendered."""

    def __init__(self, contents: Contents, source: str) -> None:
        self._contents = contents
        self._source = source

    def section(self, section: str, anchor: str = "") -> str:
        return href(self._source, section_page(section), anchor)

    def session(self, session: Session, anchor: str = "") -> str:
        return href(self._source, addresses.session_page(session), anchor)

    def transcript(self, session: Session) -> str:
        return href(self._source, addresses.transcript_page(session))

    def turn(self, session: Session, path: str, line: int) -> str:
        anchor = self._contents.anchors[session.id].at(path, line)
        return href(self._source, addresses.transcript_page(session), anchor)

    def wiki(self, name: str) -> str:
        return href(self._source, addresses.wiki_file(name))

    def excerpt(self, text: str, page: str, inline: bool = False) -> Markup:
        """Markdown from a wiki page, with its links made to work from here."""
        links = PageLinks(self._contents.linked, page, shown_at=self._source)
        return render_fragment(redact(text), links, inline=inline)


def site_pages(contents: Contents) -> Iterator[SitePage]:
    def page(path: str, section: str, title: str, template: str, **context: object) -> SitePage:
        html = (
            environment()
            .get_template(template)
            .render(title=title, site=contents, link=Linker(contents, path), **context)
        )
        return SitePage(path, section, title, html)

    for each in wiki_pages(contents.linked, contents.findings):
        yield page(each.path, WIKI, each.title, "wiki_page.html", page=each)
    for account in contents.accounts:
        session, title = account.session, account.session.title
        yield page(
            addresses.session_page(session), SESSIONS, title, "session.html", account=account
        )
        path = addresses.transcript_page(session)
        yield page(path, SESSIONS, f"Transcript: {title}", "transcript.html", session=session)
    waste = [
        (a.session, row) for a in contents.accounts for row in a.waste if row.kind != "control"
    ]
    waste.sort(key=lambda pair: (-(pair[1].usd or 0), -(pair[1].minutes or 0)))
    rows = [row for _, row in waste]
    yield page(section_page(HOME), HOME, "Home", "home.html", rows=rows)
    yield page(section_page(SESSIONS), SESSIONS, "Sessions", "sessions.html")
    yield page(section_page(WASTE), WASTE, "Waste", "waste.html", waste=waste, rows=rows)
    yield page(section_page(ISSUES), ISSUES, "Known issues", "known_issues.html")
    yield page(section_page(WIKI), WIKI, "Wiki", "wiki.html", listing=wiki_listing(contents.linked))
