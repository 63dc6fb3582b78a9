"""Which projects the hook may speak in. The record is the user's, out of a clone's reach.

The hook loads this on every call, so paths are strings: `pathlib` would take a tenth of its time.
"""

import json
import os
import sys
import zlib
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from reflect_build.settings.resolve import Settings, StrPath

_RECORD = "trust.json"


class Trusted(NamedTuple):
    root: str  # in the worktree that was asked about
    home: str  # the same folder in the main checkout
    folder: str  # where the hook keeps what it knows of this project
    wiki: str  # if `connect` was given another than the settings name; relative if it can be
    refresh: bool = True  # a plugin, or a file in home, may ask on behalf of another project


def trust(settings: "Settings", *, refresh: bool = True) -> None:
    from pathlib import Path

    from reflect_build.settings.resolve import load_settings
    from reflect_build.system.disk import replace_file

    root, wiki = settings.root, settings.wiki
    home = home_of(root)
    chosen = str(wiki.relative_to(root) if wiki.is_relative_to(root) else wiki)
    record = {"root": home, "wiki": "" if load_settings(root).wiki == wiki else chosen}
    folder = Path(folder_of(root))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    content = json.dumps(record | {"refresh": refresh}).encode()
    if not (folder / _RECORD).is_file() or (folder / _RECORD).read_bytes() != content:
        replace_file(folder / _RECORD, content)  # its time says since when


def distrust(settings: "Settings") -> None:
    """The firings stay, as part of history."""
    if is_trusted(settings.root):
        os.remove(os.path.join(folder_of(settings.root), _RECORD))


def is_trusted(root: "StrPath") -> bool:
    return trusted_at(os.path.realpath(root)) is not None


def trusted_since(root: "StrPath") -> float | None:
    return os.path.getmtime(os.path.join(folder_of(root), _RECORD)) if is_trusted(root) else None


def trusted_at(root: str) -> Trusted | None:
    home = home_of(root)
    folder = _folder_for(home)
    try:
        with open(os.path.join(folder, _RECORD), "rb") as file:
            record = json.load(file)
    except (FileNotFoundError, NotADirectoryError):
        return None
    found = Trusted(root, home, folder, record["wiki"], record.get("refresh", True))
    return found if record["root"] == home else None


def trusted_around(working_folder: str) -> Trusted | None:
    """A repository of its own inside a trusted project is another project. A submodule is not."""
    for folder in _upwards(os.path.realpath(working_folder)):
        if found := trusted_at(folder):
            return found
        if os.path.isdir(os.path.join(folder, ".git")):
            break
    return None


def folder_of(root: "StrPath") -> str:
    return _folder_for(home_of(root))


def hooks_folder() -> str:
    """Beside the history. A relative XDG_DATA_HOME would lie in whichever project is open."""
    base = os.environ.get("XDG_DATA_HOME", "")
    if not os.path.isabs(base):
        usual = {"darwin": "~/Library/Application Support", "win32": "~/AppData/Local"}
        base = os.path.expanduser(usual.get(sys.platform, "~/.local/share"))
    return os.path.join(base, "reflect-build", "hooks")


def home_of(root: "StrPath") -> str:
    """The folder's counterpart in the main checkout, found without running git."""
    root = os.path.realpath(root)
    for top in _upwards(root):
        if os.path.lexists(os.path.join(top, ".git")):
            return (_main_checkout(top) or top) + root[len(top) :]
    return root


def _main_checkout(top: str) -> str:
    """Anyone can write a `.git` file, so the repository must name this worktree in return."""
    try:
        entry = _linked(top, ".git")
        is_listed = os.path.dirname(_linked(entry, "gitdir")) == top
    except (OSError, ValueError):
        return ""
    worktrees = os.path.dirname(entry)
    if not is_listed or os.path.basename(worktrees) != "worktrees":
        return ""
    return os.path.dirname(worktrees).removesuffix(f"{os.sep}.git")


def _linked(folder: str, name: str) -> str:
    if not os.path.isfile(path := os.path.join(folder, name)):
        raise FileNotFoundError(path)
    with open(path, "rb") as file:
        target = os.fsdecode(file.readline(5000)).removeprefix("gitdir:").strip()
    return os.path.realpath(os.path.join(folder, target))


def _folder_for(home: str) -> str:
    name = "".join(filter(str.isalnum, os.path.basename(home)))[:40]
    return os.path.join(hooks_folder(), f"{name}-{zlib.crc32(os.fsencode(home)):08x}")


def _upwards(folder: str) -> list[str]:
    parent = os.path.dirname(folder)
    return [folder] if parent == folder else [folder, *_upwards(parent)]
