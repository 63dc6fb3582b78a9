"""Adding to a JSON file and taking from it, with every other byte kept, comments included."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

Where = tuple[str | int, ...]

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\r\n]*|/\*[\s\S]*?\*/|\A\ufeff')
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    key: str | int
    start: int  # of its key, if it has one
    value: int
    end: int


class JsonText:
    def __init__(self, text: str) -> None:
        """Raises `json.JSONDecodeError`."""
        self.text = text
        self._plain = _STRING_OR_COMMENT.sub(lambda m: m[1] or re.sub(".", " ", m[0]), text)
        self.value = json.loads(self._plain)

    def at(self, where: Where) -> Any:
        value = self.value
        for key in where:
            value = value[key]
        return value

    def adding(self, where: Where, value: object, key: str | None = None) -> "JsonText":
        """At the end of the object or list that is there."""
        container = self._item(where)
        items = list(self._items(container))
        indented = re.search(r"(?m)^([ \t]+)\S", self._plain.partition("{")[2].partition("\n")[2])
        step, margin = indented[1] if indented else "  ", self._margin(container.start)
        newline = "\r\n" if "\r\n" in self.text else "\n"
        entry = ("" if key is None else f"{json.dumps(key)}: ") + json.dumps(value, indent=step)
        entry = f"\n{entry}".replace("\n", newline + margin + step)
        at = len(self.text[: container.end - 1].rstrip())  # after any comment
        if not items:
            return JsonText(f"{self.text[:at]}{entry}{newline}{margin}{self.text[at:]}")
        last = items[-1].end
        return JsonText(f"{self.text[:last]},{self.text[last:at]}{entry}{self.text[at:]}")

    def without(self, where: Where) -> "JsonText":
        container, item = self._item(where[:-1]), self._item(where)
        items = list(self._items(container))
        before, after = self.text[: item.start], self.text[item.end :]
        if item != items[-1]:
            comma = self._plain.index(",", item.end) - item.end
            return JsonText(before + (after[:comma] + after[comma + 1 :]).lstrip())
        if len(items) > 1:
            comma = self._plain.rindex(",", 0, item.start)
            before = before[:comma] + before[comma + 1 :]
        else:
            after = re.sub(rf"\A\r?\n{self._margin(container.start)}", "", after)
        # A `//` comment would swallow whatever came onto its line.
        comments = (m for m in _STRING_OR_COMMENT.finditer(before) if m[0].startswith("//"))
        is_safe = re.match(r"\s*\n", after) or all(before[m.end() :].strip() for m in comments)
        return JsonText((before.rstrip() if is_safe else before) + after)

    def _margin(self, at: int) -> str:
        line = self.text[:at].rpartition("\n")[2]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _item(self, where: Where) -> _Item:
        start = self._next(0)
        found = _Item("", start, start, len(self._plain.rstrip()))
        for key in where:  # of two equal keys, the last counts
            found = [item for item in self._items(found) if item.key == key][-1]
        return found

    def _items(self, container: _Item) -> Iterator[_Item]:
        at, number = self._next(container.value + 1), 0
        while at < container.end - 1:
            key, value = number, at
            if self._plain[container.value] == "{":
                key, end = _DECODER.raw_decode(self._plain, at)
                value = self._next(end)
            end = _DECODER.raw_decode(self._plain, value)[1]
            yield _Item(key, at, value, end)
            at, number = self._next(end), number + 1

    def _next(self, at: int) -> int:
        between = _BETWEEN.match(self._plain, at)
        return between.end() if between else at
