"""The `Prevents` lines that tie something written down to a signature."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec import Struct

from reflect_build.records.clock import parse_time
from reflect_build.records.fixes import Signature
from reflect_build.records.problems import Diagnostic
from reflect_build.text.patterns.lazy import regex
from reflect_build.wiki.page import Page
from reflect_build.wiki.syntax.escape import as_code
from reflect_build.wiki.syntax.markdown import parse, plain_text

LABEL = "- **Prevents**: "
_LINE = regex(
    r"(?:(?P<fence>`+) ?(?P<code>.+?) ?(?P=fence)(?!`)|(?P<bare>[^`].*?))"
    r"(?:, since (?P<since>[^,]+))?(?:, by `(?P<page>[^`]+)`)?\.?"
)
_ITEM = regex(r"(?i)\*\*Prevents(?:\*\*:|:\*\*) *(.*)")
_MENTION = regex(r"(?im)\*\*Prevents|^prevents:")


class Prevention(Struct, frozen=True, kw_only=True):
    page: str  # that holds the line
    line: int | None  # None: it is in the front matter
    signature: Signature
    since: datetime | None
    by: str = ""  # the page or rule file that a line in the log is about
    rule: str = ""  # and the words in it


def prevention_line(signature: str, since: datetime, by: str = "") -> str:
    line = f"{LABEL}{as_code(signature)}, since {since.astimezone().isoformat(timespec='seconds')}"
    return f"{line}, by {as_code(by)}" if by else line


def may_prevent(page: Page) -> bool:
    return "prevents" in page.text.lower() and bool(_MENTION.search(page.text))


def preventions_in(pages: Iterable[Page], problems: list[Diagnostic]) -> Iterator[Prevention]:
    for page in pages:
        for line, written, rule in _written_on(page):
            try:
                yield _prevention(page.name, line, written, rule)
            except ValueError as error:
                message = f"signature skipped: {error}. See `reflect-build prevents --help`."
                problems.append(Diagnostic(str(page.file), line or 1, message))


def _written_on(page: Page) -> Iterator[tuple[int | None, str, str]]:
    listed = page.front_matter.get("prevents")
    for item in listed if isinstance(listed, list) else [listed] * (listed is not None):
        # YAML reads an unquoted `- error: text` as a table.
        parts = next(iter(item.items()), ()) if isinstance(item, dict) else (item,)
        yield None, ": ".join(part for part in parts if isinstance(part, str)), ""
    rule = ""
    for token in parse(page.text):
        if token.type == "heading_open":
            rule = ""
        elif token.type == "inline" and token.map:
            if token.content.startswith("**Rule**: "):
                rule = plain_text(token).removeprefix("Rule: ")
            elif item := _ITEM.match(token.content):
                yield token.map[0] + 1, item[1].strip()[:2_000], rule


def _prevention(page: str, line: int | None, written: str, rule: str) -> Prevention:
    parts = _LINE.fullmatch(written)
    if parts is None:
        raise ValueError("it is empty, or its backticks do not match")
    since = parse_time(parts["since"])
    if parts["since"] and since is None:
        raise ValueError("what follows `since` is not a date such as 2026-09-12")
    signature = Signature.parse(parts["code"] or parts["bare"])
    by = parts["page"] or ""
    return Prevention(page=page, line=line, signature=signature, since=since, by=by, rule=rule)
