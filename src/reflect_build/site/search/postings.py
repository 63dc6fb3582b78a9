"""For each word, where it is and how much it matters there. `search-index.js` reads this.

A query's words must all be in one unit: a turn, a reply, or else a whole document.
"""

import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import filterfalse
from operator import sub

import msgspec

from reflect_build.site.search.documents import Document
from reflect_build.text.patterns.lazy import regex

# Scripts without spaces, in which each character is a word. As in search-match.js.
_UNSPACED = (
    r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    r"\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
_WORD = regex(rf"[^\W_{_UNSPACED}]+|[^\W_]")
_ASCII_WORDS = bytes(
    code if code > 127 or chr(code).isalnum() else 32 for code in range(256)
).lower()
_ACCENTS = regex(r"[\u0300-\u036f]")
# Unicode does not take these apart.
_PLAIN = str.maketrans(
    {"æ": "ae", "đ": "d", "\u0131": "i", "ł": "l", "ø": "o", "œ": "oe", "ß": "ss", "ς": "\u03c3"}
)
_USUAL_WORDS = 200  # fixed, so that no page's weights depend on another's
_K1, _B = 1.2, 0.6  # of BM25
# A posting is a unit's number, then two bits for its title or headings and three for its text.
_IN_HEADING, _IN_TITLE, _IN_SHORT_TITLE, _PER_UNIT = 8, 16, 24, 32
_SHORT_TITLE = 3  # words


def is_split(document: Document) -> bool:
    """Whether each of its passages is a unit."""
    return document.kind in ("turn", "reply")


def shards_of(documents: Iterable[Document], count: int) -> list[str]:
    """A line for each word, with the differences of its postings.

    A word's first letter chooses its shard, so all that start with a prefix are side by side.
    """
    postings: dict[str, array[int]] = defaultdict(partial(array, "I"))
    for number, weights in enumerate(unit for each in documents for unit in _units(each)):
        first = number * _PER_UNIT
        for word, weight in weights.items():
            postings[word].append(first + weight)
    shards: list[list[str]] = [[] for _ in range(count)]
    for word, values in sorted(postings.items()):
        steps = msgspec.json.encode([values[0], *map(sub, values[1:], values)])
        shards[ord(word[0]) % count].append(f"\n{word}\t{steps.decode()}")
    return ["".join(lines) + "\n" for lines in shards]


def _units(document: Document) -> Iterator[dict[str, int]]:
    if is_split(document):
        yield from (_weights(passage.text) for passage in document.passages)
        return
    weights = _weights(" ".join(f"{each.heading} {each.text}" for each in document.passages))
    title = _words(document.title)
    raised = dict.fromkeys(_words(" ".join(p.heading for p in document.passages)), _IN_HEADING)
    level = _IN_TITLE if len(title) > _SHORT_TITLE else _IN_SHORT_TITLE
    # A session's title mostly repeats its first turn, and should not outrank that.
    raised |= dict.fromkeys(title, _IN_HEADING if document.kind == "recap" else level)
    yield weights | {word: weights.get(word, 0) + by for word, by in raised.items()}


def _weights(text: str) -> dict[str, int]:
    words = _words(text)
    counts, half = Counter(words), _K1 * (1 - _B + _B * len(words) / _USUAL_WORDS)
    levels = {count: int(_IN_HEADING * count / (count + half)) for count in set(counts.values())}
    return {word: levels[count] for word, count in counts.items()}


def _words(text: str) -> list[str]:
    """In no order."""
    runs = text.encode(errors="replace").translate(_ASCII_WORDS).decode().split()
    if text.isascii():
        return runs
    others = " ".join(filterfalse(str.isascii, runs))
    return [*filter(str.isascii, runs), *map(_folded, _WORD.findall(others))]


@lru_cache(maxsize=1 << 15)
def _folded(word: str) -> str:
    """Without case, accents or width, as `folded` in search-match.js."""
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", word))
    return unicodedata.normalize("NFC", plain).lower().translate(_PLAIN)
