"""Asking git. Where there is no git or no repository, the answer is that nothing is known."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path


def run_git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    command = ["git", "-C", str(folder), *arguments]
    return subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)


def git_output(folder: Path, *arguments: str) -> str:
    try:
        done = run_git(folder, *arguments)
    except OSError:
        return ""
    return os.fsdecode(done.stdout) if done.returncode == 0 else ""


def line_last_changed(file: Path, line: int) -> datetime | None:
    """None if git does not track the file. An uncommitted line changed just now."""
    options = ("--porcelain", "-w", "-M", f"-L{line},{line}")
    blame = git_output(file.parent, "blame", *options, "--", file.name)
    authored = re.search(r"(?m)^author-time (\d{1,10})$", blame)
    return datetime.fromtimestamp(int(authored[1]), UTC) if authored else None


def first_committed(file: Path) -> datetime | None:
    """Through renames. Git would also follow a page back to the one that it was copied from."""
    options = ("--follow", "--name-status", "--format=%at")
    log = git_output(file.parent, "log", *options, "--", file.name)
    changes = re.findall(r"(?m)^(\d{1,10})\n\n([A-Z])", log)
    added = next((time for time, how in changes if how in "AC"), changes and changes[-1][0])
    return datetime.fromtimestamp(int(added), UTC) if added else None


def versions_of(file: Path) -> Iterator[tuple[datetime, str]]:
    """Its committed texts, newest first. Each is fetched only when it is reached."""
    log = git_output(file.parent, "log", "--first-parent", "--format=%at %H", "--", file.name)
    for time, commit in re.findall(r"(?m)^(\d{1,10}) (\w+)$", log):
        text = git_output(file.parent, "show", f"{commit}:./{file.name}")
        yield datetime.fromtimestamp(int(time), UTC), text


def commits_touching(folder: Path) -> list[tuple[datetime, str]]:
    """Newest first, by when they were authored."""
    log = git_output(folder, "log", "--first-parent", "--format=%at %H", "--", ".")
    commits = re.findall(r"(?m)^(\d{1,10}) (\w+)$", log)
    return [(datetime.fromtimestamp(int(time), UTC), name) for time, name in commits]


def lines_in_commit(
    folder: Path, commit: str, words: Iterable[str]
) -> Iterator[tuple[str, int, str]]:
    """The file, number and text of each Markdown line below `folder` that held any of the words."""
    patterns = (argument for word in words for argument in ("-e", word))
    options = ("-I", "-i", "-n", "-z", "-F", "--no-color", "--no-column", "--no-full-name")
    for row in git_output(folder, "grep", *options, *patterns, commit, "--", "*.md").split("\n"):
        place, line, text = (*row.split("\0", 2), "", "")[:3]
        if line.isdecimal() and place.isprintable():
            yield place.removeprefix(f"{commit}:"), int(line), text[:2_000]
