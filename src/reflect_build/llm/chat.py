"""What the sweep needs of anything that answers a prompt."""

import functools
import json
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import msgspec

from reflect_build.text.patterns.lazy import regex

BYTES_PER_TOKEN = 3  # prose takes about four, so estimates err high
_JSON = regex(r'(?s)\{\s*(?:".*)?\}|\[\s*(?:\{.*\}\s*)?\]')


class Question(NamedTuple):
    instructions: str
    material: str
    schema: Mapping[str, object]  # of the JSON that is wanted
    sessions: tuple[str, ...] = ()  # that it quotes, so that forgetting one deletes its answer
    mark: str = ""  # kept with its answer, to say later how far something was read
    key: str = ""  # of another question, whose answer will do for this one

    @property
    def tokens(self) -> int:
        return len(f"{self.instructions}{self.material}".encode()) // BYTES_PER_TOKEN


class Answer(NamedTuple):
    text: str
    input_tokens: int | None = None
    output_tokens: int | None = None
    cut_off: bool = False


class ChatError(Exception):
    """No answer came. The message follows the chat's name, and gives the cause and a next step."""

    def __init__(
        self,
        message: str,
        *,
        only_this: bool = False,
        retry_in_s: float | None = None,
        is_free: bool = False,
    ) -> None:
        super().__init__(message)
        self.only_this = only_this  # it was too long, say, so other questions may go better
        self.retry_in_s = retry_in_s  # if it may well pass
        self.is_free = is_free  # it was turned away before any work, so nothing can be billed


class Chat(Protocol):
    name: str

    def ask(self, question: Question) -> Answer:
        """One request, with no retry. Several threads may call it at once."""

    def stop(self) -> None:
        """End whatever is under way, from another thread."""


def as_material(*records: object) -> str:
    """JSON lines, so that no quote can pose as our words. Agents expand `@file` and `$skill`."""
    lines = "\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    return lines.replace("@", "\\u0040").replace("$", "\\u0024")


def json_in(text: str) -> object:
    """Most agents cannot be held to a schema, and put a fence or a sentence around it."""
    value = msgspec.json.decode(found[0] if (found := _JSON.search(text)) else text)
    return {"candidates": value} if isinstance(value, list) else value


@functools.cache
def schema_of(shape: type) -> dict[str, object]:
    """In the strict form that providers enforce: every key required, no other, and no bounds."""
    definitions = msgspec.json.schema(shape)["$defs"]

    def strict(node: dict[str, Any]) -> dict[str, object]:
        if "$ref" in node:
            return strict(definitions[node["$ref"].rpartition("/")[2]])
        if "properties" in node:
            keys = {key: strict(each) for key, each in node["properties"].items()}
            return {
                "type": "object",
                "properties": keys,
                "required": [*keys],
                "additionalProperties": False,
            }
        if "anyOf" in node:
            return {"anyOf": [*map(strict, node["anyOf"])]}
        if "items" in node:
            return {"type": "array", "items": strict(node["items"])}
        return (
            {"type": "string", "enum": node["enum"]} if "enum" in node else {"type": node["type"]}
        )

    return strict(definitions[shape.__name__])
