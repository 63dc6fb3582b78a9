"""User names. In a sentence one may be an ordinary word, so only paths and names lose them."""

import re
from collections.abc import Iterable

from reflect_build.text.homes import decoded, for_words
from reflect_build.text.patterns.lazy import regex

# They say nothing of a person, and are ordinary parts of a path.
_COMMON = frozenset(
    "root user users admin home guest default public shared runner ubuntu debian vscode node"  # noqa: SIM905
    " app dev test git www build code src docs wiki index log assets search sessions".split()
)
_OPENS, _CLOSES = r"(?:(?<![^\W_])|(?<=%[0-9a-f]{2}))", r"(?![^\W_])"
_IS_A_PATH = regex(
    r"[/\\@~]|%(?:25)*(?:2[Ff]|5[Cc]|40)|\w\.[A-Za-z]\w{1,7}\b|&#|(?i:home|users)[-_:]"
)
# Where a name may hold spaces: a wikilink's target, an address in <>, and a file's name as code.
_TARGET = regex(r"(?<=\[\[)[^\]|#\n]+|(?<=\]\(<)[^>#\n]+|(?<=`)[^`\n]+\.md(?=`)")
_LONGEST_PATH = 4_000


class Users:
    """`own` are known to be people. `met` only followed /home/ in some page."""

    def __init__(self, own: Iterable[str], met: Iterable[str]) -> None:
        self.own = _personal(own)
        self._all = [*self.own, *(name for name in _personal(met) if name not in self.own)]
        # A page that is named after a claim has its path as words: Home Ann Exports.
        after_home = rf"{_OPENS}((?:home|users)(?:[ _-]|[/\\]+|%20))({_any_of(self._all)}){_CLOSES}"
        self._after_home = re.compile(after_home, re.IGNORECASE)
        self._own = re.compile(rf"{_OPENS}()({_any_of(self.own)}){_CLOSES}", re.IGNORECASE)

    def removed_from_name(self, name: str) -> str:
        """A link's target and its page's name change alike, so the link still leads there."""
        return self._own.sub(self._stand_in, self._after_home.sub(self._stand_in, name))

    def removed_from(self, text: str) -> str:
        text = _TARGET.sub(lambda target: self.removed_from_name(target[0]), text)
        return for_words(text, self._removed_from_path, _is_a_path)

    def _removed_from_path(self, word: str) -> str:
        word = re.sub(r"(?<=\w/~)\w[\w.-]*", "(user)", self.removed_from_name(word))
        return self.removed_from_name(plain) if self._own.search(plain := decoded(word)) else word

    def _stand_in(self, found: re.Match[str]) -> str:
        name = decoded(found[2]).lower()
        number = self._all.index(name) if name in self._all else 0
        return f"{found[1]}(user{number + 1 if number else ''})"


def _is_a_path(word: str) -> bool:
    return len(word) < _LONGEST_PATH and bool(_IS_A_PATH.search(word))


def _personal(names: Iterable[str]) -> list[str]:
    return sorted({name.lower() for name in names if len(name) > 2} - _COMMON)


def _any_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
