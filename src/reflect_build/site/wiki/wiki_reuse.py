"""Rendering only those wiki pages whose text, embeds or links are not as they were."""

from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.cache.results import Cache
from reflect_build.cache.stamps import digest_of
from reflect_build.site.wiki.wiki_render import Link, Rendered, render_wiki_page
from reflect_build.system.parallel import worked_through
from reflect_build.text.redact import redact
from reflect_build.wiki.links import Resolver
from reflect_build.wiki.page import MOST_PAGE_BYTES, Page, PageStamp
from reflect_build.wiki.summary import Summary, summary_of
from reflect_build.wiki.syntax.anchors import Section

_KIND = "wiki:page"


class ShownPage(Struct, frozen=True, kw_only=True):
    rendered: Rendered
    summary: Summary
    sections: tuple[Section, ...]
    digest: bytes  # of those three
    relies_on: dict[str, PageStamp | None]  # itself, and pages whose text or headings it uses


def shown_pages(resolver: Resolver) -> dict[str, ShownPage]:
    wiki = resolver.wiki
    with Cache(wiki.cache) as cache:
        known = cache.table(_KIND, ShownPage)
        earlier = ((name, known(name, wiki.place)) for name in wiki.pages)
        pages = {name: page for name, page in earlier if page and _holds(page, resolver)}
        stale = [name for name in wiki.pages if name not in pages]
        fresh = worked_through("Reading the wiki", partial(_shown, resolver), stale)
        for name, page in zip(stale, fresh, strict=True):
            pages[name] = cache.put(_KIND, name, wiki.place, page)
        cache.keep_only(_KIND, wiki.pages)
    return {name: pages[name] for name in wiki.pages}


def _leads_there(link: Link, resolver: Resolver) -> bool:
    """To the same file. Whether that still has the heading is a matter of its stamp."""
    reference, target = link.reference, link.target
    now = resolver.target_of(replace(reference, place="") if reference.place else reference)
    return now == target or (now.kind == target.kind == "page" and now.name == target.name)


def _holds(page: ShownPage, resolver: Resolver) -> bool:
    pages = resolver.wiki.pages
    return all(
        name in pages and pages[name].stamp == stamp for name, stamp in page.relies_on.items()
    ) and all(_leads_there(link, resolver) for link in page.rendered.links)


def _shown(resolver: Resolver, name: str) -> ShownPage:
    pages = resolver.wiki.pages
    summary = summary_of(pages[name], redact)
    rendered = render_wiki_page(pages[name], resolver)
    sections = tuple(s for s in resolver.reader.anchors(pages[name]).sections if s.level == 2)
    into = (link.target for link in rendered.links if link.reference.place)
    used = (name, *rendered.embedded, *(target.name for target in into if target.kind == "page"))
    return ShownPage(
        rendered=rendered,
        summary=summary,
        sections=sections,
        digest=digest_of(rendered, summary, sections),
        relies_on={each: _stamp_as_read(pages[each]) for each in used},
    )


def _stamp_as_read(page: Page) -> PageStamp | None:
    """None if reading it failed, as it may not next time, though the file is the same."""
    has_failed = page.problems and not page.text
    return None if has_failed and page.stamp and page.stamp[0] <= MOST_PAGE_BYTES else page.stamp
