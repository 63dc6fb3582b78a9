"""Embeddings of the wiki's passages, cached so that each is computed once."""

import contextlib
import hashlib
import sqlite3
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from reflect_build.system.disk import private_folder

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_FILE_NAME = "vectors-2.sqlite"  # renumber it when the model or the table changes
_SCHEMA = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, checksum INTEGER)"
_WORTH_ANNOUNCING = 300


class Embedding(Protocol):
    announce: Callable[[str], None]

    def vector(self, text: str) -> "NDArray[np.float32]": ...


def cached_vectors(texts: Sequence[str], embedder: Embedding, cache: Path) -> "NDArray[np.float32]":
    """One row for each text. A cache that cannot be used costs only time."""
    import numpy as np

    keys = [hashlib.sha256(text.encode()).digest()[:16] for text in texts]
    try:
        with contextlib.closing(sqlite3.connect(private_folder(cache) / _FILE_NAME)) as db, db:
            db.execute(_SCHEMA)
            query = "SELECT vector, checksum FROM vectors WHERE key = ?"
            found = ((key, row) for key in keys if (row := db.execute(query, (key,)).fetchone()))
            rows = {key: row[0] for key, row in found if zlib.crc32(key + row[0]) == row[1]}
            missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in rows}
            if len(missing) > _WORTH_ANNOUNCING:
                embedder.announce(f"Indexing {len(missing):,} wiki passages by meaning, once.")
            fresh = {key: embedder.vector(text).tobytes() for key, text in missing.items()}
            checked = ((key, vector, zlib.crc32(key + vector)) for key, vector in fresh.items())
            db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", checked)
        rows |= fresh
        return np.array([np.frombuffer(rows[key], np.float32) for key in keys])
    except (OSError, TypeError, ValueError, sqlite3.Error) as error:
        if not isinstance(error, OSError) and "locked" not in str(error):  # damaged, not busy
            with contextlib.suppress(OSError):
                (cache / _FILE_NAME).unlink()
        return np.array([embedder.vector(text) for text in texts])
