"""The state that a git working tree is in, and what git holds of the files in it."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from reflect_build.system.git import git_output, literal, run_git

# What git keeps in its folder while it waits for the owner. A rebase also picks and merges.
_UNDER_WAY = {
    "rebase-merge": "a rebase",
    "rebase-apply/applying": "`git am`",
    "rebase-apply": "a rebase",
    "MERGE_HEAD": "a merge",
    "SQUASH_MSG": "a squash merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "sequencer": "a cherry-pick or revert",
    "BISECT_LOG": "a bisection",
}


class Checkout(NamedTuple):
    top: Path
    git_folder: Path  # a linked worktree has its own

    @property
    def branch(self) -> str:
        """Empty if HEAD is detached."""
        name = git_output(self.top, "branch", "--show-current").strip()
        return os.fsencode(name).decode(errors="replace")

    @property
    def under_way(self) -> str:
        return next((what for n, what in _UNDER_WAY.items() if (self.git_folder / n).exists()), "")

    def name(self, file: Path) -> str:
        return file.relative_to(self.top).as_posix()

    def held(self, file: Path, commit: str = "") -> bytes | None:
        """The file in that commit, or else in the index."""
        done = run_git(self.top, "cat-file", "blob", f"{commit}:./{self.name(file)}")
        return None if done.returncode else done.stdout

    def unmerged_log(self, path: Path, *options: str) -> str:
        """What the local and fetched commits that HEAD lacks have done to a file or folder."""
        commits = ("--branches", "--remotes", "^HEAD", "--format=", "--no-renames")
        return git_output(self.top, "log", *commits, *options, "--", literal(path))


def checkout_of(path: Path) -> Checkout | None:
    """The innermost, such as a submodule. The path need not exist yet."""
    found = git_output(_nearest_folder(path), "rev-parse", "--show-toplevel", "--absolute-git-dir")
    if len(lines := found.split("\n")) != 3:
        return None
    top = Path(lines[0]).resolve()
    return Checkout(top, Path(lines[1])) if path.is_relative_to(top) else None


def by_checkout(files: Iterable[Path]) -> dict[Checkout, list[Path]]:
    """Files in no repository are left out."""
    folders = {file: _nearest_folder(file) for file in files}
    checkouts = {folder: checkout_of(folder) for folder in set(folders.values())}
    grouped: dict[Checkout, list[Path]] = {}
    for file, folder in folders.items():
        if checkout := checkouts[folder]:
            grouped.setdefault(checkout, []).append(file)
    return grouped


def remote_of(folder: Path) -> str:
    """The address of `origin`, or else of the first remote."""
    lines = git_output(folder, "config", "--get-regexp", r"^remote\..*\.url$").splitlines()
    first = min(lines, key=lambda line: not line.startswith("remote.origin."), default="")
    return plain_address(first.partition(" ")[2])


def plain_address(remote: str) -> str:
    """`host/owner/name`, the same over SSH and HTTPS, and with no login."""
    address = re.sub(r"^(?:[\w+]+://)?(?:.*@)?", "", remote.strip().lower())
    return re.sub(r":(?:\d+/|/)?", "/", address, count=1).rstrip("/").removesuffix(".git")


def commits_held(folder: Path, commits: Iterable[str]) -> set[str]:
    """`--missing` keeps a partial clone from fetching the others."""
    asked = "".join(f"{each}\n" for each in commits if re.fullmatch(r"[0-9a-f]{40,64}", each))
    query = ("rev-list", "--no-walk", "--missing=allow-any", "--ignore-missing", "--stdin")
    return (
        set(run_git(folder, *query, stdin=asked.encode()).stdout.decode().split())
        if asked
        else set()
    )


def _nearest_folder(path: Path) -> Path:
    return next(filter(os.path.isdir, (path, *path.parents)), path)
