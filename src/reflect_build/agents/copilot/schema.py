"""The fields of Copilot CLI's events that we read."""

from typing import Any

from msgspec import Struct

from reflect_build.agents.jsonl import Count, JsonLines
from reflect_build.records.usage import Tokens


class Usage(Struct, rename="camel"):
    model: str = "unknown"
    input_tokens: Count = 0  # with what was read from the cache and written to it
    cache_write_tokens: Count = 0
    cache_read_tokens: Count = 0
    output_tokens: Count = 0  # with reasoning

    @property
    def tokens(self) -> Tokens:
        written, read = self.cache_write_tokens, self.cache_read_tokens
        return Tokens(max(0, self.input_tokens - written - read), written, read, self.output_tokens)


class Record(Struct, rename="camel"):
    """A field of `data` has different types in different events."""

    type: str
    data: dict[str, Any] = {}
    id: str = ""
    timestamp: Any = None
    agent_id: str | None = None

    def get(self, *names: str) -> object:
        value: object = self.data
        for name in names:
            value = value.get(name) if isinstance(value, dict) else None
        return value

    def text(self, *names: str) -> str:
        return value if isinstance(value := self.get(*names), str) else ""


class ModelMetrics(Struct):
    usage: Usage


RECORDS = JsonLines(Record)
