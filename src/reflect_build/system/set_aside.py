"""Redacting a file of ours that can no longer be decoded."""

import contextlib
import gzip
import json
import re
import zlib
from pathlib import Path

from reflect_build.system.disk import replace_file
from reflect_build.text.plain import printable
from reflect_build.text.redact import redact, redact_field

_STRING = r'"((?>(?:[^"\\\n]++|\\.)*))'
_PIECE = re.compile(rf'(?:"(?P<name>[\w-]+)": ?)?{_STRING}"?|[^"]+')
_BLOCK = 16  # as much as is lost before the damage in a compressed file


def redact_set_aside(file: Path) -> bool:
    """Whether this JSON, perhaps compressed, held a secret. If not, it keeps its bytes."""
    content = file.read_bytes()
    is_packed = content.startswith(b"\x1f\x8b")
    text = (_salvaged(content) if is_packed else content).decode(errors="replace")
    if (clean := _PIECE.sub(_redacted_piece, text)) != text:
        replace_file(
            file, gzip.compress(clean.encode()) if is_packed else clean.encode(), durable=True
        )
    return clean != text


def _salvaged(content: bytes) -> bytes:
    unpacker, blocks = zlib.decompressobj(wbits=31), []
    with contextlib.suppress(zlib.error):
        for start in range(0, len(content), _BLOCK):
            blocks.append(unpacker.decompress(content[start : start + _BLOCK]))
    return b"".join(blocks)


def _redacted_piece(piece: re.Match[str]) -> str:
    name, literal = piece["name"] or "", piece[2]
    if literal is None:  # between strings, unless damage has taken a quotation mark
        clean = redact(piece[0])
        return piece[0] if clean == printable(piece[0]) else clean
    text = literal
    with contextlib.suppress(ValueError):
        text = json.loads(f'"{literal}"', strict=False)
    clean = redact(text) if name == "key" else redact_field(name, text)  # each event has a `key`
    if clean == printable(text):
        return piece[0]
    return piece[0][: piece.start(2) - piece.start() - 1] + json.dumps(clean)
