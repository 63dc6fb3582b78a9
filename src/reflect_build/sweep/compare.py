"""Whether two sentences make the same claim or opposite ones, judged by their words.

Similarity cannot tell: a contradiction is usually closer to a claim than its paraphrase is.
"""

import re
from typing import Literal

from reflect_build.wiki.words import STOP_WORDS, overlap_of, sentences_in, stem, words_in

NOT = "not"
_NEGATION = re.compile(
    r"(?i)\b(?:instead of|rather than|no longer|never|not|no|cannot|avoid|without|dont|\w+n['’]t)\b"
)
_RULED_OUT = re.compile(
    r"(?i)\b(?:is|are|stays?) (?:(?:not|never) (?:used|allowed|permitted)|forbidden"
    r"|banned|prohibited|off.limits|(?:kept )?out of)"
    r"|\bmust stay out of"
)
_TURNED_OFF = re.compile(r"(?i)\b(?:turn|switch) off\b|\bstop(?= \w+ing)")
_SETTING = re.compile(r"\b(?:in|for|on) (?:the )?(?!the |a |an )(\w+) (\w+)")
_NUMBER_WORDS = re.compile(
    r"(?i)\b(?:two|three|four|five|six|seven|eight|nine|ten|twelve|\w+teen|(?:twen|thir"
    r"|for|fif|six|seven|eigh|nine)ty|hundred|thousand)\b"
)
_CLAUSE_BREAK = re.compile(
    r"(?i)[,;:()]\s|[.!?](?:\s|$)|\s[–—-]\s|\b(?:and|but|so|because"
    r"|since|while|whereas|when|which|if)\b"
)
_FILLER = frozenset(
    re.findall(
        r"\S+",
        """a an the please always should must shall need needs has have is are be been do does we
        we're you i our your my its it that this here just really also to as make sure let's
        project repo repository ever remember note""",
    )
)
_SYNONYMS = {"each": "every", "all": "every", "sinc": "becaus", "prior": "befor"}
_OPENERS = frozenset(map(stem, "before after when if for in on because during while".split()))  # noqa: SIM905
_CHOOSING = frozenset({"use", "prefer", "default"})
_ANTONYMS = [
    {stem(one), stem(other)}
    for one, other in re.findall(
        r"(\w+)/(\w+)",
        """before/after enable/disable true/false same/different high/low required/optional
        allow/forbid allowed/forbidden include/exclude public/private first/last lazy/eager
        lazily/immediately local/remote manual/automatic manually/automatically add/remove
        keep/remove keep/drop accept/reject fail/succeed strict/lenient sync/async shared/separate
        single/multiple increase/decrease redundant/necessary redundant/required""",
    )
]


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


def disagree(claim: str, passage: str) -> bool:
    """Signs of opposite polarity. They only count between texts that are close in meaning."""
    if passage.endswith("?") or claim.endswith("?"):
        return False
    (affirmed, denied), (other_affirmed, other_denied) = _polarity(claim), _polarity(passage)
    if _narrowed_differently(claim, passage) or _narrowed_differently(passage, claim):
        return False
    if _denies(denied, affirmed, other_affirmed, other_denied) or _denies(
        other_denied, other_affirmed, affirmed, denied
    ):
        return True
    if denied or other_denied:
        return False
    ours, theirs = affirmed - other_affirmed, other_affirmed - affirmed
    opposed = any(pair & ours and pair & theirs for pair in _ANTONYMS)
    return opposed or any(
        f"un{word}" in b for a, b in ((ours, theirs), (theirs, ours)) for word in a
    )


def values_in(text: str) -> set[str]:
    """Numbers, flags and code: what a rewording has to keep exactly."""
    found = re.findall(r"`[^`]+`|(?<![\w-])--?[A-Za-z][\w-]*|\b\d[\d,.]*\d|\b\d", text)
    found += map(str.lower, _NUMBER_WORDS.findall(text))
    return {value.strip("`").replace(",", "") for value in found}


def could_be_one_point(one: str, other: str) -> bool:
    """False on any sign that two similar sentences are two claims."""
    ours, theirs = skeleton(one), skeleton(other)
    # `Restart the mail service` and `Restart the search service`.
    swapped = sum(a != b for a, b in zip(ours, theirs, strict=False))
    if len(ours) == len(theirs) and 0 < swapped <= max(1, len(ours) // 3):
        return False
    # `Billing calls the ledger` and `The ledger calls billing`.
    shared = [
        list(dict.fromkeys(t for t in _terms(a) if t in _terms(b)))
        for a, b in ((one, other), (other, one))
    ]
    names = [
        set(re.findall(r"(?<=[a-z,] )[A-Z]\w+", a)) - set(re.findall(r"\w+", b.title() + b))
        for a, b in ((one, other), (other, one))
    ]
    return (
        (shared[0] == shared[1] or overlap_of(_terms(one), _terms(other)) < 0.7)
        and not all(names)
        and values_in(one) == values_in(other)
        and bool(_polarity(one)[1]) == bool(_polarity(other)[1])
        and not disagree(one, other)
    )


def skeleton(text: str) -> list[str]:
    """The words that carry a claim, in order, with every negation as `not`."""
    # Symbols that change a meaning become words, or `x > 5` would be the same as `x < 5`.
    text = re.sub(r"[<>=!]=|(?<=\s)[<>](?=\s?\d)|\+\+|(?<=\w)#|(?<![\w-])-(?=\w)", _named, text)
    words = words_in(_NEGATION.sub(f" {NOT} ", re.sub(r"(?<=\d),(?=\d{3})", "", text)))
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
    return is_choice or is_figure or {one[first], other[first]} in _ANTONYMS


def _polarity(text: str) -> tuple[set[str], list[list[str]]]:
    """The terms that are affirmed, and the terms after each negation, to the end of its clause."""
    affirmed: set[str] = set()
    denied: list[list[str]] = []
    for clause in _CLAUSE_BREAK.split(text):
        if ban := _RULED_OUT.search(clause):
            denied += filter(None, [_terms(clause[: ban.start()])])
            continue
        before, *negated = (
            _terms(part) for part in _NEGATION.split(_TURNED_OFF.sub("not", clause))
        )
        affirmed.update(before)
        denied += filter(None, negated)
    return affirmed, denied


def _narrowed_differently(one: str, other: str) -> bool:
    """`in unit tests` and `in integration tests` are about different things."""
    ours, theirs = (
        {noun: kind for kind, noun in _SETTING.findall(text.lower())} for text in (one, other)
    )
    return any(
        kind != theirs.get(noun, kind) and kind not in other.lower() for noun, kind in ours.items()
    )


def _exact_values(text: str) -> set[str]:
    """Where case and punctuation are meaning: `-d` is not `-D`, nor `1-5` `1.5`."""
    return set(re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*|\d+(?:[.:/-]\d+)+", text))


def _denies(
    denied: list[list[str]], own: set[str], affirmed: set[str], also_denied: list[list[str]]
) -> bool:
    """Whether one text rules out what the other states, and does not itself rule out."""
    agreed = {term for scope in also_denied for term in scope[:3]}
    return any(
        not agreed.intersection(scope) and 3 * len(affirmed.intersection(scope)) >= 2 * len(scope)
        # A term that the text also affirms is its subject, not what it rules out.
        for terms in denied
        if (scope := [term for term in terms[:3] if term not in own])
    )


def _terms(text: str) -> list[str]:
    kept = ("before", "after", "same")
    words = (word for word in words_in(text) if word not in STOP_WORDS or word in kept)
    return [term for word in words if (term := stem(word)) != "use"]
