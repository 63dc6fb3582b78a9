"""What the owner means by an id, a page, a line of a rule file, or a few words."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from reflect_build.delivery.placing.rule_lines import is_line_of
from reflect_build.records.lessons import Lesson
from reflect_build.records.problems import ReflectError, UsageError
from reflect_build.settings.resolve import Settings
from reflect_build.text.plain import fingerprint, shorten
from reflect_build.text.redact import redact
from reflect_build.wiki.entries.lessons import lessons_in
from reflect_build.wiki.outside import name_from, real
from reflect_build.wiki.page import Page
from reflect_build.wiki.passages import Passage, passages_of
from reflect_build.wiki.rules import with_rule_files
from reflect_build.wiki.vault import Wiki

MOST_LISTED = 10


class Found(NamedTuple):
    """A lesson, words of the owner's own, or both."""

    lesson: Lesson | None
    page: Page | None = None
    passage: Passage | None = None


def find_lesson(which: str, wiki: Wiki, settings: Settings) -> Found:
    lessons, pages = lessons_in(wiki), with_rule_files(wiki, settings)
    is_id = re.fullmatch("[0-9a-f]{7,12}", which.lower())
    if by_id := [each for each in lessons if is_id and each.key.startswith(which.lower())]:
        return Found(_only(by_id))
    numbered = re.fullmatch(r"(.+):(\d{1,7})", which)
    name, line = (numbered[1], int(numbered[2])) if numbered else (which, 0)
    files = (name_from(wiki.folder, real(base / name)) for base in (Path.cwd(), settings.root))
    page = next((pages[n] for n in (*files, wiki.resolve(name, "")) if n and n in pages), None)
    if page is None:
        return _with_words(which, lessons, pages, wiki)
    if line:
        return _at_line(page, line, lessons, wiki)
    if own := [lesson for lesson in lessons if lesson.page == page.name]:
        return Found(_only(own))
    if page.name not in wiki.pages or page.name == wiki.spelling(wiki.layout.register):
        raise UsageError(f"{name} holds many points", f"Name one by its line, as in {name}:12.")
    return Found(None, page, next(_statements(page), None))


def _at_line(page: Page, line: int, lessons: Sequence[Lesson], wiki: Wiki) -> Found:
    is_register = page.name == wiki.spelling(wiki.layout.register)
    issues = (i for i in wiki.issues if is_register and i.line <= line <= i.last_line)
    span = next((range(issue.line, issue.last_line + 1) for issue in issues), range(line, line + 1))
    if within := [each for each in lessons if each.page == page.name and each.line in span]:
        return Found(_only(within))
    above = [each for each in passages_of(page, redact) if each.line <= span[0]]
    if not above or not "".join(page.text.split("\n")[span[0] - 1 : span[0]]).strip():
        raise ReflectError(f"has no rule on line {line}", "Check the line number.", page.file)
    return _own(page, above[-1], lessons)


def _own(page: Page, passage: Passage, lessons: Sequence[Lesson]) -> Found:
    same = (lesson for lesson in lessons if is_line_of(passage.text, lesson.words))
    return Found(next(same, None), page, passage)


def _with_words(
    which: str, lessons: Sequence[Lesson], pages: Mapping[str, Page], wiki: Wiki
) -> Found:
    words = which.casefold().split()

    def has_them(text: str) -> bool:
        return bool(words) and all(word in text.casefold() for word in words)

    exact = [lesson for lesson in lessons if fingerprint(lesson.words) == fingerprint(which)]
    if matches := exact or [lesson for lesson in lessons if has_them(lesson.words)]:
        return Found(_only(matches))
    outside = (page for name, page in pages.items() if name not in wiki.pages)
    rules = [(page, p) for page in outside for p in _statements(page) if has_them(p.text)]
    if not rules:
        cause = f"no finding, page or rule is named by {shorten(which, 80)!r}"
        advice = "`reflect-build search WORDS` finds its page. Name a rule as in CLAUDE.md:12."
        raise ReflectError(cause, advice, wiki.folder)
    _refuse_many([(f"{page.file.name}:{passage.line}", passage.text) for page, passage in rules])
    return _own(*rules[0], lessons)


def _statements(page: Page) -> Iterator[Passage]:
    return (each for each in passages_of(page, redact) if each.is_prose and not each.is_stock)


def _only(lessons: Sequence[Lesson]) -> Lesson:
    _refuse_many(list({lesson.key: lesson.words for lesson in lessons}.items()))
    return lessons[0]


def _refuse_many(matches: Sequence[tuple[str, str]]) -> None:
    if len(matches) > 1:
        listed = "".join(f"\n  {name}  {shorten(text, 62)}" for name, text in matches[:MOST_LISTED])
        raise UsageError(f"{len(matches)} match", f"Nothing was changed. Give one:{listed}")
