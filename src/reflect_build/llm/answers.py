"""Answers that were paid for. They are state, not cache, and each lists the sessions it quotes."""

import hashlib
import json
from collections.abc import Collection
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from reflect_build.agents.threads import redact_json
from reflect_build.llm.chat import Question
from reflect_build.records.stored import DamagedError, NewerFormatError, decode_stored
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import private_folder, replace_file
from reflect_build.system.set_aside import redact_set_aside
from reflect_build.text.redact import redact

FORMAT = 1


class _Kept(Struct):
    format: int
    sessions: list[str]
    text: str


class Answers:
    """Those of one answerer."""

    def __init__(self, settings: Settings, answerer: str) -> None:
        self._folder = _folder(settings)
        self._answerer = _digest(answerer)[:8]

    def to(self, question: Question) -> str | None:
        kept = _read(self._file(question))
        return _redacted(kept).text if kept else None

    def marks(self) -> set[str]:
        """Of the questions that were answered."""
        return {file.name.split(".")[1] for file in self._folder.glob(f"{self._answerer}.*.json")}

    def keep(self, question: Question, text: str) -> None:
        kept = _Kept(FORMAT, sorted(set(question.sessions)), text)
        private_folder(self._folder.parent)
        self._folder.mkdir(exist_ok=True)
        replace_file(self._file(question), msgspec.json.encode(kept), durable=True)

    def drop(self, question: Question) -> None:
        """It was of no use, so the question can be asked again."""
        self._file(question).unlink(missing_ok=True)

    def _file(self, question: Question) -> Path:
        return self._folder / f"{self._answerer}.{question.mark}.{key_of(question)}.json"


def key_of(question: Question) -> str:
    return question.key or _digest(question.instructions, question.material, *question.sessions)


def sessions_quoted(settings: Settings) -> set[str]:
    answers = filter(None, map(_read, _folder(settings).glob("*")))
    return {session for kept in answers for session in kept.sessions}


def forget_answers(settings: Settings, sessions: Collection[str]) -> None:
    """One that cannot be read may quote anything, so it goes too."""
    for file in _folder(settings).glob("*"):
        if (kept := _read(file)) is None or any(name in sessions for name in kept.sessions):
            file.unlink()


def redact_answers(settings: Settings) -> None:
    for file in _folder(settings).glob("*"):
        if (kept := _read(file)) is None:
            redact_set_aside(file)
        elif (clean := _redacted(kept)) != kept:
            replace_file(file, msgspec.json.encode(clean), durable=True)


def _redacted(kept: _Kept) -> _Kept:
    try:
        value = json.loads(kept.text)
    except (ValueError, RecursionError):
        return replace(kept, text=redact(kept.text))
    return kept if (clean := redact_json(value)) == value else replace(kept, text=json.dumps(clean))


def _folder(settings: Settings) -> Path:
    return settings.state / "answers"


def _digest(*parts: str) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]


def _read(file: Path) -> _Kept | None:
    try:
        kept: _Kept = decode_stored(file.read_bytes(), _Kept, FORMAT, file)
    except (OSError, DamagedError, NewerFormatError):
        return None
    return kept
