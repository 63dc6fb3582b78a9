"""What search knows of a page: its text as a reader sees it, in passages that can be linked to."""

import html
import unicodedata
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from reflect_build.text.patterns.lazy import regex

Kind = Literal["wiki", "turn", "recap", "reply", "other"]

_ATTRIBUTES = r"""(?>(?:[^>"]+|"[^"]*")*)"""
_HEADING = regex(r'(?s)<h[2-6] (?:[^>]* )?id="([^"]+)"[^>]*>(.*?)</h[2-6]>')
_UNSEARCHED = regex(r"(?s)<(svg|form|nav|\w+(?= data-unsearched))\b.*?</\1>")
_PICTURE = regex(rf'<img\b[^>]*? alt="([^"]*)"{_ATTRIBUTES}>')
# As INLINE in search-mark.js. Any other tag ends a word.
_INLINE = (
    "a|abbr|b|bdi|big|cite|code|del|dfn|em|font|i|ins|kbd|mark|q|s|samp|span|strong|tt|u|var|wbr"
)
_INLINE_TAG = regex(rf"</?(?:{_INLINE})\b{_ATTRIBUTES}>")
_TAG = regex(rf"<{_ATTRIBUTES}>")


class Passage(Struct, frozen=True, array_like=True, gc=False):
    anchor: str
    heading: str
    text: str


class Document(Struct, frozen=True, array_like=True):
    """A page's text of one kind, which is one result."""

    path: str
    kind: Kind
    title: str
    passages: list[Passage]
    time: int = 0  # when its session began, in seconds


def passages_of(markup: str) -> Iterator[Passage]:
    """From HTML of our own making: its opening, then each section."""
    opening, *rest = _HEADING.split(_UNSEARCHED.sub(" ", markup))
    yield Passage("", "", _text_of(opening))
    for anchor, heading, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        yield Passage(html.unescape(anchor), _text_of(heading), _text_of(text))


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.encode(errors="replace").decode().split()))


def _text_of(markup: str) -> str:
    return tidy(html.unescape(_TAG.sub(" ", _INLINE_TAG.sub("", _PICTURE.sub(r" \1 ", markup)))))
