"""The wiki's pages, its attachments and the tab that lists them, as parts of the site."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from markupsafe import escape

from reflect_build.cache.stamps import digest_of
from reflect_build.records.problems import Diagnostic, reason_of
from reflect_build.site.addresses import WIKI, wiki_file
from reflect_build.site.overviews.contents import Contents
from reflect_build.site.page import SitePage, tab
from reflect_build.site.parts import File, Part
from reflect_build.site.search_index import entries_of
from reflect_build.site.wiki.attachments import Attachment
from reflect_build.site.wiki.wiki_pages import wiki_listing, wiki_page
from reflect_build.wiki.entries.provenance import Written
from reflect_build.wiki.page import page_stamp

TITLE = "Wiki"


def wiki_parts(contents: Contents) -> Iterator[Part]:
    linked, survey = contents.linked, contents.linked.survey
    by_page = defaultdict(list)
    for finding in sorted(contents.findings, key=lambda finding: finding.line):
        by_page[finding.page].append(finding)

    def page(name: str) -> Iterator[SitePage]:
        _ = linked.backlinks  # once, and not in each worker
        return _wiki_page(name, by_page.get(name, []), contents)

    def listing() -> list[SitePage]:
        page = tab(WIKI, TITLE, "wiki.html", repeats_others=True, listing=wiki_listing(linked))
        return [page.knowing(contents)]

    for name, look in survey.looks.items():
        cards = [_card(finding, contents) for finding in by_page.get(name, ())]
        yield Part(f"wiki/{name}", digest_of(look, cards) if cards else look, partial(page, name))
    listed = (survey.looks, survey.dead_links, linked.problems, linked.wiki.layout)
    yield Part(WIKI, digest_of(listed), listing)
    for name, source in linked.attachments.items():
        yield Part(name, digest_of(source, page_stamp(source.file)), partial(_copy, name, source))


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


def _wiki_page(name: str, findings: list[Written], contents: Contents) -> Iterator[SitePage]:
    page, path = wiki_page(contents.linked, name, findings), wiki_file(name)
    body = " ".join((*map(escape, page.summary.aliases), *(part.html for part in page.parts)))
    entries = entries_of(path, page.title, body, "wiki")
    context = {"page": page, "site": contents}
    yield SitePage(path, WIKI, page.title, "wiki_page.html", context, (), entries)


def _copy(name: str, source: Attachment) -> Iterator[File | Diagnostic]:
    try:
        yield File(name, source.read_bytes())
    except OSError as error:
        yield Diagnostic(str(source), None, f"cannot be read: {reason_of(error)}")
