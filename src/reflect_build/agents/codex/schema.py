"""The parts of a Codex record that we read. No schema is published, so all are optional."""

from typing import Any

import msgspec
from msgspec import Struct

from reflect_build.agents.jsonl import Count


class Usage(Struct, frozen=True):
    """Cached tokens are part of the input, and reasoning is part of the output."""

    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0
    total_tokens: Count = 0


class UsageInfo(Struct):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


class Item(Struct):
    type: str = ""
    content: Any = None


class Payload(Struct):
    type: str = ""
    id: Any = None
    cwd: str | None = None
    source: Any = None
    forked_from_id: str | None = None
    git: Any = None
    model: str | None = None
    turn_id: str | None = None
    role: str | None = None
    content: Any = None
    message: Any = None
    images: Any = None
    item: Item | None = None
    info: UsageInfo | None = None
    name: str | None = None
    call_id: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    reason: Any = None
    thread_name: str | None = None
    replacement_history: list[Item] | None = None

    @property
    def spawned_by(self) -> str | None:
        """The thread that a sub-agent works for."""
        found = self.source
        for key in ("subagent", "thread_spawn", "parent_thread_id"):
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, str) else None

    @property
    def is_subagent(self) -> bool:
        return isinstance(self.source, dict) and "subagent" in self.source


class Record(Payload):
    """The oldest format has no envelope, so a record may be its own payload."""

    timestamp: Any = None
    payload: Payload | None = None
    record_type: str | None = None
    instructions: Any = msgspec.UNSET

    @property
    def header(self) -> Payload | None:
        if self.type == "session_meta":
            return self.payload
        is_bare = not self.type and isinstance(self.id, str)
        return self if is_bare and (self.git or self.instructions is not msgspec.UNSET) else None
