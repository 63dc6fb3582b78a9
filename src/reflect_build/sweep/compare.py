"""Whether two sentences make the same claim or opposite ones, judged by their words alone.

Similarity cannot tell: a contradiction is usually closer to a claim than its paraphrase is.
So both verdicts need the same content words, and anything less is left to the owner.
"""

import re
from typing import Literal

from reflect_build.wiki.words import sentences_in, stem, words_in

NOT = "not"
_NEGATION = re.compile(
    r"(?i)\b(?:instead of|rather than|no longer|never|not|no|cannot|avoid|without|dont|\w+n['’]t)\b"
)
_FILLER = frozenset(
    re.findall(
        r"\S+",
        """a an the please always should must shall need needs has have is are be been do does we
        we're you i our your my its it that this here just really also to as make sure let's
        project repo repository""",
    )
)


def relation(claim: str, passage: str) -> Literal["same", "opposite"] | None:
    wanted = skeleton(claim)
    if not wanted:
        return None
    sentences = sentences_in(passage)
    span = max(1, len(sentences_in(claim)))
    windows = [" ".join(sentences[i : i + span]) for i in range(len(sentences))]
    # A question asserts nothing, so it cannot record a claim or contradict one.
    asserted = [w for w in (passage, *windows) if claim.endswith("?") or not w.endswith("?")]
    skeletons = [skeleton(text) for text in asserted]
    if any(_is_rotation(wanted, found) for found in skeletons):
        return "same"
    return "opposite" if any(_contradicts(wanted, found) for found in skeletons) else None


def skeleton(text: str) -> list[str]:
    """The words that carry a claim, in order, with every negation as `not`."""
    words = words_in(_NEGATION.sub(f" {NOT} ", text))
    return [stem(word) for word in words if word not in _FILLER]


def _is_rotation(one: list[str], other: list[str]) -> bool:
    """`Before pushing, run the linter` says what `Run the linter before pushing` does."""
    if one == other:
        return True
    openers = ("before", "after", "when", "if", "for", "in", "on", "because", "during", "while")
    return any(
        one[i:] + one[:i] == other and (one[0] in openers or one[i] in openers)
        for i in range(1, len(one))
    )


def _contradicts(one: list[str], other: list[str]) -> bool:
    plain, other_plain = ([word for word in words if word != NOT] for words in (one, other))
    if len(plain) < 2:
        return False
    if plain == other_plain:
        return one.count(NOT) % 2 != other.count(NOT) % 2
    if len(one) != len(other):
        return False
    differing = [(a, b) for a, b in zip(one, other, strict=True) if a != b]
    if len(plain) > 2 and all(a.isdigit() and b.isdigit() for a, b in differing):
        return True
    # `pnpm, not npm` against `npm, not pnpm`.
    return (
        len(differing) == 2 and differing[0] == differing[1][::-1] and _swaps_across_not(one, other)
    )


def _swaps_across_not(one: list[str], other: list[str]) -> bool:
    first, last = (i for i, (a, b) in enumerate(zip(one, other, strict=True)) if a != b)
    return NOT in one[first:last]
