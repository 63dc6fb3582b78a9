"""The owner's patterns. RE2 runs them, since it never backtracks and so cannot hang."""

import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import Any

# What a pattern takes from a digest is lost once the transcript is gone, so none may match this.
_ORDINARY = (
    "Please fix the 12 failing tests in src/shop/basket.py, then run `make test`.\n"
    'I changed 3 files: total = price * quantity; see the README for {"status": "ok"}.\n'
    "The quick brown fox jumps over the lazy dog\n"
)


@cache
def compiled(pattern: str) -> Any:
    """Raises a ValueError that says why the pattern cannot be used."""
    import re2

    if "\b" in pattern:  # it would never match, and the secret would stay
        raise ValueError(
            f"the `redact` pattern {pattern!r} holds a backspace, which is what TOML makes of \\b"
            " in double quotes: put it in single quotes"
        )
    options = re2.Options()
    options.log_errors = False
    try:
        expression = re2.compile(f"(?m){pattern}", options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace").replace("(?m)", "", 1)
        raise ValueError(f"the `redact` pattern '{pattern}' is not valid RE2: {cause}") from error
    if found := expression.search("") or expression.search(_ORDINARY):
        raise ValueError(
            f"the `redact` pattern '{pattern}' would hide ordinary text, such as {found[0][:30]!r}"
        )
    return expression


def matches(pattern: str, text: str) -> Iterator[tuple[int, int]]:
    """Of the group named `secret`, if there is one."""
    # A name that was pasted from a Mac's folder may have its accents apart from their letters.
    for expression in map(compiled, {pattern, unicodedata.normalize("NFC", pattern)}):
        group = expression.groupindex.get("secret", 0)
        yield from (found.span(group) for found in expression.finditer(text) if found[group])
