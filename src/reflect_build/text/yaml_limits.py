"""Measuring YAML before anything is built: a few aliases can stand for gigabytes."""

from ruamel.yaml import YAML, events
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


def check_yaml(source: str, most_expanded: int) -> None:
    """`most_expanded` is in characters, once every alias is written out."""
    try:
        check_with(YAML(typ="safe"), source, most_expanded)
    except YAMLError:  # the C parser is several times quicker, but refuses some valid YAML 1.2
        check_with(YAML(typ="safe", pure=True), source, most_expanded)


def check_with(parser: YAML, source: str, most_expanded: int) -> None:
    size = 0
    opened: list[tuple[str | None, int]] = []
    anchored: dict[str | None, int] = {}
    for event in parser.parse(source):
        if isinstance(event, events.AliasEvent):
            size += anchored.get(event.anchor, 0)
        elif isinstance(event, events.ScalarEvent):
            anchored[event.anchor] = len(event.value) + 1
            size += len(event.value) + 1
        elif isinstance(event, events.CollectionStartEvent):
            opened.append((event.anchor, size))
            anchored[event.anchor] = most_expanded + 1  # endless, until it is closed
            size += 1
        elif isinstance(event, events.CollectionEndEvent):
            anchor, start = opened.pop()
            anchored[anchor] = size - start
        if len(opened) > MOST_DEPTH:
            cause = f"it is nested over {MOST_DEPTH} deep"
            raise YamlLimitError(event.start_mark.line + 1, cause, "Flatten it.")
        if size > most_expanded:
            cause = f"its aliases expand to over {most_expanded:,} characters"
            raise YamlLimitError(event.start_mark.line + 1, cause, "Remove them.")
