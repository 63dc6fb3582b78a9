"""Remembering which warnings the owner has been given, as hashes."""

import contextlib
import hashlib
import stat
from collections.abc import Sequence
from pathlib import Path

from reflect_build.records.problems import Diagnostic
from reflect_build.system.disk import private_folder, read_small, replace_file

MOST_KEPT = 50_000


def not_yet_given(state: Path, diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    """Those that are not repeats about an unchanged file. They count as given from now on."""
    marks = {diagnostic: _mark(diagnostic) for diagnostic in diagnostics}
    given: dict[bytes, None] = {}
    with contextlib.suppress(OSError):  # at worst, a warning is given again
        given = dict.fromkeys(read_small(state / "warned").split()) if any(marks.values()) else {}
    fresh = [diagnostic for diagnostic, mark in marks.items() if mark not in given]
    new = [mark for diagnostic in fresh if (mark := marks[diagnostic])]
    if new and state.parent.is_dir():  # a folder that is no project is left as it was
        with contextlib.suppress(OSError):
            replace_file(private_folder(state) / "warned", b"\n".join([*given, *new][-MOST_KEPT:]))
    return fresh


def _mark(diagnostic: Diagnostic) -> bytes | None:
    """None unless it is about a file, since anything else is about this run."""
    try:
        file = Path(diagnostic.path or "").stat()
    except (OSError, ValueError):
        return None
    about = ascii((str(diagnostic), file.st_size, file.st_mtime_ns)).encode()
    return hashlib.sha256(about).hexdigest()[:16].encode() if stat.S_ISREG(file.st_mode) else None
