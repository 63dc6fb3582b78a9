"""Putting the site's files into its folder, and only ever into a folder that is ours."""

import contextlib
import os
import posixpath
import shutil
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from reflect_build.cache.stamps import digest_of
from reflect_build.records.problems import Diagnostic, ReflectError, reason_of
from reflect_build.system.disk import TEMPORARY_PREFIX, private_folder, replace_file
from reflect_build.system.unchanged import FileStamp, stamp_of

MANIFEST = ".reflect-site.json"
PUBLIC = ".reflect-public"
STAGING = ".reflect-staging"
LOCK_WAIT_S = 120
_COPIES = ("tables", "wiki", "attachments", "search")


def is_our_site(out: Path) -> bool:
    return (out / MANIFEST).is_file()


def is_public_site(out: Path) -> bool:
    return (out / PUBLIC).is_file()


def check_output_folder(out: Path) -> None:
    if out.exists() and not is_our_site(out) and (not out.is_dir() or any(out.iterdir())):
        cause = "already exists, and reflect-build did not make it"
        raise ReflectError(
            cause, "Nothing in it was changed. Choose another folder with --out.", out
        )


class Built(NamedTuple):
    home: Path
    is_public: bool
    sessions: int
    wiki_pages: int
    notices: tuple[Diagnostic, ...]  # about the build
    diagnostics: tuple[Diagnostic, ...]  # about the wiki
    dead_links: tuple[Diagnostic, ...]


class Placed(Struct, frozen=True, array_like=True, gc=False):
    name: str
    stamp: FileStamp | None  # which a rename does not change


class SiteFolder:
    """Changed files wait in a staging folder, so the old site stays whole until all are ready.

    We replace and remove only what we wrote before. Anything else is left alone.
    """

    def __init__(self, path: Path, *, public: bool) -> None:
        self.path = path
        self._prefix = f"{path}{os.sep}"
        self._public = public
        self._earlier = dict.fromkeys(_earlier_files(path))  # in order, so quick to sort again

    def holds(self, file: Placed) -> bool:
        return file.name in self._earlier and stamp_of(self._prefix + file.name) == file.stamp

    def stage(self, name: str, content: bytes) -> Placed:
        """Several processes may call this at once."""
        # Where case is ignored, a renamed page is the same file, and is about to be removed.
        if name not in self._earlier or not _holds(path := self.path / name, content):
            path = self._staging / _waiting_name(name)
            path.write_bytes(content)
        return Placed(name, stamp_of(path))

    @cached_property
    def _staging(self) -> Path:
        (self.path / STAGING).mkdir(exist_ok=True)
        return self.path / STAGING

    def read(self, file: Placed) -> tuple[str, bytes]:
        """As it will be once it is swapped in."""
        waiting = self.path / STAGING / _waiting_name(file.name)
        return file.name, (waiting if waiting.exists() else self.path / file.name).read_bytes()

    def swap_in(self, files: Iterable[Placed], kept: Iterable[Placed] = ()) -> None:
        """The site becomes the `files` that were staged, and those `kept` that it holds."""
        out, earlier = self.path, self._earlier
        names, staged = {file.name for file in files}, {}
        if (out / STAGING).is_dir():
            waiting = {file.name: file for file in (out / STAGING).iterdir()}
            staged = {name: file for name in names if (file := waiting.get(_waiting_name(name)))}
        added = [name for name in names if name not in earlier]
        names.update(file.name for file in kept)
        gone = [name for name in earlier if name not in names]
        folders = {posixpath.dirname(name): name for name in (*staged, *gone)}
        for name in folders.values():
            if not (path := out / name).parent.resolve().is_relative_to(out):
                raise ReflectError("leads outside the site", f"Delete {out} and build again.", path)
        # Listed first, so that an interrupted build leaves nothing that the next cannot remove.
        _list(out, [*earlier, *added])
        if not self._public:
            (out / PUBLIC).unlink(missing_ok=True)
        for name in gone:
            _remove(out / name, out)
        for folder in {posixpath.dirname(name) for name in staged}:
            (out / folder).mkdir(parents=True, exist_ok=True)
        # A page arrives before the overview that links to it.
        for name in sorted(staged, key=lambda name: "/" not in name):
            staged[name].replace(out / name)
        if gone:
            _list(out, names)
        if self._public and not is_public_site(out):
            replace_file(out / PUBLIC, b"This site leaves out transcripts and private pages.\n")


@contextlib.contextmanager
def open_site_folder(out: Path, lock: Path, *, public: bool) -> Iterator[SiteFolder]:
    try:
        with _held(lock):
            check_output_folder(out)
            out.mkdir(parents=True, exist_ok=True)
            if not is_our_site(out):
                _list(out, ())
            private_folder(out)
            _clear_staging(out)
            try:
                yield SiteFolder(out, public=public)
            finally:
                _clear_staging(out)
    except OSError as error:
        cause = f"cannot be written: {reason_of(error)}"
        advice = "Check permissions and free space, or pass --out."
        raise ReflectError(cause, advice, error.filename2 or error.filename or out) from error


@contextlib.contextmanager
def _held(lock: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    with contextlib.ExitStack() as stack:
        try:
            private_folder(lock.parent)
            stack.enter_context(FileLock(lock, timeout=LOCK_WAIT_S))
        except Timeout as error:
            advice = "Wait for it to finish, then build again."
            raise ReflectError("another run is building the site", advice, lock) from error
        except OSError:
            pass  # a read-only project can still be built into another folder
        yield


def _earlier_files(out: Path) -> list[str]:
    try:
        return msgspec.json.decode((out / MANIFEST).read_bytes(), type=list[str])
    except (OSError, ValueError, msgspec.DecodeError):
        # Without the list, a transcript could stay behind in a public site.
        found = (path for folder in _COPIES for path in (out / folder).rglob("*") if path.is_file())
        pages = (path for path in out.rglob("*.html") if _is_our_page(path))
        return [path.relative_to(out).as_posix() for path in (*found, *pages)]


def _is_our_page(path: Path) -> bool:
    return path.is_file() and b"assets/reflect.css" in path.read_bytes()


def _list(out: Path, names: Iterable[str]) -> None:
    if not _holds(out / MANIFEST, content := msgspec.json.encode(sorted(names))):
        replace_file(out / MANIFEST, content)


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def _waiting_name(name: str) -> str:
    return digest_of(name).hex()


def _clear_staging(out: Path) -> None:
    if (staging := out / STAGING).is_symlink():
        staging.unlink()
    shutil.rmtree(staging, ignore_errors=True)
    for leftover in out.glob(f"{TEMPORARY_PREFIX}*"):
        leftover.unlink()


def _remove(path: Path, out: Path) -> None:
    path.unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # stops at the first folder that still holds something
        for folder in path.parents[: len(path.relative_to(out).parts) - 1]:
            folder.rmdir()
