"""Reading the value that starts at some place in a text."""

from typing import NamedTuple

from reflect_build.text.patterns.lazy import regex

# A value is judged by this much of it, so the work at any one place has a bound.
JUDGED = 300

_QUOTED = regex(
    r"""(?:[bfruNLE@]|rb)?(?:(\\*"{3}|\\{1,3}["']|&quot;)(.*?)(?:\1|$)"""
    r"""|(["'`])((?>(?:\\.|(?!\3).)*))(?:\3|$)|[“‘«„「] ?(.*?) ?[”’»“」])"""
)
# It stops at a space, a quote, an escaped line break, or a script that is written without spaces.
_BARE = regex(r"(?>(?:[!#-&(-\[\]-_a-~\xa1-\u052f€•…]|\\(?![nrt\"'\s]))+)")
# Where the next field or tag starts.
_NEXT = regex(r"[&;,][\w. -]{1,30}[=:]|&amp;|&&|</|<br|\]\]>|%26|\*\*$")
_REST = regex(r"[^\s\"'`\\&;,<]*")


class Value(NamedTuple):
    text: str
    start: int
    end: int
    is_quoted: bool


class Found(NamedTuple):
    start: int
    end: int
    label: str = "value"


def value_at(text: str, start: int) -> Value | None:
    """Without its quotes, or else without the punctuation after it."""
    line = text[start : start + JUDGED].partition("\n")[0]
    if quoted := _QUOTED.match(line):
        first, last = quoted.span(quoted.lastindex or 0)
        is_closed = last < quoted.end()
    elif bare := _BARE.match(line):
        value = bare[0][: field.start()] if (field := _NEXT.search(bare[0])) else bare[0]
        first, last, is_closed = 0, len(_without_punctuation(value)), False
    else:
        return None
    if quoted and not is_closed and last < JUDGED and " " in line:
        return None  # that quote closed something else
    value = line[first:last]
    return Value(value, start + first, start + last, bool(quoted)) if value.strip() else None


def found(text: str, value: Value, label: str = "value") -> Found:
    rest = _REST.match(text, value.end) if len(value.text) > JUDGED - 10 else None
    return Found(value.start, rest.end() if rest else value.end, label)


def line_before(text: str, place: int) -> str:
    return text[max(0, place - JUDGED) : place].rpartition("\n")[2]


def _without_punctuation(value: str) -> str:
    if value.endswith("..."):
        return value
    value = value.rstrip(".,;:")
    for opening, closing in ("{}", "()", "[]", "<>", "{}"):
        if opening not in value:
            value = value.rstrip(closing + ".,;")
    return value
