"""Not reading a file again, in one process, while its size and time are the same."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
FileStamp = tuple[int, int]  # its size and modification time


def stamp_of(path: Path | str) -> FileStamp | None:
    try:
        status = os.stat(path)  # noqa: PTH116 - making a Path costs more
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def while_unchanged(read: Callable[[Path], T]) -> Callable[[Path], T]:
    known: dict[Path, tuple[tuple[int, int] | None, T]] = {}

    @functools.wraps(read)
    def remembered(path: Path) -> T:
        stamp = stamp_of(path)
        if stamp is None or path not in known or known[path][0] != stamp:
            known[path] = stamp, read(path)
        return known[path][1]

    return remembered
