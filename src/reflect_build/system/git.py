"""Asking git. Where there is no git or no repository, the answer is that nothing is known."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from subprocess import PIPE
from time import monotonic
from typing import NamedTuple

from reflect_build.records.problems import reason_of

QUERY_LIMIT_S = 60
_TIME_TO_STOP_S = 5
# A signature's report would come between our lines, and `status` need not take the index lock.
_GIT = ("git", "--no-optional-locks", "-c", "log.showSignature=false")
# These read no history, so if one runs out of time, git itself is stuck: leave it for a while.
_INSTANT = ("config", "rev-parse", "worktree")
_PAUSE_S = 600
_stalls: list[float] = []


def run_git(
    folder: Path, *arguments: str, stdin: bytes = b"", limit_s: float | None = None
) -> subprocess.CompletedProcess[bytes]:
    """A git that is missing, or that runs out of time, has failed like any other."""
    command, limit_s = [*_GIT, "-C", str(folder), *arguments], limit_s or QUERY_LIMIT_S
    why = f"it did not finish in {limit_s:g} seconds"
    if _stalls and monotonic() < _stalls[-1] + _PAUSE_S:
        return subprocess.CompletedProcess(command, 1, b"", why.encode())
    try:
        with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE) as git:
            try:
                output, errors = git.communicate(stdin, limit_s)
            finally:
                _stop(git)
        return subprocess.CompletedProcess(command, git.returncode, output, errors)
    except subprocess.TimeoutExpired:
        if arguments[0] in _INSTANT:
            _stalls.append(monotonic())
    except (OSError, ValueError) as error:  # the second for a NUL in an argument
        why = reason_of(error)
    return subprocess.CompletedProcess(command, 1, b"", why.encode(errors="replace"))


def _stop(git: subprocess.Popen[bytes]) -> None:
    """Ask first: a git that is killed leaves `index.lock` behind."""
    git.terminate()
    try:
        git.wait(_TIME_TO_STOP_S)
    except subprocess.TimeoutExpired:
        git.kill()


def git_output(folder: Path, *arguments: str) -> str:
    done = run_git(folder, *arguments)
    return os.fsdecode(done.stdout) if done.returncode == 0 else ""


def literal(file: Path | str) -> str:
    """Git would read a `*` or `[` in a page's name as a pattern."""
    return f":(literal){file}"


def as_pattern(name: str) -> str:
    """For a list of ignored files. `name` is from the top of the repository."""
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", name)


def is_tracked(root: Path, file: Path) -> bool:
    return bool(git_output(root, "ls-files", "--", literal(file)))


class Authored(NamedTuple):
    at: datetime
    is_cut_off: bool  # a shallow clone begins here, and credits this commit with all before it


def _authored(time: str, commit: str, cut_off: list[str]) -> Authored:
    return Authored(datetime.fromtimestamp(int(time), UTC), commit in cut_off)


def _shallow_commits(folder: Path) -> list[str]:
    listing = git_output(folder, "rev-parse", "--git-path", "shallow").rstrip("\n")
    try:
        return (folder / listing).read_text("ascii", "replace").split()
    except OSError:
        return []


def line_last_changed(file: Path, line: int) -> Authored | None:
    """None if git does not track the file. An uncommitted line changed just now."""
    options = ("--porcelain", "-w", "-M", f"-L{line},{line}")
    blame = git_output(file.parent, "blame", *options, "--", file.name)
    authored = re.search(r"(?m)^author-time (\d{1,10})$", blame)
    if not authored:
        return None
    return _authored(authored[1], blame.split()[0], _shallow_commits(file.parent))


def lines_last_changed(file: Path) -> list[Authored]:
    """The same for every line, or for none."""
    blame = git_output(file.parent, "blame", "--line-porcelain", "-w", "-M", "--", file.name)
    found = re.findall(r"(?m)^(\w{40,}) \d.*\n.*\n.*\nauthor-time (\d{1,10})$", blame)
    cut_off = _shallow_commits(file.parent) if found else []
    return [_authored(time, commit, cut_off) for commit, time in found]


def first_committed(file: Path) -> Authored | None:
    """Through renames. Git would also follow a page back to the one that it was copied from."""
    options = ("--follow", "--name-status", "--format=%at %H")
    log = git_output(file.parent, "log", *options, "--", literal(file.name))
    changes = re.findall(r"(?m)^(\d{1,10}) (\w+)\n\n([A-Z])", log)
    if not changes:
        return None
    time, commit, _ = next((change for change in changes if change[2] in "AC"), changes[-1])
    return _authored(time, commit, _shallow_commits(file.parent))


def versions_of(file: Path) -> Iterator[tuple[Authored, str]]:
    """Its committed texts, newest first. Each is fetched only when it is reached."""
    cut_off = _shallow_commits(file.parent)
    for at, commit in commits_touching(file.parent, literal(file.name)):
        yield (
            Authored(at, commit in cut_off),
            git_output(file.parent, "show", f"{commit}:./{file.name}"),
        )


def commits_touching(folder: Path, files: str = ".") -> list[tuple[datetime, str]]:
    """Newest first, by when they were authored."""
    log = git_output(folder, "log", "--first-parent", "--format=%at %H", "--", files)
    commits = re.findall(r"(?m)^(\d{1,10}) (\w+)$", log)
    return [(datetime.fromtimestamp(int(time), UTC), name) for time, name in commits]


def lines_in_commit(
    folder: Path, commit: str, words: Iterable[str]
) -> list[tuple[str, int, str]] | None:
    """The file, number and text of each Markdown line with any of the words. None: git failed."""
    patterns = (argument for word in words for argument in ("-e", word))
    options = ("-I", "-i", "-n", "-z", "-F", "--no-color", "--no-column", "--no-full-name")
    done = run_git(folder, "grep", *options, *patterns, commit, "--", "*.md")
    if done.returncode and done.stderr:  # finding nothing fails too, but in silence
        return None
    rows = ((*row.split("\0", 2), "", "")[:3] for row in os.fsdecode(done.stdout).split("\n"))
    return [
        (place.removeprefix(f"{commit}:"), int(line), text[:2_000])
        for place, line, text in rows
        if line.isdecimal() and place.isprintable()
    ]
