"""Working out the bytes that findings add. The diff and the write both come from here."""

from pathlib import Path

from reflect_build.records.clock import Stamp
from reflect_build.records.findings import Candidate, Route
from reflect_build.records.problems import ReflectError
from reflect_build.wiki import compose
from reflect_build.wiki.catalogue import NEW_INDEX, NEW_LOG, add_to_index, add_to_log
from reflect_build.wiki.document import Document
from reflect_build.wiki.register import add_issue, new_register
from reflect_build.wiki.vault import INDEX, LOG, Wiki
from reflect_build.wiki.writer import Change, read_if_present


class Edits:
    """Additions to the wiki, held in memory until the writer takes them."""

    def __init__(self, wiki: Wiki, stamp: Stamp) -> None:
        self._wiki = wiki
        self._stamp = stamp
        self._before: dict[Path, bytes | None] = {}
        self._documents: dict[Path, Document] = {}

    @property
    def changes(self) -> list[Change]:
        changes = (
            Change(path, self._before[path], doc.content) for path, doc in self._documents.items()
        )
        return [change for change in changes if change.before != change.after]

    def add(self, candidate: Candidate, route: Route) -> None:
        page, link = route.destination, self._wiki.link_to(route.destination)
        is_new = not self._exists(page)
        if route.edit == "register":
            register = self._open(page, new_register(self._stamp.date))
            add_issue(
                register, compose.register_entry(candidate, self._stamp), str(self._path(page))
            )
        elif is_new:
            links = [self._wiki.link_to(name) for name in route.related] or ["[[index.md]]"]
            self._open(page, compose.new_page(candidate, page, links, self._stamp))
        elif route.edit == "conflict":
            self._add_conflict(self._open(page), candidate)
        else:
            self._open(page).append_block(compose.added_block(candidate, self._stamp))
        if is_new:
            about = "faults in hooks, skills and scripts." if route.edit == "register" else None
            add_to_index(self._open(INDEX, NEW_INDEX), page, link, about or candidate.claim)
        # The register is its own record, so an entry there is not logged as well.
        log = self._open(LOG, NEW_LOG)
        if route.edit != "register":
            changed = f"created {link}; updated [[index.md]]" if is_new else f"updated {link}"
            conflicts = f"conflict with {link}, flagged" if route.edit == "conflict" else "none"
            add_to_log(log, self._stamp, candidate.title, changed, conflicts)

    def _add_conflict(self, page: Document, candidate: Candidate) -> None:
        earlier = candidate.dedup.hits[0].text if candidate.dedup else ""
        block = compose.conflict_block(candidate, earlier, self._stamp)
        if section := page.section(compose.CONFLICTS):
            page.insert_block(page.last_line_of(section, until_level=2), block)
        else:
            page.append_block(f"## {compose.CONFLICTS}\n\n{block}")

    def _exists(self, name: str) -> bool:
        return self._path(name) in self._documents or self._path(name).exists()

    def _open(self, name: str, if_missing: str = "") -> Document:
        path = self._path(name)
        if path not in self._documents:
            before = self._before[path] = read_if_present(path)
            try:
                self._documents[path] = Document(if_missing.encode() if before is None else before)
            except UnicodeError as error:
                advice = "Save it as UTF-8 and sweep again. Nothing was written."
                raise ReflectError("is not whole UTF-16 text", advice, path) from error
        return self._documents[path]

    def _path(self, name: str) -> Path:
        return (self._wiki.folder / self._wiki.spelling(name)).resolve()
