"""One page: its front matter and its text."""

from functools import cached_property
from os import DirEntry
from pathlib import Path, PurePosixPath

from msgspec import Struct

from reflect_build.records.problems import Diagnostic, DiagnosticKind, reason_of
from reflect_build.system.disk import LARGEST_FILE, TOO_LARGE
from reflect_build.text.encoding import first_bad_line, text_of
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import shorten
from reflect_build.text.redact import redact
from reflect_build.wiki.syntax.conflicts import RESOLVE, conflicts_in, without_conflicts
from reflect_build.wiki.syntax.front_matter import (
    FrontMatter,
    FrontMatterError,
    Property,
    read_front_matter,
)
from reflect_build.wiki.syntax.markdown import split_front_matter

MOST_PAGE_BYTES = LARGEST_FILE
PageStamp = tuple[int, int, int]  # its size, and when its content and its entry last changed
_OPENING_HEADING = regex(r"\s*# +(.+)")
_UNMARKED = regex(r"\*\*|`| #{1,6}\s?$")
_NOT_PLAIN = regex(r"\[\[|\]\(|%%|<!--")
_UNCLOSED = regex(r"---[ \t]*\r?\n[\w-]+:\s")
_DATE = regex(r"\d{4}-\d\d-\d\d")
_DATE_FIELDS = ("updated", "last_updated", "modified", "created", "date")


def page_stamp(file: "Path | DirEntry[str]") -> PageStamp | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Page:
    """Read when first asked. What cannot be read is reported, and the rest is still usable."""

    is_private = False  # so neither its words nor its name may reach a file that git takes

    def __init__(
        self,
        file: Path | str,
        name: str,
        problems: list[Diagnostic],
        stamp: PageStamp | None = None,
    ) -> None:
        self._file = file
        self.stamp = stamp  # None: nothing about it may be remembered
        self.name = name  # relative to the wiki, with forward slashes
        self.problems: list[Diagnostic] = []  # its own, as far as it has been read
        self._all_problems = problems

    @cached_property
    def file(self) -> Path:
        return Path(self._file)

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @cached_property
    def text(self) -> str:
        try:
            if self.file.stat().st_size <= MOST_PAGE_BYTES:
                return self._settled(self._decoded(self.file.read_bytes()))
            self.report(None, f"not read: {TOO_LARGE}. Split it up.")
        except OSError as error:
            self.report(None, f"cannot be read: {reason_of(error)}. Check its permissions.")
        return ""

    @property
    def body(self) -> str:
        return split_front_matter(self.text)[1]

    @property
    def front_matter(self) -> dict[object, object]:
        return self._front_matter.fields

    @property
    def properties(self) -> tuple[Property, ...]:
        """All but the title, which is only ever text."""
        return tuple(each for each in self._front_matter.properties if each.name != "title")

    @cached_property
    def title(self) -> str:
        return shorten(self.full_title, 200)

    @property
    def full_title(self) -> str:
        """A heading that holds a link or a comment is no title: it could give either away."""
        heading = _OPENING_HEADING.match(self.body)
        text = heading[1] if heading and not _NOT_PLAIN.search(heading[1]) else ""
        return self.field("title").strip() or _UNMARKED.sub("", text).strip() or self.stem

    @property
    def aliases(self) -> list[str]:
        if "alias" not in self.text:  # one dead link asks this of every page, and YAML is slow
            return []
        return self.list_field("aliases") or self.list_field("alias")

    @property
    def tags(self) -> list[str]:
        listed = self.list_field("tags") or self.list_field("tag")
        return [tag for item in listed for part in item.split(" #") if (tag := part.strip("# "))]

    def field(self, name: str) -> str:
        return _scalar(self.front_matter.get(name))

    def list_field(self, name: str) -> list[str]:
        value = self.front_matter.get(name)
        items = map(_scalar, value) if isinstance(value, list) else _scalar(value).split(",")
        return [item.strip() for item in items if item.strip()]

    def report(self, line: int | None, message: str, kind: DiagnosticKind | None = None) -> None:
        if (problem := Diagnostic(str(self.file), line, message, kind)) not in self.problems:
            self.problems.append(problem)
            self._all_problems.append(problem)

    def _decoded(self, content: bytes) -> str:
        try:
            text = text_of(content)
        except UnicodeDecodeError as error:
            message = "some letters cannot be read, and are replaced. Save the page as UTF-8."
            self.report(first_bad_line(error), message)
            text = text_of(content, "replace")
        if "\n" not in text and "\r" in text.strip():
            self.report(1, "read as one line, as its lines end in CR. Save it with LF or CRLF.")
        return text

    def _settled(self, text: str) -> str:
        """Either side of a conflict may yet be dropped, so neither counts as written."""
        conflicts = conflicts_in(text, self.file)
        for conflict in conflicts:
            message = f"a merge conflict, whose lines are not read. {RESOLVE}"
            self.report(conflict.lines[0], message, "conflict")
        return without_conflicts(text, conflicts) if conflicts else text

    @cached_property
    def _front_matter(self) -> FrontMatter:
        source = split_front_matter(self.text)[0]
        if source is None and _UNCLOSED.match(self.text):
            message = "front matter ignored: it has no end. Close it with a line of `---`."
            self.report(1, message, "front matter")
        try:
            return read_front_matter(source) if source else FrontMatter({}, ())
        except FrontMatterError as error:
            self.report(error.line, str(error), "front matter")
            return FrontMatter({}, ())


def _scalar(value: object) -> str:
    try:
        return "" if value is None or isinstance(value, list | dict | set) else str(value)
    except ValueError:  # a number with more digits than Python will print
        return ""


class Summary(Struct, frozen=True, array_like=True, gc=False, kw_only=True):
    """What other pages say of it. That takes the front matter and first line, and no parsing."""

    name: str
    title: str
    aliases: tuple[str, ...]
    confidence: str
    updated: str  # as YYYY-MM-DD, or empty


def summary_of(page: Page) -> Summary:
    dates = (_DATE.match(page.field(name)) for name in _DATE_FIELDS)
    return Summary(
        name=page.name,
        title=shorten(redact(page.full_title), 200),
        aliases=tuple(map(redact, page.aliases)),
        confidence=shorten(redact(page.field("confidence")), 20),
        updated=next((date[0] for date in dates if date), ""),
    )
