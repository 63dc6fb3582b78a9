"""Not reading a file again, in one process, while its size and time are the same."""

import contextlib
import functools
import os
import sys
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


def entry_changed(file: os.PathLike[str], status: os.stat_result) -> int:
    """A time that copying tools do not set back. On Windows, `st_ctime` is when it was made."""
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        times = (ctypes.c_int64 * 5)()  # FILE_BASIC_INFO, whose fourth field is ChangeTime
        ask = ctypes.windll.kernel32.GetFileInformationByHandleEx
        with contextlib.suppress(OSError), Path(file).open("rb", buffering=0) as opened:
            handle = ctypes.c_void_p(msvcrt.get_osfhandle(opened.fileno()))
            if ask(handle, 0, times, ctypes.sizeof(times)):
                return int(times[3])
    return status.st_ctime_ns


def while_unchanged(read: Callable[[Path], T]) -> Callable[[Path], T]:
    known: dict[Path, tuple[tuple[int, int] | None, T]] = {}

    @functools.wraps(read)
    def remembered(path: Path) -> T:
        stamp = stamp_of(path)
        if stamp is None or path not in known or known[path][0] != stamp:
            known[path] = stamp, read(path)
        return known[path][1]

    return remembered
