"""Cutting a turn into the sentences that the owner typed, leaving out what was pasted."""

from collections.abc import Iterator

from reflect_build.text.patterns.lazy import regex
from reflect_build.text.patterns.sieve import Sieved
from reflect_build.text.plain import clipped_parts
from reflect_build.text.words import sentences_in, words_in

LONGEST_SENTENCE = 400
LONG_TURN = 600
LONGEST_TYPED_TURN = 2_500

_FENCED = regex(r"(?s)```.*?(?:```|\Z)")
_PASTED = (
    r"^(?:\s{3,}|\t|#{1,6} |[>|$%\u276f⏺⎿│+{}<]|@@|\[(?!Image)\w+[\]: ]|\d{2,4}[-:/]\d\d|diff --git"
    r"|\w*(?:Error|Exception|WARN|INFO)\b|(?:error|warning|fatal):|at \S+ \("
    r"|\s*(?:[-*]|\d+\.)? ?\*\*|\W*(?:\d+\. )?\(?(?:High|Medium|Low|Critical|P\d)(?:[:)\]]| Sev))"
    r"|[{};]\s*$|[─━═]{3}|\w\.\w{1,4}:\d+|\w=\S{1,80} \w+="
)
_PASTED_LINE = Sieved(_PASTED, cue=_PASTED.replace("(?!Image)", ""))
_HANDOVER = regex(
    r"(?i)\b(?:this|these|following|feedback|reviews?|findings?|comments?|said|says|output|got)"
    r"\b[^:\n]{0,30}:\s"
)
# Some people end a sentence with two dots or two spaces.
_PAUSE = regex(r"(?<=[a-z]{2})\.{2,3} ?(?=[a-zA-Z]+ \w)|(?<=\w) {2,}(?=\w)")


def typed_sentences(text: str) -> list[str]:
    """Each is an unbroken span of the text."""
    return [
        sentence
        for line in typed_lines(text)
        for passage in _PAUSE.split(line.rstrip("\\"))
        for sentence in sentences_in(passage)
        if _is_prose(sentence)
    ]


def _looks_pasted(text: str) -> bool:
    """A long, formatted message is a review, a plan or a log that someone else wrote."""
    if len(text) > LONGEST_TYPED_TURN:
        return True
    if len(text) <= LONG_TURN:
        return False
    formatted = sum(bool(_PASTED_LINE.search(line)) for line in text.split("\n"))
    return formatted >= 2 or bool(_HANDOVER.search(text[:120]))


def typed_lines(text: str) -> Iterator[str]:
    lines = [
        line
        for part in clipped_parts(text)
        for prose in _FENCED.split(part)
        for line in prose.split("\n")
    ]
    if _looks_pasted(text):
        # People say their piece and then paste, so the opening line may still be theirs.
        opening = lines[0]
        handover = _HANDOVER.search(opening)
        lines = [opening[: handover.end()] if handover else opening]
        lines = [line for line in lines if len(line) <= LONG_TURN]
    return (line for line in lines if not _PASTED_LINE.search(line))


def _is_prose(sentence: str) -> bool:
    if len(sentence) > LONGEST_SENTENCE or len(words_in(sentence)) < 2:
        return False
    letters = sum(map(str.isalpha, sentence)) + sum(map(str.isspace, sentence))
    return letters / len(sentence) > 0.7
