"""A page's bytes, which can be added to, moved or taken out, but not rewritten."""

import re
from collections.abc import Collection
from functools import lru_cache
from itertools import pairwise

from reflect_build.text.encoding import encoding_of
from reflect_build.text.patterns.lazy import regex
from reflect_build.wiki.syntax.markdown import (
    Heading,
    headings,
    outline,
    parse,
    split_front_matter,
    with_our_line_ends,
)
from reflect_build.wiki.syntax.obsidian import without_comments

_ENDLESS_HTML = regex(r"(?i)<(?:!--|(pre|script|style|textarea)\b)")
# The codec of a file with a mark is named without its byte order, which an addition must keep.
_MARKED = {
    "\ufeff".encode(codec): codec
    for codec in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
}
# Only the last of a run of bullets bears on what follows, unless one can end a block of HTML.
_INNER_BULLET = regex(r"- [^\s>][^>\n]*\n- \S")
# One entry asks after the index's headings dozens of times, and a long index is slow to parse.
_RECENT_TEXTS = 16


class Document:
    """Additions take the page's own encoding and line ending."""

    def __init__(self, content: bytes) -> None:
        codec = encoding_of(content)
        self._mark = content[: len("".encode(codec))]
        self._encoding = _MARKED.get(self._mark, codec)
        self._errors = "surrogateescape" if self._encoding == "utf-8" else "surrogatepass"
        self.text = content.removeprefix(self._mark).decode(self._encoding, self._errors)
        crlf = self.text.count("\r\n")
        self._newline = "\r\n" if crlf > self.text.count("\n") - crlf else "\n"

    @property
    def content(self) -> bytes:
        return self._mark + self.text.encode(self._encoding, self._errors)

    @property
    def headings(self) -> list[Heading]:
        """Not those in a comment, where an addition would be hidden."""
        return list(_headings_in(self.text))

    def section(self, title: str) -> Heading | None:
        wanted = title.casefold()
        return next(
            (h for h in self.headings if h.level == 2 and h.text.casefold() == wanted), None
        )

    def last_line_of(self, heading: Heading, *, until_level: int) -> int:
        """The last line with text before the next heading of `until_level` or above."""
        lines = self._lines()
        later = (h.line for h in self.headings if h.line > heading.line and h.level <= until_level)
        end = next(later, len(lines) + 1) - 1
        while end > heading.line and re.fullmatch(r"\s*(?:-{3,}\s*)?", lines[end - 1]):
            end -= 1
        return end

    def line(self, number: int) -> str:
        lines = self._lines()
        return lines[number - 1].strip() if 0 < number <= len(lines) else ""

    def insert_lines(self, after_line: int, text: str) -> None:
        lines = self._lines()
        before = "".join(lines[:after_line])
        if before and not before.endswith("\n"):
            before += self._newline
        after = "".join(lines[after_line:])
        if not after.replace("-", "").strip() and (closer := _unclosed(self.text)):
            text = f"{closer}\n{text}"
        self.text = before + f"{text}\n".replace("\n", self._newline) + after

    def insert_block(self, after_line: int, text: str) -> None:
        """Insert with a blank line on each side that has text."""
        above = "\n" if self.line(after_line) else ""
        below = "\n" if self.line(after_line + 1) else ""
        self.insert_lines(after_line, above + text + below)

    def append_block(self, text: str) -> None:
        self.insert_block(len(self._lines()), text)

    def append_item(self, item: str) -> None:
        """Add to the list that the page ends with, or start one."""
        last = len(self._lines())
        if self.line(last).startswith("- ") and not _unclosed(self.text):
            self.insert_lines(last, item)
        else:
            self.append_block(item)

    def extend_paragraph(self, first_line: int, text: str) -> None:
        """Add to the end of the paragraph or list item that starts on this line."""
        spans = (token.map for token in parse(self.text) if token.type == "inline" and token.map)
        last = next((end for start, end in spans if start + 1 == first_line), first_line)
        lines = self._lines()
        kept = lines[last - 1].rstrip("\r\n")
        lines[last - 1] = kept + text + lines[last - 1][len(kept) :]
        self.text = "".join(lines)

    def set_field(self, name: str, value: str) -> None:
        """Give a field of the front matter a plain value, keeping any comment after the old one."""
        lines = self._lines()
        end = next(n for n, line in enumerate(lines) if n and line.strip() in ("---", "..."))
        field = re.compile(rf"{re.escape(name)}:(?:[ \t]+[^\s#]\S*)*")
        number = next((n for n in range(end) if field.match(lines[n])), None)
        if number is None:
            self.insert_lines(end, f"{name}: {value}")
        else:
            lines[number] = field.sub(f"{name}: {value}", lines[number], count=1)
            self.text = "".join(lines)

    def take_lines(self, first: int, last: int) -> str:
        """Cut a block out, with the blank line above it, to be inserted elsewhere."""
        lines = self._lines()
        taken = "".join(lines[first - 1 : last]).replace("\r\n", "\n").rstrip("\n")
        del lines[first - 1 if self.line(first - 1) else max(0, first - 2) : last]
        self.text = "".join(lines)
        return taken

    def drop_lines(self, numbers: Collection[int]) -> None:
        """With the blank line above any block that goes whole."""
        lines = self._lines()
        for n in sorted(set(numbers), reverse=True):
            is_whole = n > 1 and not (lines[n - 2] + "".join(lines[n : n + 1])).strip()
            del lines[n - 1 - is_whole : n]
        self.text = "".join(lines)

    def cut(self, start: int, end: int) -> None:
        self.text = self.text[:start] + self.text[end:]

    def cut_from_line(self, number: int, words: str) -> None:
        start = self.text.index(words, len("".join(self._lines()[: number - 1])))
        self.cut(start, start + len(words))

    @property
    def lines(self) -> dict[int, str]:
        """Those with text, by number."""
        return {n: line.rstrip() for n, line in enumerate(self._lines(), 1) if line.strip()}

    def _lines(self) -> list[str]:
        return re.findall(r"[^\n]*\n|[^\n]+", self.text)


@lru_cache(_RECENT_TEXTS)
def _headings_in(page: str) -> tuple[Heading, ...]:
    numbers, text = _thinned(_uncommented(page)[0])
    return tuple(each._replace(line=numbers[each.line - 1]) for each in headings(outline(text)))


@lru_cache(_RECENT_TEXTS)
def _unclosed(page: str) -> str:
    """What ends a code fence or comment that was left open, and would swallow an addition."""
    text, open_comment = _uncommented(page)
    closers = ["%%"] if open_comment else []
    if not (_ENDLESS_HTML.search(text) or "```" in text or "~~~" in text):
        return "".join(closers)
    last = outline(f"\n{_thinned(text)[1]}\n\nend")[-1]
    if last.type == "fence":
        closers.append(last.markup)
    elif last.type == "html_block" and (opened := _ENDLESS_HTML.match(last.content.lstrip())):
        closers.append(f"</{opened[1]}>" if opened[1] else "-->")
    return "\n".join(closers)


def _thinned(text: str) -> tuple[list[int], str]:
    """With the same outline, and the number of each line kept. An index is nearly all bullets."""
    pairs = enumerate(pairwise([*text.split("\n"), ""]), 1)
    kept = {n: line for n, (line, below) in pairs if not _INNER_BULLET.match(f"{line}\n{below}")}
    return list(kept), "\n".join(kept.values())


def _uncommented(page: str) -> tuple[str, int | None]:
    return without_comments(with_our_line_ends(split_front_matter(page)[1]))
