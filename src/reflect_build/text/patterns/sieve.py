"""Patterns of many alternatives that seldom match. RE2 rules a text out far sooner than `re`."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from reflect_build.text.patterns.lazy import regex

# The two differ on other letters and spaces, so text with any is never ruled out. These are most
# of ASCII, then dashes and quotes, arrows, boxes and signs, and emoji.
READ_ALIKE = "\0\t\n\r -~\u2010-\u2027\u2190-\u23ff\u2500-\u2775\ufe0f\U0001f300-\U0001faff"


class Sieved:
    """`re` still finds each match."""

    def __init__(self, pattern: str, cue: str = "") -> None:
        """RE2 cannot look ahead or behind. Then give a `cue`, which every match holds."""
        self.pattern, self._cue, self._exact = pattern, cue or pattern, regex(pattern)

    def search(self, text: str) -> re.Match[str] | None:
        may_match = self._may_match(text.encode(errors="surrogatepass"))
        return self._exact.search(text) if may_match else None

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        may_match = self._may_match(text.encode(errors="surrogatepass"))
        return self._exact.finditer(text) if may_match else iter(())

    @cached_property
    def _may_match(self) -> Callable[[bytes], object]:
        import re2

        cue = re.sub(r"\\u(\w{4})", r"\\x{\1}", self._cue)
        sieve = re2.Set.SearchSet()
        sieve.Add(f"(?m){cue}")  # so that `$` matches before a last line break
        sieve.Add(f"[^{READ_ALIKE}]")
        sieve.Compile()
        return sieve.Match  # type: ignore[no-any-return]
