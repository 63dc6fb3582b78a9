"""The parts of a Gemini CLI chat that we read."""

from typing import Any

from msgspec import Struct, field

from reflect_build.agents.jsonl import Count, JsonLines


class Usage(Struct):
    """Cached tokens are part of the input. Thoughts are in addition to the output."""

    input: Count = 0
    output: Count = 0
    cached: Count | None = None
    thoughts: Count | None = None
    tool: Count | None = None


class ToolCall(Struct):
    id: str = ""
    name: str = ""
    args: dict[str, Any] | None = None
    result: Any = None
    status: str = ""
    timestamp: Any = None


class Edits(Struct, rename="camel"):
    """Of what the model sees, not of what was said."""

    remove_ids: list[str] = []


class Record(Struct, rename="camel"):
    """A header, a message or a patch. The old form is one header that holds every message."""

    session_id: str | None = None
    project_hash: str | None = None
    kind: str | None = None
    summary: str | None = None
    messages: "list[Record]" = []
    patch: "Record | None" = field(default=None, name="$set")
    edits: Edits | None = field(default=None, name="$patch")
    rewind_to: str | None = field(default=None, name="$rewindTo")
    id: str | None = None
    type: str = ""
    timestamp: Any = None
    content: Any = None
    display_content: Any = None
    model: str | None = None
    tokens: Usage | None = None
    tool_calls: list[ToolCall] | None = None

    @property
    def all_messages(self) -> "list[Record]":
        return [self] if self.id else (self.patch or self).messages


RECORDS = JsonLines(Record)
