"""Material's search index, put together from each page's entries."""

import html
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal
from urllib.parse import quote

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from reflect_build.text.plain import one_line, shorten

Pool = Literal["wiki", "turns", "replies", "overviews"]
# Characters of full text. A browser indexes it all on the first search of each page.
BUDGETS: dict[Pool, int] = {
    "wiki": 1_000_000,
    "turns": 500_000,
    "replies": 400_000,
    "overviews": 200_000,
}
OPENING = 160
_MOST_OF_A_SECTION = 20_000
_MOST_OF_A_PAGE = 100_000
_CJK = r"[\u3040-\u30ff\u3400-\u9fff]"  # has no spaces, so each character is a word
_CONFIG = {
    "lang": ["en"],
    "separator": rf"[\s\-_,;:!?=\[\](){{}}\"`/|“”‘，。、：；\uff08\uff09]+|\.(?!\d)|&(?:[lg]t|amp);"
    rf"|(?={_CJK})|(?<={_CJK})",
    "pipeline": ["stopWordFilter"],
    "fields": {"title": {"boost": 20.0}, "text": {"boost": 1.0}},
}
_SECTION = re.compile(r'(?s)<h[23] id="([^"]+)"[^>]*>(.*?)</h[23]>')
_BLOCK_END = re.compile(r"</(?:p|div|li|tr|dd|h\d|small|summary|pre)>|<br>")
_CELL_END = re.compile(r"</(?:t[dh]|dt)>")
_PARAGRAPH = re.compile(r"(?m)\S.{0,240}(?:$|(?=\s))|\S.{0,240}")
_TAG = re.compile(r"(?s)<(svg|form|nav)\b.*?</\1>|<[^>]*>")


class Entry(Struct, frozen=True):
    """A page, or a place in it. A page's own entry comes before those of its places."""

    path: str
    anchor: str
    title: str
    text: str
    pool: Pool


def entries_of(path: str, title: str, body: str, pool: Pool) -> tuple[Entry, ...]:
    """From HTML of our own making, with an entry for each section."""
    opening, *rest = _SECTION.split(body)
    sections = zip(rest[::3], map(_text_of, rest[1::3]), rest[2::3], strict=True)
    return tuple(
        Entry(path, html.unescape(anchor), heading, _text_of(text)[:_MOST_OF_A_SECTION], pool)
        for anchor, heading, text in (("", title, opening), *sections)
    )


class Searchable(Struct, frozen=True, array_like=True, gc=False):
    """What one page asks of one pool, as documents in JSON."""

    pool: Pool
    size: int
    opening: bytes
    full: bytes | None  # None: not at hand


def searchable(entries: Iterable[Entry]) -> Iterator[Searchable]:
    pools: dict[Pool, list[Entry]] = {}
    for entry in entries:
        pools.setdefault(entry.pool, []).append(entry)
    for pool, (first, *rest) in pools.items():
        size, documents = len(first.title) + len(first.text), [_document(first, first.text)]
        for entry in rest:
            if size > _MOST_OF_A_PAGE:
                break
            size += len(entry.title) + len(entry.text)
            documents.append(_document(entry, entry.text))
        opening = b"" if first.anchor else _document(first, shorten(first.text, OPENING))
        yield Searchable(pool, size, opening, b",".join(documents))


class SearchIndex:
    """Keeps full text until its pool runs out, and after that each page's title and opening."""

    def __init__(self) -> None:
        self._left = dict(BUDGETS)
        self._documents: list[bytes] = []

    def add(
        self, texts: Sequence[Searchable], in_full: Callable[[], Sequence[Searchable]] = tuple
    ) -> list[Searchable]:
        """Returns as much of them as was used. `in_full` gives any that is not at hand."""
        used = []
        for number, text in enumerate(texts):
            self._left[text.pool] -= text.size
            if self._left[text.pool] < 0:
                used.append(text if text.full is None else replace(text, full=None))
            else:
                used.append(in_full()[number] if text.full is None else text)
        self._documents += filter(None, (text.full or text.opening for text in used))
        return used

    def files(self) -> Iterator[tuple[str, bytes]]:
        """A page that is opened from the file system can load a script, but cannot fetch."""
        config, documents = msgspec.json.encode(_CONFIG), b",".join(self._documents)
        index = b'{"config":%b,"docs":[%b]}' % (config, documents)
        yield "search/search_index.json", index
        yield "search/search_index.js", b"var __index = " + index


def _text_of(markup: str) -> str:
    """A line for each block."""
    text = html.unescape(_TAG.sub("", _BLOCK_END.sub("\0", _CELL_END.sub(" ", markup))))
    return "\n".join(filter(None, map(one_line, text.split("\0"))))


def _document(entry: Entry, text: str) -> bytes:
    """Material shows titles and text as HTML, and of the text only the paragraphs that match."""
    paragraphs = (html.escape(one_line(part), quote=False) for part in _PARAGRAPH.findall(text))
    document = {
        "location": quote(entry.path) + (f"#{quote(entry.anchor)}" if entry.anchor else ""),
        "title": html.escape(one_line(entry.title), quote=False),
        "text": "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs),
    }
    return msgspec.json.encode(document)
