"""Streaming JSON Lines, where a bad line costs only that line."""

import io
import json
import os
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Annotated, AnyStr, Generic, TypeVar

import msgspec

from reflect_build.records.problems import Diagnostic, reason_of, skipped_line
from reflect_build.system.archives import opened
from reflect_build.text.encoding import encoding_of, text_of

T = TypeVar("T")
Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)]  # of tokens
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
LONGEST_LINE = 128_000_000
_PIECE = 1 << 20
_BATCH = 200_000  # more would be handed back to the system, and asked for again, each time
_PEEK = 1 << 13  # many callers want only the first line
_TOO_LONG = b"(too long)\n"  # stands in for such a line, and is not JSON
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_GAP = re.compile(r"[\s\ufeff]*")  # joining files with `cat` leaves byte-order marks inside
_LENIENT = json.JSONDecoder(parse_constant=lambda _: None)


def numbered_lines(path: Path | str) -> Iterator[tuple[int, bytes]]:
    """Lines as UTF-8, counted from 1. Only `\\n` ends one: U+2028 is legal inside a string."""
    with opened(path, _PEEK) as file:
        yield from enumerate(_lines_in(file), 1)


def batches_of_lines(path: Path | str) -> Iterator[list[bytes]]:
    """The same lines, many at a time."""
    with opened(path, _BATCH) as file:
        if (lines := _lines_in(file)) is file:
            yield from iter(partial(file.readlines, _BATCH), [])
        else:
            yield from ([line] for line in lines)


def _lines_in(file: IO[bytes]) -> Iterator[bytes]:
    """The file itself, if it is UTF-8 and no line of it can be too long."""
    encoding = encoding_of(file.read(4))
    file.seek(3 if encoding == "utf-8-sig" else 0)
    if not encoding.startswith("utf-8"):
        return _recoded(file, encoding)
    length = os.fstat(file.fileno()).st_size if type(file) is io.BufferedReader else 0
    return file if 0 < length <= LONGEST_LINE else _bounded(file, b"\n", _TOO_LONG)


def _recoded(file: IO[bytes], encoding: str) -> Iterator[bytes]:
    with io.TextIOWrapper(file, encoding, "replace", newline="\n") as text:
        yield from map(str.encode, _bounded(text, "\n", _TOO_LONG.decode()))


def _bounded(file: IO[AnyStr], end: AnyStr, too_long: AnyStr) -> Iterator[AnyStr]:
    """A long line is measured piece by piece, and held only if it is within the limit."""
    for line in iter(partial(file.readline, _PIECE), end[:0]):
        if len(line) == _PIECE and not line.endswith(end):
            rest, length, piece = file.tell(), _PIECE, line
            while len(piece) == _PIECE and not piece.endswith(end):
                length += len(piece := file.readline(_PIECE))
            if length > LONGEST_LINE:
                line = too_long
            else:
                file.seek(rest)
                line += file.readline(length - _PIECE)
        yield line


def whole_document(path: Path) -> str:
    """A file that is one JSON value, which has the same limit as a line."""
    if path.stat().st_size > LONGEST_LINE:
        raise ValueError(f"it is over {LONGEST_LINE // 10**6} MB")
    return text_of(path.read_bytes())


class _Typed(msgspec.Struct):
    type: str


class JsonLines(Generic[T]):
    """Decodes each line of a file as one type, noting the lines that it has to skip."""

    def __init__(self, kind: type[T], only: Container[str] | None = None) -> None:
        """A record whose `type` is not among the `only` ones may have any shape."""
        self._decoder = msgspec.json.Decoder(kind)
        self._only = only

    def read(
        self, path: Path | str, problems: list[Diagnostic], *, distinct: bool = False
    ) -> Iterator[tuple[int, T]]:
        """If they are to be `distinct`, a line that opens with its time is given only once."""
        decode, firsts = self._decoder.decode, dict[int, int]()
        try:
            for number, line in numbered_lines(path):
                is_dated = distinct and line.startswith(b'{"timestamp"')
                if is_dated and firsts.setdefault(hash(line.rstrip()), number) != number:
                    continue
                try:
                    record = decode(line)
                except (ValueError, msgspec.DecodeError, RecursionError):
                    yield from ((number, r) for r in self.records_on(line, path, number, problems))
                else:
                    yield number, record
        except OSError as error:
            message = f"cannot be read to its end: {reason_of(error)}. Check the file."
            problems.append(Diagnostic(str(path), None, message))

    def decode(self, line: bytes) -> list[T]:
        try:
            return [self._decoder.decode(line)]
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeDecodeError):
            return [self._decoder.decode(mended) for mended in _mend(line)]

    def records_on(
        self, line: bytes, path: Path | str, number: int, problems: list[Diagnostic]
    ) -> list[T]:
        """The records on a line that may be bad, as far as the first that cannot be read."""
        with suppress(ValueError, msgspec.DecodeError, RecursionError):
            return [self._decoder.decode(line)]
        if self._only is not None:
            with suppress(ValueError, msgspec.DecodeError, RecursionError):
                if (bare := msgspec.json.decode(line, type=_Typed)).type not in self._only:
                    return [self._decoder.decode(msgspec.json.encode(bare))]
        records = []
        try:
            for mended in _mend(line):
                records.append(self._decoder.decode(mended))
            line.decode()
        except UnicodeDecodeError:
            message = "is not UTF-8, so some letters were replaced. Save the file as UTF-8."
            problems.append(Diagnostic(str(path), number, message))
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            problems.append(skipped_line(path, number, _why_skipped(line, error)))
        return records


def _mend(line: bytes) -> Iterator[bytes]:
    """Recover from NUL padding, bad UTF-8, lone surrogates and several records on one line."""
    text, end = line.replace(b"\0", b"").decode(errors="replace"), 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        value, end = _LENIENT.raw_decode(text, gap.end())
        yield _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)).encode()


def _why_skipped(line: bytes, error: Exception) -> str:
    if line == _TOO_LONG:
        return f"it is over {LONGEST_LINE // 10**6} MB"
    if isinstance(error, msgspec.ValidationError):
        return f"not the expected kind of record ({error})"
    if isinstance(error, RecursionError):
        return "nested too deeply"
    if not line.endswith(b"\n") and line.startswith(b"{"):
        return "cut off, perhaps because it is still being written"
    return "not valid JSON"


def strings_in(value: object) -> Iterator[str]:
    """Every string value in decoded JSON, in order."""
    waiting = [value]
    while waiting:
        if isinstance(item := waiting.pop(), str):
            yield item
        elif isinstance(item, dict | list):
            waiting += reversed(item.values() if isinstance(item, dict) else item)


def images_in(content: object) -> int:
    """How many of a list of parts or attachments are pictures."""
    return sum(map(_is_an_image, content)) if isinstance(content, list) else 0


def _is_an_image(part: object) -> bool:
    if not isinstance(part, dict):
        return False
    data = part.get("inlineData") or part.get("fileData")
    given = data if isinstance(data, dict) else part
    kinds = (str(given.get(name)) for name in ("type", "mime", "mimeType"))
    is_named = str(given.get("path")).lower().endswith(IMAGE_SUFFIXES)
    return is_named or any("image" in kind.lower() for kind in kinds)


def text_of_parts(content: object) -> str:
    """Content that is a string, or a list of parts of which some have `text`."""
    if isinstance(content, list):
        parts = (part.get("text") if isinstance(part, dict) else part for part in content)
        return "\n".join(part for part in parts if isinstance(part, str))
    return content if isinstance(content, str) else ""
