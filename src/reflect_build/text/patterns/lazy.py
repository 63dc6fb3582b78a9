"""Patterns that are compiled when first used, since one run needs few of our hundreds."""

import re
from typing import Any, AnyStr, cast


class Lazy:
    def __init__(self, pattern: str | bytes, flags: int = 0) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # such as pickle asks of an object that it has not yet filled
            raise AttributeError(name)
        found = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, found)  # so that later calls go straight to it
        return found


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """As `re.compile`, but use its own methods: the functions of `re` refuse it."""
    return cast("re.Pattern[AnyStr]", Lazy(pattern, flags))
