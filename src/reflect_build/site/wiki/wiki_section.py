"""The wiki's pages, its attachments and the tab that lists them, as parts of the site."""

import posixpath
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup, escape

from reflect_build.cache.stamps import digest_of
from reflect_build.records.problems import Diagnostic, reason_of
from reflect_build.site.addresses import WIKI, wiki_file
from reflect_build.site.overviews.contents import Contents
from reflect_build.site.page import SitePage, tab
from reflect_build.site.parts import File, Later, Part, Piece
from reflect_build.site.search.documents import Document, passages_of, tidy
from reflect_build.site.wiki.attachments import published
from reflect_build.site.wiki.diagrams import COPY, REMOTE, Diagrams
from reflect_build.site.wiki.folder_tree import TREE, tree_file
from reflect_build.site.wiki.wiki_links import LinkedWiki
from reflect_build.site.wiki.wiki_render import FINDINGS_SLOT
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.redact import redact
from reflect_build.wiki.entries.provenance import Written
from reflect_build.wiki.page import Summary, page_stamp
from reflect_build.wiki.syntax.anchors import Section

TITLE = "Wiki"
RECENT = 8
TAGS_SHOWN = 30
MOST_SECTIONS = 60
_TITLE = regex(r"(?s)<h1\b.*?</h1>\n?")


class Passage(NamedTuple):
    html: Markup
    findings: list[Written]  # their cards follow it


class WikiPage(NamedTuple):
    summary: Summary
    heading: Markup  # the page's own opening heading, or its title
    properties: list[tuple[str, Markup]]
    sections: tuple[Section, ...]
    parts: list[Passage]
    backlinks: list[Summary]
    problems: tuple[Diagnostic, ...]


class WikiListing(NamedTuple):
    total: int
    catalogues: list[tuple[str, str]]  # what each is, and its page
    recent: list[Summary]
    tags: list[tuple[str, int]]
    folders: list[tuple[str, list[Summary]]]
    tags_of: dict[str, str]  # by page, for the filter
    links: dict[str, tuple[str, str]]  # by page, its address and label


def wiki_page(linked: LinkedWiki, name: str, findings: list[Written]) -> WikiPage:
    """The `page` of `wiki_page.html`. `findings` are its own, in order."""
    rendered = linked.rendered[name]
    own = _TITLE.match(rendered.html)
    return WikiPage(
        summary=rendered.summary,
        heading=Markup(own[0]) if own else Markup("<h1>{}</h1>").format(rendered.summary.title),
        properties=[(key, Markup(html)) for key, html in rendered.properties],
        sections=_contents(rendered.sections[rendered.html.startswith("<h1 id=") :]),
        parts=list(_parts(rendered.html[own.end() if own else 0 :], findings)),
        backlinks=sorted(linked.backlinks.get(name, ()), key=_by_title),
        problems=rendered.problems,
    )


def wiki_listing(linked: LinkedWiki) -> WikiListing:
    """The `listing` of `wiki.html`."""
    wiki = linked.wiki
    summaries = sorted((page.summary for page in linked.gists.values()), key=_by_title)
    folders = defaultdict(list)
    for summary in summaries:
        folders[posixpath.dirname(summary.name)].append(summary)
    named = {"Index": wiki.layout.index, "Log": wiki.layout.log, "Register": wiki.layout.register}
    dated = (s for s in summaries if s.updated and not linked.resolver.is_catalogue(s.name))
    tags = {name: page.tags for name, page in linked.gists.items()}
    return WikiListing(
        total=len(summaries),
        catalogues=[(what, page.name) for what, name in named.items() if (page := wiki.page(name))],
        recent=sorted(dated, key=lambda summary: summary.updated, reverse=True)[:RECENT],
        tags=Counter(tag for each in tags.values() for tag in each).most_common(TAGS_SHOWN),
        folders=sorted(folders.items(), key=lambda pair: (pair[0].casefold(), pair[0])),
        tags_of={name: ",".join(each) for name, each in tags.items()},
        links={name: (page.address, page.label) for name, page in linked.gists.items()},
    )


def _contents(sections: tuple[Section, ...]) -> tuple[Section, ...]:
    """With levels from 0. A long list keeps only its upper levels."""
    levels = sorted({section.level for section in sections})
    while len(levels) > 1 and sum(s.level in levels for s in sections) > MOST_SECTIONS:
        levels.pop()
    return tuple(s._replace(level=levels.index(s.level)) for s in sections if s.level in levels)


def _parts(html: str, findings: list[Written]) -> Iterator[Passage]:
    lines, done = [finding.line for finding in findings], 0
    for slot in FINDINGS_SLOT.finditer(html):
        here = findings[bisect_left(lines, int(slot[1])) : bisect_right(lines, int(slot[2]))]
        yield Passage(Markup(html[done : slot.start()]), here)
        done = slot.end()
    yield Passage(Markup(html[done:]), [])


def _by_title(summary: Summary) -> tuple[str, str]:
    return summary.title.casefold(), summary.name


def wiki_parts(
    contents: Contents, scrubbed: Callable[[str], str], diagrams: Diagrams
) -> Iterator[Part]:
    linked, survey = contents.linked, contents.linked.survey
    by_page = defaultdict(list)
    for finding in sorted(contents.findings, key=lambda finding: finding.line):
        by_page[finding.page].append(finding)

    def page(name: str) -> Later:
        _ = linked.backlinks  # once, and not in each worker
        return Later(_wiki_page, name, by_page.get(name, []), contents, diagrams)

    def listing() -> list[Piece]:
        page = tab(WIKI, TITLE, "wiki.html", listing=wiki_listing(linked))
        return [page.knowing(contents), tree_file(linked.gists.values())]

    for name, look in survey.looks.items():
        cards = [_card(finding, contents) for finding in by_page.get(name, ())]
        # Writes change these, and would otherwise have large segments made again.
        shelf = "catalogues" if linked.resolver.is_catalogue(name) else "findings" if cards else ""
        more = cards, diagrams.script, shelf
        stamp = digest_of(look, more) if any(more) else look
        yield Part(f"wiki/{name}", stamp, partial(page, name), shelf, name)
    yield from diagrams.parts()
    listed = (survey.listed, survey.dead_links, linked.problems, linked.wiki.layout)
    yield Part(WIKI, digest_of(listed), listing)
    for name, source in linked.attachments.items():
        copy = partial(Later, _copy, name, source, scrubbed)
        yield Part(name, digest_of(source, page_stamp(source)), copy)


def _card(finding: Written, contents: Contents) -> object:
    """All that `wiki_page.html` reads to show a finding's provenance."""
    return finding, [
        (
            session and (session.title, session.has_transcript, session.gone),
            contents.hypotheses.get(source.session),
            source.session in contents.runs,
        )
        for source in finding.sources
        for session in (contents.sessions.get(source.session),)
    ]


def _wiki_page(
    name: str, findings: list[Written], contents: Contents, diagrams: Diagrams
) -> Iterator[SitePage]:
    page, path = wiki_page(contents.linked, name, findings), wiki_file(name)
    drawn = [part._replace(html=diagrams.drawn(part.html)) for part in page.parts]
    script = diagrams.script if drawn != page.parts else ""
    context = {
        "page": page._replace(parts=drawn),
        "site": contents,
        "tree": (TREE, path.removeprefix("wiki/")),
        "mermaid": script if script == COPY else "",
    }
    remote = script if script == REMOTE else ""
    searched = partial(_documents, path, page)
    yield SitePage(path, WIKI, page.summary.title, "wiki_page.html", context, (), searched, remote)


def _documents(path: str, page: WikiPage, _body: str) -> Iterator[Document]:
    """The page's own words, without those that every page has around them."""
    text = [page.heading] if page.heading.striptags() != page.summary.title else []
    for part in page.parts:
        quotes = (source.quote for finding in part.findings for source in finding.sources)
        text += [part.html, *(escape(redact(quote)) for quote in quotes if quote)]
    about = [*chain(*page.properties), *page.summary.aliases, redact(page.summary.name)]
    passages = [*passages_of(" ".join(text)), *passages_of(Markup(" ").join(about))]
    yield Document(path, "wiki", tidy(page.summary.title), passages)


def _copy(name: str, source: Path, scrubbed: Callable[[str], str]) -> Iterator[File | Diagnostic]:
    try:
        yield File(name, published(source, scrubbed))
    except OSError as error:
        yield Diagnostic(str(source), None, f"cannot be read: {reason_of(error)}")
