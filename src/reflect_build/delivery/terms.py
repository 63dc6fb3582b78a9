"""Words as the hook compares them. Loading the Snowball stemmer would take longer than a call."""

import re

_WORD = re.compile(r"[a-z0-9]+(?:'[a-z]+)?")
_ENDING = re.compile(
    r"(?:(?<=[a-z]{3})(?:ing|ed|ly)|(?<=[a-z]{3}[st])(?:ions?|ors?)|(?<=[a-z]{4})ments?"
    r"|(?<=[a-z]{2})(?:ies|ied|y)|(?<=[a-z]{2}[^s])s|'s)$"
)


def terms_of(text: str) -> list[str]:
    if text.isascii():
        words = _WORD.findall(text.lower())
    else:
        from reflect_build.text.words import words_in

        words = words_in(text)
    return [_stem(word) for word in words]


def _stem(word: str) -> str:
    stem = _ENDING.sub("", word)
    if len(stem) > 3 and (stem[-1] == "e" or stem[-1] == stem[-2]):
        return stem[:-1]
    return stem
