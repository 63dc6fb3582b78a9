"""One pass tells which cues a text has, and then each finder looks only where its cues are."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from reflect_build.text.patterns.lazy import regex
from reflect_build.text.secrets.forms import FORMS, headless_key
from reflect_build.text.secrets.named import named
from reflect_build.text.secrets.names import CUES
from reflect_build.text.secrets.places import PLACES, Finder
from reflect_build.text.secrets.reading import Found
from reflect_build.text.secrets.unnamed import unnamed

# A cue is a lower-case pattern that both RE2 and `re` read. One that starts with a literal is fast.
_FINDERS: list[tuple[str, Finder]] = [
    *((cue, form) for form in FORMS for cue in form.cues),
    ("-----end [a-z ]{0,30}private key", headless_key),
    *((cue, finder) for cues, finder in PLACES for cue in cues),
    *((cue, named) for cue in CUES),
]
_ONLY_AN_ID = regex(r"[\da-fTZ.-]*(?::[\d.Z]+)*|(?:toolu|call|msg|req)_[A-Za-z\d]+")


def secrets_in(text: str) -> Iterator[Found]:
    """They may overlap. The finders that know most about what they found come first."""
    if _ONLY_AN_ID.fullmatch(text):
        return
    lowered = text.replace("İ", "i").lower()  # the one letter that would grow, and move the rest
    for n in sorted(_cues_in()(lowered.encode()) or ()):
        finder, reached = _FINDERS[n][1], 0
        for cue in _cue(n).finditer(lowered):
            if cue.start() >= reached:
                for secret in finder(text, *cue.span()):
                    # What is stepped over here is seen by the next pass.
                    if secret.start < max(reached, cue.end()) + 100:
                        reached = secret.end
                    yield secret
    yield from unnamed(text)


@cache
def _cue(n: int) -> re.Pattern[str]:
    return re.compile(_FINDERS[n][0])


@cache
def _cues_in() -> Callable[[bytes], list[int] | None]:
    import re2

    cues = re2.Set.SearchSet()
    for cue, _ in _FINDERS:
        cues.Add(cue)
    cues.Compile()
    return cues.Match  # type: ignore[no-any-return]
