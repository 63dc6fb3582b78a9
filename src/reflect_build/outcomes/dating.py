"""When a page, or one line of it, was written: by git, and failing that by the page itself."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from reflect_build.records import clock
from reflect_build.system.git import (
    Authored,
    first_committed,
    line_last_changed,
    lines_last_changed,
    versions_of,
)
from reflect_build.wiki.entries.register import Issue, read_issues
from reflect_build.wiki.outside import real
from reflect_build.wiki.page import Page

Dated = tuple[datetime, str]  # with what says so
# Such a date is only the latest that it could be, so nothing may be counted from it.
SHALLOW = "the start of a shallow clone"
UNDATED = "this shallow clone cannot say when it was written"


class Closing(NamedTuple):
    dated: Dated
    last_seen_open: datetime | None = None


def line_written(page: Page, line: int, *, trust_the_page: bool = True) -> Dated:
    modified = _modified(page)
    blamed = line_last_changed(page.file, line)
    if blamed and not blamed.is_cut_off:
        return min(_by_git(blamed), modified)
    latest = _by_git(blamed) if blamed else modified
    return _stated(page, "updated", latest) if trust_the_page else latest


def lines_written(page: Page) -> list[Dated]:
    """Never too early, so a shallow clone only leaves fewer sessions to count."""
    modified, lines = _modified(page), page.text.count("\n") + 1
    blamed = [min(_by_git(each), modified) for each in lines_last_changed(real(page.file))]
    return blamed + [modified] * (lines - len(blamed))


def page_written(page: Page) -> Dated:
    added = first_committed(page.file)
    if added and not added.is_cut_off:
        return _by_git(added)
    return _stated(page, "created", _by_git(added) if added else _modified(page))


def last_closings(register: Page, issues: Iterable[Issue]) -> dict[str, Closing]:
    """By reading old versions: blame sees `## Closed` move up, and not the entry move down."""
    sought = {issue.heading: issue.state for issue in issues}
    found = {name: Closing(_modified(register)) for name, now in sought.items() if now == "closed"}
    for authored, text in versions_of(register.file) if sought else ():
        earlier = Page(register.file, register.name, [])
        earlier.text = text
        states = {issue.heading: issue.state for issue in read_issues(earlier)}
        for heading in tuple(sought):
            if states.get(heading) == "closed":
                found[heading] = Closing(_by_git(authored))
            elif heading not in states:
                del sought[heading]
            elif heading in found:
                found[heading] = Closing(found[heading].dated, authored.at)
                del sought[heading]
        if not sought:
            break
    return found


def _by_git(authored: Authored) -> Dated:
    return authored.at, SHALLOW if authored.is_cut_off else "git"


def _stated(page: Page, field: str, latest: Dated) -> Dated:
    """A date alone counts from the end of its day."""
    stated = clock.parse_time(page.field(field) or page.field("created"))
    return min((stated + timedelta(days=1), "its front matter"), latest) if stated else latest


def _modified(page: Page) -> Dated:
    try:
        return datetime.fromtimestamp(page.file.stat().st_mtime, UTC), "the file's time"
    except OSError:
        return clock.now(), "the clock"
