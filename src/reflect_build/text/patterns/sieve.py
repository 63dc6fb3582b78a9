"""Patterns of many alternatives that seldom match. RE2 rules a text out far sooner than `re`."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from reflect_build.text.patterns.lazy import regex


class Sieved:
    """`re` still finds each match. Only ASCII is sieved, as the two differ on what a letter is."""

    def __init__(self, pattern: str, cue: str = "") -> None:
        """RE2 cannot look ahead or behind. Then give a `cue`, which every match holds."""
        self.pattern, self._cue, self._exact = pattern, cue or pattern, regex(pattern)

    def search(self, text: str) -> re.Match[str] | None:
        if text.isascii() and not self._may_match(text.encode()):
            return None
        return self._exact.search(text)

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        if text.isascii() and not self._may_match(text.encode()):
            return iter(())
        return self._exact.finditer(text)

    @cached_property
    def _may_match(self) -> Callable[[bytes], object]:
        import re2

        cue = re.sub(r"\\u(\w{4})", r"\\x{\1}", self._cue)
        sieve = re2.Set.SearchSet()
        sieve.Add(f"(?m){cue}")  # so that `$` matches before a last line break
        sieve.Add(r"[\x0b\x1c-\x1f]")  # which are spaces only to `re`
        sieve.Compile()
        return sieve.Match  # type: ignore[no-any-return]
