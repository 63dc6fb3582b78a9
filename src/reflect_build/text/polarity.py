"""Signs that two sentences disagree, though their words differ."""

import re

from reflect_build.text.patterns.lazy import regex
from reflect_build.text.words import STOP_WORDS, stem, words_in

NEGATION = regex(
    r"(?i)\b(?:instead of|rather than|no longer|never|not|no|cannot|avoid|without|dont|\w+n['’]t)\b"
)
ANTONYMS = [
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
_RULED_OUT = regex(
    r"(?i)\b(?:is|are|stays?) (?:(?:not|never) (?:used|allowed|permitted)|forbidden"
    r"|banned|prohibited|off.limits|(?:kept )?out of)"
    r"|\bmust stay out of"
)
_TURNED_OFF = regex(r"(?i)\b(?:turn|switch) off\b|\bstop(?= \w+ing)")
_SETTING = regex(r"\b(?:in|for|on) (?:the )?(?!the |a |an )(\w+) (\w+)")
_CLAUSE_BREAK = regex(
    r"(?i)[,;:()]\s|[.!?](?:\s|$)|\s[–—-]\s|\b(?:and|but|so|because"
    r"|since|while|whereas|when|which|if)\b"
)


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
    opposed = any(pair & ours and pair & theirs for pair in ANTONYMS)
    return opposed or any(
        f"un{word}" in b for a, b in ((ours, theirs), (theirs, ours)) for word in a
    )


def rules_something_out(text: str) -> bool:
    return bool(_polarity(text)[1])


def content_terms(text: str) -> list[str]:
    kept = ("before", "after", "same")
    words = (word for word in words_in(text) if word not in STOP_WORDS or word in kept)
    return [term for word in words if (term := stem(word)) != "use"]


def _polarity(text: str) -> tuple[set[str], list[list[str]]]:
    """The terms that are affirmed, and the terms after each negation, to the end of its clause."""
    affirmed: set[str] = set()
    denied: list[list[str]] = []
    for clause in _CLAUSE_BREAK.split(text):
        if ban := _RULED_OUT.search(clause):
            denied += filter(None, [content_terms(clause[: ban.start()])])
            continue
        before, *negated = (
            content_terms(part) for part in NEGATION.split(_TURNED_OFF.sub("not", clause))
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
