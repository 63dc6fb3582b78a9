"""Changes to several files, all worked out before any is made."""

import contextlib
import stat
from pathlib import Path

from reflect_build.records.problems import ReflectError, reason_of
from reflect_build.system.disk import read_small, replace_file

UNCHANGED = "Nothing was changed."


class Files:
    """Text is None where there is no file. Bytes that are not UTF-8 come back as they were."""

    def __init__(self) -> None:
        self.before: dict[Path, str | None] = {}
        self.after: dict[Path, str | None] = {}

    def read(self, path: Path) -> str | None:
        if path not in self.before:
            self.before[path] = self.after[path] = _text_of(path)
        return self.after[path]

    def put(self, path: Path, text: str | None) -> None:
        if text != self.read(path) and path.exists() and not path.stat().st_mode & stat.S_IWUSR:
            raise ReflectError("is read-only", f"{UNCHANGED} Make it writable.", path)
        self.after[path] = text

    @property
    def changed(self) -> list[Path]:
        return [path for path, text in self.after.items() if text != self.before[path]]

    @property
    def new(self) -> set[Path]:
        """Files and folders."""
        written = (path for path in self.changed if self.after[path] is not None)
        return {each for path in written for each in (path, *path.parents) if not each.exists()}

    def write(self, made: set[Path]) -> None:
        """All or none. The folders among `made` go once they are empty."""
        done = []
        try:
            for path in self.changed:
                if _text_of(path) != self.before[path]:
                    raise ReflectError("has just been edited", f"{UNCHANGED} Try again.", path)
                _write(path, self.after[path])
                done.append(path)
        except BaseException:
            for path in done:
                _write(path, self.before[path])
            raise
        finally:
            for folder in sorted(made, reverse=True):
                if any(folder in path.parents for path in self.changed):
                    with contextlib.suppress(OSError):
                        folder.rmdir()


def _text_of(path: Path) -> str | None:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise OSError("it is not a file")
        return read_small(path).decode(errors="surrogateescape")
    except FileNotFoundError:
        return None
    except OSError as error:
        cause = f"cannot be read: {reason_of(error)}"
        raise ReflectError(cause, f"{UNCHANGED} Mend or move it.", path) from error


def _write(path: Path, text: str | None) -> None:
    if text is None:
        path.unlink()
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, text.encode(errors="surrogateescape"), durable=True)
    if text.startswith("#!"):
        path.chmod(0o700)
