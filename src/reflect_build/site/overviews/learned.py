"""Findings as the wiki holds them, each with its kind."""

from collections.abc import Container, Iterable, Mapping
from functools import cache
from typing import get_args

from markupsafe import Markup
from msgspec import Struct
from msgspec.structs import replace

from reflect_build.records.findings import Kind, Tier
from reflect_build.sessions.cited_files import SourceFiles
from reflect_build.settings.resolve import Settings
from reflect_build.site.wiki.wiki_links import LinkedWiki
from reflect_build.text.patterns.lazy import regex
from reflect_build.wiki.entries.provenance import (
    Source,
    Written,
    may_hold_findings,
    written_findings,
)
from reflect_build.wiki.page import Page
from reflect_build.wiki.vault import Wiki

KINDS: tuple[Kind, ...] = get_args(Kind)
TIERS: tuple[Tier, ...] = get_args(Tier)
_ADDRESSED = regex(r"</?(?:a|img|audio|video)\b[^>]*>")


class Learned(Struct, frozen=True):
    finding: Written
    kind: Kind
    claim_html: str  # with no addresses, so that it suits any page

    @property
    def claim(self) -> Markup:
        return Markup(self.claim_html)


def learned_in(linked: LinkedWiki) -> list[Learned]:
    """Newest first."""
    wiki, tagged = linked.wiki, linked.wiki.found_by(_kinds_tagged, list[Kind])
    return [
        Learned(finding, _kind_of(finding, wiki, tagged), _claim_of(finding, linked))
        for finding in written_findings(wiki)
    ]


def _claim_of(finding: Written, linked: LinkedWiki) -> str:
    html = linked.excerpt(finding.claim, finding.page, shown_at="", inline=True)
    return _ADDRESSED.sub("", html)


def _kinds_tagged(page: Page) -> list[Kind]:
    tags = page.list_field("tags") if may_hold_findings(page) else []
    return [kind for kind in KINDS if kind in tags] if "reflect" in tags else []


def _kind_of(finding: Written, wiki: Wiki, tagged: Mapping[str, list[Kind]]) -> Kind:
    """A page that a finding started is tagged with its kind. Otherwise its place tells."""
    layout = wiki.layout
    if finding.page == wiki.spelling(layout.register):
        return "defect"
    if finding.page in tagged:
        return tagged[finding.page][0]
    if layout.holds("user", finding.page):
        return "context"
    is_rule = finding.page == wiki.spelling(layout.log)  # which keeps a rule's provenance
    return "method" if is_rule or layout.holds("synthesis", finding.page) else "knowledge"


def with_unread_sources_traced(
    learned: Iterable[Learned], read: Container[str], settings: Settings
) -> list[Learned]:
    """The disk is searched only if a finding cites a session that is not among those `read`."""
    exists = cache(SourceFiles(settings, []).exists)

    def traced(source: Source) -> Source:
        if source.holder != "session" or source.session in read:
            return source
        return replace(source, exists=exists(source.file, source.session))

    return [
        replace(e, finding=replace(e.finding, sources=tuple(map(traced, e.finding.sources))))
        for e in learned
    ]
