"""The fixes that the wiki and the rule files hold, each with its date."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from reflect_build.delivery.placing.rule_lines import letters
from reflect_build.outcomes.dating import (
    SHALLOW,
    UNDATED,
    Closing,
    Dated,
    last_closings,
    line_written,
    page_written,
)
from reflect_build.records import clock
from reflect_build.records.fixes import Fix
from reflect_build.records.lessons import Lesson
from reflect_build.records.problems import Diagnostic
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import shorten
from reflect_build.text.redact import redact
from reflect_build.wiki.entries.lessons import lessons_in
from reflect_build.wiki.entries.preventions import Prevention, may_prevent, preventions_in
from reflect_build.wiki.entries.provenance import Written
from reflect_build.wiki.entries.register import Issue
from reflect_build.wiki.page import Page
from reflect_build.wiki.passages import passages_of
from reflect_build.wiki.syntax.markdown import prose_of
from reflect_build.wiki.vault import Wiki
from reflect_build.wiki.writing.compose import CAME_BACK

_NOTE = regex(r"\*\((?=\d{4}-\d\d-\d\d)")


def fixes_in(
    wiki: Wiki, pages: Mapping[str, Page], findings: Sequence[Written], problems: list[Diagnostic]
) -> list[Fix]:
    """`pages` includes the rule files. Of two with one page and signature, the later stands."""
    register = wiki.page(wiki.layout.register)
    watched: list[tuple[Fix, Issue | None, bool]] = []
    mentioning = wiki.pages_where(may_prevent, pages).values()
    for prevention in preventions_in(mentioning, problems):
        page = pages.get(prevention.by or prevention.page)
        line = page and (_line_of(prevention.rule, page) if prevention.by else prevention.line or 1)
        if not line and (lesson := _moved(prevention, wiki)):
            page, line = pages[lesson.page], lesson.line
        if not (page and line):
            what = (
                f"{prevention.by} no longer has that rule" if page else f"{prevention.by} is gone"
            )
            message = f"signature skipped: {what}. See `reflect-build prevents --help`."
            problems.append(Diagnostic(str(pages[prevention.page].file), prevention.line, message))
            continue
        issue = next(
            (i for i in wiki.issues if page is register and i.line <= line <= i.last_line), None
        )
        fix = _fix(prevention, page, line, findings)
        watched.append((fix, issue, bool(prevention.since)))
    once_closed = (i for _, i, _ in watched if i and (i.state == "closed" or CAME_BACK in i.body))
    closings = last_closings(register, once_closed) if register else {}
    fixes = [
        _of_issue(fix, issue, closings.get(issue.heading), is_dated) if issue else fix
        for fix, issue, is_dated in watched
    ]
    for fix in (fix for fix in fixes if fix.dated_by == SHALLOW):
        message = f"signature skipped: {UNDATED}. Run `git fetch --unshallow`."
        problems.append(Diagnostic(str(pages[fix.page].file), fix.line, message))
    fixes = [fix for fix in fixes if fix.dated_by != SHALLOW]
    fixes.sort(key=lambda fix: fix.since)
    return list({_identity(fix, wiki.log): fix for fix in fixes}.values())


def _moved(prevention: Prevention, wiki: Wiki) -> Lesson | None:
    """A rule that has left its file for another way is still watched."""
    words = letters(prevention.rule)
    moved = (e for e in lessons_in(wiki) if e.since and not prevention.by.endswith(e.rule_files))
    return next((each for each in moved if words and letters(each.words).startswith(words)), None)


def _identity(fix: Fix, log: str) -> tuple[object, ...]:
    """A page has one subject, but a rule file has one on each line."""
    return (
        fix.page,
        fix.issue,
        fix.signature,
        (fix.page.startswith("../") or fix.page == log) and fix.line,
    )


def _fix(prevention: Prevention, page: Page, line: int, findings: Sequence[Written]) -> Fix:
    claim, dated = prevention.rule or page.title, None
    if prevention.line and not prevention.by:
        above = [f for f in findings if f.page == page.name and 0 < line - f.line <= 12]
        if above:
            finding = max(above, key=lambda finding: finding.line)
            claim, line = prose_of(finding.claim), finding.line
        elif rule := [
            p for p in passages_of(page, redact) if p.line < line and p.is_prose and p.asserts
        ]:
            claim, line = rule[-1].text, rule[-1].line
        dated = None if prevention.since else line_written(page, line)
    since, dated_by = (
        (prevention.since, "its signature") if prevention.since else dated or page_written(page)
    )
    return Fix(
        page=page.name,
        line=line,
        claim=shorten(redact(claim), 1_000),
        signature=replace(prevention.signature, text=redact(prevention.signature.text)),
        since=since,
        dated_by=dated_by,
        is_private=page.is_private,
    )


def _of_issue(fix: Fix, issue: Issue, closing: Closing | None, is_dated: bool) -> Fix:
    """A known issue was fixed when it was last closed. Until then it is watched from its entry."""
    symptom = re.search(r"(?m)^- \*\*Symptom\*\*: (.*?)(?: Evidence: |$)", issue.body)
    claim = redact(prose_of(symptom[1]) if symptom else issue.title)
    status = next((line for line in issue.body.split("\n") if "**Status" in line), "")
    notes = _NOTE.split(status)[1:]
    if issue.state == "open":  # its closing note is the one before its last return
        notes = notes[: max((n for n, note in enumerate(notes) if _is_a_return(note)), default=0)]
    dated = _noted(notes[-1]) if notes and not _is_a_return(notes[-1]) else None
    if closing and closing.dated[1] == SHALLOW:
        dated = dated or closing.dated
    elif closing:
        # A note that the issue stayed open after is not what closed it.
        is_stale = dated and closing.last_seen_open and dated[0] < closing.last_seen_open
        dated = min(closing.dated, dated) if dated and not is_stale else closing.dated
    elif not (dated or is_dated) and (seen := _end_of(issue.date)):
        dated = min((seen, "its heading"), (fix.since, fix.dated_by))
    since, dated_by = dated or (fix.since, fix.dated_by)
    return replace(
        fix,
        line=issue.line,
        claim=claim,
        since=since,
        dated_by=dated_by,
        issue=issue.heading,
        is_open=issue.state == "open",
    )


def _is_a_return(note: str) -> bool:
    return CAME_BACK in note[:30]


def _noted(note: str) -> Dated | None:
    moment = clock.parse_stamp(note) or _end_of(note[:10])
    return (moment, "its closing note") if moment else None


def _end_of(day: str | None) -> datetime | None:
    start = clock.parse_time(day)
    return start and start + timedelta(days=1)


def _line_of(rule: str, page: Page) -> int | None:
    if not rule:
        return 1
    wanted = rule.replace("`", "").rstrip("…")
    return next(
        (p.line for p in passages_of(page, redact) if wanted in p.text.replace("`", "")), None
    )
