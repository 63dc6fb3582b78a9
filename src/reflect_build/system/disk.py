"""How we use the disk: private folders, files replaced in one step, and bounded reads."""

import contextlib
import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from reflect_build.records.problems import ReflectError

TEMPORARY_PREFIX = ".reflect-tmp-"
LARGEST_FILE = 5_000_000  # of those that people write by hand
TOO_LARGE = f"it is over {LARGEST_FILE // 10**6} MB"


def real_path(path: str | os.PathLike[str]) -> Path:
    """With `~` and links followed. Before Python 3.13, a loop of links is no `OSError`."""
    try:
        return Path(path).expanduser().resolve()
    except (RuntimeError, ValueError) as error:  # a loop of links, an unknown ~user or a NUL
        cause = f"is not a usable path: {error}"
        raise ReflectError(cause, "Correct it.", repr(str(path))) from error


def read_small(path: Path) -> bytes:
    with path.open("rb") as file:
        return read_small_stream(file)


def read_small_stream(file: IO[bytes]) -> bytes:
    if len(content := file.read(LARGEST_FILE + 1)) > LARGEST_FILE:
        raise OSError(errno.EFBIG, TOO_LARGE)
    return content


def private_folder(path: Path) -> Path:
    """Make a folder that git ignores without any change to the project's own `.gitignore`."""
    path.mkdir(parents=True, exist_ok=True)
    ignore = path / ".gitignore"
    if not ignore.is_file() or "*" not in ignore.read_text("utf-8", "replace").split():
        replace_file(ignore, b"# Private to this machine. Written by reflect-build.\n*\n")
    return path


def replace_file(path: Path, content: bytes, *, durable: bool = False) -> None:
    """A reader sees the old content or the new. `durable` also waits for the disk."""
    with staged(path, content, durable=durable) as temporary:
        temporary.replace(path)
    if durable:
        sync_folder(path.parent)


@contextlib.contextmanager
def staged(path: Path, content: bytes, *, durable: bool) -> Iterator[Path]:
    """The content in a file beside `path`, with its permissions, for the caller to rename."""
    temporary = path.with_name(f"{TEMPORARY_PREFIX}{secrets.token_hex(6)}")
    try:
        with temporary.open("xb") as file:
            # Only if they differ: FAT and some network shares refuse any change of mode.
            if path.exists() and path.stat().st_mode != temporary.stat().st_mode:
                shutil.copymode(path, temporary)
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        yield temporary
    except BaseException:
        with contextlib.suppress(OSError):
            temporary.unlink()
        raise


def sync_folder(folder: Path) -> None:
    # Windows and some network file systems cannot open or sync a folder.
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
