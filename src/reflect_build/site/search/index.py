"""The index as segments, each made from its own pages alone, so that a change remakes few.

    search/index.js       each segment's name, and how many shards and units it has
    search/NAME-N.js      a shard of its words, with the document and block of each unit
    search/text/NAME.js   a block of documents, for phrases and context

Names are digests of content. They are scripts because a page from file:// cannot fetch.
Opening one costs a browser as much as reading some hundred kilobytes, so they are few.
"""

import zlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from reflect_build.cache.stamps import digest_of
from reflect_build.site.search.documents import Document
from reflect_build.site.search.postings import is_split, shards_of

BLOCKS = "search/text/"
# In bytes of text.
BLOCK = 128_000
SHARD = 256_000
SMALLEST_SEGMENT = 1 << 17
LARGEST_SEGMENT = 1 << 22
_SEGMENTS = 6  # on a shelf, roughly. A query opens a shard of each
_MOST_SHARDS = 8
_HASH_BITS = 24
_START, _END = b"document.currentScript.holds=", b"\n"
_SHELVES = {"wiki": "wiki", "other": "other"}  # the rest are of sessions


class Label(Struct, frozen=True, array_like=True, gc=False):
    """Enough of one part's documents to say which segment they go in, without reading them."""

    shelf: str
    place: int  # by time, so that new sessions go together, and then by chance
    digest: bytes
    size: int
    units: int


class Text(NamedTuple):
    label: Label
    packed: bytes  # a cold build holds all the site's at once


def text_of(documents: Sequence[Document], shelf: str = "") -> Text:
    first, encoded = documents[0], msgspec.json.encode(documents)
    chance = int.from_bytes(digest_of(first.path)[: _HASH_BITS // 8])
    shelf = shelf or _SHELVES.get(first.kind, "sessions")
    place = max(first.time, 0) << _HASH_BITS | chance
    label = Label(shelf, place, digest_of(encoded), len(encoded), sum(map(_units, documents)))
    return Text(label, zlib.compress(encoded, 1))


def documents_in(block: bytes) -> list[Document]:
    return msgspec.json.decode(block.removeprefix(_START), type=list[Document])


class Segment(NamedTuple):
    name: str
    labels: Sequence[Label]

    @property
    def shards(self) -> int:
        return min(_MOST_SHARDS, 1 + _size(self.labels) // SHARD)

    def files(self, packed: Callable[[Label], bytes]) -> Iterator[tuple[str, bytes]]:
        documents, blocks = [], []
        for labels in _halved(self.labels, BLOCK, BLOCK):
            texts = (zlib.decompress(packed(label)) for label in labels)
            block = [d for text in texts for d in msgspec.json.decode(text, type=list[Document])]
            yield f"{BLOCKS}{_name(labels)}.js", _script(block)
            documents += block
            blocks.append((_name(labels), [(each.kind, _units(each)) for each in block]))
        for number, shard in enumerate(shards_of(documents, self.shards)):
            yield f"search/{self.name}-{number}.js", _script((blocks, shard))


def segments_of(labels: Iterable[Label]) -> list[Segment]:
    """They follow from the labels alone, so a rebuild gives what a clean build would."""
    shelves = defaultdict(list)
    for label in sorted(labels, key=lambda label: (label.place, label.digest)):
        shelves[label.shelf].append(label)
    segments = []
    for name, shelf in sorted(shelves.items()):
        # A power of two, so that the cuts move only when the shelf has doubled.
        share = 1 << (_size(shelf) // _SEGMENTS).bit_length()
        most = min(max(share, SMALLEST_SEGMENT), LARGEST_SEGMENT)
        runs = _halved(shelf, most, SMALLEST_SEGMENT if name == "sessions" else most)
        segments += [Segment(_name(run), run) for run in runs]
    return segments


def list_of(segments: Sequence[Segment]) -> tuple[str, bytes]:
    rows = [(s.name, s.shards, sum(label.units for label in s.labels)) for s in segments]
    return "search/index.js", _script(rows)


def _halved(labels: Sequence[Label], most: int, most_of_last: int) -> Iterator[Sequence[Label]]:
    """Cut where the places' highest differing bit turns, which a newcomer does not shift."""
    first, last = labels[0].place, labels[-1].place
    if first == last or _size(labels) <= most_of_last:
        yield labels
        return
    bit = (first ^ last).bit_length() - 1
    cut = bisect_left(labels, last >> bit << bit, key=lambda label: label.place)
    yield from _halved(labels[:cut], most, most)
    yield from _halved(labels[cut:], most, most_of_last)


def _units(document: Document) -> int:
    return len(document.passages) if is_split(document) else 1


def _size(labels: Sequence[Label]) -> int:
    return sum(label.size for label in labels)


def _name(labels: Sequence[Label]) -> str:
    return digest_of([label.digest for label in labels]).hex()[:16]


def _script(value: object) -> bytes:
    return _START + msgspec.json.encode(value).replace(b"<", rb"\u003c") + _END
