"""The parts of a Claude Code record that we read. No schema is published, so all are optional."""

from typing import Any

from msgspec import Struct, field

from reflect_build.agents.jsonl import Count, strings_in


class CacheSplit(Struct, gc=False):
    ephemeral_1h_input_tokens: Count | None = None


class Usage(Struct, gc=False):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation: CacheSplit | None = None
    speed: str | None = None
    service_tier: str | None = None
    iterations: "list[Usage] | None" = None
    type: str | None = None  # of an iteration
    model: str | None = None  # of an iteration


class Block(Struct, gc=False):
    type: str = ""
    text: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: Any = None
    is_error: bool | None = None


Content = str | list[Block | str] | None


class MissReason(Struct, gc=False):
    type: str | None = None


class Diagnostics(Struct, gc=False):
    cache_miss_reason: MissReason | str | None = None


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: Content = None
    stop_reason: str | None = None
    usage: Usage | None = None
    diagnostics: Diagnostics | list[Any] | str | None = None

    @property
    def miss(self) -> str:
        found = self.diagnostics
        reason = found.cache_miss_reason if isinstance(found, Diagnostics) else None
        return (reason.type if isinstance(reason, MissReason) else reason) or ""


class Origin(Struct, gc=False):
    kind: str | None = None


class Attachment(Struct, rename="camel", gc=False):
    type: str = ""
    prompt: Content = None
    command_mode: str | None = None
    origin: Origin | None = None
    is_meta: bool | None = None
    hook_name: str | None = None
    hook_event: str | None = None
    content: Any = None
    stderr: str | None = None
    usage: Any = None
    path: Any = None
    files: Any = None
    added_names: Any = None
    added_lines: Any = None
    added_blocks: Any = None


class Segment(Struct, rename="camel", gc=False):
    head_uuid: str | None = None
    tail_uuid: str | None = None


class Preserved(Struct, gc=False):
    uuids: list[str] = []


class CompactMetadata(Struct, rename="camel", gc=False):
    trigger: str | None = None
    pre_tokens: int | None = None
    preserved_segment: Segment | None = None
    preserved_messages: Preserved | None = None


class Fork(Struct, rename="camel", gc=False):
    message_uuid: str | None = None


class Glimpse(Struct, gc=False):
    id: str | None = None


class Embedded(Struct, gc=False):
    message: Glimpse | None = None


class Progress(Struct, gc=False):
    message: Embedded | str | None = None


class ToolReport(Struct, gc=False):
    """The structured twin of a tool result."""

    status: Any = None
    answers: Any = None
    annotations: Any = None


class ModelUsage(Struct, rename="camel", gc=False):
    input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    output_tokens: Count = 0
    usd: float = field(default=0, name="costUSD")


class Decision(Struct, gc=False):
    source: str | None = None


class Record(Struct, rename="camel", gc=False):
    """The commonest fields come first and as they are written, which is quickest to decode."""

    parent_uuid: str | None = None
    is_sidechain: bool | None = None
    entrypoint: str | None = None
    cwd: str | None = None
    session_id: str | None = None
    version: str | None = None
    git_branch: str | None = None
    agent_id: str | None = None
    type: str = ""
    message: Message | None = None
    data: Progress | None = None
    uuid: str | None = None
    timestamp: Any = None
    subtype: str | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    origin: Origin | None = None
    prompt_source: str | None = None
    turn_origin: str | None = None
    turn_position: Any = None
    scheduled_task_id: Any = None
    plan_content: Any = None
    forked_from: Fork | None = None
    report: ToolReport | str | list[Any] | bool | float | None = field(
        default=None, name="toolUseResult"
    )
    tool_denial_kind: str | None = None
    permission_decision: Decision | str | None = None
    attachment: Attachment | None = None
    operation: str | None = None
    content: Content = None
    compact_metadata: CompactMetadata | None = None
    error: Any = None
    hook_errors: Any = None
    summary: str | None = None
    leaf_uuid: str | None = None
    ai_title: str | None = None
    custom_title: str | None = None
    rewound: bool | None = None
    start_time: float | str | None = None
    model_usage: dict[str, ModelUsage] | None = None
    has_unknown_model_cost: bool | None = None
    prompt: Any = None
    usage: Any = None

    @property
    def carries_a_turn_or_usage(self) -> bool:
        """Otherwise an attachment or a system record, whatever its kind, is the harness talking."""
        holder = self.attachment or self
        is_human = holder.origin is not None and holder.origin.kind == "human"
        return bool(holder.prompt or holder.usage or is_human or self.message)

    @property
    def blocks(self) -> list[Block]:
        return blocks_of(self.message.content if self.message else None)

    @property
    def results(self) -> list[Block]:
        if not self.message or not isinstance(self.message.content, list):
            return []
        return [b for b in self.message.content if isinstance(b, Block) and b.type == "tool_result"]


def blocks_of(content: Content) -> list[Block]:
    if isinstance(content, str):
        return [Block("text", content)]
    return [Block("text", item) if isinstance(item, str) else item for item in content or ()]


def text_of(blocks: list[Block]) -> str:
    return "\n".join([block.text for block in blocks if block.type == "text" and block.text])


def text_of_error(error: object) -> str:
    """Its status and its message, which may be nested. The response's headers say nothing."""
    if not isinstance(error, dict):
        return next(strings_in(error), "")
    named = (error.get(name) for name in ("formatted", "error", "message", "cause", "code", "type"))
    said, status = next(filter(None, map(text_of_error, named)), ""), error.get("status")
    return f"{status} {said}".strip() if status and str(status) not in said else said
