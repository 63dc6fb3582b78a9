"""Opening a source that may be compressed, as old guidance logs and Codex rollouts are."""

import contextlib
import gzip
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast


def opened(path: Path | str, buffer: int) -> contextlib.AbstractContextManager[IO[bytes]]:
    """Its content, uncompressed. Damage to an archive is an `OSError`."""
    ending = str(path)[-4:].lower()
    if ending.endswith(".gz"):
        return _archive(cast(IO[bytes], gzip.open(path)), zlib.error)
    if ending == ".zst":
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        return _archive(cast(IO[bytes], zstd.open(path)), zstd.ZstdError)
    return open(path, "rb", buffer)  # noqa: PTH123 - making a Path costs more


@contextlib.contextmanager
def _archive(file: IO[bytes], damage: type[Exception]) -> Iterator[IO[bytes]]:
    try:
        with file:
            yield file
    except (EOFError, damage) as error:
        raise OSError(str(error)) from error
