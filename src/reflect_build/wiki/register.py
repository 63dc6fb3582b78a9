"""The known-issues register: reading its entries, and adding one."""

import re
from typing import Literal

from msgspec import Struct

from reflect_build.records.problems import ReflectError
from reflect_build.wiki.document import Document
from reflect_build.wiki.markdown import headings, parse
from reflect_build.wiki.page import Page

_HEADING = re.compile(
    r"(?:\[(?P<date>[^\]]+)\]\s*)?(?:(?P<surface>.+?) [—–] )?(?P<title>.*?)"
    r"(?:\s*\((?P<severity>(?i:blocking|major|medium|minor))\))?"
)
_SEVERITY_FIELD = re.compile(r"(?i)\*\*Severity(?:\*\*:|:\*\*)\s*(blocking|major|medium|minor)")
State = Literal["open", "closed"]
_SECTIONS: dict[str, State] = {"open": "open", "closed": "closed"}


class Issue(Struct, frozen=True, kw_only=True):
    state: State  # by section: a closed entry keeps its old status text
    date: str | None
    surface: str | None
    title: str
    severity: str | None
    line: int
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
                line=heading.line,
                body=body,
            )
            issues.append(issue)
    if not any(heading.level == 2 and heading.text.casefold() == "open" for heading in found):
        page.report(None, "has no `## Open` heading, so no open issue was read. Add one.")
    return issues


def new_register(date: str) -> str:
    return (
        f'---\ntitle: "Known Issues"\ntype: development\nconfidence: medium\n'
        f"created: {date}\nupdated: {date}\n---\n\n"
        "Faults in hooks, skills and scripts. An entry moves to Closed once it is fixed.\n\n"
        "## Open\n\n## Closed\n"
    )


def add_issue(register: Document, entry: str, path: str) -> None:
    """The newest entry goes to the top of Open."""
    sections = [h for h in register.headings if h.level == 2 and h.text.casefold() in _SECTIONS]
    if [heading.text.casefold() for heading in sections] != ["open", "closed"]:
        raise ReflectError(
            "a register needs `## Open` and then `## Closed`, once each",
            "Correct its headings and apply again. Nothing was written.",
            path,
        )
    register.insert_block(register.last_line_of(sections[0], until_level=6), entry)
