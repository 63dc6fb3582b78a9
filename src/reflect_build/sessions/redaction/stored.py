"""Today's redaction rules, applied to what was stored under earlier ones."""

from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.records.session import Call, Session
from reflect_build.text.redact import redact, redact_field

T = TypeVar("T")
# The fields of stored records that hold words. A pattern must not spoil an id or a path.
_TEXTS = frozenset(
    {"text", "question", "target", "description", "branch", "message", "body"}  # of a session
    | {"claim", "title", "rationale", "applies", "gist", "reason", "objection", "reworded_from"}
    | {"quote", "setting", "signature", "prevents", "settled_by", "table", "cause", "surface"}
    | {"opening", "caveat", "notes", "tier_reason", "control", "proposed_as"}
    | {"why", "guards", "replay", "stopped"}  # of a delivery
    | {"instead", "predicted", "lesson", "explanation", "test"}  # of a simulation
)


def redacted_again(record: T) -> T:
    """A record, or a tuple of them."""
    again: T = _again(record, "")
    return again


def _again(value: Any, field: str) -> Any:
    if isinstance(value, str):
        return redact(value) if value and field in _TEXTS else value
    if isinstance(value, tuple):
        if names := getattr(value, "_fields", None):
            return type(value)(*map(_again, value, names))
        return tuple(_again(each, field) for each in value)
    if not isinstance(value, Struct):
        return value
    fields = {name: _again(getattr(value, name), name) for name in value.__struct_fields__}
    if isinstance(value, Call):
        fields["arguments"] = {k: redact_field(k, text) for k, text in value.arguments.items()}
    elif isinstance(value, Session):
        fields["name"] = redact(value.name)
    return replace(value, **fields)
