"""Choosing the few passages that are worth embedding, with no other page parsed.

A paragraph scores for each word piece of the claim by the piece of its own that is most like
it, so `folder` finds `directory`, and rare pieces count for more.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from reflect_build.cache.results import Cache, derive
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.redact import redact_in_place
from reflect_build.text.words import overlap
from reflect_build.wiki.page import Page
from reflect_build.wiki.passages import Passage, passages_of, without_stock_wording
from reflect_build.wiki.search import WIKI, shelves_of, stamp_of

ALIKE_FROM = 0.1
# How much length counts against a paragraph. By words, a sentence is found in a long one too.
LENGTH_BY_MEANING, LENGTH_BY_WORDS = 0.5, 0.1
_SHORTEST = 10  # pieces
_LEAST_STATEMENT = 5  # pieces
OPENING_COUNTS = 1.2  # a page says first what it is for, and a finding opens with its claim
_TRIED_FOR_EACH = 4  # a paragraph may be only a link, or our stock wording
_SLOW_TO_PARSE = 5_000  # characters
_PARSED = "wiki:passages"
_BREAK = regex(r"\n(?=[ \t>]*(?:\r?\n|[-*+] |\d{1,9}[.)] |#{1,6} |\|))")
_Paragraph = tuple[int, int, bytes, bool]  # first and last lines, pieces, and if it opens its page
_Alike = tuple[NDArray[np.intp], NDArray[np.float32]]
_Place = tuple[str, int, int]  # its page and those lines


class Pieces(Protocol):
    def pieces(self, text: str) -> list[int]: ...
    def alike(self, pieces: Sequence[int], least: float) -> Iterator[_Alike]: ...


class Shortlist:
    """Each shelf is ranked apart, so that a thousand docs cannot crowd out a page or a rule."""

    def __init__(
        self, pages: Mapping[str, Page], lexicon: Pieces, folder: Path, unwanted: set[str]
    ) -> None:
        self._lexicon, self._unwanted = lexicon, unwanted
        self._pages, self._folder = pages, folder
        self._versions = {name: f"{name} {stamp_of(page)}" for name, page in pages.items()}
        self._parsed: dict[str, list[Passage]] = {}

        def paragraphs_of(name: str) -> list[_Paragraph]:
            return list(_paragraphs(pages[name].body, lexicon.pieces))

        with Cache(folder) as kept, kept.by_file("wiki:pieces", list[_Paragraph], "") as known:
            kept.keep_only(_PARSED, self._versions.values())  # so no deleted word stays
            self._shelves = {
                shelf: _Shelf(
                    {n: known.derive(n, stamp_of(page), paragraphs_of) for n, page in its.items()},
                )
                for shelf, its in shelves_of(pages).items()
            }

    def search(self, text: str, limit: int) -> list[Passage]:
        """Passages that share a term with the text: the wiki's best, and fewer of the rest."""
        pieces = self._lexicon.pieces(text)
        best = self._best(text, limit, lambda shelf: shelf.by_words(pieces))
        return [passage for passage in best if overlap(text, passage.text)]

    def alike(self, text: str, limit: int) -> list[Passage]:
        """The same for words of a like meaning."""
        pieces = self._lexicon.pieces(text)
        alike = list(self._lexicon.alike(pieces, ALIKE_FROM))
        return self._best(text, limit, lambda shelf: shelf.by_meaning(pieces, alike))

    def finds(self, passage: Passage) -> bool:
        """With its line as written, which is what is ranked: it may read quite otherwise."""
        written = self._pages[passage.page].body.split("\n")[passage.line - 1]
        pieces = self._lexicon.pieces(f"{passage.text} {written}")
        shelves = self._shelves.values()
        places = (place for shelf in shelves for place in shelf.ranked(shelf.by_words(pieces)))
        return any(page == passage.page for page, _, _ in places)

    def _best(
        self, text: str, limit: int, score: Callable[["_Shelf"], NDArray[np.float64]]
    ) -> list[Passage]:
        best: list[Passage] = []
        for name, shelf in self._shelves.items():
            most = limit // (1 if name == WIKI else 2)
            wanted = (each for each in shelf.ranked(score(shelf)) if each[0] not in self._unwanted)
            places = islice(wanted, most * _TRIED_FOR_EACH)
            found = filter(None, map(partial(self._passages_at, text), places))
            best += chain.from_iterable(islice(found, most))
        return best

    def _passages(self, name: str) -> list[Passage]:
        """Kept, as the pages that are slow to parse are the likeliest to come up again."""

        def parsed() -> list[Passage]:
            return list(passages_of(self._pages[name], redact_in_place))

        if name not in self._parsed:
            self._parsed[name] = (
                derive(self._folder, _PARSED, self._versions[name], (), list[Passage], parsed)
                if len(self._pages[name].text) > _SLOW_TO_PARSE
                else parsed()
            )
        return self._parsed[name]

    def _passages_at(self, text: str, place: _Place) -> list[Passage]:
        """The likeliest of its cells, headings or lines of code, and of the prose they touch."""
        name, first, last = place
        passages = self._passages(name)
        start = bisect_left(passages, first, key=lambda passage: passage.line)
        end = bisect_right(passages, last, key=lambda passage: passage.line)
        there = passages[start:end] or passages[start - 1 : start]  # the parser saw no break
        searched = (each for each in map(without_stock_wording, there) if each and each.text)
        ranked = sorted(searched, key=lambda passage: -overlap(text, passage.text))
        prose = [passage for passage in ranked if passage.is_prose]
        return list(dict.fromkeys(ranked[:1] + prose[:1]))


class _Shelf:
    """Which paragraphs hold each piece."""

    def __init__(self, pages: Mapping[str, list[_Paragraph]]) -> None:
        self._places = [(name, each[0], each[1]) for name in pages for each in pages[name]]
        held = [each[2] for paragraphs in pages.values() for each in paragraphs]
        opens = np.fromiter((each[3] for its in pages.values() for each in its), bool)
        self._standing = np.where(opens, OPENING_COUNTS, 1)
        pieces = np.frombuffer(b"".join(held), np.uint16)
        self._lengths = np.fromiter(map(len, held), np.intp) // pieces.itemsize
        self._counts = np.bincount(pieces, minlength=1 << 16)
        self._starts = self._counts.cumsum() - self._counts
        holders = np.arange(len(held), dtype=np.int32).repeat(self._lengths)
        self._holders = holders[pieces.argsort(kind="stable")]
        self._rarity = np.log((len(held) + 1) / (self._counts + 0.5))

    def by_words(self, pieces: Sequence[int]) -> NDArray[np.float64]:
        scores = np.zeros(len(self._places))
        for piece in pieces:
            scores[self._holding(np.array([piece]))] += self._rarity[piece]
        return scores / (self._lengths + _SHORTEST) ** LENGTH_BY_WORDS

    def by_meaning(self, pieces: Sequence[int], alike: Sequence[_Alike]) -> NDArray[np.float64]:
        scores = np.zeros(len(self._places))
        for piece, (near, gains) in zip(pieces, alike, strict=True):
            best = np.zeros(len(scores), gains.dtype)
            np.maximum.at(best, self._holding(near), gains.repeat(self._counts[near]))
            scores += self._rarity[piece] * best
        return scores * self._standing / (self._lengths + _SHORTEST) ** LENGTH_BY_MEANING

    def ranked(self, scores: NDArray[np.float64]) -> Iterator[_Place]:
        scored = np.flatnonzero(scores)
        return (self._places[n] for n in scored[(-scores[scored]).argsort(kind="stable")])

    def _holding(self, pieces: NDArray[np.intp]) -> NDArray[np.int32]:
        counts = self._counts[pieces]
        at: NDArray[np.intp] = (self._starts[pieces] - (counts.cumsum() - counts)).repeat(counts)
        at += np.arange(len(at))
        return self._holders[at]


def _paragraphs(body: str, pieces_of: Callable[[str], list[int]]) -> Iterator[_Paragraph]:
    """Cut at blank lines, list items, headings and rows, with no parser."""
    first, has_opened = 1, False
    for text in _BREAK.split(body):
        last = first + text.count("\n")
        if text.strip():
            pieces = pieces_of(text)
            opens = not (has_opened or len(pieces) < _LEAST_STATEMENT or text.lstrip()[0] == "#")
            has_opened |= opens
            yield first, last, array("H", pieces).tobytes(), opens
        first = last + 1
