"""The wiki's pages, and the tab that lists them, as pages of the site."""

from collections.abc import Iterator

from markupsafe import escape

from reflect_build.site.addresses import WIKI
from reflect_build.site.contents import Contents
from reflect_build.site.page import SitePage, tab
from reflect_build.site.search_index import entries_of
from reflect_build.site.wiki_pages import wiki_listing, wiki_pages


def wiki_section(contents: Contents) -> Iterator[SitePage]:
    for page in wiki_pages(contents.linked, contents.findings):
        body = " ".join((*map(escape, page.summary.aliases), *(part.html for part in page.parts)))
        entries = entries_of(page.path, page.title, body, "wiki")
        yield SitePage(page.path, WIKI, page.title, "wiki_page.html", {"page": page}, (), entries)
    yield tab(WIKI, "Wiki", "wiki.html", repeats_others=True, listing=wiki_listing(contents.linked))
