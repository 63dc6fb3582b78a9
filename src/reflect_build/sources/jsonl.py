"""Streaming JSON Lines, where a bad line costs only that line."""

import codecs
import gzip
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Generic, TypeVar

import msgspec

from reflect_build.records.problems import Diagnostic, reason_of

T = TypeVar("T")
Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)]  # of tokens
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def numbered_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Lines as UTF-8, counted from 1. Only `\\n` ends one: U+2028 is legal inside a string."""
    if path.suffix == ".gz":
        with gzip.open(path) as archive:
            yield from enumerate(archive, 1)
        return
    with path.open("rb") as file:
        start = file.read(3)
        if not start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            file.seek(3 if start == codecs.BOM_UTF8 else 0)
            yield from enumerate(file, 1)
            return
    with path.open(encoding="utf-16", errors="replace", newline="\n") as text:
        yield from enumerate((line.encode() for line in text), 1)


class JsonLines(Generic[T]):
    """Decodes each line of a file as one type, noting the lines that it has to skip."""

    def __init__(self, kind: type[T]) -> None:
        self._decoder = msgspec.json.Decoder(kind)

    def read(self, path: Path, problems: list[Diagnostic]) -> Iterator[tuple[int, T]]:
        try:
            for number, line in numbered_lines(path):
                try:
                    records = self.decode(line)
                except (ValueError, msgspec.DecodeError, RecursionError) as error:
                    problems.append(Diagnostic(str(path), number, _why_skipped(line, error)))
                    continue
                for record in records:
                    yield number, record
        except (OSError, EOFError, zlib.error) as error:
            message = f"cannot be read to its end: {reason_of(error)}. Check the file."
            problems.append(Diagnostic(str(path), None, message))

    def decode(self, line: bytes) -> list[T]:
        try:
            return [self._decoder.decode(line)]
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeDecodeError):
            return [self._decoder.decode(mended) for mended in _mend(line)]


def _mend(line: bytes) -> Iterator[bytes]:
    """Recover from NUL padding, bad UTF-8, lone surrogates and several records on one line."""
    text = line.replace(b"\0", b"").decode(errors="replace").strip()
    while text:
        value, end = json.JSONDecoder(parse_constant=lambda _: None).raw_decode(text)
        yield _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)).encode()
        text = text[end:].lstrip()


def _why_skipped(line: bytes, error: Exception) -> str:
    if isinstance(error, msgspec.ValidationError):
        return f"line skipped: not the expected kind of record ({error})"
    if isinstance(error, RecursionError):
        return "line skipped: nested too deeply"
    if not line.endswith(b"\n") and line.startswith(b"{"):
        return "line skipped: cut off, perhaps because it is still being written"
    return "line skipped: not valid JSON"


def strings_in(value: object) -> Iterator[str]:
    """Every string value in decoded JSON, in order."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def text_of_parts(content: object) -> str:
    """Content that is a string, or a list of parts of which some have `text`."""
    if isinstance(content, list):
        parts = (part.get("text") if isinstance(part, dict) else part for part in content)
        return "\n".join(part for part in parts if isinstance(part, str))
    return content if isinstance(content, str) else ""
