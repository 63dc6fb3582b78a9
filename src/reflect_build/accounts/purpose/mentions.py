"""The files, identifiers and telling words in a text, by which two texts can be compared."""

import re
from functools import lru_cache

from reflect_build.text.patterns.lazy import regex
from reflect_build.text.patterns.sieve import Sieved
from reflect_build.text.words import STOP_WORDS, stem, words_in

_FILE = regex(r"(?<![\w.-])\.?[\w-]+(?:\.[\w-]+)*\.[A-Za-z][a-z]{0,4}(?![\w(-])")
# Chinese, Japanese and Korean put no space around a name.
_SCRIPT_CHANGE = regex(r"(?<=[\u3040-\ud7af])(?=[A-Za-z])|(?<=[a-z])(?=[\u3040-\ud7af])")
_HOSTS = (".com", ".org", ".net", ".io", ".dev", ".ai")
_PATH = regex(r"(?<!\S)\S*(?:\w[/\\]\w|\w\.[a-z]{1,5}\b)\S*")
_IDENTIFIER = regex(r"\b(?=\w{8})[A-Za-z][a-z0-9]+(?:[A-Z]+[a-z0-9]+|_[a-z0-9]+)+\b")
_TICKET = Sieved(r"(?i)(?:\b(?:issues?|pulls?|pr)(?: [a-z]+)?[ /]|#)(\d{1,6})\b")
_HUMP = regex(r"[A-Z](?<=[a-z].)")
# Words of any request or any call, which tie nothing to anything.
_COMMON = STOP_WORDS | frozenset(
    re.findall(
        r"\S+",
        """actually add added again already anything back bash both cat change changed changes
        check code com const continue current def dev doing done echo each else err error
        everything existing false file files find first fix fixed func function give going good
        grep head home http https i'll import issue just know let lib line lines look looks made
        main make maybe new next nil okay other plan plans project projects read return right
        run running see sed self something src string sure tail take task tasks thanks thing
        things think tmp true try two update updated use used user users using way well work
        working works yeah yes you're""",
    )
)


def files_in(text: str) -> set[str]:
    """Names, without their folders."""
    if "." not in text:
        return set()
    dotted = " ".join([word for word in text.split() if "." in word])
    spaced = dotted if dotted.isascii() else _SCRIPT_CHANGE.sub(" ", dotted)
    return {name for name in _FILE.findall(spaced) if not name.endswith(_HOSTS)}


def tickets_in(text: str) -> set[str]:
    """Issues and pull requests, each as `#12`."""
    return {f"#{ticket[1]}" for ticket in _TICKET.finditer(text)}


def without_paths(text: str) -> str:
    return _PATH.sub(" ", text)


def identifiers_in(text: str) -> set[str]:
    """Only those of several words, such as `round_total`: short ones are everywhere."""
    long_enough = [word for word in set(text.split()) if len(word) >= 8]
    return set(_IDENTIFIER.findall(" ".join(long_enough)))


def topics_in(text: str) -> dict[str, str]:
    """Each telling word, by its stem."""
    words = dict.fromkeys(words_in(_HUMP.sub(lambda capital: f" {capital[0]}", text)))
    topics = dict(zip(map(_topic_of, words), words, strict=True))
    topics.pop("", None)
    return topics


@lru_cache(maxsize=1 << 14)
def _topic_of(word: str) -> str:
    is_telling = word not in _COMMON and word.isalpha() and (len(word) > 2 or not word.isascii())
    return stem(word) if is_telling else ""
