"""Attaching a signature to a page, rule or known issue that the owner wrote, and suggesting one."""

import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from reflect_build.outcomes.dating import line_written, page_written
from reflect_build.outcomes.recurrence.corrections import is_corrective, key_terms, point_of
from reflect_build.outcomes.recurrence.marks import Marks
from reflect_build.outcomes.stated import stated_signatures
from reflect_build.records.fixes import Fix, Signature
from reflect_build.records.problems import ReflectError
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import real_path
from reflect_build.text.commands import name_of
from reflect_build.text.plain import shorten
from reflect_build.text.redact import redact
from reflect_build.text.words import overlap_of, sentences_in
from reflect_build.wiki.entries.preventions import LABEL, prevention_line
from reflect_build.wiki.outside import name_from
from reflect_build.wiki.page import Page
from reflect_build.wiki.passages import Passage, passages_of
from reflect_build.wiki.rules import with_rule_files
from reflect_build.wiki.syntax.escape import as_code, as_item
from reflect_build.wiki.syntax.markdown import headings, parse
from reflect_build.wiki.vault import Wiki
from reflect_build.wiki.writing.catalogue import LogEntry
from reflect_build.wiki.writing.edits import editing

MOST_SUGGESTIONS = 4
ALIKE_FROM = 0.3
NAMED_BONUS = 0.15


class Target(NamedTuple):
    page: Page
    line: int
    rule: str  # empty for a whole page
    passages: list[str]
    since: datetime
    dated_by: str
    context: str = ""  # the heading and the lead-in that it stands under
    is_a_heading: bool = False  # so the passages are its section

    def as_fix(self, signature: Signature) -> Fix:
        return Fix(
            page=self.page.name,
            line=self.line,
            claim=self.rule or self.page.title,
            signature=signature,
            since=self.since,
            dated_by=self.dated_by,
        )


def find_target(settings: Settings, place: str) -> Target:
    """`place` is a file or a page's name, with `:LINE` for one rule or issue in it."""
    wiki = Wiki.of(settings)
    pages = with_rule_files(wiki, settings)
    numbered = re.fullmatch(r"(.+):(\d{1,7})", place)
    name, line = (numbered[1], int(numbered[2])) if numbered else (place, 0)
    files = (name_from(wiki.folder, real_path(base / name)) for base in (Path.cwd(), settings.root))
    page = next(
        (pages[n] for n in (*files, name, wiki.resolve(name, "")) if n and n in pages), None
    )
    if page is None:
        advice = "Name a wiki page or a rule file, as in CLAUDE.md:12."
        raise ReflectError("is not a page or a rule file of this project", advice, name)
    passages = [p for p in passages_of(page, redact) if p.text]
    if not line:
        return Target(page, 1, "", [p.text for p in passages], *page_written(page))
    issues = wiki.issues if page is wiki.page(wiki.layout.register) else []
    if issue := next((issue for issue in issues if issue.line <= line <= issue.last_line), None):
        texts = [p.text for p in passages if issue.line <= p.line <= issue.last_line]
        return Target(
            page, issue.line, shorten(texts[0], 200), texts, *line_written(page, issue.line)
        )
    first = max((p.line for p in passages if p.line <= line), default=0)
    if not first or not "".join(page.text.split("\n")[line - 1 : line]).strip():
        raise ReflectError(f"has no rule on line {line}", "Check the line number.", page.file)
    return _rule_at(page, passages, first)


def _rule_at(page: Page, passages: Sequence[Passage], line: int) -> Target:
    """A heading stands for its section, and a lead-in for the list or code that it opens."""
    starts = [heading.line for heading in headings(parse(page.text))]
    top = max((start for start in starts if start <= line), default=0)
    end = min((start for start in starts if start > line), default=passages[-1].line + 1)
    section = [p for p in passages if top <= p.line < end]
    opening = [p.text for p in section if p.line == top]
    opening += [p.text for p in section if p.line <= line and p.text.endswith(":")][-1:]
    rule = next(p.text for p in section if p.line == line)
    last = end if line == top or rule.endswith(":") else line + 1
    texts = [
        p.text if p.is_prose or p.line == top or "`" in p.text else f"`{p.text}`"
        for p in section
        if line <= p.line < last
    ]
    dated = line_written(page, line)
    return Target(page, line, shorten(rule, 200), texts, *dated, " ".join(opening), line == top)


def suggestions(target: Target, sessions: Sequence[Marks]) -> list[Signature]:
    """What its words forbid or require, then the errors and corrections closest to them."""
    passages = [key_terms(sentence) for text in target.passages for sentence in sentences_in(text)]
    code = (code for text in target.passages for code in re.findall(r"`([^`]+)`", text))
    in_code = {name_of(word) for each in code for word in each.split()}
    errors = (mark for session in sessions for mark in session.errors if mark.text)
    seen = {Signature("error", m.text, (m.scope,) if m.scope else ()) for m in errors}
    seen |= {Signature("correction", m.text) for s in sessions for m in s.remarks if m.text}

    def closeness(signature: Signature) -> float:
        terms = key_terms(f"{signature.text} {' '.join(signature.scopes)}") - {"path", "n"}
        # A rule that names the failing program seldom quotes its message.
        bonus = NAMED_BONUS if in_code.intersection(signature.scopes) else 0
        return bonus + max((overlap_of(terms, passage) for passage in passages), default=0)

    scored = sorted((-closeness(signature), str(signature), signature) for signature in seen)
    close = [signature for score, _, signature in scored if -score >= ALIKE_FROM]
    stated = stated_signatures(target.passages, target.context, sessions)
    said = target.passages[target.is_a_heading :]
    sentences = (sentence for text in said for sentence in sentences_in(text))
    corrective = [s for s in sentences if key_terms(s) and is_corrective(s, "")]
    restated = [Signature("correction", shorten(point_of(s), 160)) for s in corrective[:1]]
    return list(dict.fromkeys((*stated, *close[:2], *([] if stated else restated))))[
        :MOST_SUGGESTIONS
    ]


def attach(settings: Settings, *watched: tuple[Target, Signature]) -> None:
    """In the log, so that the owner's page stays as it is and a rule file costs no more tokens."""
    entries = [_entry(*each) for each in watched]
    with editing(settings) as (_, edits, _):
        for entry in entries:
            edits.log(entry)


def _entry(target: Target, signature: Signature) -> LogEntry:
    if target.page.is_private:
        advice = f"Put this line under the rule instead: {LABEL}{as_code(str(signature))}"
        raise ReflectError("is private, and the log would quote it", advice, target.page.file)
    rule = [f"- **Rule**: {as_item(target.rule)}"] if target.rule else []
    detail = "\n".join((*rule, prevention_line(str(signature), target.since, target.page.name)))
    changed = f"attached a signature to {as_code(target.page.name)}, dated by {target.dated_by}"
    title = f"Watch whether “{shorten(target.rule or target.page.title, 60)}” holds"
    return LogEntry("framework", title, changed, detail=detail)
