"""Words as the hook compares them. `text.words` and its stemmer take too long to load."""

import re
import unicodedata
from itertools import groupby, pairwise

_WORD = re.compile(r"[^\W_]+(?:'[a-z]+)?")
# What comes before a file's name, or after it, says little of the subject.
_AROUND_A_NAME = re.compile(
    r"(?<!\S)\S*/(?=[\w.-]+\.[a-z]{1,5}\b)|(?<=\w)\.(?:md|py|[jt]sx?|go|rs)\b"
)
_PLURAL = re.compile(r"(?:'s|(?<=..[^s])s)$")
_ENDING = re.compile(
    r"(?:(?<=...)(?:at(?:e|ed|ing|ion|or)|ing|ed|ily)|(?<=...[st])(?:ion|or)|(?<=....)(?:ment|ly)"
    r"|(?<=..)(?:ied?|y|ying))$"
)


def words_of(text: str) -> list[str]:
    """In lower case. Chinese, Japanese and Korean runs become overlapping pairs."""
    words: list[str] = []
    plain = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    for word in _WORD.findall(_AROUND_A_NAME.sub(" ", plain)):
        for is_wide, letters in [(False, word)] if word.isascii() else groupby(word, _is_wide):
            run = "".join(letters)
            words += map("".join, pairwise(run)) if is_wide and len(run) > 2 else [run]
    return words


def terms_of(text: str) -> list[str]:
    return [stem(word) for word in words_of(text)]


def stem(word: str) -> str:
    root = _ENDING.sub("", _PLURAL.sub("", word))
    return root[:-1] if len(root) > 3 and root[-1] in ("e", root[-2]) else root


def _is_wide(letter: str) -> bool:
    return unicodedata.east_asian_width(letter) == "W"
