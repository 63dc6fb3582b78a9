"""Withdrawing a finding: from its page, the index and the links to it, with an entry in the log."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property

from reflect_build.records.clock import Stamp
from reflect_build.records.problems import Diagnostic
from reflect_build.system.disk import real_path
from reflect_build.text.claims import title_for
from reflect_build.text.patterns.lazy import regex
from reflect_build.wiki.entries.preventions import LABEL
from reflect_build.wiki.entries.provenance import Written, findings_on
from reflect_build.wiki.links import Resolver
from reflect_build.wiki.syntax.document import Document
from reflect_build.wiki.syntax.escape import as_code, as_item, as_yaml, unescaped
from reflect_build.wiki.vault import Wiki
from reflect_build.wiki.writing.catalogue import LogEntry, add_to_index
from reflect_build.wiki.writing.edits import Edits
from reflect_build.wiki.writing.removal import (
    OUR_SECTIONS,
    Removal,
    front_matter_end,
    without_rule_addition,
)

MOST_RELATED = 3  # that we have ever written on one page
_LINK_ITEM = regex(r"- \[\[[^\]|#]+\]\]")
_GONE = "The finding on this page was retracted on {}. The page stays for the links to it."
_SCAFFOLD = regex(
    r"---|(?:title|type|confidence|hypothesis|audited|sources|created|updated): .*"
    r"|tags: \[reflect, \w+\]|## (?:Sources Used|Related)"
    f"|## (?:{'|'.join(OUR_SECTIONS)})"
    r"|- (?:No earlier page: this rests on the evidence above|Each step names its own)\."
    r"|The \S+ steps of every task\. Each was a guardrail that kept coming up\."
    f"|{_GONE.format('.*')}"
)


class Retraction:
    def __init__(
        self, finding: Written, wiki: Wiki, edits: Edits, stamp: Stamp, as_written: Collection[str]
    ) -> None:
        self._finding = finding
        self._wiki = wiki
        self._edits = edits
        self._stamp = stamp
        self._as_written = as_written
        self._name = finding.page
        self._page = edits.open(finding.page)
        self.problems: list[Diagnostic] = []

    def carry_out(self, reason: str) -> None:
        removal = Removal(self._finding, self._page, self._as_written)
        changed = f"updated {self._wiki.link_to(self._name)}"
        if self._name == self._wiki.log:
            changed = self._from_rule()
            removal.from_log()
        elif self._name == self._wiki.spelling(self._wiki.layout.register):
            removal.from_register(
                self._stamp, self._wiki.pages[self._name].file, self._is_linked_to
            )
        else:
            if not removal.from_page(self._is_linked_to):
                self._warn(self._name, "was rearranged, so the claim may still be there")
            if self._is_only_scaffold():
                changed = self._remove_page()
            elif removal.made_the_page:
                self._keep_page()
        self._drop_attached_signatures(is_whole=removal.made_the_page)
        finding = self._finding
        title = f"Withdrew {finding.id}, written {finding.written}"
        detail = reason and f"- **Reason**: {as_item(reason)}"
        self._edits.log(LogEntry("retraction", title, changed, detail=detail))

    def _from_rule(self) -> str:
        name = rule_file_of(self._finding, self._wiki)
        is_there = (self._wiki.folder / name).is_file()
        if is_there and without_rule_addition(self._finding, self._edits.open(name)):
            return f"took its words out of {as_code(name)}"
        self._warn(name, "no longer has the words as they were added")
        return f"left {as_code(name)} as it was"

    def _warn(self, name: str, cause: str) -> None:
        message = f"{cause}. Take out what is left of it by hand."
        self.problems.append(Diagnostic(str(real_path(self._wiki.folder / name)), None, message))

    @cached_property
    def _links_here(self) -> list[tuple[str, int, str]]:
        """Each page and line, with the heading that it names. The log may name what has gone."""
        resolver = Resolver(self._wiki)
        return [
            (name, line, reference.place)
            for name, page in self._wiki.pages.items()
            if resolver.must_have_live_links(name)
            for reference, line in resolver.references(page)
            if (target := resolver.target_of(reference)).kind == "page"
            and target.name == self._name
        ]

    def _is_linked_to(self, heading: str) -> bool:
        named = (place.rpartition("#")[2] for _, _, place in self._links_here)
        return _letters(heading) in map(_letters, filter(None, named))

    def _is_only_scaffold(self) -> bool:
        """Whether we made the page, and nobody has added to it."""
        lines = list(self._page.lines.values())
        related = lines[lines.index("## Related") + 1 :] if "## Related" in lines else []
        usual = f"- {self._edits.index_link}"
        links = {line for line in lines if _LINK_ITEM.fullmatch(line)}
        return (
            "reflect" in self._wiki.pages[self._name].list_field("tags")
            and all(line in links or _SCAFFOLD.fullmatch(line) for line in lines)
            and len(related) <= (1 if usual in related else MOST_RELATED)
            and (not self._as_written or links <= {usual, *self._as_written})
        )

    def _remove_page(self) -> str:
        entry = self._index_entry()
        others = [(n, at) for n, at, _ in self._links_here if n != self._name and (n, at) != entry]
        if entry:
            self._edits.open(entry[0]).drop_lines([entry[1]])
        if not all(self._is_our_link(*link) for link in others):
            self._retitle("Retracted")
            end = front_matter_end(self._page.lines)
            if "was retracted on" not in self._page.text:
                self._page.insert_block(end, _GONE.format(self._stamp.date))
            return f"emptied {self._wiki.link_to(self._name)}, which other pages link to"
        for name, line in sorted(others, reverse=True):
            page = self._edits.open(name)
            if page.line(line - 1) == "## Related" and not page.line(line + 1):
                page.insert_lines(line, f"- {self._edits.index_link}")
            page.drop_lines([line])
        self._edits.delete(self._name)
        return f"removed {as_code(self._name)}"

    def _is_our_link(self, name: str, line: int) -> bool:
        page = self._wiki.pages[name]
        if "reflect" not in page.list_field("tags"):
            return False
        document = self._edits.open(name)
        under = [heading.text for heading in document.headings if heading.line < line]
        is_listed = under[-1:] in (["Related"], ["Sources Used"])
        return is_listed and bool(_LINK_ITEM.fullmatch(document.line(line)))

    def _keep_page(self) -> None:
        """For what others have added, so its title and index entry must stop making the claim."""
        page = self._wiki.pages[self._name]
        later = [unescaped(f.claim) for f in findings_on(page) if f.id != self._finding.id]
        if page.field("type") != "tool":
            self._retitle(title_for(later[0]) if later else "Notes")
        if entry := self._index_entry():
            index = self._edits.open(entry[0])
            index.drop_lines([entry[1]])
            about = later[0] if later else "notes that were added to a finding, since retracted."
            add_to_index(index, self._name, self._wiki.link_to(self._name), about)

    def _retitle(self, title: str) -> None:
        lines = self._page.lines
        fields = {n: text for n, text in lines.items() if n < front_matter_end(lines)}
        self._page.drop_lines([n for n, text in fields.items() if text.startswith("hypothesis: ")])
        is_ours = not self._as_written or fields.get(2) in self._as_written
        if is_ours and fields.get(2, "").startswith('title: "'):
            self._page.insert_lines(2, f"title: {as_yaml(title)}")
            self._page.drop_lines([2])

    def _index_entry(self) -> tuple[str, int] | None:
        lines = (line for name, line, _ in self._links_here if name == self._wiki.index)
        for line in lines:
            link = re.match(r"- \[\[([^\]]+)\]\] — ", self._edits.open(self._wiki.index).line(line))
            if link and self._wiki.resolve(link[1], self._wiki.index) == self._name:
                return self._wiki.index, line
        return None

    def _drop_attached_signatures(self, *, is_whole: bool) -> None:
        """`prevents` keeps them in the log, for a whole page or for some of its words."""
        if self._wiki.log in self._wiki.pages:
            log = self._edits.open(self._wiki.log)
            log.drop_lines(list(self._attached_in(log, is_whole=is_whole)))

    def _attached_in(self, log: Document, *, is_whole: bool) -> Iterator[int]:
        claim = _letters(self._finding.claim)
        for n, text in log.lines.items():
            if text.startswith(LABEL) and text.endswith(f", by {as_code(self._name)}"):
                rule = _letters(log.line(n - 1).partition("- **Rule**: ")[2])
                if rule in claim if rule else is_whole:
                    yield n


def rule_file_of(finding: Written, wiki: Wiki) -> str:
    """For a finding in the log, which keeps a sharpened rule's provenance."""
    above = "\n".join(wiki.pages[finding.page].text.split("\n")[: finding.line])
    named = re.findall(r"(?m)^- \*\*Changed\*\*: sharpened `+ ?(.+?) ?`+ line", above)
    return str(named[-1]) if named else finding.page


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()
