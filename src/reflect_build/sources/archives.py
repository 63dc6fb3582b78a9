"""Opening a source that may be compressed, as old guidance logs and Codex rollouts are."""

import contextlib
import gzip
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

_BUFFER = 1 << 16


def opened(path: Path) -> contextlib.AbstractContextManager[IO[bytes]]:
    """Its content, uncompressed. Damage to an archive is an `OSError`."""
    suffix = path.suffix.lower()
    if suffix == ".gz":
        return _archive(cast(IO[bytes], gzip.open(path)), zlib.error)
    if suffix == ".zst":
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        return _archive(cast(IO[bytes], zstd.open(path)), zstd.ZstdError)
    return path.open("rb", _BUFFER)


@contextlib.contextmanager
def _archive(file: IO[bytes], damage: type[Exception]) -> Iterator[IO[bytes]]:
    try:
        with file:
            yield file
    except (EOFError, damage) as error:
        raise OSError(str(error)) from error
