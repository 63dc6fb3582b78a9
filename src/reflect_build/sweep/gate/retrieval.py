"""Finding the passages that are closest to a claim, by words and by meaning."""

import re
import secrets
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from reflect_build.cache.results import derive
from reflect_build.cache.vectors import cached_vectors
from reflect_build.llm.embedder import Embedder
from reflect_build.records.findings import Hit
from reflect_build.settings.resolve import Settings
from reflect_build.text.plain import count_of, shorten
from reflect_build.text.words import overlap, sentences_in, terms_in
from reflect_build.wiki.page import Page
from reflect_build.wiki.passages import Passage
from reflect_build.wiki.search import SearchIndex, searched_passages

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

BY_WORDS = 25
BY_MEANING = 8
LONGEST_SPAN = 400
WORD_WEIGHT = 0.3
CLOSE_BY_WORDS = 0.3
STANDS_OUT_BY = 0.31
NEVER_CLOSE, ALWAYS_CLOSE = 0.48, 0.74
FRAGMENT_OVERLAP = 0.45
_ENDS_SENTENCE = re.compile(r"[.!。…][)”\"']?$")


class Found(NamedTuple):
    """Each list has the closest first."""

    hits: list[Hit]
    close: list[Hit]  # too close to call the claim new
    related: list[Hit]  # worth showing


class Retriever:
    def __init__(self, pages: dict[str, Page], settings: Settings, embedder: Embedder) -> None:
        self._pages = pages
        self._cache = settings.cache
        self._embedder = embedder

    def close(self) -> None:
        if "_index" in vars(self):
            self._index.close()

    @cached_property
    def _index(self) -> SearchIndex:
        """Most sessions teach nothing, and need no search."""
        return SearchIndex(self._pages, self._cache)

    def find(self, claim: str) -> Found:
        passages = self._index.search(claim, BY_WORDS)
        if (passages or self._statements) and self._embedder.available:
            measured = self._by_meaning(claim, passages)
        else:
            best = ((p, max((overlap(claim, s), s) for s in _spans(p, claim))) for p in passages)
            measured = [(_hit(claim, *each), CLOSE_BY_WORDS) for each in best]
        measured.sort(key=lambda pair: pair[1] - pair[0].closeness)
        return Found(
            [hit for hit, _ in measured],
            [hit for hit, bar in measured if hit.closeness >= bar],
            [hit for hit, bar in measured if hit.closeness >= bar - 0.05],
        )

    def _by_meaning(self, claim: str, passages: list[Passage]) -> list[tuple[Hit, float]]:
        """Each hit, with the closeness from which it counts as close."""
        vector = self._embedder.vector(claim)
        if self._statements:
            nearest = (-(self._statement_vectors @ vector)).argsort(kind="stable")[:BY_MEANING]
            passages = [*passages, *(self._statements[index] for index in nearest)]
        spans = {passage: _spans(passage, claim) for passage in passages}
        texts = list(dict.fromkeys(span for each in spans.values() for span in each))
        vectors = dict(zip(texts, cached_vectors(texts, self._embedder, self._cache), strict=True))
        bests = [
            max((float(vectors[s] @ vector) + WORD_WEIGHT * overlap(claim, s), s) for s in options)
            for options in spans.values()
        ]
        own_crowd, *crowds = self._crowds([vector, *(vectors[span] for _, span in bests)])
        # On a wiki's main subject everything is fairly close, so a hit has to stand out.
        bars = (STANDS_OUT_BY + (own_crowd + crowd) / 2 for crowd in crowds)
        return [
            (_hit(claim, passage, best), min(ALWAYS_CLOSE, max(NEVER_CLOSE, bar)))
            for passage, best, bar in zip(spans, bests, bars, strict=True)
        ]

    def _crowds(self, vectors: "list[NDArray[np.float32]]") -> list[float]:
        """How close the wiki is in general, leaving out the ten nearest, which may be repeats."""
        import numpy as np

        if not self._statements:
            return [0.0] * len(vectors)
        cosines = np.sort(np.array(vectors) @ self._statement_vectors.T)[:, ::-1]
        return [float(row[10:40].sum()) / 30 for row in cosines]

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
        passages = (p for page in self._pages.values() for p in searched_passages(page))
        return next((passage for passage in passages if terms_in(passage.text)), None)

    @cached_property
    def _statements(self) -> list[Passage]:
        return self._index.statements()

    @cached_property
    def _statement_vectors(self) -> "NDArray[np.float32]":
        import numpy as np

        def gathered() -> bytes:
            spans = [shorten(text, LONGEST_SPAN) for text in texts]
            return cached_vectors(spans, self._embedder, self._cache).tobytes()

        texts = [passage.text for passage in self._statements]
        rows = derive(self._cache, "statements", "", texts, bytes, gathered)
        return np.frombuffer(rows, np.float32).reshape(len(texts), -1)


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
        asserts=passage.asserts,
    )
