"""What each agent's `headless.py` provides, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import msgspec

Json = dict[str, Any]


class UnusableError(Exception):
    """The message follows the agent's name, and gives the cause and the next step."""


class UnsafeVersionError(UnusableError):
    def __init__(self, lack: str) -> None:
        super().__init__(
            f"was not used, because this version does not take what makes it safe ({lack})."
            " Update it and reflect-build, or choose another --agent."
        )


class FailedError(Exception):
    """The message is the program's own, from which the caller works out the cause."""


class Owner(NamedTuple):
    home: Path  # the agent's
    project_folders: tuple[Path, ...]  # from the project's root down to the working folder
    model: str | None
    environment: Mapping[str, str]


class Prompt(NamedTuple):
    instructions: str
    material: str  # with no `@` or `$`
    schema: Mapping[str, object]


class Reply(NamedTuple):
    text: str
    input_tokens: int | None = None  # cached ones included
    output_tokens: int | None = None
    cut_off: bool = False


class Output(NamedTuple):
    status: int
    stdout: str
    stderr: str


class Room(Protocol):
    """Runs the program in a new, empty folder, which is deleted afterwards."""

    beside: Path  # a private folder for whatever else the program needs, deleted too

    def file(self, name: str, text: str) -> str:
        """Write it under `beside`, and return its path."""

    def run(self, *words: str, stdin: str = "", variables: Mapping[str, str] = ...) -> Output:
        """An empty variable is unset."""


class Recipe(ABC):
    """Making one reads the owner's settings, runs nothing, and may raise `UnusableError`."""

    provider: str
    login: str
    also_sent: tuple[Path, ...] = ()
    how_to_log_in: str

    def __init__(self, owner: Owner) -> None:
        self.owner = owner

    @abstractmethod
    def check(self, room: Room) -> None:
        """Once, before anything is sent: does this version take what makes it safe?"""

    @abstractmethod
    def ask(self, room: Room, prompt: Prompt) -> Reply: ...


def succeeded(done: Output) -> Output:
    if done.status:
        raise FailedError(done.stderr or done.stdout or f"exit status {done.status}")
    return done


def objects_in(text: str) -> list[Json]:
    """Of JSON lines, among which a program may print anything."""
    found = []
    for line in text.split("\n"):
        try:
            found.append(msgspec.json.decode(line, type=Json))
        except (ValueError, msgspec.DecodeError):
            continue
    return found
