"""Where each page is in the site, and how one page links to another."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from pathlib import PurePath
from urllib.parse import quote

from reflect_build.records.session import Call, Event, Session, Thread, Turn

HOME, SESSIONS, WASTE, ISSUES, WIKI = "index", "sessions", "waste", "known-issues", "wiki"


def section_page(section: str) -> str:
    return f"{section}.html"


def session_page(session: Session) -> str:
    return f"sessions/{session.id}.html"


def transcript_page(session: Session) -> str:
    return f"transcripts/{session.id}.html"


def wiki_file(name: str) -> str:
    return f"wiki/{name[:-3]}.html" if name.lower().endswith(".md") else f"wiki/{name}"


def href(source: str, target: str, anchor: str = "") -> str:
    """Relative, so that the site works from file:// and under any sub-path."""
    path = quote(posixpath.relpath(f"/{target}", f"/{posixpath.dirname(source)}"))
    return f"{path}#{quote(anchor)}" if anchor else path


def heading_anchor(text: str) -> str:
    return "-".join(re.sub(r"[^\w\s-]", "", text.casefold()).split()).strip("_") or "section"


class TurnAnchors:
    """An anchor for each event in a session's transcript page, and the one for a source line."""

    def __init__(self, session: Session) -> None:
        self._of_event: dict[tuple[str, str], str] = {}
        self._of_line: dict[str, dict[int, str]] = defaultdict(dict)
        taken: set[str] = set()
        for index, thread in enumerate(session.threads):
            lines = self._of_line[PurePath(thread.path).name]
            for event in thread.events:
                anchor = f"L{event.line}" if thread.kind == "main" else f"A{index}-L{event.line}"
                while anchor in taken:
                    anchor += "b"
                taken.add(anchor)
                self._of_event[thread.name, event.key] = anchor
                # A rejection's reason shares its line with the call's result, and matters more.
                if isinstance(event, Turn | Call) or event.line not in lines:
                    lines[event.line] = anchor
                if isinstance(event, Call) and event.result:
                    lines.setdefault(event.result.line, anchor)
        self._sorted = {name: sorted(lines) for name, lines in self._of_line.items()}

    def of(self, thread: Thread, event: Event) -> str:
        return self._of_event[thread.name, event.key]

    def at(self, path: str, line: int) -> str:
        """A line with no event of its own, such as a response's thinking, gives the next one."""
        name = PurePath(path).name
        if not (lines := self._sorted.get(name)):
            return ""
        return self._of_line[name][lines[min(bisect_left(lines, line), len(lines) - 1)]]
