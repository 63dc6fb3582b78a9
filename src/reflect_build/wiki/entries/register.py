"""The known-issues register: reading its entries, and adding, annotating or moving one."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from reflect_build.records.problems import ReflectError
from reflect_build.text.patterns.lazy import regex
from reflect_build.wiki.page import Page
from reflect_build.wiki.syntax.document import Document
from reflect_build.wiki.syntax.markdown import Heading, headings, parse

_HEADING = regex(
    r"(?:\[(?P<date>[^\]]+)\]\s*)?(?:(?P<surface>.+?) [—–] )?(?P<title>.*?)"
    r"(?:\s*\((?P<severity>(?i:blocking|major|medium|minor))\))?"
)
_SEVERITY_FIELD = regex(r"(?i)\*\*Severity(?:\*\*:|:\*\*)\s*(blocking|major|medium|minor)")
State = Literal["open", "closed"]
_SECTIONS: dict[str, State] = {"open": "open", "closed": "closed"}
# With no date, so that two branches start the same one.
NEW_REGISTER = (
    '---\ntitle: "Known Issues"\ntype: development\nconfidence: medium\n---\n\n'
    "Faults in hooks, skills and scripts. An entry moves to Closed once it is fixed.\n\n"
    "## Open\n\n## Closed\n"
)


class Issue(Struct, frozen=True, kw_only=True):
    state: State  # by section: a closed entry keeps its old status text
    date: str | None
    surface: str | None
    title: str
    severity: str | None
    heading: str
    line: int
    last_line: int
    body: str  # Markdown


def read_issues(page: Page) -> list[Issue]:
    found = list(headings(parse(page.text)))
    lines = page.text.split("\n")
    ends = [heading.line - 1 for heading in found[1:]] + [len(lines)]
    issues, state = [], None
    for heading, end in zip(found, ends, strict=False):
        if heading.level <= 2:
            state = _SECTIONS.get(heading.text.casefold())
        elif state and heading.level == 3 and (parts := _HEADING.fullmatch(heading.text)):
            body = "\n".join(lines[heading.line : end]).strip()
            stated = _SEVERITY_FIELD.search(body)
            severity = parts["severity"] or (stated[1] if stated else None)
            issue = Issue(
                state=state,
                date=parts["date"],
                surface=parts["surface"],
                title=parts["title"],
                severity=severity and severity.lower(),
                heading=heading.text,
                line=heading.line,
                last_line=end,
                body=body,
            )
            issues.append(issue)
    if not any(heading.level == 2 and heading.text.casefold() == "open" for heading in found):
        page.report(None, "has no `## Open` heading, so no open issue was read. Add one.")
    return issues


def has_both_sections(found: Iterable[Heading]) -> bool:
    names = (heading.text.casefold() for heading in found if heading.level == 2)
    return [name for name in names if name in _SECTIONS] == ["open", "closed"]


def add_issue(register: Document, entry: str, path: Path, state: State = "open") -> None:
    """The newest entry goes to the top of its section."""
    section = register.section(state)
    if section is None or not has_both_sections(register.headings):
        raise ReflectError(
            "a register needs `## Open` and then `## Closed`, once each",
            "Correct its headings and sweep again. Nothing was written.",
            path,
        )
    register.insert_block(register.last_line_of(section, until_level=6), entry)


def add_note(register: Document, heading: str, note: str, path: Path) -> None:
    """A note goes on the end of the Status line, which keeps what it said before."""
    first, last = _entry_lines(register, heading, path)
    status = next((n for n in range(first, last + 1) if "**Status" in register.line(n)), None)
    if status is None:
        register.insert_lines(last, f"- **Status**: *({note})*")
    else:
        register.extend_paragraph(status, f" *({note})*")


def move_issue(register: Document, heading: str, state: State, path: Path) -> None:
    first, last = _entry_lines(register, heading, path)
    closed = register.section("Closed")
    if (closed is not None and first > closed.line) != (state == "closed"):
        add_issue(register, register.take_lines(first, last), path, state)


def _entry_lines(register: Document, heading: str, path: Path) -> tuple[int, int]:
    entry = next((h for h in register.headings if h.level == 3 and h.text == heading), None)
    if entry is None:
        raise ReflectError(f"has no entry “{heading}”", "Sweep again. Nothing was written.", path)
    last = register.last_line_of(entry, until_level=3)
    # A comment after the last entry of a section belongs to the section.
    while last > entry.line and re.fullmatch(r"(?:<!--.*-->)?", register.line(last)):
        last -= 1
    return entry.line, last
