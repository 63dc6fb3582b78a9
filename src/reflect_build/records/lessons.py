"""A lesson on its way to an agent. The hook loads this, so it needs only the standard library."""

from typing import Literal, NamedTuple

Way = Literal["wiki", "recall", "rule", "personal", "guard"]
TriggerKind = Literal["prompt", "file", "command", "error"]


class Trigger(NamedTuple):
    kind: TriggerKind
    text: str


class Lesson(NamedTuple):
    key: str  # its finding's id, or for the owner's own words a hash of them
    page: str  # relative to the wiki
    line: int
    words: str  # plain text, as the agent gets it
    way: Way
    since: str = ""  # when it took that way, in ISO 8601
    triggers: tuple[Trigger, ...] = ()
    guards: tuple[str, ...] = ()  # signatures
    rule_files: tuple[str, ...] = ()  # that have its line, relative to the project
    personal_to: str = ""  # its author's key, if it is only their preference
    paths: tuple[str, ...] = ()  # that it is limited to
    doc: str = ""  # that has a copy, relative to the project
