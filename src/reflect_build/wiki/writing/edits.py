"""Working out the bytes that findings add. The diff and the write both come from here."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from reflect_build.records.clock import Stamp
from reflect_build.records.findings import Candidate, NextStep, PageType, Route
from reflect_build.records.problems import ReflectError
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import LARGEST_FILE, TOO_LARGE, real_path
from reflect_build.wiki.entries import register
from reflect_build.wiki.entries.provenance import is_personal
from reflect_build.wiki.rules import rule_addition
from reflect_build.wiki.syntax.conflicts import refuse_conflict
from reflect_build.wiki.syntax.document import Document
from reflect_build.wiki.syntax.escape import as_code
from reflect_build.wiki.vault import Wiki
from reflect_build.wiki.writing.attributes import add_patterns, patterns_for
from reflect_build.wiki.writing.catalogue import (
    NEW_INDEX,
    NEW_LOG,
    LogEntry,
    add_groups,
    add_to_index,
    add_to_log,
    with_entry_id,
)
from reflect_build.wiki.writing.compose import CONFLICTS, Links, Wording
from reflect_build.wiki.writing.writer import Change, open_writer, read_if_present


class Edits:
    """Changes to the wiki, held in memory until the writer takes them."""

    def __init__(self, wiki: Wiki, stamp: Stamp) -> None:
        self._wiki = wiki
        self._layout = wiki.layout
        self._stamp = stamp
        self._before: dict[Path, bytes | None] = {}
        self._documents: dict[Path, Document] = {}
        self._deleted: set[Path] = set()

    @property
    def changes(self) -> list[Change]:
        changes = (
            Change(path, self._before[path], None if path in self._deleted else doc.content)
            for path, doc in self._documents.items()
        )
        return [change for change in changes if change.before != change.after]

    def start_wiki(self) -> None:
        """Make the index, the log and the register, where they are missing."""
        self._index()
        self.open(self._layout.log, NEW_LOG)
        self._register()

    def add(self, candidate: Candidate, route: Route, step: NextStep | None) -> None:
        link_to = self._wiki.link_to
        related, sources = (  # a page may have been retracted since the preview
            [link_to(page) for page in pages if self._exists(page)]
            for pages in (route.related, candidate.sources)
        )
        links = Links(related or [self.index_link], sources)
        is_shared = candidate.delivery.way in ("rule", "guard")  # wherever its page is
        personal = is_personal(candidate.claim, route.destination * (not is_shared), self._layout)
        wording = Wording(candidate, self._stamp, links, step, is_personal=personal)
        # The register is its own record, so nothing done there is logged as well.
        if route.edit == "register":
            entry = with_entry_id(wording.register_entry())
            register.add_issue(self._register(), entry, self._path(self._layout.register))
            self.open(self._layout.log, NEW_LOG)
        elif route.edit in ("close", "reopen"):
            self.note_on_issue(candidate.issue, wording.status_note())
            state: register.State = "closed" if route.edit == "close" else "open"
            register.move_issue(
                self._register(), candidate.issue, state, self._path(self._layout.register)
            )
        elif route.edit == "rule":
            self.log(self._sharpen_rule(candidate, route, wording))
        elif route.edit == "step":
            self.log(self._add_step(candidate, route.destination, wording))
        else:
            self.log(self._write_page(candidate, route, wording))

    def create(self, page: str, text: str, description: str) -> str:
        """Start a page and list it in the index. Returns the log's words for that."""
        link = self._wiki.link_to(page)
        self.open(page, text)
        add_to_index(self._index(), page, link, description)
        return f"created {link}; updated {self.index_link}"

    def delete(self, page: str) -> None:
        self.open(page)
        self._deleted.add(self._path(page))

    def note_on_issue(self, heading: str, note: str) -> None:
        register.add_note(self._register(), heading, note, self._path(self._layout.register))

    def _sharpen_rule(self, candidate: Candidate, route: Route, wording: Wording) -> LogEntry:
        addition = rule_addition(candidate.claim, self._stamp)
        self.open(route.destination).extend_paragraph(route.line or 1, addition)
        changed = (
            f"sharpened {as_code(route.destination)} line {route.line},"
            f" by {len(addition.encode())} bytes"
        )
        return LogEntry("framework", candidate.title, changed, detail=wording.rule_provenance())

    def _add_step(self, candidate: Candidate, page: str, wording: Wording) -> LogEntry:
        changed = f"updated {self._wiki.link_to(page)}"
        if not self._exists(page):
            about = f"the {candidate.convention} steps of every task."
            changed = self.create(page, wording.convention_page(), about)
        document = self.open(page)
        found = [h.text for h in document.headings if h.level == 2 and h.text.startswith("Step")]
        # A retraction leaves a gap in the numbers.
        steps = max([len(found), *map(int, re.findall(r"(?m)^Step (\d{1,4})", "\n".join(found)))])
        if footer := document.section("Sources Used") or document.section("Related"):
            document.insert_block(footer.line - 1, wording.step_block(steps + 1))
        else:
            document.append_block(wording.step_block(steps + 1))
        return LogEntry("framework", candidate.title, changed)

    def _write_page(self, candidate: Candidate, route: Route, wording: Wording) -> LogEntry:
        page, link = route.destination, self._wiki.link_to(route.destination)
        changed, against = f"updated {link}", wording.contradicted_rule
        if not self._exists(page):
            text = wording.new_page(route.page_type or self._usual_type(page))
            changed = self.create(page, text, wording.summary)
        elif route.edit == "conflict":
            self._add_conflict(self.open(page), wording.conflict_block())
        else:
            is_recurrence = route.edit == "recurrence"
            self.open(page).append_block(
                wording.recurrence_block() if is_recurrence else wording.added_block()
            )
        other = link if route.edit == "conflict" else against and as_code(against)
        action = "framework" if self._layout.holds("development", page) else "synthesis"
        return LogEntry(
            action, candidate.title, changed, f"conflict with {other}, flagged" if other else "none"
        )

    def _usual_type(self, page: str) -> PageType:
        types = (each for each in self._layout.folders if self._layout.holds(each, page))
        return next(types, "concept")

    @property
    def index_link(self) -> str:
        index = self._wiki.spelling(self._layout.index)
        return as_code(index) if index.startswith("../") else f"[[{index}]]"

    def _add_conflict(self, page: Document, block: str) -> None:
        if section := page.section(CONFLICTS):
            page.insert_block(page.last_line_of(section, until_level=2), block)
        else:
            page.append_block(f"## {CONFLICTS}\n\n{block}")

    def _index(self) -> Document:
        index = self.open(self._layout.index, NEW_INDEX)
        add_groups(index, self._layout)
        return index

    def _register(self) -> Document:
        name = self._layout.register
        if not self._exists(name):
            about = "faults in hooks, skills and scripts."
            add_to_index(self._index(), name, self._wiki.link_to(name), about)
        self._let_branches_merge()
        return self.open(name, register.NEW_REGISTER)

    def log(self, entry: LogEntry) -> None:
        add_to_log(self.open(self._layout.log, NEW_LOG), self._stamp, entry)
        self._let_branches_merge()

    def _let_branches_merge(self) -> None:
        for file, patterns in patterns_for(self._wiki).items():
            add_patterns(self._document(real_path(file), ""), patterns)

    def _exists(self, name: str) -> bool:
        return self._path(name) in self._documents or self._path(name).exists()

    def open(self, name: str, if_missing: str = "") -> Document:
        return self._document(self._path(name), if_missing)

    def _document(self, path: Path, if_missing: str) -> Document:
        if path not in self._documents:
            if path.is_file() and path.stat().st_size > LARGEST_FILE:
                advice = "Nothing was written. Move part of it to another page."
                raise ReflectError(f"cannot be added to: {TOO_LARGE}", advice, path)
            before = self._before[path] = read_if_present(path)
            refuse_conflict(before, path)
            try:
                self._documents[path] = Document(if_missing.encode() if before is None else before)
            except UnicodeError as error:
                advice = "Save it as UTF-8 and sweep again. Nothing was written."
                raise ReflectError("is not whole UTF-16 or UTF-32 text", advice, path) from error
        return self._documents[path]

    def _path(self, name: str) -> Path:
        return real_path(self._wiki.folder / self._wiki.spelling(name))


@contextlib.contextmanager
def editing(settings: Settings) -> Iterator[tuple[Wiki, Edits, Stamp]]:
    """The wiki under the lock. Whatever is added to the edits is written at the end, as one."""
    with open_writer(settings) as writer:
        wiki, stamp = Wiki.of(settings), Stamp.fresh()
        edits = Edits(wiki, stamp)
        yield wiki, edits, stamp
        if changes := edits.changes:
            writer.commit(changes, stamp)
