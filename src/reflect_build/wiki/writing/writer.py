"""The only code that changes the wiki: lock, check, journal, rename.

While `journal.json` exists, the write that it describes has not happened, and the next writer
rolls it back. Moving it into `undo/` is the commit, and moving it back again is the undo.
"""

import contextlib
import glob
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from reflect_build.records.clock import Stamp
from reflect_build.records.problems import Diagnostic, ReflectError, reason_of
from reflect_build.settings.resolve import Settings
from reflect_build.system.checkouts import checkout_of
from reflect_build.system.disk import (
    TEMPORARY_PREFIX,
    private_folder,
    real_path,
    replace_file,
    staged,
    sync_folder,
)
from reflect_build.wiki.rules import IDEAS, is_a_doc, is_rule_file
from reflect_build.wiki.syntax.conflicts import refuse_conflict
from reflect_build.wiki.writing.attributes import ATTRIBUTES
from reflect_build.wiki.writing.journal import (
    FORMAT,
    FileRecord,
    Journal,
    as_checked_out,
    as_reformatted,
    checksum_of,
    read_journal,
)

LOCK_WAIT_S = 10
UNDO_DEPTH = 20
_JOURNAL = "journal.json"


class Change(NamedTuple):
    path: Path
    before: bytes | None
    after: bytes | None  # None deletes it


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ReflectError(f"cannot be read: {reason_of(error)}", "Check it.", path) from error


@contextlib.contextmanager
def open_writer(settings: Settings) -> Iterator["Writer"]:
    """Take the lock, and roll back any write that was interrupted."""
    from filelock import FileLock, Timeout

    lock = FileLock(settings.state / "lock", timeout=LOCK_WAIT_S)
    try:
        private_folder(settings.state)
        lock.acquire()
    except Timeout as error:
        advice = "Try again when it has finished."
        raise ReflectError("another run is writing", advice, lock.lock_file) from error
    except OSError as error:
        cause = f"cannot be written: {reason_of(error)}"
        raise ReflectError(
            cause, "Check its permissions and free space.", settings.state
        ) from error
    try:
        yield Writer(settings)
    finally:
        with contextlib.suppress(OSError):  # the write stands, and the lock ends with the process
            lock.release()


def recover(settings: Settings) -> list[Diagnostic]:
    """For readers: make sure that the wiki is not half written."""
    if not (settings.state / _JOURNAL).exists():
        return []
    with open_writer(settings) as writer:
        return writer.problems


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = "Nothing was changed. Check permissions and free space, then try again."
        raise ReflectError(f"cannot be written: {reason_of(error)}", advice, path) from error


def _rehearse_undo(changes: Sequence[Change]) -> None:
    """So that a full disk or a read-only folder stops it before any page has gone back."""
    for path, before, _ in (change for change in changes if change.path.exists()):
        with _writing(path), staged(path, before or b"", durable=False) as trial:
            trial.unlink()


class Writer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._journal = settings.state / _JOURNAL
        self._undo = settings.state / "undo"
        self.problems: list[Diagnostic] = []
        self.docs: set[Path] = set()  # outside the wiki, that a lesson is being sent to
        self._recovered: Journal | None = None
        if self._journal.exists():
            self._recovered = journal = read_journal(self._journal)
            self._roll_back(journal)
            self._note(self._journal, f"an interrupted write by {journal.run} was rolled back")

    def commit(self, changes: Sequence[Change], stamp: Stamp) -> None:
        """Make every change, or none."""
        files = tuple(
            FileRecord(self._name(c.path), c.before, c.after, c.path in self.docs) for c in changes
        )
        missing = {folder for c in changes for folder in c.path.parents if not folder.exists()}
        branch, during = self._git_state()
        journal = Journal(
            format=FORMAT,
            run=stamp.run,
            at=stamp.at,
            files=files,
            new_folders=tuple(map(self._name, sorted(missing))),
            checksum=checksum_of(files),
            branch=branch,
            during=during,
        )
        for record in files:
            self._expect(self._path(record), record.before)
            refuse_conflict(record.after, self._path(record))
        try:
            with _writing(self._journal):
                self._undo.mkdir(exist_ok=True)
                replace_file(self._journal, msgspec.json.encode(journal), durable=True)
            self._replace_all(changes)
            for folder in {path.parent for path in (*missing, *(c.path for c in changes))}:
                sync_folder(folder)
            with _writing(self._undo):
                last = self._undoable()[-1:]
                number = int(last[0].stem) + 1 if last else 1
                self._journal.replace(self._undo / f"{number:06}.json")
        except BaseException:
            if self._journal.exists():
                self._roll_back(journal)
            raise
        sync_folder(self._undo)
        sync_folder(self._settings.state)
        with contextlib.suppress(OSError):
            for old in self._undoable()[:-UNDO_DEPTH]:
                old.unlink()

    def accept_reformatting(self) -> None:
        """Just after a commit's hooks have run, so that the last write can still be undone."""
        with contextlib.suppress(OSError, ReflectError):  # then `undo` says that it has changed
            journal = read_journal(record := self._undoable()[-1])
            files = tuple(as_reformatted(file, self._now(file)) for file in journal.files)
            if files != journal.files:
                replace_file(record, msgspec.json.encode(journal.with_files(files)), durable=True)

    def _replace_all(self, changes: Sequence[Change]) -> None:
        """All are staged before any is renamed, so a full disk leaves nothing to restore."""
        with contextlib.ExitStack() as stack:
            waiting = []
            for path, _, after in changes:
                with _writing(path):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    waiting.append(stack.enter_context(staged(path, after or b"", durable=True)))
            for (path, before, after), temporary in zip(changes, waiting, strict=True):
                self._expect(path, before)  # the owner's editor ignores our lock
                with _writing(path):
                    if after is None:
                        temporary.unlink()
                        path.unlink()
                    else:
                        temporary.replace(path)

    def undo(self) -> list[Change]:
        """Reverse the last write, and return what it had changed."""
        # The last write, or its undo, was cut short and is now reversed. One more would be two.
        if self._recovered:
            return self._changes_in(self._recovered)
        record, journal = self._last_write_here()
        changes = self._changes_in(journal)
        for change in changes:
            if read_if_present(change.path) not in (change.after, change.before):
                advice = "Nothing was undone. Remove the finding by hand, or with git."
                raise ReflectError("has changed since it was written", advice, change.path)
        with _writing(self._journal):
            if journal != read_journal(record):  # recovery must see the same line endings
                replace_file(record, msgspec.json.encode(journal), durable=True)
            record.replace(self._journal)
        sync_folder(self._settings.state)
        try:
            _rehearse_undo(changes)
        except ReflectError:
            self._journal.replace(record)
            raise
        self._roll_back(journal)
        return changes

    def _last_write_here(self) -> tuple[Path, Journal]:
        """One that is stashed or on another branch keeps its record, and stops `undo` once."""
        branch, during = self._git_state()
        for record in reversed(self._undoable()):
            journal = read_journal(record)
            if during and during != journal.during:  # aborting it would bring the write back
                advice = "Nothing was undone. Finish or abort that first."
                raise ReflectError(f"{during} is under way", advice, self._settings.root)
            files = [(as_checked_out(f, now := self._now(f)), now) for f in journal.files]
            is_elsewhere = journal.branch not in ("", branch)
            is_whole = all(now == file.after for file, now in files)
            if is_whole or not (is_elsewhere or all(now == file.before for file, now in files)):
                return record, journal.with_files(file for file, _ in files)
            if not journal.passed_over:
                with _writing(record):
                    passed = msgspec.structs.replace(journal, passed_over=True)
                    replace_file(record, msgspec.json.encode(passed), durable=True)
                where = f"on the branch {journal.branch}" if is_elsewhere else "once it is back"
                raise ReflectError(
                    f"the last write, by {journal.run}, is not in the files as they are now",
                    f"Nothing was undone. Undo it {where}; here, another `undo` goes past it.",
                )
        raise ReflectError("there is no write to undo", "Older changes are in git's history.")

    def _git_state(self) -> tuple[str, str]:
        """The branch of the wiki's repository, and what is under way in it."""
        checkout = checkout_of(self._settings.wiki)
        return (checkout.branch, checkout.under_way) if checkout else ("", "")

    def _now(self, record: FileRecord) -> bytes | None:
        return read_if_present(self._path(record))

    def _changes_in(self, journal: Journal) -> list[Change]:
        return [Change(self._path(file), file.before, file.after) for file in journal.files]

    def writes_to(self, path: Path) -> Iterator[tuple[str, FileRecord]]:
        """Each write to a file that can still be undone, with its run. The oldest comes first."""
        for journal in map(read_journal, self._undoable()):
            yield from ((journal.run, f) for f in journal.files if f.path == self._name(path))

    def _roll_back(self, journal: Journal) -> None:
        files = [(self._path(record), record) for record in journal.files]
        try:
            for path, record in reversed(files):
                self._restore(path, record)
                if self._is_an_answer(path):
                    for copy in self._settings.own_decisions.glob(f"*/{glob.escape(path.name)}"):
                        copy.unlink()
            for name in reversed(journal.new_folders):
                with contextlib.suppress(OSError):  # it holds something of the owner's by now
                    folder = real_path(self._settings.root / name)
                    if any(path.is_relative_to(folder) for path, _ in files):
                        folder.rmdir()
            self._journal.unlink()
        except OSError as error:
            raise ReflectError(
                f"a write could not be rolled back: {reason_of(error)}",
                "Check permissions and free space. `reflect-build undo` finishes the job.",
                error.filename or self._journal,
            ) from error

    def _restore(self, path: Path, record: FileRecord) -> None:
        for leftover in path.parent.glob(f"{TEMPORARY_PREFIX}*"):
            leftover.unlink()
        current = read_if_present(path)
        if current == record.before:
            return
        if current != record.after:
            self._note(path, "was edited during an interrupted write, so it was left as it is")
        elif record.before is None:
            path.unlink()
            sync_folder(path.parent)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)  # git drops a folder once it is empty
            replace_file(path, record.before, durable=True)

    def _expect(self, path: Path, content: bytes | None) -> None:
        if read_if_present(path) != content:
            raise ReflectError("was edited just now", "Nothing was written. Try again.", path)

    def _undoable(self) -> list[Path]:
        return sorted(path for path in self._undo.glob("*.json") if path.stem.isdecimal())

    def _name(self, path: Path) -> str:
        root = self._settings.root
        return path.relative_to(root).as_posix() if path.is_relative_to(root) else str(path)

    def _path(self, record: FileRecord) -> Path:
        """Whatever a plan, a journal or a link says, only these kinds of file are written."""
        path = real_path(self._settings.root / record.path)
        is_page = path.is_relative_to(self._settings.wiki) and path.suffix.lower() == ".md"
        root = self._settings.root
        layout = self._settings.layout
        catalogues = [
            Path(os.path.normpath(self._settings.wiki / n)) for n in (layout.index, layout.log)
        ]
        is_ours = path in (self._settings.decisions.resolve(), root / IDEAS, *catalogues)
        is_ours = is_ours or self._is_an_answer(path)
        is_ours = is_ours or (record.is_doc and is_a_doc(path, root))
        is_ours |= path.name == ATTRIBUTES and (
            path.parent == self._settings.wiki or path.parent in (c.parent for c in catalogues)
        )
        if not (is_page or is_ours or is_rule_file(path, root)):
            raise ReflectError(
                f"is not a page of the wiki at {self._settings.wiki}",
                "Nothing was changed. If the wiki is elsewhere, pass --wiki.",
                path,
            )
        return path

    def _is_an_answer(self, path: Path) -> bool:
        return path.suffix == ".jsonl" and path.parent == real_path(self._settings.decisions_folder)

    def _note(self, path: Path, message: str) -> None:
        self.problems.append(Diagnostic(str(path), None, message))
