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
from reflect_build.text.polarity import disagree
from reflect_build.text.words import STOP_WORDS, overlap, sentences_in, stem, terms_in, words_in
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
NEARLY = 0.05  # below the bar, a passage is still worth showing
MOST_WEIGHED = 8
BEYOND_THE_SUBJECT = 0.2
# Shares of a claim's terms.
FRAGMENT_HOLDS, WORDS_ALONE_HOLD = 0.75, 0.5
_ENDS_SENTENCE = re.compile(r"[.!。…][)”\"']?$")


class Found(NamedTuple):
    """Each list has the closest first."""

    hits: list[Hit]
    close: list[Hit]  # too close to call the claim new
    related: list[Hit]  # worth showing


class _Measured(NamedTuple):
    hit: Hit
    span: str  # its closest part
    margin: float  # over the closeness from which it counts as close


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
        if (passages or self._statements) and self._embedder.available:
            measured = self._by_meaning(claim, passages)
        else:
            best = ((p, max((overlap(claim, s), s) for s in _spans(p, claim))) for p in passages)
            measured = [_measured(claim, *each, CLOSE_BY_WORDS) for each in best]
        measured.sort(key=lambda each: -each.margin)
        related = [each for each in measured if each.margin >= -NEARLY]
        weighed = [each for each in related if _is_a_statement(claim, each)][:MOST_WEIGHED]
        return Found(
            [each.hit for each in measured],
            [each.hit for each in weighed if self._shares_more_than_a_subject(claim, each)],
            [each.hit for each in related],
        )

    def _shares_more_than_a_subject(self, claim: str, measured: _Measured) -> bool:
        """Shared words make any two sentences close. In a paraphrase the other words agree too."""
        _, span, margin = measured
        if margin >= 0 and disagree(claim, span):
            return True
        if not self._embedder.available:
            return margin >= 0 and _share_held(claim, span) >= WORDS_ALONE_HOLD

        def alike(one: str, other: str) -> float:
            return self._embedder.similarity(one, other) if one and other else 0

        (subject, said), (_, says) = _split_by(claim, span), _split_by(span, claim)
        agreement = alike(said, says) if said else 1
        gain = alike(claim, span) - alike(subject, span)
        return margin + agreement + gain >= BEYOND_THE_SUBJECT

    def _by_meaning(self, claim: str, passages: list[Passage]) -> list[_Measured]:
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
            _measured(claim, passage, best, min(ALWAYS_CLOSE, max(NEVER_CLOSE, bar)))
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


def _is_a_statement(claim: str, measured: _Measured) -> bool:
    """A cell, a heading or a line of code only names things, unless it has most of the claim."""
    return measured.hit.is_prose or _share_held(claim, measured.span) >= FRAGMENT_HOLDS


def _share_held(claim: str, text: str) -> float:
    terms = set(terms_in(claim))
    return len(terms.intersection(terms_in(text))) / max(1, len(terms))


def _split_by(text: str, other: str) -> tuple[str, str]:
    """The words of a text that the other has too, and the rest."""
    theirs, words = set(terms_in(other)), [w for w in words_in(text) if w not in STOP_WORDS]
    shared = dict.fromkeys(word for word in words if stem(word) in theirs)
    return " ".join(shared), " ".join(word for word in words if word not in shared)


def _measured(claim: str, passage: Passage, best: tuple[float, str], bar: float) -> _Measured:
    score, span = best
    # A heading or label is near everything on its subject, so it has to share words as well.
    is_sentence = passage.is_prose and bool(_ENDS_SENTENCE.search(span))
    substance = min(1.0, 0.7 + 0.1 * len(terms_in(span)))
    if not is_sentence and overlap(claim, span) < FRAGMENT_OVERLAP:
        substance *= 0.8
    hit = Hit(
        page=passage.page,
        line=passage.line,
        text=passage.text if len(passage.text) <= 1_000 else span,
        closeness=round(score * substance, 3),
        is_prose=passage.is_prose,
        asserts=passage.asserts,
    )
    return _Measured(hit, span, hit.closeness - bar)
