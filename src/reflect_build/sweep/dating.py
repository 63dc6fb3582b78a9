"""When a page, or one line of it, was written: by git, and failing that by the page itself."""

from datetime import UTC, datetime, timedelta

from reflect_build.records import clock
from reflect_build.sources.git import first_committed, line_last_changed
from reflect_build.wiki.page import Page

Dated = tuple[datetime, str]  # with what says so


def line_written(page: Page, line: int, *, trust_the_page: bool = True) -> Dated:
    modified = _modified(page)
    if blamed := line_last_changed(page.file, line):
        return min((blamed, "git"), modified)
    return _stated(page, "updated", modified) if trust_the_page else modified


def page_written(page: Page) -> Dated:
    added = first_committed(page.file)
    return (added, "git") if added else _stated(page, "created", _modified(page))


def _stated(page: Page, field: str, modified: Dated) -> Dated:
    """A date alone counts from the end of its day."""
    stated = clock.parse_time(page.field(field) or page.field("created"))
    return min((stated + timedelta(days=1), "its front matter"), modified) if stated else modified


def _modified(page: Page) -> Dated:
    try:
        return datetime.fromtimestamp(page.file.stat().st_mtime, UTC), "the file's time"
    except OSError:
        return clock.now(), "the clock"
