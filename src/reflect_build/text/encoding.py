"""Telling how a file was saved. Windows tools write UTF-16, and put a mark before UTF-8."""

import codecs
import re

OPENING_BYTES = 4
# UTF-32's mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_UNMARKED_UTF16 = re.compile(rb"(?P<little>(?:[\t-~]\0){2})|(?:\0[\t-~]){2}")


def encoding_of(content: bytes) -> str:
    """From the first `OPENING_BYTES`. The codec leaves a byte-order mark in the text."""
    if unmarked := _UNMARKED_UTF16.match(content):
        return "utf-16-le" if unmarked["little"] else "utf-16-be"
    return next((name for mark, name in _MARKS.items() if content.startswith(mark)), "utf-8")


def text_of(content: bytes, errors: str = "strict") -> str:
    """Without its byte-order mark."""
    return content.decode(encoding_of(content), errors).removeprefix("\ufeff")


def first_bad_line(error: UnicodeDecodeError) -> int:
    return error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
