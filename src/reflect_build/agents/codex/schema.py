"""The parts of a Codex record that we read. No schema is published, so all are optional."""

from typing import Any

import msgspec
from msgspec import Struct, field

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
    """What the interface showed. Older versions have the same fields on the event itself."""

    type: str = ""
    id: Any = None
    content: Any = None
    text: Any = None
    source: Any = None
    status: Any = None
    command: Any = None
    exit_code: Any = None
    aggregated_output: Any = None
    duration: Any = None
    changes: Any = None
    stdout: Any = None
    stderr: Any = None
    server: Any = None
    tool: Any = None
    arguments: Any = None
    result: Any = None
    error: Any = None

    @property
    def seconds(self) -> float:
        match self.duration:
            case {"secs": int(whole), "nanos": int(nanos)} if 0 <= whole + nanos / 1e9 < 1e7:
                return whole + nanos / 1e9
        return 0


class HistoryBase(Struct):
    end_ordinal_exclusive: int | None = None


class ThreadSettings(Struct):
    service_tier: str | None = None


class Marks(Struct):
    content_item_kinds: list[Any] | None = None


class Payload(Item):
    cwd: str | None = None
    cli_version: Any = None
    originator: Any = None
    thread_source: Any = None
    history_mode: Any = None
    history_base: HistoryBase | None = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    git: Any = None
    model: str | None = None
    service_tier: str | None = None
    thread_settings: ThreadSettings | None = None
    turn_id: str | None = None
    turn_attribution: Any = None
    num_turns: Count = 0
    role: str | None = None
    marks: Marks | None = field(default=None, name="internal_chat_message_metadata_passthrough")
    message: Any = None
    images: Any = None
    local_images: Any = None
    item: Item | None = None
    info: UsageInfo | None = None
    usage: Usage | None = None
    response_id: Any = None
    name: str | None = None
    call_id: str | None = None
    input: Any = None
    action: Any = None
    output: Any = None
    reason: Any = None
    thread_name: str | None = None
    replacement_history: list[Item] | None = None

    @property
    def is_from_a_hook(self) -> bool:
        return "hooks.additional_context" in ((self.marks and self.marks.content_item_kinds) or ())

    @property
    def spawned_by(self) -> str | None:
        """The thread that a sub-agent works for."""
        found = self.source
        for key in ("subagent", "thread_spawn", "parent_thread_id"):
            found = found.get(key) if isinstance(found, dict) else None
        other = self.parent_thread_id if self.is_subagent else None
        return found if isinstance(found, str) else other

    @property
    def is_subagent(self) -> bool:
        return isinstance(self.source, dict) and "subagent" in self.source


class Record(Payload):
    """The oldest format has no envelope, so a record may be its own payload."""

    timestamp: Any = None
    ordinal: int | None = None
    payload: Payload | None = None
    record_type: str | None = None
    instructions: Any = msgspec.UNSET

    @property
    def header(self) -> Payload | None:
        if self.type == "session_meta":
            return self.payload
        is_bare = not self.type and isinstance(self.id, str)
        return self if is_bare and (self.git or self.instructions is not msgspec.UNSET) else None
