"""What a merge left behind: reporting it, and repairing it where it is only our entries."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from reflect_build.check.subject import Subject, fault
from reflect_build.delivery.placing.rule_lines import is_line_of
from reflect_build.records.clock import Stamp
from reflect_build.records.lessons import Lesson
from reflect_build.records.problems import Diagnostic
from reflect_build.system.disk import real_path
from reflect_build.wiki.entries.lessons import entries_in, lessons_in
from reflect_build.wiki.page import Page
from reflect_build.wiki.rules import IDEAS, is_a_doc, with_rule_files
from reflect_build.wiki.syntax.conflicts import before_merge, conflicts_in, sides_of
from reflect_build.wiki.syntax.document import Document
from reflect_build.wiki.syntax.markdown import prose_of
from reflect_build.wiki.writing import twins
from reflect_build.wiki.writing.rejoining import NotOnlyOursError, both_sides
from reflect_build.wiki.writing.writer import Change, open_writer, read_if_present

TwinsIn = Callable[[Document], Iterator[twins.Twin]]


def merge_faults(subject: Subject) -> Iterator[Diagnostic]:
    for page, twins_in in _pages(subject):
        yield from (problem for problem in page.problems if problem.kind == "conflict")
        for twin in twins_in(Document(page.text.encode(errors="replace"))) if twins_in else ():
            advice = "Run `reflect-build check --repair`." if twin.repair else "Keep one."
            yield fault(page, twin.line, f"{twin.what}, as a merge may leave it. {advice}")


def repair_merges(subject: Subject) -> list[Path]:
    """As one write. A file with any conflict that is not only ours is left whole."""
    with open_writer(subject.settings) as writer:
        changes, lessons = {}, lessons_in(subject.wiki)
        for page, twins_in in _pages(subject):
            if not (twins_in or any(problem.kind == "conflict" for problem in page.problems)):
                continue
            file = real_path(page.file)
            before = read_if_present(file)
            with contextlib.suppress(NotOnlyOursError, UnicodeError):
                document = Document(before or b"")
                _resolve(document, file, lessons)
                # Pages come before the rule files that hold their lessons' lines.
                lessons += (entry.lesson for entry in entries_in(document.text, page.name))
                while twins_in and (
                    fix := next(filter(None, (t.repair for t in twins_in(document))), None)
                ):
                    fix()
                if before and document.content != before:
                    changes[file] = Change(file, before, document.content)
        writer.docs |= {real_path(subject.settings.root / each.doc) for each in lessons if each.doc}
        if changes:
            writer.commit(list(changes.values()), Stamp.fresh())
    return list(changes)


def _resolve(page: Document, file: Path, lessons: list[Lesson]) -> None:
    def is_lesson(item: str) -> bool:
        placed = (each for each in lessons if each.rule_files or each.doc)
        is_item = item.lstrip().startswith("- ")
        return is_item and any(is_line_of(prose_of(item), each.words) for each in placed)

    is_crlf = "\n" not in page.text.replace("\r\n", "")
    text = page.text.replace("\r\n", "\n") if is_crlf else page.text
    if not (conflicts := conflicts_in(text, file)):
        return
    if any(conflict.markers not in ("<=>", "<|=>") for conflict in conflicts):
        raise NotOnlyOursError
    lines = text.split("\n")
    shown = (lines[c.lines[1] : c.lines[2] - 1] for c in conflicts if "|" in c.markers)
    base = before_merge(file, 1) or "\n".join(line for block in shown for line in block)
    merged = both_sides(*sides_of(text, conflicts), f"\n{base.lstrip(chr(0xFEFF))}\n", is_lesson)
    page.text = merged.replace("\n", "\r\n") if is_crlf else merged


def _pages(subject: Subject) -> Iterator[tuple[Page, TwinsIn | None]]:
    """Every file that we write to, once it has been read."""
    wiki, root = subject.wiki, subject.settings.root
    # Not by `lessons_in`, which would report what is for another check.
    senders = subject.pages_where(_sends_a_lesson)  # which reads any page that has a conflict
    lessons = (entry.lesson for page in senders for entry in entries_in(page.text, page.name))
    docs = {root / lesson.doc for lesson in lessons if lesson.doc}
    files = [root / IDEAS, subject.settings.decisions]
    files += (doc for doc in docs if is_a_doc(real_path(doc), root))
    others = list(with_rule_files(wiki, subject.settings).values())
    others += (Page(file, f"../{file.name}", []) for file in files if file.is_file())
    named = [p for p in others if p is not wiki.pages.get(p.name) and subject.covers(p.file)]
    catalogues: dict[str, TwinsIn] = {
        wiki.index: twins.in_index,
        wiki.log: twins.in_log,
        wiki.spelling(wiki.layout.register): twins.in_register,
    }
    for page in subject.pages.values():
        yield page, catalogues[page.name] if page.name in catalogues and page.text else None
    for page in named:
        yield page, catalogues.get(page.name) if page.text else None


def _sends_a_lesson(page: Page) -> bool:
    return "copied to" in page.text
