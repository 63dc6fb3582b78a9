"""Answers to previews. Each write adds a file that goes into git, so branches never collide.

The user's data folder has a copy of each file that they wrote, so that their answers hold on
every branch and worktree. Claims and sessions appear only as hashes.
"""

import hashlib
import os
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from reflect_build.records.findings import Ruling
from reflect_build.records.problems import Diagnostic, ReflectError, reason_of
from reflect_build.records.stored import DamagedError, decode_stored
from reflect_build.sessions.project import Project
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import private_folder, real_path, replace_file
from reflect_build.system.identity import git_author
from reflect_build.text.encoding import encoding_of
from reflect_build.text.plain import fingerprint
from reflect_build.wiki.writing.writer import Change, read_if_present

FORMAT = 1


class _Line(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="event"):
    format: int
    at: datetime
    run: str
    by: str = ""  # an author's key. Once read, it is empty unless it is a teammate's


class Decision(_Line, frozen=True, kw_only=True, tag="decision"):
    ruling: Ruling
    finding: str
    evidence: str = ""  # hash of a built-in finding's quote, which outlasts changes to its wording
    twins: tuple[str, ...] = ()  # the ids of findings that were merged into it
    page: str = ""

    @property
    def who_struck_it(self) -> str:
        return f"{'a teammate' if self.by else 'you'} struck it on {self.at.date()}"


class Review(_Line, frozen=True, kw_only=True, tag="review"):
    sessions: dict[str, int]  # each session's last line, so that one that grows is swept again


class Decisions:
    def __init__(self, settings: Settings) -> None:
        self.author = git_author(settings.root)
        self._folder = real_path(settings.decisions_folder)
        repository = hashlib.sha256(os.fsencode(Project(settings.root).home)).hexdigest()[:16]
        self._own_folder = settings.own_decisions / repository
        self._mine: dict[str, Decision] = {}
        self._anyones: dict[str, Decision] = {}  # only approvals and strikes speak for the team
        self._reviewed: dict[str, int] = {}
        self.retracted: set[str] = set()  # struck after this person approved it
        self.not_checked_out: set[Decision] = set()  # known only from this person's copy
        for line in _lines_in(settings.decisions):  # the first release's, which names sessions
            self._take(_with_hashes(line))
        own, here = _files_in(self._own_folder), _files_in(self._folder)
        files = own | here
        self._last = max(map(_number, files), default=0)
        for name in sorted(files, key=lambda name: (_number(name), name)):
            for line in _lines_in(files[name]):
                is_mine = name in own or (self.author and line.by == self.author.key)
                self._take(taken := replace(line, by="") if is_mine else line)
                if name not in here and isinstance(taken, Decision):
                    self.not_checked_out.add(taken)

    def reviewed(self, session: str) -> int:
        """The last line that this person has reviewed."""
        return self._reviewed.get(fingerprint(session), 0)

    def about(
        self, finding: str, evidence: str = "", *, is_personal: bool = False
    ) -> Decision | None:
        """A teammate has no say on a personal finding."""
        mine, anyones = (
            latest.get(finding) or latest.get(f"evidence:{evidence}")
            for latest in (self._mine, {} if is_personal else self._anyones)
        )
        return anyones if anyones and anyones.ruling == "struck" else mine or anyones

    def with_added(self, lines: Sequence[Decision | Review], run: str) -> Change:
        """Numbered past every file in sight, as clocks cannot be trusted to order them."""
        by = self.author.key if self.author else ""
        content = _encoded([replace(_with_hashes(line), by=by) for line in lines])
        return Change(self._folder / f"{self._last + 1:06}-{run}.jsonl", None, content)

    def keep_own_copy(self, written: Change) -> list[Diagnostic]:
        """Once it is written. The writer takes the copy back when it undoes the write."""
        try:
            private_folder(self._own_folder.parent)
            self._own_folder.mkdir(exist_ok=True)
            replace_file(self._own_folder / written.path.name, written.after or b"", durable=True)
        except OSError as error:
            cause = f"cannot be written: {reason_of(error)}. This answer holds only on this branch."
            return [Diagnostic(str(self._own_folder), None, cause)]
        return []

    def _take(self, line: Decision | Review) -> None:
        if isinstance(line, Review):
            self._reviewed |= {} if line.by else line.sessions
            return
        ids, earlier = (line.finding, *line.twins), self._mine.get(line.finding)
        if line.ruling == "struck" and earlier and earlier.ruling == "approved":
            self.retracted.update(ids)
        elif line.ruling != "struck" and not line.by:
            self.retracted.difference_update(ids)
        keys = (*ids, f"evidence:{line.evidence}") if line.evidence else ids
        for key in keys:
            if not line.by:
                self._mine[key] = line
            if line.ruling in ("approved", "struck"):
                self._anyones[key] = line
            elif (said := self._anyones.get(key)) and said.by == line.by:
                del self._anyones[key]  # they have changed their mind


def forget_reviews(settings: Settings, sessions: Collection[str]) -> None:
    """From this person's copies, for every repository."""
    keys = set(map(fingerprint, sessions))
    for file in settings.own_decisions.glob("*/*.jsonl"):
        if not any(key.encode() in file.read_bytes() for key in keys):
            continue
        lines = [
            replace(line, sessions={k: n for k, n in line.sessions.items() if k not in keys})
            if isinstance(line, Review)
            else line
            for line in _lines_in(file)
        ]
        if kept := [line for line in lines if isinstance(line, Decision) or line.sessions]:
            replace_file(file, _encoded(kept), durable=True)
        else:
            file.unlink()


def _with_hashes(line: Decision | Review) -> Decision | Review:
    if isinstance(line, Decision):
        return line
    return replace(line, sessions={fingerprint(name): n for name, n in line.sessions.items()})


def _encoded(lines: Sequence[Decision | Review]) -> bytes:
    return msgspec.json.Encoder().encode_lines(lines)


def _files_in(folder: Path) -> dict[str, Path]:
    return {file.name: file for file in folder.glob("[0-9]*.jsonl") if file.is_file()}


def _number(name: str) -> int:
    digits = name.partition("-")[0]
    return int(digits) if digits.isdecimal() else 0


def _lines_in(path: Path) -> Iterator[Decision | Review]:
    content = read_if_present(path) or b""
    if not (encoding := encoding_of(content)).startswith("utf-8"):
        raise ReflectError(f"is saved as {encoding.upper()}", "Save it as UTF-8.", path)
    for number, line in enumerate(content.removeprefix(b"\xef\xbb\xbf").split(b"\n"), 1):
        if line.strip():
            yield _decoded(line, f"{path}:{number}")


def _decoded(line: bytes, place: str) -> Decision | Review:
    try:
        decoded: Decision | Review = decode_stored(line, Decision | Review, FORMAT, place)
    except DamagedError as error:
        if line.startswith((b"<<<<<<<", b"=======", b">>>>>>>")):
            advice = "Keep both sides and delete the markers."
            raise ReflectError("holds a merge conflict", advice, place) from error
        advice = "Repair or delete that line, or restore the file from git."
        raise ReflectError(str(error), advice, place) from error
    return decoded
