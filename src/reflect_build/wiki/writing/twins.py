"""What git's union merge can leave twice in the index, the log or the register."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from reflect_build.text.patterns.lazy import regex
from reflect_build.wiki.entries.register import NEW_REGISTER
from reflect_build.wiki.syntax.document import Document
from reflect_build.wiki.syntax.markdown import Heading
from reflect_build.wiki.writing.catalogue import GROUP_NOTE, GROUPS, NEW_INDEX, NEW_LOG
from reflect_build.wiki.writing.rejoining import joined_lines

_LISTED = regex(r"- (\[\[[^\]]+\]\]) — ")
_STATUS = "- **Status**"


class Twin(NamedTuple):
    line: int
    what: str
    repair: Callable[[], None] | None  # None: only the owner can choose


def in_log(log: Document) -> Iterator[Twin]:
    return _second_start(log, NEW_LOG)


def in_index(index: Document) -> Iterator[Twin]:
    yield from _second_start(index, NEW_INDEX)
    yield from _second_sections(index, (*GROUPS, "Pages"))
    listed: dict[str, int] = {}
    for number, line in index.lines.items():
        if line.startswith("#"):
            listed = {}
        elif (link := _LISTED.match(line)) and listed.setdefault(link[1], number) != number:
            yield Twin(
                number,
                f"{link[1]} is listed twice",
                partial(_join_bullets, index, listed[link[1]], number),
            )


def in_register(register: Document) -> Iterator[Twin]:
    yield from _second_start(register, NEW_REGISTER.partition("## Open")[0])
    yield from _second_sections(register, ("Open", "Closed"))
    lines, seen = register.lines, dict[str, tuple[int, str]]()
    for (number, line), (later, following) in pairwise(lines.items()):
        if line.startswith(_STATUS) and following.startswith(_STATUS):
            joined = joined_lines(line, following)
            repair = partial(_replace, register, number, later, joined) if joined else None
            yield Twin(later, "this entry has two Status lines", repair)
    for heading in (h for h in register.headings if h.level == 3 and h.text.startswith("[")):
        end = heading.line + 1
        while lines.get(end, "").startswith(("- ", "  ")):
            end += 1
        entry = "\n".join(lines[n] for n in range(heading.line, end))
        # One fault may have been seen twice in a day, but not in the same place.
        key = "\n".join(entry.split("\n")[:2]).partition(" *(")[0]
        first, earlier = seen.setdefault(key, (heading.line, entry))
        if first != heading.line:
            # Moving an entry adds a note to it, so the copy with nothing more is the stale one.
            stale = {entry: (first, earlier), earlier: (heading.line, entry)}
            start, text = stale.get(joined_lines(earlier, entry) or "", (0, ""))
            drop = partial(register.drop_lines, range(start, start + text.count("\n") + 1))
            yield Twin(heading.line, "this entry is here twice", drop if start else None)


def _second_start(page: Document, start: str) -> Iterator[Twin]:
    """If both branches made the file, and git is set to show conflicts as diff3."""
    text, start = page.text.replace("\r\n", "\n"), start.rstrip()
    if text.startswith(start) and (at := text.find(f"\n{start}\n")) > 0:
        first = text.count("\n", 0, at) + 2
        lines = range(first, first + start.count("\n") + 1)
        yield Twin(first, "the file starts again here", partial(page.drop_lines, lines))


def _second_sections(page: Document, names: tuple[str, ...]) -> Iterator[Twin]:
    seen: dict[str, Heading] = {}
    for heading in page.headings:
        if heading.level == 1:
            seen = {}
        is_ours = heading.level == 2 and heading.text in names
        if is_ours and (first := seen.setdefault(heading.text, heading)) != heading:
            fold = partial(_fold, page, first, heading)
            yield Twin(heading.line, f"`## {heading.text}` is here twice", fold)


def _fold(page: Document, first: Heading, second: Heading) -> None:
    taken = page.take_lines(second.line, page.last_line_of(second, until_level=2))
    body = taken.partition("\n")[2].replace(GROUP_NOTE.format(first.text).strip(), "").strip("\n")
    last = page.last_line_of(first, until_level=3 if body.startswith("- ") else 2)
    if body:
        (page.insert_lines if body.startswith("- ") else page.insert_block)(last, body)


def _join_bullets(index: Document, first: int, second: int) -> None:
    """Either description may be the owner's, so both stay."""
    kept, about = index.line(first), index.line(second).partition(" — ")[2]
    index.drop_lines([second])
    _replace(index, first, first, kept if about in kept else f"{kept} {about}")


def _replace(page: Document, first: int, last: int, text: str) -> None:
    page.insert_lines(last, text)
    page.drop_lines(range(first, last + 1))
