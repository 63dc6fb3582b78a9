"""What the sweep needs of anything that answers a prompt."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import msgspec


class Question(NamedTuple):
    instructions: str
    material: str
    schema: Mapping[str, object]  # of the JSON that is wanted
    sessions: tuple[str, ...] = ()  # that it quotes, so that forgetting one deletes its answer


class Answer(NamedTuple):
    text: str
    input_tokens: int | None = None
    output_tokens: int | None = None
    cut_off: bool = False


class ChatError(Exception):
    """No answer came, and asking something else is unlikely to go better."""


class Chat(Protocol):
    name: str

    def ask(self, question: Question) -> Answer: ...


def schema_of(shape: type) -> dict[str, object]:
    """With an object at the top, not a reference to one, as providers require."""
    definitions = msgspec.json.schema(shape)["$defs"]
    return {**definitions.pop(shape.__name__), "$defs": definitions}
