"""A second look at a source file, for checking a quote against the line that it cites."""

from pathlib import Path

import msgspec

from reflect_build.sources.jsonl import JsonLines, numbered_lines, strings_in
from reflect_build.sources.redact import redact

_ANY = JsonLines(object)


def text_of_lines(path: Path, wanted: set[int]) -> dict[int, list[str]] | None:
    """The redacted strings on each wanted line, or None if the file cannot be read."""
    found: dict[int, list[str]] = {}
    last = max(wanted, default=0)
    try:
        for number, line in numbered_lines(path):
            if number in wanted:
                found[number] = _strings(line)
            if number >= last:
                break
    except OSError:
        return None
    return found


def _strings(line: bytes) -> list[str]:
    try:
        return [redact(text) for text in strings_in(_ANY.decode(line))]
    except (ValueError, msgspec.DecodeError, RecursionError):
        return []
