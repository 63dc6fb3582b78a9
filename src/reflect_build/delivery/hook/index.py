"""A wiki's recalled lessons and guards, ready to match. It is kept outside the project."""

import marshal
import os
import sys
import zlib
from typing import Any, NamedTuple

from reflect_build.delivery.trust import Trusted

SHELF = 32  # lessons are stored so many together
Cue = tuple[str, int, str]  # text that any match must hold, the lesson's number, and what to match


class Entry(NamedTuple):
    key: str
    words: str
    page: str
    triggers: str  # or its guards, as written


class Index:
    """Named parts, each unpacked only if a call needs it. `indexing` says what they hold."""

    def __init__(self, packed: bytes) -> None:
        view = memoryview(packed)
        start = 4 + int.from_bytes(view[:4])
        self._places, size = marshal.loads(view[4:start])
        self._body = view[start:]
        self._parts: dict[str, Any] = {}
        if len(self._body) != size:
            raise EOFError

    @staticmethod
    def pack(parts: dict[str, Any]) -> bytes:
        places, body = {}, bytearray()
        for name, part in parts.items():
            places[name] = len(body)
            body += marshal.dumps(part)
        head = marshal.dumps((places, len(body)))
        return len(head).to_bytes(4) + head + body

    def part(self, name: str) -> Any:
        if name not in self._parts:
            self._parts[name] = marshal.loads(self._body[self._places[name] :])
        return self._parts[name]

    def cues(self, kind: str) -> list[Cue]:
        found: list[Cue] = self.part(kind)
        return found

    def lesson(self, number: int) -> Entry:
        return Entry(*self.part(f"lessons {number // SHELF}")[number % SHELF])


def index_of(project: Trusted) -> Index:
    name = zlib.crc32(os.fsencode(f"{project.root} {sys.version} {__file__}"))
    path = os.path.join(project.folder, f"index-{name:08x}")
    try:
        with open(path, "rb") as file:
            kept = Index(file.read())
        if kept.part("stamps") == stamps_of(kept.part("watched")):
            return kept
    except (OSError, ValueError, EOFError, TypeError, KeyError):
        pass
    from reflect_build.delivery.hook.indexing import make_index

    return make_index(project, path)


def stamps_of(paths: list[bytes]) -> list[int]:
    stamps = []
    for path in paths:
        try:
            status = os.stat(path)
            stamps.append(status.st_mtime_ns + status.st_ctime_ns + status.st_size)
        except OSError:
            stamps.append(0)
    return stamps
