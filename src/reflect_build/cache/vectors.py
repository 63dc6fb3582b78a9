"""Embeddings of the wiki's passages, each computed once for a model."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from reflect_build.cache.database import VECTORS
from reflect_build.cache.results import Cache
from reflect_build.cache.stamps import digest_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_WORTH_ANNOUNCING = 300


class Embedding(Protocol):
    model: str
    announce: Callable[[str], None]

    def vector(self, text: str) -> "NDArray[np.float32]": ...


def cached_vectors(
    texts: Sequence[str], embedder: Embedding, folder: Path
) -> "NDArray[np.float32]":
    """One row for each text."""
    import numpy as np

    keys = {text: digest_of(text).hex() for text in texts}
    with Cache(folder, VECTORS, follows=embedder.model) as cache:
        known = {text: cache.get("", key, key, bytes) for text, key in keys.items()}
        if (missing := sum(row is None for row in known.values())) > _WORTH_ANNOUNCING:
            embedder.announce(f"Indexing {missing:,} wiki passages by meaning, once.")
        rows = {
            text: known[text] or cache.put("", key, key, embedder.vector(text).tobytes())
            for text, key in keys.items()
        }
    return np.array([np.frombuffer(rows[text], np.float32) for text in texts])
