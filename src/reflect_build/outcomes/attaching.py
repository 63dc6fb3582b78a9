"""Attaching a signature to a page, rule or known issue that the owner wrote, and suggesting one."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from reflect_build.outcomes.dating import line_written, page_written
from reflect_build.outcomes.recurrence.corrections import is_corrective, key_terms, point_of
from reflect_build.outcomes.recurrence.marks import Marks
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
from reflect_build.wiki.passages import passages_of
from reflect_build.wiki.rules import with_rule_files
from reflect_build.wiki.syntax.escape import as_code, as_item
from reflect_build.wiki.vault import Wiki
from reflect_build.wiki.writing.catalogue import LogEntry
from reflect_build.wiki.writing.edits import editing

MOST_SUGGESTIONS = 3
ALIKE_FROM = 0.3
NAMED_BONUS = 0.15
_FORBIDDEN = re.compile(
    r"(?i)\b(?:never|not|don['’]?t|avoid|instead of)\b"
    r"(?: (?:ever|run|running|use|using|call|bare|plain))* (`[^`]+`(?:(?:,|,? n?or) `[^`]+`)*)"
)


class Target(NamedTuple):
    page: Page
    line: int
    rule: str  # empty for a whole page
    passages: list[str]
    since: datetime
    dated_by: str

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
    passages = [
        p for p in passages_of(page, redact) if p.text and not p.text.startswith("Prevents: ")
    ]
    if not line:
        return Target(page, 1, "", [p.text for p in passages], *page_written(page))
    issues = wiki.issues if page is wiki.page(wiki.layout.register) else []
    issue = next((issue for issue in issues if issue.line <= line <= issue.last_line), None)
    first = issue.line if issue else max((p.line for p in passages if p.line <= line), default=0)
    chosen = [p for p in passages if first <= p.line <= (issue.last_line if issue else first)]
    if not chosen or not (issue or "".join(page.text.split("\n")[line - 1 : line]).strip()):
        raise ReflectError(f"has no rule on line {line}", "Check the line number.", page.file)
    texts = [passage.text for passage in chosen]
    return Target(page, first, shorten(texts[0], 200), texts, *line_written(page, first))


def suggestions(target: Target, sessions: Sequence[Marks]) -> list[Signature]:
    """What its words forbid, then the errors and corrections that its words are closest to."""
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
    sentences = [s for text in target.passages for s in sentences_in(text) if key_terms(s)]
    sentences.sort(key=lambda sentence: not is_corrective(sentence, ""))
    restated = [Signature("correction", shorten(point_of(s), 160)) for s in sentences[:1]]
    return list(dict.fromkeys((*_forbidden(target), *close[:2], *restated)))[:MOST_SUGGESTIONS]


def _forbidden(target: Target) -> Iterator[Signature]:
    for text in target.passages:
        named = (name_of(code.split()[0]) for code in re.findall(r"`(\w[^`]*)`", text))
        programs = tuple(dict.fromkeys(filter(None, named)))
        for command in re.findall(r"`([^`]+)`", " ".join(_FORBIDDEN.findall(text))):
            if command.split() and name_of(command.split()[0]) and "." not in command.split()[0]:
                yield Signature("command", command, programs if len(programs) > 1 else ())


def attach(settings: Settings, target: Target, signature: Signature) -> None:
    """In the log, so that the owner's page stays as it is and a rule file costs no more tokens."""
    if target.page.is_private:
        advice = f"Put this line under the rule instead: {LABEL}{as_code(str(signature))}"
        raise ReflectError("is private, and the log would quote it", advice, target.page.file)
    rule = [f"- **Rule**: {as_item(target.rule)}"] if target.rule else []
    detail = "\n".join((*rule, prevention_line(str(signature), target.since, target.page.name)))
    changed = f"attached a signature to {as_code(target.page.name)}, dated by {target.dated_by}"
    title = f"Watch whether “{shorten(target.rule or target.page.title, 60)}” holds"
    with editing(settings) as (_, edits, _):
        edits.log(LogEntry("framework", title, changed, detail=detail))
