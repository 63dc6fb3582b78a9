"""Reading a loose record: strictly where a value enters a statistic, leniently elsewhere."""

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from typing import TypeVar

from reflect_build.records.clock import parse_time
from reflect_build.text.plain import shorten

C = TypeVar("C", bound=str)
LONGEST_TEXT = 2_000
MOST_ITEMS = 200


class MalformedError(ValueError):
    def __init__(self, name: str, complaint: str) -> None:
        self.name = name
        super().__init__(f"`{name}` {complaint}" if name else complaint)


class Fields:
    """Where a method takes several names, the first that is present wins."""

    def __init__(self, record: object, clean: Callable[[str], str] = str) -> None:
        self._clean = clean
        self._record: Mapping[object, object] = record if isinstance(record, Mapping) else {}

    def __contains__(self, name: str) -> bool:
        return self._record.get(name) not in (None, "")

    def __bool__(self) -> bool:
        return bool(self._record)

    def _first(self, names: Sequence[str]) -> tuple[str, object]:
        return next(((n, self._record[n]) for n in names if n in self), (names[0], None))

    def text(self, *names: str) -> str:
        return self._text(self._first(names)[1])

    def required(self, *names: str) -> str:
        if text := self.text(*names):
            return text
        raise MalformedError(names[0], "is missing, or is not text")

    def flag(self, *names: str) -> bool:
        return self.text(*names).lower() in ("true", "yes")

    def choice(self, options: Sequence[C], *names: str) -> C | None:
        name, value = self._first(names)
        chosen = next((option for option in options if option == self._text(value).lower()), None)
        if value is not None and chosen is None:
            raise MalformedError(name, f"is {self._shown(value)}, not one of {', '.join(options)}")
        return chosen

    def number(self, name: str, most: float) -> float | None:
        value = self._record.get(name)
        if value is None:
            return None
        number = _number(value)
        if not 0 <= number <= most:
            raise MalformedError(name, f"is {self._shown(value)}, not a number from 0 to {most:g}")
        return number

    def probability(self, name: str) -> float:
        if (number := self.number(name, 1)) is None:
            raise MalformedError(name, "is missing")
        return number

    def count(self, name: str) -> int:
        return int(self.number(name, 1e12) or 0)

    def time(self, *names: str, strict: bool = False) -> datetime | None:
        name, value = self._first(names)
        moment = parse_time(value.isoformat() if isinstance(value, date) else value)
        if strict and value is not None and moment is None:
            raise MalformedError(name, f"is {self._shown(value)}, not a date such as 2026-09-12")
        return moment

    def part(self, *names: str) -> "Fields":
        return Fields(self._first(names)[1], self._clean)

    def parts(self, *names: str) -> list["Fields"]:
        return [Fields(item, self._clean) for item in self._items(*names)]

    def _items(self, *names: str) -> list[object]:
        value = self._first(names)[1]
        return list(value[:MOST_ITEMS]) if isinstance(value, list) else [value] if value else []

    def texts(self, *names: str, or_its: Sequence[str] = ("id", "name")) -> tuple[str, ...]:
        """A list whose items are text, or objects with their text under one of `or_its`."""
        texts = (
            self._text(item) or Fields(item, self._clean).text(*or_its)
            for item in self._items(*names)
        )
        return tuple(filter(None, texts))

    def names(self) -> list[str]:
        return [name for name in self._record if isinstance(name, str)]

    def _text(self, value: object) -> str:
        """Nested values are never printed: a few YAML aliases can make one enormous."""
        is_plain = isinstance(value, str | int | float | date)
        return shorten(self._clean(str(value)), LONGEST_TEXT) if is_plain else ""

    def _shown(self, value: object) -> str:
        return f"“{shorten(text, 40)}”" if (text := self._text(value)) else "a list or table"


def _number(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return math.nan
    try:
        if isinstance(value, str) and value.endswith("%"):
            return float(value[:-1]) / 100
        return float(value)
    except (ValueError, OverflowError):
        return math.nan
