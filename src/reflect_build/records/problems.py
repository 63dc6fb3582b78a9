"""The two ways something goes wrong: a note beside the result, or no result."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from reflect_build.text.encoding import first_bad_line

DiagnosticKind = Literal["skipped line", "front matter", "conflict"]


class Diagnostic(Struct, frozen=True, omit_defaults=True):
    """Something that was skipped or doubted while the work went on."""

    path: str | None
    line: int | None
    message: str
    # Only for those that some caller treats apart from the rest.
    kind: DiagnosticKind | None = None

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.line else self.path
        return f"{place}: {self.message}" if place else self.message


def skipped_line(path: Path | str, line: int, why: str) -> Diagnostic:
    return Diagnostic(str(path), line, f"line skipped: {why}", "skipped line")


class ReflectError(Exception):
    """An expected failure. The message names the file, the cause and the next step."""

    def __init__(self, cause: str, next_step: str, path: Path | str | None = None) -> None:
        self.path = None if path is None else str(path)
        self.cause = cause
        self.message = f"{cause.rstrip('.')}. {next_step}"
        super().__init__(f"{self.path}: {self.message}" if self.path else self.message)

    def __reduce__(self) -> tuple[object, ...]:
        """So that it can leave a worker. By default `__init__` would get the wrong arguments."""
        return Exception.__new__, (type(self), *self.args), vars(self)


class UsageError(ReflectError):
    """The request itself is wrong, whatever is on disk."""


def reason_of(error: Exception) -> str:
    """An exception's cause on one line, without the errno and path that OSError adds."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, RecursionError):
        return "nested too deeply"
    if isinstance(error, UnicodeDecodeError):
        return f"line {first_bad_line(error)} is not {error.encoding.upper()} text"
    return " ".join(str(error).split()) or type(error).__name__
