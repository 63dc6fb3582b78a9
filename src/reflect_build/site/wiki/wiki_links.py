"""A wiki's pages as HTML, with the backlinks, attachments and dead links that they reveal."""

from collections import defaultdict
from functools import cached_property, partial
from pathlib import Path

from markupsafe import Markup
from msgspec import Struct
from msgspec.structs import replace

from reflect_build.cache.results import Cache
from reflect_build.cache.stamps import digest_of
from reflect_build.records.problems import Diagnostic
from reflect_build.site.theme.markup import render_fragment
from reflect_build.site.wiki.attachments import attachment_file
from reflect_build.site.wiki.page_links import PageLinks
from reflect_build.site.wiki.wiki_render import Rendered, render_wiki_page
from reflect_build.system.parallel import worked_through
from reflect_build.text.redact import redact
from reflect_build.wiki.links import Resolver, Target
from reflect_build.wiki.page import Summary
from reflect_build.wiki.project_files import Questions
from reflect_build.wiki.syntax.references import Reference
from reflect_build.wiki.vault import Wiki

_PAGES = "wiki:page"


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
        self.resolver = Resolver(wiki)

    @cached_property
    def rendered(self) -> dict[str, Rendered]:
        """Only a page whose text, embeds or links are not as they were is rendered again."""
        wiki, render = self.wiki, partial(render_wiki_page, self.resolver)
        with Cache(wiki.cache) as cache:
            known = cache.table(_PAGES, Rendered)
            earlier = ((name, known(name, wiki.place)) for name in wiki.pages)
            pages = {name: page for name, page in earlier if page and self._holds(page)}
            stale = [name for name in wiki.pages if name not in pages]
            fresh = worked_through("Reading the wiki", render, stale)
            for name, page in zip(stale, fresh, strict=True):
                pages[name] = cache.put(_PAGES, name, wiki.place, page)
            cache.keep_only(_PAGES, wiki.pages)
        return {name: pages[name] for name in wiki.pages}

    @cached_property
    def backlinks(self) -> dict[str, list[Summary]]:
        """The index and the log link to everything, which says nothing."""
        found = defaultdict(list)
        for name, page in self.rendered.items():
            links = () if self.resolver.is_catalogue(name) else page.links
            own = (target for reference, target in links if reference.source == name)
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
        if any(None in page.relies_on.values() for page in self.rendered.values()):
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

    def _holds(self, page: Rendered) -> bool:
        pages = self.wiki.pages
        return all(
            name in pages and pages[name].stamp == stamp for name, stamp in page.relies_on.items()
        ) and all(self._leads_there(*link) for link in page.links)

    def _leads_there(self, link: Reference, target: Target) -> bool:
        """To the same file. Whether that still has the heading is a matter of its stamp."""
        now = self.resolver.target_of(replace(link, place="") if link.place else link)
        return now == target or (now.kind == target.kind == "page" and now.name == target.name)

    def _surveyed(self) -> Survey:
        pages, project = self.rendered.values(), self.wiki.project
        links = [link for page in pages for link in page.links]
        shown = (target for _, target in links if target.kind in ("media", "asset"))
        # A worker may have been the one to ask the project about these.
        for reference, target in links:
            if ".." in reference.path or target.kind not in ("page", "media"):
                self.resolver.target_of(replace(reference, place=""))
        return Survey(
            looks={
                name: digest_of(page.digest, self.backlinks.get(name))
                for name, page in self.rendered.items()
            },
            attachments={attachment_file(target): target for target in shown},
            dead_links=[link for page in pages for link in page.dead_links],
            problems=[problem for page in pages for problem in page.problems],
            questions=project.questions,
            answers=digest_of(project.answers(project.questions)),
        )
