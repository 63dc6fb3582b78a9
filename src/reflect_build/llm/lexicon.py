"""The embedding model's own word pieces, and how alike they are, without running it."""

import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reflect_build.text.words import CJK

_WIDTH = 384
_PIECES = 1 << 16
# The model spells other scripts letter by letter, if at all, so their words get numbers of ours.
_FOREIGN = re.compile(r"([^\x00-\u036f\u1e00-\u206f]+)")
_UNSPACED = re.compile(rf"[{CJK}]+")  # in which each character counts as a word
_SPACED = re.compile(rf"[^\W{CJK}]+")
# In ONNX, a tensor's name is followed by `J`, four bytes for a size like this, and its values.
_TABLE = b"word_embeddings.weight_quantizedJ"
_READ_FOR_ITS_NAME = 1_000_000


class Lexicon:
    def __init__(self, model: str, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._known: int = tokenizer.get_vocab_size()
        with Path(model).open("rb") as file:
            start = file.read(_READ_FOR_ITS_NAME).index(_TABLE) + len(_TABLE) + 4
        table = np.memmap(model, np.uint8, "r", start, (self._known, _WIDTH))
        self._table: NDArray[np.float32] = np.array(table, np.float32)
        self._table -= self._table.mean(axis=0)  # which takes the quantiser's offset out too
        self._table /= np.sqrt(np.einsum("ij,ij->i", self._table, self._table))[:, None]

    def pieces(self, text: str) -> list[int]:
        """Each once, and sorted, so that they do not spell the text."""
        parts = [text] if text.isascii() else _FOREIGN.split(text)
        pieces = set(self._tokenizer.encode(" ".join(parts[::2])).ids[1:-1])
        if len(parts) > 1:
            foreign = unicodedata.normalize("NFC", " ".join(parts[1::2]))
            words = (zlib.crc32(word.casefold().encode()) for word in _SPACED.findall(foreign))
            numbers = (*map(ord, "".join(_UNSPACED.findall(foreign))), *words)
            known, spare = self._known, _PIECES - self._known
            pieces.update([known + number % spare for number in numbers])
        return sorted(pieces)

    def alike(
        self, pieces: Sequence[int], least: float
    ) -> Iterator[tuple[NDArray[np.intp], NDArray[np.float32]]]:
        """For each in turn, the pieces whose cosine with it passes `least`, and by how much."""
        known = [piece for piece in pieces if piece < self._known]
        rows = dict(zip(known, self._table[known] @ self._table.T - least, strict=True))
        for piece in pieces:
            if piece in rows:
                near = np.flatnonzero(rows[piece] > 0)
                yield near, rows[piece][near]
            else:
                yield np.array([piece]), np.array([1 - least], np.float32)
