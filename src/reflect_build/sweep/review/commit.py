"""A write and git: committing only its files, showing it, and following its undo."""

import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from subprocess import CompletedProcess
from typing import NamedTuple

from reflect_build.records.clock import Stamp
from reflect_build.records.findings import Candidate
from reflect_build.records.problems import Diagnostic, ReflectError
from reflect_build.settings.resolve import Settings
from reflect_build.system.checkouts import Checkout, by_checkout, checkout_of
from reflect_build.system.disk import real_path
from reflect_build.system.git import git_output, literal, run_git
from reflect_build.text.plain import count_of, one_line
from reflect_build.wiki.writing.journal import is_same_text
from reflect_build.wiki.writing.writer import Change, Writer

COMMIT_LIMIT_S = 600  # hooks may run tests, and signing may ask for a passphrase
_REFUSED = "Nothing was written. Leave out --commit"
_MOST_QUOTED = 600


class Committed(NamedTuple):
    name: str | None = None  # the short hash
    failure: str = ""


def write_and_commit(
    settings: Settings,
    writer: Writer,
    changes: Sequence[Change],
    stamp: Stamp,
    written: Sequence[Candidate],
) -> Committed:
    """What can be foreseen is refused first. After that the write stands, whatever git does."""
    checkout = _ready_checkout(settings.root)
    files = _committable(checkout, [change.path for change in changes])
    writer.commit(changes, stamp)
    ignored = [change.path for change in changes if change.path not in files]
    # The title of a page that is kept out of git stays out of its log too.
    titles = [
        c.title
        for c in written
        if c.route and real_path(settings.wiki / c.route.destination) in files
    ]
    subject = f"Record {count_of(len(titles), 'finding')}" if titles else "Record a review"
    body = "".join(f"- {title}\n" for title in titles)
    committed = _commit(checkout, files, f"{subject} from {stamp.run}\n\n{body}")
    writer.accept_reformatting()
    if committed.name:
        writer.problems += _caveats(checkout, files, ignored)
    return committed


def _ready_checkout(root: Path) -> Checkout:
    if not (checkout := checkout_of(root)):
        why = _failure("rev-parse", run_git(root, "rev-parse", "--show-toplevel"))
        raise ReflectError(f"is not in a git repository, or {why}", f"{_REFUSED}.", root)
    top = checkout.top
    if what := checkout.under_way:
        raise ReflectError(f"{what} is under way", f"{_REFUSED}, or finish that first.", top)
    if git_output(top, "ls-files", "--unmerged"):
        raise ReflectError("has unresolved conflicts", f"{_REFUSED}, or resolve them first.", top)
    if (lock := checkout.git_folder / "index.lock").exists():
        advice = f"{_REFUSED}, or wait for git. If none is running, delete this file."
        raise ReflectError("git's index is locked", advice, lock)
    if any(run_git(top, "var", f"GIT_{who}_IDENT").returncode for who in ("AUTHOR", "COMMITTER")):
        advice = f"{_REFUSED}, or set user.name and user.email with `git config`."
        raise ReflectError("git has no identity to commit with", advice, top)
    return checkout


def _committable(checkout: Checkout, files: Sequence[Path]) -> list[Path]:
    """Those that git does not ignore. The owner's unfinished edits never ride along."""
    ours, kept = by_checkout(files).get(checkout, ()), []
    for file in files:
        if file not in ours:
            cause = f"is outside this repository, or in a submodule: one commit in {checkout.top}"
            raise ReflectError(f"{cause} cannot hold it", f"{_REFUSED}, and commit by hand.", file)
        ignoring = run_git(checkout.top, "check-ignore", "--", str(file))
        if ignoring.returncode > 1:  # as for a submodule that is not checked out
            raise ReflectError(_failure("check-ignore", ignoring), f"{_REFUSED}.", file)
        if _has_changes(checkout, file):
            advice = f"{_REFUSED}, or commit them first."
            raise ReflectError("has uncommitted changes", advice, file)
        if not ignoring.stdout:
            kept.append(file)
    if not kept:
        cause = "git ignores every file that would be written"
        raise ReflectError(cause, f"{_REFUSED}.", checkout.top)
    return kept


def _has_changes(checkout: Checkout, file: Path) -> bool:
    status = run_git(checkout.top, "status", "--porcelain", "-uno", "--", literal(file))
    if status.returncode:
        raise ReflectError(_failure("status", status), f"{_REFUSED}.", checkout.top)
    return bool(status.stdout)


def _commit(checkout: Checkout, files: Sequence[Path], message: str) -> Committed:
    """Whatever else is staged stays staged."""
    top, paths = checkout.top, [literal(file) for file in files]
    before = git_output(top, "rev-parse", "HEAD")
    try:
        for command, stdin in ((("add",), ""), (("commit", "--only", "--file=-"), message)):
            done = run_git(
                top, *command, "--", *paths, stdin=stdin.encode(), limit_s=COMMIT_LIMIT_S
            )
            if done.returncode:
                break
    finally:
        # Or the index would keep a rejected write, or the text from before a hook reformatted it.
        run_git(top, "reset", "--quiet", "--", *paths)
    # A hook that runs out of time after the commit does not take it back.
    is_made = (
        git_output(top, "rev-parse", "HEAD") != before
        and git_output(top, "log", "-1", "--format=%s").strip() == message.partition("\n")[0]
    )
    if done.returncode and not is_made:
        return Committed(failure=_failure(command[0], done))
    return Committed(git_output(top, "rev-parse", "--short", "HEAD").strip())


def _caveats(
    checkout: Checkout, files: Sequence[Path], ignored: Sequence[Path]
) -> Iterator[Diagnostic]:
    for file in ignored:
        yield Diagnostic(str(file), None, "was written but not committed, as git ignores it")
    changed = _listed(checkout, files, "diff", "--name-only")
    for name in changed:
        message = "was changed during the commit, as by a hook, and that change is not committed"
        yield Diagnostic(str(checkout.top / name), None, message)
    if not checkout.branch:
        message = "HEAD is detached, so the commit is on no branch. `git switch -c NAME` keeps it."
        yield Diagnostic(str(checkout.top), None, message)


def _failure(command: str, done: CompletedProcess[bytes]) -> str:
    """The end of what it said, which is where a hook gives its verdict."""
    said = one_line((done.stderr or done.stdout).decode(errors="replace"))
    said = said if len(said) <= _MOST_QUOTED else f"…{said[-_MOST_QUOTED:]}"
    return f"`git {command}` failed: {said or 'it gave no reason'}"


def _listed(checkout: Checkout, files: Sequence[Path], *command: str) -> list[str]:
    names = git_output(checkout.top, *command, "-z", "--", *map(literal, files))
    return [name for name in names.split("\0") if name]


def review_command(files: Sequence[Path]) -> str:
    """Empty if git sees none of them. A plain `git diff` would leave out the new ones."""
    steps = []
    for checkout, its_files in by_checkout(files).items():
        git = ["git"] if checkout.top == Path.cwd() else ["git", "-C", os.fspath(checkout.top)]
        if new := _listed(checkout, its_files, "ls-files", "--others", "--exclude-standard"):
            steps.append([*git, "add", "-N", "--", *new])
        if new or _listed(checkout, its_files, "ls-files"):
            steps.append([*git, "diff"])
    return " && ".join(map(shlex.join, steps))


def follow_undo(changes: Sequence[Change]) -> Iterator[Diagnostic]:
    """Take a staged write out of the index too, or the next commit would bring it back."""
    undone = {change.path: change for change in changes}
    for checkout, files in by_checkout(undone).items():
        is_committed, staged = False, []
        for file, before, after in (undone[file] for file in files):
            held = checkout.held(file)
            if after is not None and is_same_text(checkout.held(file, "HEAD"), after):
                is_committed = True
            elif is_same_text(held, after) or (before is None and held == b""):  # by `add -N`
                staged += [] if held is None else [checkout.name(file)]
        if staged:
            done = run_git(checkout.top, "update-index", "--remove", "--", *staged)
            if done.returncode:
                message = f"the write is still staged, as {_failure('update-index', done)}"
                yield Diagnostic(str(checkout.top), None, message)
        if is_committed:
            message = "the write was committed, and that commit stays. Commit its reversal too."
            yield Diagnostic(str(checkout.top), None, message)
