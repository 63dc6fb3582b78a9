"""Which working folders count as this project: the root, below it, and its worktrees."""

import hashlib
import os
import re
import sys
import unicodedata
from functools import cache
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from reflect_build.agents.files import HASHED
from reflect_build.system.git import git_output

_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\")


class Project:
    def __init__(self, root: Path) -> None:
        checkouts = _checkouts(root)
        self.folders = checkouts if root in checkouts else [*checkouts, root]
        self.home = str(self.folders[0])  # the main checkout, which outlives its worktrees
        self._normalised = {normalise(str(folder)) for folder in self.folders}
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


def _checkouts(root: Path) -> list[Path]:
    """The root's counterpart in each worktree of its repository, the main checkout first."""
    listing, prefix = git_output(root, "worktree", "list", "--porcelain"), ""
    if listing:
        prefix = git_output(root, "rev-parse", "--show-prefix").rstrip("\n")
    tops = re.findall(r"(?m)^worktree (.+)$", listing)
    return [(Path(top) / prefix).resolve() for top in tops]
