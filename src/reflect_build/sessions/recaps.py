"""A model's recap of a session. It was paid for, so it is kept beside the session's digest."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from reflect_build.records.cards import Card
from reflect_build.records.problems import Diagnostic, ReflectError, reason_of
from reflect_build.records.session import Session
from reflect_build.records.stored import DamagedError, NewerFormatError, decode_stored
from reflect_build.sessions.history import digest_name
from reflect_build.sessions.redaction.stored import redacted_again
from reflect_build.system.disk import private_folder, replace_file
from reflect_build.text.redact import redact

FORMAT = 1
SUFFIX = ".recap"  # after the digest's whole name, by which `forget` finds a session's files
Topic = Literal["asked", "done", "went_wrong", "ended"]


class Cited(Struct, frozen=True):
    line: int
    quote: str


class Sentence(Struct, frozen=True):
    about: Topic
    text: str
    evidence: tuple[Cited, ...]


class Aside(Struct, frozen=True):
    """A detour: lines of the main transcript, both ends included."""

    first_line: int
    last_line: int
    reason: str


class Recap(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    by: str
    through: int  # the last line of work that the session had then
    title: str
    sentences: tuple[Sentence, ...]
    detours: tuple[Aside, ...] = ()
    is_outgrown: bool = False  # the session has gone on since, so its ending is left out


class Recaps:
    def __init__(self, history: Path) -> None:
        self._folder = history
        self.problems: list[Diagnostic] = []

    def file_of(self, session: Session | Card) -> Path:
        return self._folder / (digest_name(session.harness, session.id) + SUFFIX)

    def of(self, session: Session | Card) -> Recap | None:
        """As it was stored, which may no longer hold."""
        recap = self._read(self.file_of(session))
        return recap and redacted_again(recap)

    def held_for(self, cards: Iterable[Card]) -> list[Card]:
        names: set[str] = set()
        with contextlib.suppress(OSError):
            names = {name for name in os.listdir(self._folder) if name.endswith(SUFFIX)}  # noqa: PTH208
        return [card for card in cards if digest_name(card.harness, card.id) + SUFFIX in names]

    def titles(self, cards: Iterable[Card]) -> dict[str, str]:
        """By session, for those that have one."""
        recaps = ((card.id, self._read(self.file_of(card))) for card in self.held_for(cards))
        return {name: redact(recap.title) for name, recap in recaps if recap and recap.title}

    def keep(self, session: Session, recap: Recap) -> None:
        file = self.file_of(session)
        try:
            with contextlib.suppress(FileNotFoundError, DamagedError):
                decode_stored(file.read_bytes(), object, FORMAT, file)  # a later format is kept
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            private_folder(self._folder)
            replace_file(file, msgspec.json.encode(recap), durable=True)
        except OSError as error:
            cause = f"cannot keep a recap: {reason_of(error)}"
            raise ReflectError(cause, "Check its permissions, and run again.", file) from error

    def _read(self, file: Path) -> Recap | None:
        try:
            recap: Recap = decode_stored(file.read_bytes(), Recap, FORMAT, file)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except NewerFormatError:
            message = "was written by a newer reflect-build. Upgrade to read it."
        except (OSError, DamagedError) as error:
            message = f"cannot be read ({reason_of(error)}). `reflect-build recap` makes another."
        else:
            return recap
        self.problems.append(Diagnostic(str(file), None, message))
        return None
