"""`--commit`: one git commit of the files that a write changed, and nothing else."""

import os
from collections.abc import Sequence
from pathlib import Path
from subprocess import CompletedProcess

from reflect_build.records.findings import Candidate
from reflect_build.records.problems import ReflectError
from reflect_build.system.git import git_output, literal, run_git
from reflect_build.text.plain import count_of, shorten

COMMIT_LIMIT_S = 600  # hooks may run tests, and signing may ask for a passphrase


def check_committable(root: Path, files: Sequence[Path]) -> None:
    """Before the write, so that the owner's unfinished edits never ride along."""
    advice = "Nothing was written. Leave out --commit"
    found = run_git(root, "rev-parse", "--show-toplevel")
    if found.returncode:
        cause = f"is not in a git repository, or {_failure('rev-parse', found)}"
        raise ReflectError(cause, f"{advice}.", root)
    top = os.fsdecode(found.stdout).rstrip("\n")
    for file in files:
        if not file.is_relative_to(Path(top).resolve()):
            raise ReflectError("is outside this repository", f"{advice}.", file)
        status = run_git(root, "status", "--porcelain", "--untracked-files=no", "--", literal(file))
        if status.returncode:
            raise ReflectError(_failure("status", status), f"{advice}.", root)
        if status.stdout:
            raise ReflectError("has uncommitted changes", f"{advice}, or commit them first.", file)


def commit_files(root: Path, files: Sequence[Path], written: Sequence[Candidate], run: str) -> str:
    """Returns the commit's short hash. Whatever else is staged stays staged."""
    paths = [
        literal(file) for file in files if not git_output(root, "check-ignore", "--", str(file))
    ]
    subject = f"Record {count_of(len(written), 'finding')}" if written else "Record a review"
    body = "".join(f"- {candidate.title}\n" for candidate in written)
    message = f"{subject} from {run}\n\n{body}".encode()
    if not paths:
        raise ReflectError("git ignores every file that was written", "The write stands.", root)
    try:
        for command, stdin in ((("add",), b""), (("commit", "--only", "--file=-"), message)):
            done = run_git(root, *command, "--", *paths, stdin=stdin, limit_s=COMMIT_LIMIT_S)
            if done.returncode:
                advice = "The write stands: commit it by hand, or run `reflect-build undo`."
                raise ReflectError(_failure(command[0], done), advice, root)
    except BaseException:
        # Or the index would keep what `undo` takes out, for the owner's next commit.
        run_git(root, "reset", "--quiet", "--", *paths)
        raise
    return git_output(root, "rev-parse", "--short", "HEAD").strip()


def _failure(command: str, done: CompletedProcess[bytes]) -> str:
    said = shorten((done.stderr or done.stdout).decode(errors="replace"), 300)
    return f"`git {command}` failed: {said or 'it gave no reason'}"
