"""Turning what was typed, and the text to be searched, into what SQLite's FTS5 takes."""

import re
import unicodedata
from collections.abc import Sequence

from reflect_build.records.problems import UsageError
from reflect_build.text.words import CJK

MOST_TERMS = 50
GAP = "\x1f"  # ends a word for FTS5. Redacted text has no control characters of its own
_CJK_RUN = re.compile(f"[{CJK}]+")
_TERM = re.compile(r'["“]([^"“”]*)["”]|([^\s"“”]+)')


def terms_of(words: Sequence[str]) -> list[str]:
    """Words and "quoted phrases". Nothing typed is an operator, apart from a closing `*`."""
    found = (phrase or word for phrase, word in _TERM.findall(" ".join(words)))
    terms = list(dict.fromkeys(term for term in found if re.search(r"[^\W_]", term)))
    if not terms:
        raise UsageError("there is no word to search for", "Give at least one letter or digit.")
    if len(terms) > MOST_TERMS:
        raise UsageError(f"that is over {MOST_TERMS} words", "Put a long passage in double quotes.")
    return terms


def expression(terms: Sequence[str]) -> str:
    """Every term must be there. Side by side, they also match as a phrase, and so rank higher."""
    every = " AND ".join(map(_phrase, terms))
    return f"({every}) OR {_phrase(' '.join(terms))}" if len(terms) > 1 else every


def _phrase(term: str) -> str:
    return f'"{searchable(term)}"' + "*" * term.endswith("*")


def searchable(text: str) -> str:
    """Each Chinese, Japanese or Korean character becomes a word, so any run of them is a phrase."""
    if text.isascii():
        return text
    composed = unicodedata.normalize("NFC", text)
    return _CJK_RUN.sub(lambda run: GAP + GAP.join(run[0]) + GAP, composed)
