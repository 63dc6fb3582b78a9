"""Findings as the wiki holds them, each with its kind."""

import re
from typing import get_args

from markupsafe import Markup
from msgspec import Struct

from reflect_build.records.findings import Kind, Tier
from reflect_build.site.theme.markup import render_fragment
from reflect_build.site.wiki.wiki_links import LinkedWiki, PageLinks
from reflect_build.text.redact import redact
from reflect_build.wiki.entries.provenance import Written, written_findings
from reflect_build.wiki.vault import Wiki

KINDS: tuple[Kind, ...] = get_args(Kind)
TIERS: tuple[Tier, ...] = get_args(Tier)
_ADDRESSED = re.compile(r"</?(?:a|img|audio|video)\b[^>]*>")


class Learned(Struct, frozen=True):
    finding: Written
    kind: Kind
    claim_html: str  # with no addresses, so that it suits any page

    @property
    def claim(self) -> Markup:
        return Markup(self.claim_html)


def learned_in(linked: LinkedWiki) -> list[Learned]:
    """Newest first."""
    return [
        Learned(finding, _kind_of(finding, linked.wiki), _claim_of(finding, linked))
        for finding in written_findings(linked.wiki)
    ]


def _claim_of(finding: Written, linked: LinkedWiki) -> str:
    html = render_fragment(redact(finding.claim), PageLinks(linked, finding.page), inline=True)
    return _ADDRESSED.sub("", html)


def _kind_of(finding: Written, wiki: Wiki) -> Kind:
    """A page that a finding started is tagged with its kind. Otherwise its place tells."""
    layout, tags = wiki.layout, wiki.pages[finding.page].list_field("tags")
    if finding.page == wiki.spelling(layout.register):
        return "defect"
    if "reflect" in tags and (tagged := [kind for kind in KINDS if kind in tags]):
        return tagged[0]
    if layout.holds("user", finding.page):
        return "context"
    is_rule = finding.page == wiki.spelling(layout.log)  # which keeps a rule's provenance
    return "method" if is_rule or layout.holds("synthesis", finding.page) else "knowledge"
