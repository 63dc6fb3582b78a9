"""A wiki's pages as HTML, with the backlinks, attachments and dead links that they reveal."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path

from markupsafe import Markup
from msgspec import Struct

from reflect_build.cache.results import Cache
from reflect_build.cache.stamps import digest_of
from reflect_build.records.problems import Diagnostic
from reflect_build.site.theme.markup import render_fragment
from reflect_build.site.wiki.attachments import attachment_file
from reflect_build.site.wiki.gists import Gist, Gists, gists_of
from reflect_build.site.wiki.page_links import PageLinks
from reflect_build.site.wiki.rendered_pages import RenderedPages
from reflect_build.text.redact import redact
from reflect_build.wiki.links import Resolver, Target
from reflect_build.wiki.page import Summary
from reflect_build.wiki.project_files import Questions
from reflect_build.wiki.vault import Wiki


class Survey(Struct, frozen=True, kw_only=True):
    """All that a build needs of a wiki in which nothing has changed."""

    looks: dict[str, bytes]  # for each page, a digest of what it shows, backlinks included
    listed: bytes  # a digest of what a list of the pages shows
    attachments: dict[str, Target]  # by their path in the site
    dead_links: list[Diagnostic]
    problems: list[Diagnostic]
    questions: Questions  # a file elsewhere in the project can mend a link, or break one
    answers: bytes


class LinkedWiki:
    def __init__(self, wiki: Wiki) -> None:
        self.wiki = wiki
        self.resolver = Resolver(wiki)
        self.rendered = RenderedPages(self.resolver)

    @property
    def gists(self) -> dict[str, Gist]:
        return self._gists.pages

    @cached_property
    def backlinks(self) -> dict[str, list[Summary]]:
        found = defaultdict(list)
        for gist in self.gists.values():
            for target in gist.leads_to:
                found[target].append(gist.summary)
        return dict(found)

    @cached_property
    def survey(self) -> Survey:
        wiki, stamp = self.wiki, self.wiki.stamp
        with Cache(wiki.cache) as cache:
            known = cache.get("wiki:survey", "", stamp, Survey)
        if known and known.answers == digest_of(wiki.project.answers(known.questions)):
            return known
        survey = self._surveyed()
        if any(None in page.relies_on.values() for page in self.gists.values()):
            return survey
        with Cache(wiki.cache) as cache:
            return cache.put("wiki:survey", "", stamp, survey)

    @property
    def attachments(self) -> dict[str, Path]:
        return {name: self.resolver.file_of(to) for name, to in self.survey.attachments.items()}

    @property
    def dead_links(self) -> list[Diagnostic]:
        return self.survey.dead_links

    @property
    def problems(self) -> list[Diagnostic]:
        return [*self.wiki.skipped, *self.survey.problems]

    def excerpt(self, text: str, page: str, shown_at: str, *, inline: bool) -> Markup:
        """Markdown from one of its pages, with links that work from another address."""
        links = PageLinks(self.resolver, page, shown_at, is_excerpt=True)
        return render_fragment(redact(text), links, inline=inline)

    @cached_property
    def _gists(self) -> Gists:
        return gists_of(self.resolver, self.rendered)

    def _surveyed(self) -> Survey:
        pages = self.gists.values()
        return Survey(
            looks={
                name: digest_of(page.digest, self.backlinks.get(name))
                for name, page in self.gists.items()
            },
            listed=digest_of([(page.summary, page.tags) for page in pages]),
            attachments={attachment_file(to): to for page in pages for to in page.attachments},
            dead_links=[link for page in pages for link in page.dead_links],
            problems=[problem for page in pages for problem in page.problems],
            questions=self._gists.questions,
            answers=digest_of(self._gists.answers),
        )
