"""A wiki's pages as HTML, with the backlinks, attachments and dead links that they reveal."""

from collections import defaultdict
from functools import cached_property

from reflect_build.records.problems import Diagnostic
from reflect_build.site.addresses import wiki_file
from reflect_build.site.attachments import Attachment, attachment_file
from reflect_build.site.page_links import Linking
from reflect_build.site.wiki_render import Rendered, render_wiki_page
from reflect_build.sources.redact import redact, redact_in_place
from reflect_build.wiki.links import Resolver
from reflect_build.wiki.summary import Summary, summary_of
from reflect_build.wiki.vault import Wiki


class LinkedWiki:
    def __init__(self, wiki: Wiki) -> None:
        self.wiki = wiki
        self.resolver = Resolver(wiki, redact_in_place)

    @cached_property
    def rendered(self) -> dict[str, Rendered]:
        return {
            name: render_wiki_page(page, self.resolver) for name, page in self.wiki.pages.items()
        }

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        return {name: summary_of(page, redact) for name, page in self.wiki.pages.items()}

    @cached_property
    def backlinks(self) -> dict[str, set[str]]:
        """The index and the log link to everything, which says nothing."""
        found = defaultdict(set)
        for name, page in self.rendered.items():
            for link in () if self.resolver.is_catalogue(name) else page.links:
                if link.target.kind == "page" and link.reference.source == name != link.target.name:
                    found[link.target.name].add(name)
        return dict(found)

    @cached_property
    def attachments(self) -> dict[str, Attachment]:
        """By their path in the site."""
        return {
            attachment_file(link.target): Attachment(self.resolver.file_of(link.target))
            for page in self.rendered.values()
            for link in page.links
            if link.target.kind in ("media", "asset")
        }

    @cached_property
    def dead_links(self) -> list[Diagnostic]:
        return [link for page in self.rendered.values() for link in page.dead_links]


class PageLinks(Linking):
    """For an excerpt of the wiki page `source`, shown at another address."""

    def __init__(self, linked: LinkedWiki, source: str, shown_at: str | None = None) -> None:
        super().__init__(linked.resolver, source, shown_at or wiki_file(source))
