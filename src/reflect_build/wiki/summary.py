"""What other pages say of a page. It takes the front matter and the first line, and no parsing."""

import re

from msgspec import Struct

from reflect_build.text.plain import shorten
from reflect_build.text.redact import redact
from reflect_build.wiki.page import Page

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DATE_FIELDS = ("updated", "last_updated", "modified", "created", "date")


class Summary(Struct, frozen=True, kw_only=True):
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
