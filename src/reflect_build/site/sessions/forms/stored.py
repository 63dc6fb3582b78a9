"""Reading back an argument that was stored as JSON, and perhaps cut in the middle."""

import json
import re
from contextlib import suppress
from typing import Any

from reflect_build.text.plain import printable

_DECODER = json.JSONDecoder()


def objects_in(text: str, *names: str) -> list[dict[str, Any]]:
    """Each whole object that has one of these fields."""
    found, done = [], 0
    for opening in re.finditer(r'\{"', text):
        if opening.start() >= done:
            with suppress(ValueError, RecursionError):
                each, done = _DECODER.raw_decode(text, opening.start())
                found += [each] if words_of(each, *names) else []
    return found


def words_of(given: dict[str, Any], *names: str) -> str:
    values = (given.get(name) for name in names)
    return printable(next((value for value in values if value and isinstance(value, str)), ""))
