"""Splitting text into comparable words, in languages with and without spaces."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from Stemmer import Stemmer

from reflect_build.text.patterns.lazy import regex

CJK = r"\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = regex(rf"[{CJK}]+|[^\W_{CJK}]+(?:'[a-z]+)?")
_SPACED_WORD = regex(r"[^\W_]+(?:'[a-z]+)?")
_ASCII_WORD = regex(r"[a-z0-9]+(?:'[a-z]+)?")
_IS_CJK = regex(rf"[{CJK}]")
_SENTENCE_END = regex(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\.\.)(?<=[.!?])\s+|(?<=[。！？])")
STOP_WORDS = frozenset(
    re.findall(
        r"\S+",
        """a about after all also always am an and any are as at be because been before being but
        by can could did do does don't doesn't for from get had has have here how i i'd i'm if in
        instead into is isn't it it's its just let's like may me might more must my need never no
        not now of on one only or our out please rather really same should so some still such than
        that that's the their them then there these they this those to too up us very want was we
        were what when where which while who why will with would you your""",
    )
)


def words_in(text: str) -> list[str]:
    """Lower-case words. Chinese, Japanese and Korean runs become overlapping pairs."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
        if _IS_CJK.search(text):
            return [part for word in _WORD.findall(text) for part in _pairs_of(word)]
        return _SPACED_WORD.findall(text)
    return _ASCII_WORD.findall(text.lower())


def _pairs_of(word: str) -> list[str]:
    is_a_run = len(word) > 2 and _IS_CJK.match(word)
    return [word[i : i + 2] for i in range(len(word) - 1)] if is_a_run else [word]


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    return str(Stemmer("english", 0).stemWord(word))  # one cannot be shared between threads


def terms_in(text: str) -> list[str]:
    """The stems that say what a text is about."""
    return [stem(word) for word in words_in(text) if word not in STOP_WORDS]


def sentences_in(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]


def overlap(one: str, other: str) -> float:
    return overlap_of(terms_in(one), terms_in(other))


def overlap_of(one: Iterable[str], other: Iterable[str]) -> float:
    """The cosine between two sets of terms."""
    ours, theirs = set(one), set(other)
    return len(ours & theirs) / max(1.0, math.sqrt(len(ours) * len(theirs)))
