"""A wiki's pages as HTML, with the backlinks, attachments and dead links that they reveal."""

from collections import defaultdict
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.cache.results import Cache
from reflect_build.cache.stamps import digest_of
from reflect_build.records.problems import Diagnostic
from reflect_build.site.addresses import wiki_file
from reflect_build.site.wiki.attachments import Attachment, attachment_file
from reflect_build.site.wiki.page_links import Linking
from reflect_build.site.wiki.wiki_render import Rendered
from reflect_build.site.wiki.wiki_reuse import ShownPage, shown_pages
from reflect_build.text.redact import redact_in_place
from reflect_build.wiki.links import Resolver, Target
from reflect_build.wiki.project_files import Questions
from reflect_build.wiki.summary import Summary
from reflect_build.wiki.vault import Wiki


class Survey(Struct, frozen=True, kw_only=True):
    """All that a build needs of a wiki in which nothing has changed."""

    looks: dict[str, bytes]  # for each page, a digest of what it shows, backlinks included
    attachments: dict[str, Target]  # by their path in the site
    dead_links: list[Diagnostic]
    problems: list[Diagnostic]
    questions: Questions  # a file elsewhere in the project can mend a link, or break one
    answers: bytes


class LinkedWiki:
    def __init__(self, wiki: Wiki) -> None:
        self.wiki = wiki
        self.resolver = Resolver(wiki, redact_in_place)

    @cached_property
    def shown(self) -> dict[str, ShownPage]:
        return shown_pages(self.resolver)

    @cached_property
    def rendered(self) -> dict[str, Rendered]:
        return {name: page.rendered for name, page in self.shown.items()}

    @cached_property
    def backlinks(self) -> dict[str, list[Summary]]:
        """The index and the log link to everything, which says nothing."""
        found = defaultdict(list)
        for name, page in self.shown.items():
            links = () if self.resolver.is_catalogue(name) else page.rendered.links
            own = (link.target for link in links if link.reference.source == name)
            for target in {target.name for target in own if target.kind == "page"} - {name}:
                found[target].append(page.summary)
        return dict(found)

    @cached_property
    def survey(self) -> Survey:
        wiki, stamp = self.wiki, self.wiki.stamp
        with Cache(wiki.cache) as cache:
            known = cache.get("wiki:survey", "", stamp, Survey)
        if known and known.answers == digest_of(wiki.project.answers(known.questions)):
            return known
        survey = self._surveyed()
        if any(None in page.relies_on.values() for page in self.shown.values()):
            return survey
        with Cache(wiki.cache) as cache:
            return cache.put("wiki:survey", "", stamp, survey)

    @property
    def attachments(self) -> dict[str, Attachment]:
        targets = self.survey.attachments
        return {name: Attachment(self.resolver.file_of(each)) for name, each in targets.items()}

    @property
    def dead_links(self) -> list[Diagnostic]:
        return self.survey.dead_links

    @property
    def problems(self) -> list[Diagnostic]:
        return [*self.wiki.skipped, *self.survey.problems]

    def _surveyed(self) -> Survey:
        pages, project = self.rendered.values(), self.wiki.project
        links = [link for page in pages for link in page.links]
        shown = (link.target for link in links if link.target.kind in ("media", "asset"))
        # A worker may have been the one to ask the project about these.
        for link in links:
            if ".." in link.reference.path or link.target.kind not in ("page", "media"):
                self.resolver.target_of(replace(link.reference, place=""))
        return Survey(
            looks={
                name: digest_of(page.digest, self.backlinks.get(name))
                for name, page in self.shown.items()
            },
            attachments={attachment_file(target): target for target in shown},
            dead_links=[link for page in pages for link in page.dead_links],
            problems=[problem for page in pages for problem in page.problems],
            questions=project.questions,
            answers=digest_of(project.answers(project.questions)),
        )


class PageLinks(Linking):
    """For an excerpt of the wiki page `source`, shown at another address."""

    def __init__(self, linked: LinkedWiki, source: str, shown_at: str | None = None) -> None:
        super().__init__(linked.resolver, source, shown_at or wiki_file(source))
