"""Finding the passages that are closest to a claim, by words and by meaning."""

import math
import secrets
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from reflect_build.cache.results import Cache
from reflect_build.cache.stamps import digest_of
from reflect_build.llm.embedder import Embedder
from reflect_build.records.findings import Hit
from reflect_build.settings.resolve import Settings
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import count_of, shorten
from reflect_build.text.polarity import disagree
from reflect_build.text.words import STOP_WORDS, overlap, sentences_in, stem, terms_in, words_in
from reflect_build.wiki.page import Page
from reflect_build.wiki.passages import Passage
from reflect_build.wiki.search import SearchIndex, searched_passages, shelves_of, stamp_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from reflect_build.wiki.shortlist import Shortlist

BY_WORDS_ALONE = 25
BY_WORDS, BY_MEANING = 6, 20  # embedding these is most of what a claim costs
NEAREST, CROWD = 3, 10
LONGEST_SPAN = 400
WORD_WEIGHT = 0.3
CLOSE_BY_WORDS = 0.3
STANDS_OUT_BY = 0.31
BY_CHANCE, FROM_FILES = 0.025, 600  # more for each tenfold beyond, as something will be near
NEVER_CLOSE, ALWAYS_CLOSE = 0.48, 0.74
FRAGMENT_OVERLAP = 0.45
NEARLY = 0.05  # below the bar, a passage is still worth showing
MOST_WEIGHED = 8
BEYOND_THE_SUBJECT = 0.2
# Shares of a claim's terms.
FRAGMENT_HOLDS, WORDS_ALONE_HOLD = 0.75, 0.5
_ENDS_SENTENCE = regex(r"[.!。…][)”\"']?$")


class Found(NamedTuple):
    """Each list has the closest first."""

    hits: list[Hit]
    close: list[Hit]  # too close to call the claim new
    related: list[Hit]  # worth showing
    is_sound: bool  # the search passed its controls
    control: str


class _Measured(NamedTuple):
    hit: Hit
    span: str  # its closest part
    margin: float  # over the closeness from which it counts as close


class Retriever:
    def __init__(
        self, pages: dict[str, Page], settings: Settings, embedder: Embedder, unwanted: set[str]
    ) -> None:
        """The `unwanted` pages are not worth a place on the shortlist."""
        self._pages, self._unwanted = pages, unwanted
        self._cache = settings.cache
        self._embedder = embedder
        self._found: dict[str, Found] = {}

    def close(self) -> None:
        if isinstance(index := vars(self).get("_index"), SearchIndex):
            index.close()

    def find(self, claim: str) -> Found:
        """A proposal comes back on every run until it is answered, so this is kept."""
        if claim not in self._found:
            with Cache(self._cache) as cache:
                known = cache.get("sweep:found", "", self._stamp, dict[str, Found]) or {}
                if claim not in known:
                    known[claim] = self._searched(claim)
                    if known[claim].is_sound:
                        cache.put("sweep:found", "", self._stamp, known)
            self._found = known
        return self._found[claim]

    @cached_property
    def _stamp(self) -> bytes:
        shelves = shelves_of(self._pages).items()
        files = [(shelf, name, stamp_of(its[name])) for shelf, its in shelves for name in its]
        return digest_of(files, self._unwanted, self._has_model and self._embedder.stamp)

    @cached_property
    def _has_model(self) -> bool:
        """With nothing to compare a claim with, none is fetched."""
        return self._known_passage is not None and self._embedder.available

    @cached_property
    def _index(self) -> "SearchIndex | Shortlist":
        if not self._has_model:
            return SearchIndex(self._pages, self._cache)
        from reflect_build.wiki.shortlist import Shortlist

        return Shortlist(self._pages, self._embedder.lexicon, self._cache, self._unwanted)

    def _searched(self, claim: str) -> Found:
        if isinstance(index := self._index, SearchIndex):
            passages = index.search(claim, BY_WORDS_ALONE)
            best = ((p, max((overlap(claim, s), s) for s in _spans(p, claim))) for p in passages)
            measured = [_measured(claim, *each, CLOSE_BY_WORDS) for each in best]
        else:
            passages = [*index.search(claim, BY_WORDS), *index.alike(claim, BY_MEANING)]
            measured = self._by_meaning(claim, passages) if passages else []
        measured.sort(key=lambda each: -each.margin)
        related = [each for each in measured if each.margin >= -NEARLY]
        weighed = [each for each in related if _is_a_statement(claim, each)][:MOST_WEIGHED]
        return Found(
            [each.hit for each in measured],
            [each.hit for each in weighed if self._shares_more_than_a_subject(claim, each)],
            [each.hit for each in related],
            *self._controls(),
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
        spans = {passage: _spans(passage, claim) for passage in passages}
        texts = [claim, *(span for each in spans.values() for span in each)]
        vectors = dict(zip(texts, self._embedder.vectors(texts), strict=True))
        vector = vectors[claim]
        bests = [
            max((float(vectors[s] @ vector) + WORD_WEIGHT * overlap(claim, s), s) for s in options)
            for options in spans.values()
        ]
        crowd = [vectors[whole] for p, (whole, *_) in spans.items() if p.is_prose]
        own_crowd, *crowds = (
            _crowding(each, crowd) for each in (vector, *(vectors[span] for _, span in bests))
        )
        # On a wiki's main subject everything is fairly close, so a hit has to stand out.
        lead = STANDS_OUT_BY + BY_CHANCE * max(0, math.log10(len(self._pages) / FROM_FILES))
        bars = (lead + (own_crowd + crowd) / 2 for crowd in crowds)
        return [
            _measured(claim, passage, best, min(ALWAYS_CLOSE, max(NEVER_CLOSE, bar)))
            for passage, best, bar in zip(spans, bests, bars, strict=True)
        ]

    def _controls(self) -> tuple[bool, str]:
        """Show that the search finds what is on disk, and does not find what is not."""
        searched = count_of(len(self._pages), "file")
        if (known := self._known_passage) is None:
            return True, f"no text to search in {searched}"
        nonce = f"nonce{secrets.token_hex(8)}"
        passed = self._index.finds(known) and not self._index.search(nonce, 2)
        outcome = "passed" if passed else "FAILED, so delete .reflect/cache and sweep again"
        needles = f"must find {known.page}:{known.line}, must not find {nonce}"
        return passed, f"searched {searched}; controls {outcome} ({needles})"

    @cached_property
    def _known_passage(self) -> Passage | None:
        """Taken from a file, not from the index that it is meant to test."""
        passages = (p for page in self._pages.values() for p in searched_passages(page))
        return next((passage for passage in passages if terms_in(passage.text)), None)


def _crowding(vector: "NDArray[np.float32]", crowd: "list[NDArray[np.float32]]") -> float:
    """How close the wiki is in general, leaving out the nearest, which may be repeats."""
    cosines = sorted((float(vector @ each) for each in crowd), reverse=True)
    return sum(cosines[NEAREST : NEAREST + CROWD]) / CROWD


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
