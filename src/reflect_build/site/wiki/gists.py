"""The little that the rest of the site needs of each wiki page, kept apart from its HTML.

A change loads only the pages that it can reach: by their text, or by a name that they link to.
"""

from itertools import chain

from msgspec import Struct

from reflect_build.cache.results import Cache
from reflect_build.records.problems import Diagnostic
from reflect_build.site.addresses import WIKI, href, section_page, wiki_file
from reflect_build.site.wiki.rendered_pages import PAGES, RenderedPages
from reflect_build.site.wiki.wiki_render import Rendered
from reflect_build.text.plain import shorten
from reflect_build.wiki.links import ANY_ROOT, Resolver, Target, root_of
from reflect_build.wiki.page import PageStamp, Summary
from reflect_build.wiki.project_files import Answers, Questions

_GISTS = "wiki:gists"


class Gist(Struct, frozen=True, array_like=True, gc=False, kw_only=True):
    summary: Summary
    file: str  # in the site
    address: str  # of that, from the Wiki tab
    label: str  # in a list of pages
    tags: tuple[str, ...]  # in lower case, and in order
    digest: bytes
    leads_to: tuple[str, ...]  # the other pages that have it as a backlink
    attachments: tuple[Target, ...]
    dead_links: tuple[Diagnostic, ...]
    problems: tuple[Diagnostic, ...]
    relies_on: dict[str, PageStamp | None]
    sought: tuple[str, ...]  # the root of each of its links
    questions: tuple[str, ...]  # that they put to the project


class Gists(Struct, frozen=True):
    pages: dict[str, Gist] = {}
    # What their links were followed among.
    files: list[str] = []
    aliases: dict[str, str] = {}
    questions: Questions = []
    answers: Answers = []


def gists_of(resolver: Resolver, rendered: RenderedPages) -> Gists:
    wiki = resolver.wiki
    with Cache(wiki.cache) as cache:
        earlier = cache.get(_GISTS, "", rendered.stamp, Gists) or Gists()
    files, answers = list(wiki.files), wiki.project.answers(earlier.questions)
    came_or_went = chain(
        set(files) ^ set(earlier.files),
        (alias for alias, _ in wiki.aliases.items() ^ earlier.aliases.items()),
        (name for name, _ in set(answers) ^ set(earlier.answers)),
    )
    roots = {ANY_ROOT, *map(root_of, came_or_went)}
    kept = {
        name: gist
        for name, gist in earlier.pages.items()
        if roots.isdisjoint(gist.sought) and wiki.still_has(gist.relies_on)
    }
    rendered.load(name for name in wiki.pages if name not in kept)
    pages = {name: kept.get(name) or _gist(rendered[name], resolver) for name in wiki.pages}
    questions = sorted({each for gist in pages.values() for each in gist.questions})
    if questions != earlier.questions:
        answers = wiki.project.answers(questions)
    with Cache(wiki.cache) as cache:
        if not earlier.pages or earlier.pages.keys() - pages.keys():
            cache.keep_only(PAGES, pages)
        gists = Gists(pages, files, wiki.aliases, questions, answers)
        return cache.put(_GISTS, "", rendered.stamp, gists)


def _gist(page: Rendered, resolver: Resolver) -> Gist:
    name, references = page.summary.name, [reference for reference, _ in page.links]
    own = (to.name for link, to in page.links if link.source == name and to.kind == "page")
    return Gist(
        summary=page.summary,
        file=wiki_file(name),
        address=href(section_page(WIKI), wiki_file(name)),
        label=shorten(page.summary.title, 90),
        tags=tuple(sorted({tag.lower() for tag in page.tags})),
        digest=page.digest,
        # The index and the log link to everything, which says nothing.
        leads_to=() if resolver.is_catalogue(name) else tuple(sorted({*own} - {name})),
        attachments=tuple(to for _, to in page.links if to.kind in ("media", "asset")),
        dead_links=page.dead_links,
        problems=page.problems,
        relies_on=page.relies_on,
        sought=tuple(sorted({root_of(link.path) for link in references if link.path})),
        questions=tuple(sorted({*chain.from_iterable(map(resolver.questions_of, references))})),
    )
