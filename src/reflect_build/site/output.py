"""Putting the site's files into its folder, and only ever into a folder that is ours."""

import contextlib
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from reflect_build.records.problems import ReflectError, reason_of
from reflect_build.settings.disk import private_folder, replace_file

MANIFEST = ".reflect-site.json"
PUBLIC = ".reflect-public"
STAGING = ".reflect-staging"
LOCK_WAIT_S = 120
_COPIES = ("tables", "wiki", "attachments")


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


def write_site(out: Path, files: Iterable[tuple[str, bytes]], *, lock: Path, public: bool) -> None:
    """Write what changed and remove what we wrote before. Anything else is left alone.

    Changed files wait in a staging folder, so the old site stays whole until all are ready.
    """
    try:
        with _held(lock):
            check_output_folder(out)
            out.mkdir(parents=True, exist_ok=True)
            if not is_our_site(out):
                _list(out, ())
            private_folder(out)
            _clear_staging(out)
            try:
                _swap_in(out, *_stage(out, files), public=public)
            finally:
                _clear_staging(out)
    except OSError as error:
        cause = f"cannot be written: {reason_of(error)}"
        advice = "Check permissions and free space, or pass --out."
        raise ReflectError(cause, advice, error.filename2 or error.filename or out) from error


def _stage(out: Path, files: Iterable[tuple[str, bytes]]) -> tuple[set[str], dict[str, Path]]:
    """Every file's name, and where each changed one waits."""
    names, staged, earlier = set(), {}, _earlier_files(out)
    for number, (name, content) in enumerate(files):
        names.add(name)
        path = _inside(out, name)
        # Where case is ignored, a renamed page is the same file, and is about to be removed.
        if name not in earlier or not _holds(path, content):
            (out / STAGING).mkdir(exist_ok=True)
            staged[name] = out / STAGING / str(number)
            staged[name].write_bytes(content)
    return names, staged


def _swap_in(out: Path, names: set[str], staged: dict[str, Path], *, public: bool) -> None:
    earlier = _earlier_files(out)
    # Listed first, so that an interrupted build leaves nothing that the next cannot remove.
    _list(out, earlier | names)
    if not public:
        (out / PUBLIC).unlink(missing_ok=True)
    for name in sorted(earlier - names):
        _remove(_inside(out, name), out)
    for name, waiting in staged.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        waiting.replace(out / name)
    _list(out, names)
    if public and not is_public_site(out):
        replace_file(out / PUBLIC, b"This site leaves out transcripts and private pages.\n")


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


def _earlier_files(out: Path) -> set[str]:
    try:
        return msgspec.json.decode((out / MANIFEST).read_bytes(), type=set[str])
    except (OSError, ValueError, msgspec.DecodeError):
        # Without the list, a transcript could stay behind in a public site.
        found = (path for folder in _COPIES for path in (out / folder).rglob("*") if path.is_file())
        pages = (path for path in out.rglob("*.html") if _is_our_page(path))
        return {path.relative_to(out).as_posix() for path in (*found, *pages)}


def _is_our_page(path: Path) -> bool:
    return path.is_file() and b"assets/reflect.css" in path.read_bytes()


def _list(out: Path, names: Iterable[str]) -> None:
    if not _holds(out / MANIFEST, content := msgspec.json.encode(sorted(names))):
        replace_file(out / MANIFEST, content)


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def _inside(out: Path, name: str) -> Path:
    path = out / name
    if not path.parent.resolve().is_relative_to(out):
        raise ReflectError("leads outside the site", f"Delete {out} and build again.", path)
    return path


def _clear_staging(out: Path) -> None:
    if (staging := out / STAGING).is_symlink():
        staging.unlink()
    shutil.rmtree(staging, ignore_errors=True)


def _remove(path: Path, out: Path) -> None:
    path.unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # stops at the first folder that still holds something
        for folder in path.parents[: len(path.relative_to(out).parts) - 1]:
            folder.rmdir()
