"""Which working folders count as this project: the root, below it, its worktrees, its old paths."""

import contextlib
import hashlib
import json
import ntpath
import os
import posixpath
import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import NamedTuple

import msgspec

from reflect_build.agents.files import HASHED, TranscriptFile, hyphenated
from reflect_build.system.checkouts import commits_held, remote_of
from reflect_build.system.disk import read_small, replace_file
from reflect_build.system.git import git_output
from reflect_build.text.patterns.lazy import regex

_WORKTREES_FOLDER = regex(r"(?i)(?:^|/)\.|worktree")  # and not a subfolder since deleted
_WINDOWS_PATH = regex(r"[A-Za-z]:[\\/]|\\\\")
_LONG_FORM = regex(r"^[\\/]{2}[?.][\\/](?:UNC([\\/]))?", re.IGNORECASE)
_MOUNTED_DRIVE = regex(r"^(?:/mnt|/cygdrive)?/([A-Za-z]):?(?:/|$)")  # WSL, Cygwin, Git Bash
_WSL_SHARE = regex(r"[\\/]{2}wsl(?:\$|\.localhost)[\\/]([^\\/]+)", re.IGNORECASE)
_SIGHTINGS = ".repositories"


class Sighting(NamedTuple):
    """What git said in a folder, which can tell whose it was after it has gone."""

    remote: str
    commit: str
    prefix: str = ""


class Project:
    def __init__(self, root: Path, moved: Mapping[str, Path] | None = None) -> None:
        tops, self._prefix = _checkouts(root)
        counterparts = [(top / self._prefix).resolve() for top in tops]
        self.folders = counterparts if root in counterparts else [*counterparts, root]
        self.home = str(self.folders[0])  # the main checkout, which outlives its worktrees
        self._root = root
        self._normalised = {normalise(str(folder)) for folder in self.folders}
        self._tops = {normalise(str(top)) for top in tops}
        self._aliases = {_abroad(str(folder)): folder for folder in self.folders}
        self._aliases |= {_abroad(old): new for old, new in (moved or {}).items()}
        self._former: set[str] = set()  # ours, though what lay below them may not be
        self.holds, self.is_at = cache(self._holds), cache(self._is_at)

    def recognise(self, files: Iterable[TranscriptFile], history: Path) -> None:
        """Take in each folder that has gone, if all that was recorded there was this repository."""
        seen: dict[str, set[Sighting]] = defaultdict(set)
        for file in files:
            if file.project and (file.repository or file.commit):
                # It does not say how deep in its repository the folder lay.
                is_within = f"/{self._prefix}" in f"{file.project}/".replace("\\", "/")
                seen[file.project].add(
                    Sighting(file.repository, file.commit, self._prefix * is_within)
                )
        noted = _sightings(history)
        for folder, sighting in noted.items():
            seen[folder].add(sighting)
        gone = {folder: each for folder, each in seen.items() if _has_gone(folder)}
        held = commits_held(self._root, (s.commit for each in gone.values() for s in each))

        def is_ours(then: Sighting) -> bool:
            # A fork, or a copy of a template, shares commits with another project.
            is_same = (
                _same_remote(then.remote, self._remote) if then.remote else then.commit in held
            )
            return is_same and then.prefix == self._prefix

        self._former = {folder for folder, each in gone.items() if all(map(is_ours, each))}
        self._aliases = {_abroad(f): self._root for f in noted if f in self._former} | self._aliases
        self.holds.cache_clear()
        self.is_at.cache_clear()

    def note_sighting(self, history: Path) -> None:
        commit = git_output(self._root, "rev-parse", "--verify", "--quiet", "HEAD").strip()
        noted, now = _sightings(history), Sighting(self._remote, commit, self._prefix)
        new = dict.fromkeys(map(str, self.folders), now)
        if (now.remote or commit) and noted | new != noted and history.is_dir():
            with contextlib.suppress(OSError):
                replace_file(history / _SIGHTINGS, json.dumps(noted | new).encode())

    @cached_property
    def _remote(self) -> str:
        return remote_of(self._root)

    def has_moved_in(self, file: TranscriptFile) -> bool:
        """Whether the owner refiled it, where an agent keeps a folder named for each project."""
        filed = file.path.rsplit(os.sep, 2)[-2]
        is_refiled = filed in self._names and file.project and hyphenated(file.project) != filed
        return bool(is_refiled and _has_gone(file.project or ""))

    @cached_property
    def _names(self) -> set[str]:
        return {hyphenated(str(folder)) for folder in self.folders}

    def _here(self, folder: str) -> str:
        """As this system would spell it today."""
        path = _abroad(folder)
        for old in (path, *path.parents):
            # Where both exist, /c/shop and /mnt/c/shop are two folders.
            if old in self._aliases and not (isinstance(old, PureWindowsPath) and _exists(folder)):
                return str(self._aliases[old].joinpath(*path.parts[len(old.parts) :]))
        return folder

    def _is_at(self, folder: str | None) -> bool:
        """Whether that is the root, or once was."""
        return bool(folder and normalise(self._here(folder)) in self._normalised)

    def _holds(self, working_folder: str | None) -> bool:
        if not working_folder:
            return False
        if working_folder.startswith(HASHED):
            names = (*map(str, self.folders), *self._former)
            digests = (hashlib.sha256(os.fsencode(name)).hexdigest() for name in names)
            return working_folder.removeprefix(HASHED) in digests
        if working_folder in self._former:
            return True
        folder = normalise(self._here(working_folder))
        if not any(map(folder.is_relative_to, self._normalised)):
            return False
        for ancestor in (folder, *folder.parents):
            if ancestor in self._normalised:
                return True
            if ancestor in self._tops:
                return False  # a worktree inside the root, and in it a folder beside the root
            if os.path.isdir(ancestor / ".git"):  # noqa: PTH112 - never raises
                return False  # a repository of its own, even if it lies below ours
        return False


def _abroad(folder: str) -> PurePath:
    """One spelling for a folder that Windows, WSL and Git Bash each name in their own way."""
    folder = _LONG_FORM.sub(r"\1\1", unicodedata.normalize("NFC", folder))
    share = _WSL_SHARE.match(folder)
    if share and os.environ.get("WSL_DISTRO_NAME", share[1]).lower() == share[1].lower():
        folder = folder[share.end() :].replace("\\", "/")
    folder = _MOUNTED_DRIVE.sub(r"\1:/", folder)
    if _WINDOWS_PATH.match(folder):
        return PureWindowsPath(ntpath.normpath(folder))
    return PurePosixPath(posixpath.normpath(folder))


def _exists(folder: str) -> bool:
    return folder.startswith("/") and os.path.isdir(folder)  # noqa: PTH112


def _has_gone(folder: str) -> bool:
    """And is not just a deleted part of a checkout that is still there."""
    if folder.startswith(HASHED) or os.path.exists(folder):  # noqa: PTH110
        return False
    above = Path(folder).parents if os.path.isabs(folder) else ()  # noqa: PTH117
    return not any(os.path.exists(top / ".git") for top in above if top != Path.home())  # noqa: PTH110


def _same_remote(recorded: str, ours: str) -> bool:
    """Copilot CLI leaves out the host."""
    return recorded == ours or f"github.com/{recorded}" == ours


def _sightings(history: Path) -> dict[str, Sighting]:
    try:
        return msgspec.convert(json.loads(read_small(history / _SIGHTINGS)), dict[str, Sighting])
    except (OSError, ValueError, msgspec.ValidationError):
        return {}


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
        return home if home and _WINDOWS_PATH.match(folder or "") else folder
    for top in (Path(folder), *Path(folder).parents):
        if os.path.exists(top / ".git"):  # noqa: PTH110 - never raises
            if main := _main_checkout_of(top):
                return str(main / Path(folder).relative_to(top))
            break
    if not home or os.path.isdir(folder):  # noqa: PTH112
        return folder
    if not Path(folder).is_relative_to(home):
        return home
    return home if _WORKTREES_FOLDER.search(Path(folder).relative_to(home).as_posix()) else folder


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
