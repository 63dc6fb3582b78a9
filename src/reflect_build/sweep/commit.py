"""`--commit`: one git commit of the files that a write changed, and nothing else."""

import os
from collections.abc import Sequence
from pathlib import Path

from reflect_build.records.findings import Candidate
from reflect_build.records.problems import ReflectError
from reflect_build.records.text import count_of, shorten
from reflect_build.sources.git import git_output, run_git


def check_committable(root: Path, files: Sequence[Path]) -> None:
    """Before the write, so that the owner's unfinished edits never ride along."""
    top = git_output(root, "rev-parse", "--show-toplevel").rstrip("\n")
    advice = "Nothing was written. Leave out --commit"
    if not top:
        raise ReflectError("is not in a git repository", f"{advice}.", root)
    for file in files:
        if not file.is_relative_to(Path(top).resolve()):
            raise ReflectError("is outside this repository", f"{advice}.", file)
        if git_output(root, "status", "--porcelain", "--untracked-files=no", "--", _literal(file)):
            raise ReflectError("has uncommitted changes", f"{advice}, or commit them first.", file)


def commit_files(root: Path, files: Sequence[Path], written: Sequence[Candidate], run: str) -> str:
    """Returns the commit's short hash. Whatever else is staged stays staged."""
    paths = [
        _literal(file) for file in files if not git_output(root, "check-ignore", "--", str(file))
    ]
    subject = f"Record {count_of(len(written), 'finding')}" if written else "Record a review"
    body = "".join(f"- {candidate.title}\n" for candidate in written)
    message = f"{subject} from {run}\n\n{body}"
    if not paths:
        raise ReflectError("git ignores every file that was written", "The write stands.", root)
    for command in (("add", "--", *paths), ("commit", "--only", "-m", message, "--", *paths)):
        done = run_git(root, *command)
        if done.returncode:
            said = shorten(os.fsdecode(done.stderr or done.stdout), 300)
            advice = "The write stands: commit it by hand, or run `reflect-build undo`."
            raise ReflectError(f"`git {command[0]}` failed: {said}", advice, root)
    return git_output(root, "rev-parse", "--short", "HEAD").strip()


def _literal(file: Path) -> str:
    """Git would read a `*` or `[` in a page's name as a pattern."""
    return f":(literal){file}"
