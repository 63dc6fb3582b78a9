"""Measuring YAML before anything is built: a few aliases can stand for gigabytes."""

from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.composer import Composer
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

MOST_DEPTH = 30
# A bad tag or value, such as `!!bool maybe`, gets past the library's own errors.
INVALID_YAML = (
    *(YAMLError, ValueError, TypeError, LookupError, AttributeError),
    *(AssertionError, OverflowError, RecursionError),
)


class YamlLimitError(ValueError):
    def __init__(self, line: int, cause: str, next_step: str) -> None:
        super().__init__(cause)
        self.line, self.next_step = line, next_step


class LimitedYaml(YAML):
    """The Python parser: the one in C refuses valid YAML 1.2, such as `[https://a.example]`."""

    def __init__(self, most_expanded: int, typ: str = "safe") -> None:
        super().__init__(typ=typ, pure=True)
        self.Composer: Any = _Measuring
        self.most_expanded = most_expanded  # characters, once every alias is written out

    def official_plug_ins(self) -> list[str]:
        return []  # the search for them lists a folder, which would be done for every page


class WithoutTags(SafeConstructor):
    """A value with a tag, such as `!!python/name:` or `!ENV`, reads as absent."""


WithoutTags.add_multi_constructor("", lambda *_: None)


class _Measuring(Composer):
    def __init__(self, loader: LimitedYaml) -> None:
        super().__init__(loader)
        self._size, self._most = 0, loader.most_expanded
        self._anchored: dict[str | None, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        event, before = self.parser.peek_event(), self._size
        if is_alias := isinstance(event, events.AliasEvent):
            self._size += self._anchored.get(event.anchor, 0)
        else:
            self._anchored[event.anchor] = self._most + 1  # endless, until it is closed
            self._size += len(getattr(event, "value", "")) + 1
        if self.depth >= MOST_DEPTH and isinstance(event, events.CollectionStartEvent):
            cause = f"it is nested over {MOST_DEPTH} deep"
            raise YamlLimitError(event.start_mark.line + 1, cause, "Flatten it.")
        if self._size > self._most:
            cause = f"its aliases expand to over {self._most:,} characters"
            raise YamlLimitError(event.start_mark.line + 1, cause, "Remove them.")
        node = super().compose_node(parent, index)
        if not is_alias and self.anchors.get(event.anchor) is node:  # a child may take its name
            self._anchored[event.anchor] = self._size - before
        return node
