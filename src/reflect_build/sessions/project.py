"""Which working folders count as this project: the root, below it, and its worktrees."""

import hashlib
import os
import re
import sys
import unicodedata
from functools import cache
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from reflect_build.agents.files import HASHED
from reflect_build.system.disk import read_small
from reflect_build.system.git import git_output

_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\")


class Project:
    def __init__(self, root: Path) -> None:
        tops, prefix = _checkouts(root)
        counterparts = [(top / prefix).resolve() for top in tops]
        self.folders = counterparts if root in counterparts else [*counterparts, root]
        self.home = str(self.folders[0])  # the main checkout, which outlives its worktrees
        self._normalised = {normalise(str(folder)) for folder in self.folders}
        self._tops = {normalise(str(top)) for top in tops}
        self.holds = cache(self._holds)

    def _holds(self, working_folder: str | None) -> bool:
        if not working_folder:
            return False
        if working_folder.startswith(HASHED):
            digests = (hashlib.sha256(os.fsencode(folder)).hexdigest() for folder in self.folders)
            return working_folder.removeprefix(HASHED) in digests
        folder = normalise(working_folder)
        for ancestor in (folder, *folder.parents):
            if ancestor in self._normalised:
                return True
            if ancestor in self._tops:
                return False  # a worktree inside the root, and in it a folder beside the root
            if os.path.isdir(ancestor / ".git"):  # noqa: PTH112 - never raises
                return False  # a repository of its own, even if it lies below ours
        return False


def normalise(folder: str) -> PurePath:
    """A path for comparing: links resolved, NFC, and case folded where the system ignores it."""
    if _WINDOWS_PATH.match(folder):
        return PureWindowsPath(unicodedata.normalize("NFC", os.path.normpath(folder)))
    if folder.startswith("/") and "\0" not in folder:
        folder = os.path.realpath(folder)
    folder = unicodedata.normalize("NFC", folder)
    return PurePosixPath(folder.lower() if sys.platform == "darwin" else folder)


def in_main_checkout(folder: str | None, home: str | None = None) -> str | None:
    """A worktree's folder as it is in the main checkout. One that has gone becomes `home`."""
    if not folder or not os.path.isabs(folder):  # noqa: PTH117 - it may be another system's
        return folder
    for top in (Path(folder), *Path(folder).parents):
        if main := _main_checkout_of(top):
            return str(main / Path(folder).relative_to(top))
        if os.path.exists(top / ".git"):  # noqa: PTH110 - never raises
            break
    return folder if not home or os.path.isdir(folder) else home  # noqa: PTH112


def _main_checkout_of(worktree: Path) -> Path | None:
    """Read from the disk, as asking git about every folder in the history would take seconds."""
    if not os.path.isfile(worktree / ".git"):  # noqa: PTH113
        return None
    try:
        link = os.fsdecode(read_small(worktree / ".git")).removeprefix("gitdir: ").strip()
    except OSError:
        return None
    own = Path(os.path.normpath(worktree / link))
    if own.parent.name != "worktrees":
        return None  # a submodule
    store = own.parent.parent
    return store.parent if store.name == ".git" else _checkout_using(store) or store


@cache
def _checkout_using(store: Path) -> Path | None:
    """A submodule's files are apart from its store. A bare repository has none."""
    top = git_output(store, "config", "--local", "core.worktree").rstrip("\n")
    return Path(os.path.normpath(store / top)) if top else None


def _checkouts(root: Path) -> tuple[list[Path], str]:
    """The top of each worktree of its repository, the main one first, and the root's path in it."""
    listing = git_output(root, "worktree", "list", "--porcelain")
    if not (tops := [Path(top) for top in re.findall(r"(?m)^worktree (.+)$", listing)]):
        return [], ""
    if not (tops[0] / ".git").exists() and (checkout := _checkout_using(tops[0])):
        tops[0] = checkout
    return tops, git_output(root, "rev-parse", "--show-prefix").rstrip("\n")
