"""Telling how a file was saved. Windows tools write UTF-16, and put a mark before UTF-8."""

import json

from reflect_build.text.patterns.lazy import regex

# NUL padding, which a crash leaves, would pass for big-endian text.
_PADDING = regex(rb"\0(?![^\0]\0|\0\xfe)")


def encoding_of(content: bytes) -> str:
    """From the first four bytes. The codec drops a byte-order mark."""
    return "utf-8" if _PADDING.match(content) else json.detect_encoding(content)


def text_of(content: bytes, errors: str = "strict") -> str:
    return content.decode(encoding_of(content), errors)


def first_bad_line(error: UnicodeDecodeError) -> int:
    return error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
