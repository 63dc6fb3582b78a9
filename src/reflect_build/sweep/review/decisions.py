"""The owner's answers, in a file that goes into git. Claims appear there only as hashes."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from reflect_build.records.findings import Ruling
from reflect_build.records.problems import ReflectError
from reflect_build.records.stored import DamagedError, decode_stored
from reflect_build.text.encoding import encoding_of
from reflect_build.wiki.writing.writer import Change, read_if_present

FORMAT = 1


class _Line(Struct, frozen=True, kw_only=True, tag_field="event"):
    format: int
    at: datetime
    run: str


class Decision(_Line, frozen=True, kw_only=True, omit_defaults=True, tag="decision"):
    ruling: Ruling
    finding: str
    evidence: str = ""  # hash of a built-in finding's quote, which outlasts changes to its wording
    twins: tuple[str, ...] = ()  # the ids of findings that were merged into it
    page: str = ""


class Review(_Line, frozen=True, kw_only=True, tag="review"):
    sessions: dict[str, int]  # each session's last line, so that one that grows is swept again


class Decisions:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._content = read_if_present(path)
        self._latest: dict[str, Decision] = {}
        self.reviewed: dict[str, int] = {}
        self.retracted: set[str] = set()  # struck after it was approved
        if not (encoding := encoding_of(self._content or b"")).startswith("utf-8"):
            raise ReflectError(f"is saved as {encoding.upper()}", "Save it as UTF-8.", path)
        lines = (self._content or b"").removeprefix(b"\xef\xbb\xbf").split(b"\n")
        for number, line in enumerate(lines, 1):
            if line.strip():
                self._take(self._decode(line, number))

    def about(self, finding: str, evidence: str = "") -> Decision | None:
        return self._latest.get(finding) or self._latest.get(f"evidence:{evidence}")

    def with_added(self, lines: Sequence[Decision | Review]) -> Change:
        content = self._content or b""
        newline = b"\r\n" if b"\r\n" in content else b"\n"
        gap = newline if content and not content.endswith(b"\n") else b""
        added = b"".join(msgspec.json.encode(line) + newline for line in lines)
        return Change(self._path.resolve(), self._content, content + gap + added)

    def _take(self, line: Decision | Review) -> None:
        if isinstance(line, Review):
            self.reviewed |= line.sessions
            return
        ids, earlier = (line.finding, *line.twins), self._latest.get(line.finding)
        if line.ruling != "struck":
            self.retracted.difference_update(ids)
        elif earlier and earlier.ruling == "approved":
            self.retracted.update(ids)
        self._latest |= dict.fromkeys(ids, line)
        if line.evidence:
            self._latest[f"evidence:{line.evidence}"] = line

    def _decode(self, line: bytes, number: int) -> Decision | Review:
        place = f"{self._path}:{number}"
        try:
            decoded: Decision | Review = decode_stored(line, Decision | Review, FORMAT, place)
        except DamagedError as error:
            if line.startswith((b"<<<<<<<", b"=======", b">>>>>>>")):
                advice = "Keep both sides and delete the markers."
                raise ReflectError("holds a merge conflict", advice, place) from error
            advice = "Repair or delete that line, or restore the file from git."
            raise ReflectError(str(error), advice, place) from error
        return decoded
