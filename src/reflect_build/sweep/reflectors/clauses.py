"""Cutting a turn into the sentences that the owner typed, leaving out what was pasted."""

import re
from collections.abc import Iterator

from reflect_build.records.text import clipped_parts
from reflect_build.wiki.words import sentences_in, words_in

_FENCED = re.compile(r"(?s)```.*?(?:```|\Z)")
_PASTED_LINE = re.compile(
    r"^(?:\s{3,}|\t|#{1,6} |[>|$%❯⏺⎿│+@{}<]|\[\w+[\] ]|\d{2,4}[-:/]\d\d|\w*(?:Error|Exception|WARN|INFO)\b"
    r"|\s*(?:[-*]|\d+\.)? ?\*\*|at \S+ \()|[{};]\s*$|[─━═]{3}"
)


def typed_sentences(text: str) -> Iterator[str]:
    """Each is an unbroken span of the text."""
    for part in clipped_parts(text):
        for prose in _FENCED.split(part):
            for line in prose.split("\n"):
                if not _PASTED_LINE.search(line):
                    yield from filter(_is_prose, sentences_in(line))


def looks_pasted(text: str) -> bool:
    """A long, formatted message is a review, a plan or a log that someone else wrote."""
    lines = [line for line in text.split("\n") if line.strip()]
    formatted = sum(bool(_PASTED_LINE.search(line)) for line in lines)
    return len(text) > 2_500 or (len(text) > 600 and formatted >= 3)


def _is_prose(sentence: str) -> bool:
    letters = sum(character.isalpha() or character.isspace() for character in sentence)
    return len(words_in(sentence)) >= 2 and len(sentence) <= 400 and letters / len(sentence) > 0.7
