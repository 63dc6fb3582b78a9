"""Answers that were paid for. They are state, not cache, and each lists the sessions it quotes."""

import contextlib
import hashlib
from collections.abc import Collection
from pathlib import Path

import msgspec
from msgspec import Struct

from reflect_build.llm.chat import Question
from reflect_build.records.stored import DamagedError, NewerFormatError, decode_stored
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import private_folder, replace_file

FORMAT = 1


class _Kept(Struct):
    format: int
    sessions: list[str]
    text: str


class Answers:
    def __init__(self, settings: Settings, answerer: str) -> None:
        self._folder = _folder(settings)
        self._first_releases = settings.cache / "answers"
        self._answerer = answerer

    def to(self, question: Question) -> str | None:
        if kept := _read(self._file(question)):
            return kept.text
        with contextlib.suppress(OSError, ValueError):
            return self._first_releases_file(question).read_text("utf-8")
        return None

    def keep(self, question: Question, text: str) -> None:
        earlier = _read(file := self._file(question))
        sessions = sorted({*question.sessions, *(earlier.sessions if earlier else ())})
        if (kept := _Kept(FORMAT, sessions, text)) != earlier:
            private_folder(self._folder.parent)
            self._folder.mkdir(exist_ok=True)
            replace_file(file, msgspec.json.encode(kept), durable=True)
            self._first_releases_file(question).unlink(missing_ok=True)

    def _file(self, question: Question) -> Path:
        return self._folder / _name(self._answerer, question.instructions, question.material)

    def _first_releases_file(self, question: Question) -> Path:
        spelt = "Question(instructions={!r}, material={!r}, schema={!r})".format(*question)
        return self._first_releases / _name(self._answerer, spelt)


def forget_answers(settings: Settings, sessions: Collection[str]) -> None:
    """One that cannot be read may quote anything, so it goes too."""
    for file in _folder(settings).glob("*"):
        if (kept := _read(file)) is None or any(name in sessions for name in kept.sessions):
            file.unlink()


def _folder(settings: Settings) -> Path:
    return settings.state / "answers"


def _name(*parts: str) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:32] + ".json"


def _read(file: Path) -> _Kept | None:
    try:
        kept: _Kept = decode_stored(file.read_bytes(), _Kept, FORMAT, file)
    except (OSError, DamagedError, NewerFormatError):
        return None
    return kept
