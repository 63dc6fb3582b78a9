"""Finding the passages that are closest to a claim, by words and by meaning."""

import math
import re
import secrets
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from reflect_build.models.embedder import Embedder
from reflect_build.records.findings import Hit
from reflect_build.records.text import count_of, shorten
from reflect_build.settings.resolve import Settings
from reflect_build.store.vectors import cached_vectors
from reflect_build.wiki.page import Page
from reflect_build.wiki.search import Passage, SearchIndex, passages_of
from reflect_build.wiki.words import sentences_in, terms_in

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

BY_WORDS = 25
BY_MEANING = 8
# Embedding is slow, so a large wiki is searched by meaning only at the top of each page.
STATEMENT_BUDGET = 1_000
LONGEST_SPAN = 400
WORD_WEIGHT = 0.3
FRAGMENT_OVERLAP = 0.45
_ENDS_SENTENCE = re.compile(r"[.!。…][)”\"']?$")


class Found(NamedTuple):
    hits: list[Hit]  # closest first
    close: float  # from this closeness, the claim cannot be called new
    related: float  # from this closeness, a hit is worth showing


class Retriever:
    def __init__(self, pages: dict[str, Page], settings: Settings, embedder: Embedder) -> None:
        self._pages = pages
        self._cache = settings.cache
        self._embedder = embedder
        self._index = SearchIndex(pages, settings.cache)

    def close(self) -> None:
        self._index.close()

    def find(self, claim: str) -> Found:
        passages = self._index.search(claim, BY_WORDS)
        if not (passages or self._statements) or not self._embedder.available:
            hits = [
                _hit(claim, p, max((overlap(claim, s), s) for s in _spans(p, claim)))
                for p in passages
            ]
            return Found(sorted(hits, key=lambda hit: -hit.closeness), close=0.3, related=0.25)
        vector = self._embedder.vector(claim)
        likeness = self._statement_vectors @ vector if self._statements else ()
        nearest = sorted(zip(map(float, likeness), self._statements, strict=True), reverse=True)
        passages = list(dict.fromkeys([*passages, *(p for _, p in nearest[:BY_MEANING])]))
        spans = list(dict.fromkeys(span for p in passages for span in _spans(p, claim)))
        cosines = cached_vectors(spans, self._embedder, self._cache) @ vector
        score = {
            s: float(c) + WORD_WEIGHT * overlap(claim, s)
            for s, c in zip(spans, cosines, strict=True)
        }
        hits = [_hit(claim, p, max((score[s], s) for s in _spans(p, claim))) for p in passages]
        hits.sort(key=lambda hit: -hit.closeness)
        # In a wiki on the claim's own subject much is fairly close, so a hit has to stand out.
        crowd = [cosine for cosine, _ in nearest[10:40]]
        close = min(0.68, max(0.5, sum(crowd) / 30 + 0.31))
        return Found(hits, close, related=close - 0.05)

    def controls(self) -> tuple[bool, str]:
        """Show that the search finds what is on disk, and does not find what is not."""
        searched = count_of(len(self._pages), "file")
        if (known := self._known_passage) is None:
            return True, f"no text to search in {searched}"
        nonce = f"nonce{secrets.token_hex(8)}"
        found = any(passage.page == known.page for passage in self._index.search(known.text, 5_000))
        passed = found and not self._index.search(nonce, 1)
        outcome = "passed" if passed else "FAILED, so delete .reflect/cache and sweep again"
        needles = f"must find {known.page}:{known.line}, must not find {nonce}"
        return passed, f"searched {searched}; controls {outcome} ({needles})"

    @cached_property
    def _known_passage(self) -> Passage | None:
        """Taken from a file, not from the index that it is meant to test."""
        passages = (passage for page in self._pages.values() for passage in passages_of(page))
        return next((passage for passage in passages if terms_in(passage.text)), None)

    @cached_property
    def _statements(self) -> list[Passage]:
        return self._index.statements(max(1, STATEMENT_BUDGET // max(1, len(self._pages))))

    @cached_property
    def _statement_vectors(self) -> "NDArray[np.float32]":
        texts = [shorten(passage.text, LONGEST_SPAN) for passage in self._statements]
        return cached_vectors(texts, self._embedder, self._cache)


def overlap(one: str, other: str) -> float:
    """The cosine between two texts' sets of terms."""
    ours, theirs = set(terms_in(one)), set(terms_in(other))
    return len(ours & theirs) / max(1.0, math.sqrt(len(ours) * len(theirs)))


def _spans(passage: Passage, claim: str) -> list[str]:
    """The passage, and its likeliest sentences in case the rest dilutes them."""
    sentences = sorted(sentences_in(passage.text), key=lambda sentence: -overlap(claim, sentence))
    return [shorten(text, LONGEST_SPAN) for text in (passage.text, *sentences[:2])]


def _hit(claim: str, passage: Passage, best: tuple[float, str]) -> Hit:
    score, span = best
    # A heading or label is near everything on its subject, so it has to share words as well.
    is_sentence = passage.is_prose and bool(_ENDS_SENTENCE.search(span))
    substance = min(1.0, 0.7 + 0.1 * len(terms_in(span)))
    if not is_sentence and overlap(claim, span) < FRAGMENT_OVERLAP:
        substance *= 0.8
    return Hit(
        page=passage.page,
        line=passage.line,
        text=passage.text if len(passage.text) <= 1_000 else span,
        closeness=round(score * substance, 3),
        is_prose=passage.is_prose,
    )
