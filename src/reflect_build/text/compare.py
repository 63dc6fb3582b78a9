"""Whether two sentences make the same claim or opposite ones, judged by their words.

Similarity cannot tell: a contradiction is usually closer to a claim than its paraphrase is.
"""

import re
from functools import lru_cache
from typing import Literal

from reflect_build.text.patterns.lazy import regex
from reflect_build.text.polarity import (
    ANTONYMS,
    NEGATION,
    content_terms,
    disagree,
    rules_something_out,
)
from reflect_build.text.words import overlap_of, sentences_in, stem, words_in

NOT = "not"
_NUMBER_WORDS = regex(
    r"(?i)\b(?:two|three|four|five|six|seven|eight|nine|ten|twelve|\w+teen|(?:twen|thir"
    r"|for|fif|six|seven|eigh|nine)ty|hundred|thousand)\b"
)
_FILLER = frozenset(
    re.findall(
        r"\S+",
        """a an the please always should must shall need needs has have is are be been do does we
        we're you i our your my its it that this here just really also to as make sure let's
        project repo repository ever remember note""",
    )
)
_SYNONYMS = {"each": "everi", "all": "everi", "sinc": "becaus", "prior": "befor"}
_OPENERS = frozenset(map(stem, "before after when if for in on because during while".split()))  # noqa: SIM905
_CHOOSING = frozenset({"use", "prefer", "default"})


@lru_cache(maxsize=1 << 10)  # the critic asks again
def relation(claim: str, passage: str) -> Literal["same", "opposite"] | None:
    """Both verdicts need the same content words, so either is safe to act on."""
    wanted = skeleton(claim)
    if not wanted:
        return None
    texts = _assertions(passage, claim)
    skeletons = [skeleton(text) for text in texts]
    for text, found in zip(texts, skeletons, strict=True):
        if _is_rotation(wanted, found) and _exact_values(claim) == _exact_values(text):
            return "same"
    return "opposite" if any(_is_reversal(wanted, found) for found in skeletons) else None


def values_in(text: str) -> set[str]:
    """Numbers, flags and code: what a rewording has to keep exactly."""
    found = re.findall(r"`[^`]+`|(?<![\w-])--?[A-Za-z][\w-]*|\b\d[\d,.]*\d|\b\d", text)
    found += map(str.lower, _NUMBER_WORDS.findall(text))
    return {value.strip("`").replace(",", "") for value in found}


def differ_in_substance(one: str, other: str) -> bool:
    """Whether two similar sentences are two claims, however freely either was worded."""
    ours, theirs = skeleton(one), skeleton(other)
    # `Restart the mail service` and `Restart the search service`.
    swapped = sum(a != b for a, b in zip(ours, theirs, strict=False))
    if len(ours) == len(theirs) and 0 < swapped <= max(1, len(ours) // 3):
        return True
    names = [
        set(re.findall(r"(?<=[a-z,] )[A-Z]\w+", a)) - set(re.findall(r"\w+", b.title() + b))
        for a, b in ((one, other), (other, one))
    ]
    values = values_in(one), values_in(other)
    return (
        all(names) or bool(values[0] - values[1] and values[1] - values[0]) or disagree(one, other)
    )


def could_be_one_point(one: str, other: str) -> bool:
    """False on any sign that two similar sentences are two claims."""
    # `Billing calls the ledger` and `The ledger calls billing`.
    shared = [
        list(dict.fromkeys(t for t in content_terms(a) if t in content_terms(b)))
        for a, b in ((one, other), (other, one))
    ]
    return (
        (shared[0] == shared[1] or overlap_of(content_terms(one), content_terms(other)) < 0.7)
        and values_in(one) == values_in(other)
        and rules_something_out(one) == rules_something_out(other)
        and not differ_in_substance(one, other)
    )


@lru_cache(maxsize=1 << 8)  # a claim is compared with many passages
def skeleton(text: str) -> list[str]:
    """The words that carry a claim, in order, with every negation as `not`."""
    # Symbols that change a meaning become words, or `x > 5` would be the same as `x < 5`.
    text = re.sub(r"[<>=!]=|(?<=\s)[<>](?=\s?\d)|\+\+|(?<=\w)#|(?<![\w-])-(?=\w)", _named, text)
    words = words_in(NEGATION.sub(f" {NOT} ", re.sub(r"(?<=\d),(?=\d{3})", "", text)))
    return [_SYNONYMS.get(stem(word), stem(word)) for word in words if word not in _FILLER]


def _named(symbol: re.Match[str]) -> str:
    return f" symbol{symbol[0].encode().hex()} "


def _assertions(passage: str, claim: str) -> list[str]:
    sentences = sentences_in(passage)
    span = max(1, len(sentences_in(claim)))
    windows = [" ".join(sentences[i : i + span]) for i in range(len(sentences))]
    # A question asserts nothing, so it cannot record a claim or contradict one.
    return [text for text in (passage, *windows) if claim.endswith("?") or not text.endswith("?")]


def _is_rotation(one: list[str], other: list[str]) -> bool:
    """`Before pushing, run the linter` says what `Run the linter before pushing` does."""
    return one == other or any(
        one[i:] + one[:i] == other and (one[0] in _OPENERS or one[i] in _OPENERS)
        for i in range(1, len(one))
    )


def _is_reversal(one: list[str], other: list[str]) -> bool:
    plain, other_plain = ([word for word in words if word != NOT] for words in (one, other))
    if len(plain) < 2:
        return False
    if plain == other_plain:
        return one.count(NOT) % 2 != other.count(NOT) % 2
    if len(one) != len(other):
        return False
    places = [i for i, (a, b) in enumerate(zip(one, other, strict=True)) if a != b]
    first, last = places[0], places[-1]
    if len(places) == 2 and (one[first], one[last]) == (other[last], other[first]):
        return NOT in one[first:last]  # `pnpm, not npm` against `npm, not pnpm`
    if len(places) > 1 or len(plain) < 3 or NOT in one:
        return False
    is_choice = first > 0 and one[first - 1] in _CHOOSING
    is_figure = one[first].isdigit() and other[first].isdigit()
    return is_choice or is_figure or {one[first], other[first]} in ANTONYMS


def _exact_values(text: str) -> set[str]:
    """Where case and punctuation are meaning: `-d` is not `-D`, nor `1-5` `1.5`."""
    return set(re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*|\d+(?:[.:/-]\d+)+", text))
