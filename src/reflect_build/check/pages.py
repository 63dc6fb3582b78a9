"""Checks that need only the wiki."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from reflect_build.check.subject import Subject, fault
from reflect_build.delivery.placing.choices import guard_from
from reflect_build.outcomes.fixes import fixes_in
from reflect_build.records.clock import parse_time
from reflect_build.records.problems import Diagnostic
from reflect_build.wiki.entries.hypotheses import hypotheses_in
from reflect_build.wiki.entries.lessons import entries_in
from reflect_build.wiki.entries.register import Issue, has_both_sections, read_issues
from reflect_build.wiki.page import Page
from reflect_build.wiki.rules import with_rule_files
from reflect_build.wiki.syntax.anchors import Anchors
from reflect_build.wiki.syntax.markdown import headings, parse
from reflect_build.wiki.syntax.references import Reference

_ENTRY = "Write it as `### [YYYY-MM-DD] surface — title (severity)`."
_Faults = list[tuple[int, str]]  # each with its line


class _Linking(NamedTuple):
    references: list[tuple[Reference, int]]  # each with its line
    anchors: Anchors


def front_matter_faults(subject: Subject) -> Iterator[Diagnostic]:
    subject.counts["front_matter"] = 0
    for page, (has_fields, faults) in subject.of_each(_front_matter_of, tuple[bool, _Faults]):
        subject.counts["front_matter"] += has_fields or bool(faults)
        yield from (fault(page, *each) for each in faults)


def _front_matter_of(page: Page) -> tuple[bool, _Faults]:
    has_fields = bool(page.front_matter)
    return has_fields, [(p.line or 1, p.message) for p in page.problems if p.kind == "front matter"]


def link_faults(subject: Subject) -> Iterator[Diagnostic]:
    """With them, whatever hides part of a page, and so its links."""
    resolver = subject.resolver
    subject.counts["links"] = 0

    def linking_of(page: Page) -> _Linking:
        return _Linking(list(resolver.references(page)), resolver.reader.anchors(page))

    pages = subject.of_each(linking_of, _Linking)
    resolver.reader.known_anchors |= {page.name: anchors for page, (_, anchors) in pages}
    for page, (references, _) in pages:
        if resolver.must_have_live_links(page.name):
            subject.counts["links"] += len(references)
            for reference, line in references:
                if message := resolver.target_of(reference).fault:
                    yield fault(page, line, message)
        yield from (p for p in page.problems if p.kind not in ("front matter", "conflict"))


def register_faults(subject: Subject) -> Iterator[Diagnostic]:
    page = subject.pages.get(subject.wiki.spelling(subject.wiki.layout.register))
    if page is None:
        return
    found = list(headings(parse(page.text)))
    if not has_both_sections(found):
        sections = [h for h in found if h.level == 2 and h.text.casefold() in ("open", "closed")]
        message = "a register needs `## Open` and then `## Closed`, once each"
        yield fault(page, sections[-1].line if sections else 1, message)
    for number, line in enumerate(page.text.split("\n"), 1):
        if re.match(r"#{2,3}[\xa0\u3000]", line):
            yield fault(page, number, "is no heading: a special space follows its `#`. Retype it.")
    issues = read_issues(page)
    subject.counts["register_entries"] = len(issues)
    for issue in issues:
        yield from _entry_faults(page, issue)


def _entry_faults(page: Page, issue: Issue) -> Iterator[Diagnostic]:
    if not (parse_time(issue.date) or parse_time((issue.date or "")[:10])):
        cause = f"“{issue.date}” is not a date" if issue.date else "this entry has no date"
        yield fault(page, issue.line, f"{cause}. {_ENTRY}")
    if issue.severity is None:
        message = (
            "this entry has no severity. End it with (blocking), (major), (medium) or (minor)."
        )
        yield fault(page, issue.line, message)


def outcome_faults(subject: Subject) -> Iterator[Diagnostic]:
    """Hypotheses and signatures that `outcomes` would have to skip."""
    wiki, problems = subject.wiki, list[Diagnostic]()
    list(hypotheses_in(wiki, problems))
    fixes_in(wiki, with_rule_files(wiki, subject.settings), (), problems)
    return (problem for problem in problems if subject.covers(Path(problem.path or "")))


def delivery_faults(subject: Subject) -> Iterator[Diagnostic]:
    for page, faults in subject.of_each(_lesson_faults, _Faults):
        yield from (fault(page, *each) for each in faults)


def _lesson_faults(page: Page) -> _Faults:
    unread: _Faults = []
    for lesson, lines, *_ in entries_in(page.text, page.name, lambda *each: unread.append(each)):
        for guard in lesson.guards:
            try:
                guard_from(guard)
            except ValueError as error:
                unread.append((lines[-1], f"guard skipped: {error}."))
    return unread
