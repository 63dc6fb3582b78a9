"""Asking git. Where there is no git or no repository, the answer is that nothing is known."""

import os
import re
import subprocess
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
    blame = git_output(file.parent, "blame", "--porcelain", f"-L{line},{line}", "--", file.name)
    authored = re.search(r"(?m)^author-time (\d{1,10})$", blame)
    return datetime.fromtimestamp(int(authored[1]), UTC) if authored else None
