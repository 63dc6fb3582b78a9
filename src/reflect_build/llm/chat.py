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


def schema_of(shape: type) -> dict[str, object]:
    """With an object at the top, not a reference to one, as providers require."""
    definitions = msgspec.json.schema(shape)["$defs"]
    return {**definitions.pop(shape.__name__), "$defs": definitions}
