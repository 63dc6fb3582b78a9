"""What the templates need for each wiki page, and for the page that lists them."""

import posixpath
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from markupsafe import Markup

from reflect_build.records.problems import Diagnostic
from reflect_build.site.wiki.wiki_links import LinkedWiki
from reflect_build.site.wiki.wiki_render import FINDINGS_SLOT
from reflect_build.wiki.entries.provenance import Written
from reflect_build.wiki.summary import Summary
from reflect_build.wiki.syntax.anchors import Section

RECENT = 8
TAGS_SHOWN = 30
_TITLE = re.compile(r"(?s)<h1\b.*?</h1>\n?")


class Part(NamedTuple):
    html: Markup
    findings: list[Written]  # their cards follow it


class WikiPage(NamedTuple):
    summary: Summary
    heading: Markup  # the page's own opening heading, or its title
    properties: list[tuple[str, Markup]]
    sections: tuple[Section, ...]
    parts: list[Part]
    backlinks: list[Summary]
    problems: tuple[Diagnostic, ...]

    @property
    def title(self) -> str:
        return self.summary.title


class WikiListing(NamedTuple):
    total: int
    catalogues: list[tuple[str, str]]  # what each is, and its page
    recent: list[Summary]
    tags: list[tuple[str, int]]
    folders: list[tuple[str, list[Summary]]]
    tags_of: dict[str, str]  # by page, for the filter


def wiki_page(linked: LinkedWiki, name: str, findings: list[Written]) -> WikiPage:
    """The `page` of `wiki_page.html`. `findings` are its own, in order."""
    shown = linked.shown[name]
    rendered, own = shown.rendered, _TITLE.match(shown.rendered.html)
    return WikiPage(
        summary=shown.summary,
        heading=Markup(own[0]) if own else Markup("<h1>{}</h1>").format(shown.summary.title),
        properties=[(key, Markup(html)) for key, html in rendered.properties],
        sections=shown.sections,
        parts=list(_parts(rendered.html[own.end() if own else 0 :], findings)),
        backlinks=sorted(linked.backlinks.get(name, ()), key=_by_title),
        problems=rendered.problems,
    )


def wiki_listing(linked: LinkedWiki) -> WikiListing:
    """The `listing` of `wiki.html`."""
    wiki = linked.wiki
    summaries = sorted((page.summary for page in linked.shown.values()), key=_by_title)
    folders = defaultdict(list)
    for summary in summaries:
        folders[posixpath.dirname(summary.name)].append(summary)
    named = {"Index": wiki.layout.index, "Log": wiki.layout.log, "Register": wiki.layout.register}
    dated = (s for s in summaries if s.updated and not linked.resolver.is_catalogue(s.name))
    tags = {name: sorted({t.lower() for t in page.tags}) for name, page in linked.rendered.items()}
    return WikiListing(
        total=len(summaries),
        catalogues=[(what, page.name) for what, name in named.items() if (page := wiki.page(name))],
        recent=sorted(dated, key=lambda summary: summary.updated, reverse=True)[:RECENT],
        tags=Counter(tag for each in tags.values() for tag in each).most_common(TAGS_SHOWN),
        folders=sorted(folders.items(), key=lambda pair: (pair[0].casefold(), pair[0])),
        tags_of={name: ",".join(each) for name, each in tags.items()},
    )


def _parts(html: str, findings: list[Written]) -> Iterator[Part]:
    lines, done = [finding.line for finding in findings], 0
    for slot in FINDINGS_SLOT.finditer(html):
        here = findings[bisect_left(lines, int(slot[1])) : bisect_right(lines, int(slot[2]))]
        yield Part(Markup(html[done : slot.start()]), here)
        done = slot.end()
    yield Part(Markup(html[done:]), [])


def _by_title(summary: Summary) -> tuple[str, str]:
    return summary.title.casefold(), summary.name
