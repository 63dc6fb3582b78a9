"""What `connect` has installed, and for which projects, since they share the files in home."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from reflect_build.delivery.trust import home_of, hooks_folder
from reflect_build.records.problems import ReflectError

Kind = Literal["hooks", "script", "skill", "exclude"]


class Part(Struct, frozen=True):
    kind: Kind
    path: str
    detail: str  # the place of hooks or a script, a skill's text, or a pattern for git


class Connection(Struct):
    project: str  # the main checkout, if `root` is in a worktree
    root: str
    agent: str
    python: str
    refresh: bool
    is_shared: bool
    parts: list[Part]


class Ledger(Struct):
    connections: list[Connection] = []  # the newest first
    made: set[str] = set()  # the files and folders that were not there
    kept: dict[str, list[str]] = {}  # by file, the owner's empty places in it; "" is all of it


def ledger_file() -> Path:
    return Path(hooks_folder()) / "connections.json"


def read_ledger() -> Ledger:
    try:
        return msgspec.json.decode(ledger_file().read_bytes(), type=Ledger)
    except FileNotFoundError:
        return Ledger()
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        advice = "Delete it, and run `reflect-build connect` again in each project."
        raise ReflectError(f"is damaged: {error}", advice, ledger_file()) from error


def agents_connected_to(root: Path) -> set[str]:
    """None if the ledger is damaged, which `connect` reports."""
    try:
        return {each.agent for each in read_ledger().connections if each.project == home_of(root)}
    except ReflectError:
        return set()
