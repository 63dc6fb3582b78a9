"""Opening what an earlier run stored, which may be damaged, or from a later version."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from reflect_build.records.problems import ReflectError, reason_of


class NewerFormatError(ReflectError):
    def __init__(self, place: Path | str) -> None:
        super().__init__("was written by a newer reflect-build", "Upgrade to use it.", place)


class DamagedError(ValueError):
    """The caller knows what the file was for, and so what to advise."""


class _Versioned(Struct):
    format: int = 1


def decode_stored(content: bytes, shape: Any, newest: int, place: Path | str) -> Any:
    """The version is read first, so that a later shape is not taken for damage."""
    try:
        if msgspec.json.decode(content, type=_Versioned).format > newest:
            raise NewerFormatError(place)
        return msgspec.json.decode(content, type=shape)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise DamagedError(f"is damaged: {reason_of(error)}") from error
