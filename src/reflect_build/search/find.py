"""What is indexed of pages and of sessions, and the hits that come back."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Literal, NamedTuple

from msgspec import Struct

from reflect_build.agents.stores import transcript_stamp
from reflect_build.cache.fulltext import Entry, Holder, Index
from reflect_build.records.cards import Card, Sessions
from reflect_build.records.session import Call, Notice, Reply, Turn
from reflect_build.search.query import expression, searchable
from reflect_build.search.snippets import best_line, snippet_of
from reflect_build.sessions.library import Library, chosen_sessions
from reflect_build.settings.resolve import Settings
from reflect_build.text.redact import redact, redact_field, redact_in_place
from reflect_build.wiki.page import Page, summary_of
from reflect_build.wiki.syntax.markdown import split_front_matter, with_our_line_ends
from reflect_build.wiki.vault import Wiki

_MARKUP = re.compile(r"\*\*([^*\s][^*\n]{0,200})\*\*|\\(_)")
MOST_PER_SESSION = 3  # until every other session has had its turn


class Hit(Struct, frozen=True, kw_only=True):
    kind: Literal["wiki", "session"]
    path: str
    line: int
    title: str
    snippet: str
    matches: list[tuple[int, int]]
    page: str | None = None
    session: str | None = None
    speaker: str | None = None
    started: datetime | None = None
    gone: bool = False


class _Place(NamedTuple):
    path: str
    line: int
    speaker: str


class Found(NamedTuple):
    hits: list[Hit]
    total: int
    searched: int


def in_wiki(wiki: Wiki, settings: Settings, terms: Sequence[str], limit: int) -> Found:
    """One hit for each page, on its best line."""
    holders = {
        name: Holder(str(page.stamp), partial(_page_entries, page, wiki))
        for name, page in wiki.pages.items()
    }
    with Index(settings.cache, "pages", str, holders) as index:
        best, total = index.marked(expression(terms), limit, holders, most_per_holder=1)
    hits = [_page_hit(wiki.pages[name], entry) for name, entry in best]
    return Found(hits, total, len(holders))


def in_sessions(library: Library, settings: Settings, terms: Sequence[str], limit: int) -> Found:
    sessions = library.sessions
    holders = {c.id: Holder(c.stamp.hex(), partial(_events, sessions, c)) for c in sessions.cards}
    chosen = chosen_sessions(library, settings).by_id
    with Index(settings.cache, "sessions", _Place, holders) as index:
        best, total = index.marked(expression(terms), limit, chosen, MOST_PER_SESSION)
    return Found([_session_hit(chosen[name], entry) for name, entry in best], total, len(chosen))


def _page_entries(page: Page, wiki: Wiki) -> Iterator[Entry[str]]:
    text = searchable(_redacted_text(page))
    if page.name in (wiki.index, wiki.log):
        yield Entry("", weak=text)  # they mention everything
    else:
        names = dict.fromkeys((page.full_title, page.stem, *page.aliases))
        yield Entry("", strong=searchable(redact(" · ".join(names))), plain=text)


def _redacted_text(page: Page) -> str:
    lines = with_our_line_ends(page.text).split("\n")
    for name, values in page.properties:
        for text, line in values:
            if line <= len(lines):  # YAML ends lines at more characters than we do
                lines[line - 1] = lines[line - 1].replace(text, redact_field(name, text))
    # Bold and escapes can part a secret from its name, and only clutter a snippet.
    return redact_in_place(_MARKUP.sub(r"\1\2", "\n".join(lines)))


def _page_hit(page: Page, entry: Entry[str]) -> Hit:
    text = entry.plain or entry.weak
    lines = text.split("\n")
    # The title is shown anyway, so a line of the prose says more than a property or the heading.
    body = split_front_matter(text)[1].split("\n")
    prose = ("" if line.startswith("# ") else line for line in body)
    index = best_line("\n".join(prose))
    index = best_line(text) if index is None else index
    snippet, matches = snippet_of(entry.strong if index is None else lines[index])
    return Hit(
        kind="wiki",
        path=str(page.file),
        line=(index or 0) + 1,
        title=summary_of(page).title,
        snippet=snippet,
        matches=matches,
        page=page.name,
    )


def _events(sessions: Sessions, card: Card) -> Iterator[Entry[_Place]]:
    for thread in sessions.open(card).threads:
        path = thread.path.encode(errors="replace").decode()
        for event in thread.events:
            if isinstance(event, Turn) and event.kind != "headless":
                yield Entry(_Place(path, event.line, "owner"), strong=searchable(event.text))
            elif isinstance(event, Reply):
                yield Entry(_Place(path, event.line, "agent"), plain=searchable(event.text))
            elif isinstance(event, Turn | Notice) and event.text:
                yield Entry(_Place(path, event.line, "tool"), weak=searchable(event.text))
            elif isinstance(event, Call):
                text = "\n".join((f"{event.tool}: {event.target}", *event.arguments.values()))
                yield Entry(_Place(path, event.line, "agent"), weak=searchable(text))
                # A rejection's result only repeats the owner's turn.
                if event.result and event.result.text and event.outcome != "rejected":
                    yield Entry(
                        _Place(path, event.result.line, "tool"), weak=searchable(event.result.text)
                    )


def _session_hit(session: Card, entry: Entry[_Place]) -> Hit:
    snippet, matches = snippet_of(entry.strong or entry.plain or entry.weak)
    return Hit(
        kind="session",
        path=entry.record.path,
        line=entry.record.line,
        title=session.title,
        snippet=snippet,
        matches=matches,
        session=session.id,
        speaker=entry.record.speaker,
        started=session.started,
        gone=not transcript_stamp(entry.record.path),
    )
