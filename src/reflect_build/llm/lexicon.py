"""The embedding model's own word pieces, and how alike they are, without running it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_WIDTH = 384
# In ONNX, a tensor's name is followed by `J`, four bytes for a size like this, and its values.
_TABLE = b"word_embeddings.weight_quantizedJ"
_READ_FOR_ITS_NAME = 1_000_000


class Lexicon:
    def __init__(self, model: str, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self.size: int = tokenizer.get_vocab_size()
        with Path(model).open("rb") as file:
            start = file.read(_READ_FOR_ITS_NAME).index(_TABLE) + len(_TABLE) + 4
        table = np.memmap(model, np.uint8, "r", start, (self.size, _WIDTH))
        self._table: NDArray[np.float32] = np.array(table, np.float32)
        self._table -= self._table.mean(axis=0)  # which takes the quantiser's offset out too
        self._table /= np.sqrt(np.einsum("ij,ij->i", self._table, self._table))[:, None]

    def pieces(self, text: str) -> list[int]:
        """Each once, and sorted, so that they do not spell the text."""
        return sorted(set(self._tokenizer.encode(text).ids[1:-1]))

    def likeness(self, pieces: Sequence[int]) -> NDArray[np.float32]:
        """A row for each: its cosine with every piece."""
        return self._table[pieces] @ self._table.T
