"""Sessions that share one file, such as a database.

Each is a transcript at `FILE/ID.jsonl`, as if the file were a folder, with a stamp and lines of its
own. Whatever looks at a transcript from outside its reader does so through these functions.
"""

import os
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from reflect_build.agents.jsonl import numbered_lines
from reflect_build.agents.table import AGENTS
from reflect_build.records.problems import Diagnostic, ReflectError
from reflect_build.system.unchanged import FileStamp, stamp_of


class Store(Protocol):
    def holds_sessions(self, file: str) -> bool:
        """From its name and first bytes."""

    def members(self, file: str) -> list[str]:
        """Their paths. A `ReflectError` if the file cannot be read."""

    def stamp(self, member: str) -> FileStamp | None:
        """It changes only with that session."""

    def lines(self, member: str) -> Iterator[tuple[int, bytes]]:
        """As JSON, with numbers that last as the session grows. It may raise `OSError`."""


def store_in(file: str) -> Store | None:
    names = (agent.store for agent in AGENTS.values() if agent.store and os.path.isfile(file))  # noqa: PTH113
    stores = (cast(Store, import_module(name)) for name in names)
    return next((store for store in stores if store.holds_sessions(file)), None)


def members_of(files: Iterable[str], problems: list[Diagnostic]) -> Iterator[str]:
    for file in files:
        try:
            yield from store.members(file) if (store := store_in(file)) else ()
        except ReflectError as error:
            problems.append(Diagnostic(error.path, None, error.message))


def transcript_stamp(path: Path | str) -> FileStamp | None:
    """None if it has gone."""
    return stamp_of(path) or (store.stamp(str(path)) if (store := _holder_of(path)) else None)


def transcript_lines(path: Path | str) -> Iterator[tuple[int, bytes]]:
    store = _holder_of(path)
    return store.lines(str(path)) if store else numbered_lines(path)


def _holder_of(path: Path | str) -> Store | None:
    return store_in(str(path).rpartition(os.sep)[0])
