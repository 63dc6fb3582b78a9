"""The fields of OpenCode's sessions, messages and parts that we read, named as in its export."""

from typing import Any

from msgspec import Struct, field

from reflect_build.agents.jsonl import Count, JsonLines


class Times(Struct):
    created: int | None = None
    completed: int | None = None
    start: int | None = None
    end: int | None = None


class Revert(Struct):
    message_id: str = field(name="messageID")


class Header(Struct):
    id: str
    directory: str = ""
    parent_id: str | None = field(default=None, name="parentID")
    title: str = ""
    version: str = ""
    revert: Revert | None = None  # until the next prompt, which deletes what was reverted
    permission: list[dict[str, Any]] | None = None
    time: Times = field(default_factory=Times)


class Cached(Struct):
    read: Count = 0
    write: Count = 0


class Usage(Struct):
    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    total: Count | None = None
    cache: Cached = field(default_factory=Cached)


class Failure(Struct):
    name: str = ""
    data: dict[str, Any] = {}


class Info(Struct):
    role: str
    id: str = ""
    time: Times = field(default_factory=Times)
    model_id: str = field(default="unknown", name="modelID")
    tokens: Usage = field(default_factory=Usage)
    cost: float | None = None
    summary: Any = None  # true on the recap of a compaction
    error: Failure | None = None


class State(Struct):
    status: str = ""
    input: Any = None
    output: str = ""
    error: str = ""
    attachments: Any = None
    metadata: dict[str, Any] | None = None
    time: Times = field(default_factory=Times)


class Part(Struct):
    type: str
    text: str = ""
    synthetic: bool = False
    ignored: bool = False
    mime: str = ""
    tool: str = ""
    state: State | None = None
    command: str = ""  # that started a sub-task
    auto: bool = False
    tail_start_id: str = ""  # the first message that a compaction kept


class Message(Struct):
    info: Info
    parts: list[Part] = []
    id: str = ""  # the database has it beside `info`


MESSAGES = JsonLines(Message)
