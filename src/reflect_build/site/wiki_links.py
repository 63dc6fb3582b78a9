"""Links between wiki pages as site addresses, with the backlinks and attachments they reveal."""

import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from markdown_it.token import Token

from reflect_build.records.problems import Diagnostic
from reflect_build.records.text import shorten
from reflect_build.site.addresses import heading_anchor, href, wiki_file
from reflect_build.site.markup import parse_page
from reflect_build.sources.redact import redact
from reflect_build.wiki.markdown import Wikilink
from reflect_build.wiki.vault import Wiki

# Kinds of file that a browser shows without running anything.
_ATTACHMENT = re.compile(r"(?i)\.(?:png|jpe?g|gif|webp|avif|pdf|mp3|mp4|webm)$")


class LinkedWiki:
    def __init__(self, wiki: Wiki) -> None:
        self.wiki = wiki
        self.backlinks: dict[str, set[str]] = defaultdict(set)
        self.attachments: dict[str, Path] = {}
        self.dead_links: list[Diagnostic] = []

    @cached_property
    def tokens(self) -> dict[str, list[Token]]:
        return {name: parse_page(redact(page.body)) for name, page in self.wiki.pages.items()}

    @cached_property
    def anchors(self) -> dict[str, set[str]]:
        return {
            name: {str(token.attrs["id"]) for token in tokens if token.type == "heading_open"}
            for name, tokens in self.tokens.items()
        }


class PageLinks:
    """Resolves the links of one wiki page, shown at one address."""

    def __init__(self, linked: LinkedWiki, source: str, shown_at: str | None = None) -> None:
        self._linked = linked
        self._source = source
        self._address = shown_at or wiki_file(source)
        # An excerpt repeats its page's links, and the log rightly names pages that have gone.
        self._reports = shown_at is None and source != linked.wiki.spelling(linked.wiki.layout.log)

    def of_wikilink(self, link: Wikilink, line: int) -> str | None:
        target = self._linked.wiki.resolve(link.page, self._source)
        return self._to(target, link.heading.rpartition("#")[2], link.page, line)

    def of_path(self, target: str, line: int) -> str | None:
        path, _, heading = (unquote(part) for part in target.partition("#"))
        found = self._linked.wiki.resolve_path(path, self._source) if path else self._source
        return self._to(found, heading, path, line)

    def _to(self, target: str | None, heading: str, written: str, line: int) -> str | None:
        linked = self._linked
        if target is None:
            self._report(line, f"link to “{shorten(written, 80)}” leads nowhere")
            return None
        if target not in linked.wiki.pages:
            if not _ATTACHMENT.search(target):
                self._report(line, f"{target} is not a kind of file that the site carries")
                return None
            linked.attachments[wiki_file(target)] = linked.wiki.files[target]
            return href(self._address, wiki_file(target))
        if self._reports and self._source not in (target, linked.wiki.layout.index):
            linked.backlinks[target].add(self._source)
        anchor = heading_anchor(heading) if heading and not heading.startswith("^") else ""
        if anchor and anchor not in linked.anchors[target]:
            self._report(line, f"{target} has no heading “{shorten(heading, 80)}”")
            anchor = ""
        return href(self._address, wiki_file(target), anchor)

    def _report(self, line: int, message: str) -> None:
        if self._reports:
            self._linked.dead_links.append(Diagnostic(self._source, line, message))
