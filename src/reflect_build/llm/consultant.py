"""Asking within a budget: the cost is stated first, and no answer is paid for twice."""

import contextlib
import json
import re
from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

import msgspec

from reflect_build.agents.threads import redact_json
from reflect_build.llm.answers import Answers
from reflect_build.llm.chat import Answer, Chat, ChatError, Question
from reflect_build.llm.command import CommandChat
from reflect_build.llm.providers import provider_chat
from reflect_build.records.figures import dollars
from reflect_build.records.problems import Diagnostic, UsageError, reason_of
from reflect_build.records.usage import Rates
from reflect_build.settings.resolve import Settings
from reflect_build.text.plain import count_of, shorten
from reflect_build.text.redact import redact

T = TypeVar("T")
_FENCED = re.compile(r"(?ms)^```(?:json)?\s*(.*?)^```")
BYTES_PER_TOKEN = 3  # prose takes about four, so estimates err high


class Consultant:
    def __init__(
        self,
        kind: Literal["model", "command"],
        settings: Settings,
        announce: Callable[[str], None],
        rates_of: Callable[[Settings], Rates | None],
    ) -> None:
        self.limits = settings.model
        self._chat = _chat(kind, settings)
        self._rates = rates_of(settings) if kind == "model" else None
        identity = (settings.command, settings.model.endpoint, settings.model.name)
        self._answers = Answers(settings, f"{self._chat.name} {identity!r}")
        self._announce = announce
        self.name = self._chat.name
        self.problems: list[Diagnostic] = []
        self.answered = 0
        self._spent = 0.0
        self._stopped = False

    @property
    def summary(self) -> str:
        cost = f" for {dollars(self._spent)} at list price" if self._rates else ""
        return f"The {self.name} gave {count_of(self.answered, 'answer')}{cost}."

    def state_cost(self, task: str, questions: Sequence[Question]) -> None:
        unasked = [question for question in questions if self._answers.to(question) is None]
        if not unasked or self._stopped:
            return
        tokens = sum(map(_size, unasked))
        cost = "It has no list price"
        if self._rates:
            most = sum(self._cost(_size(q), self.limits.reply_tokens) for q in unasked)
            cost = f"At most about {dollars(most)}; the run stops at {dollars(self.limits.max_usd)}"
        requests = count_of(len(unasked), "request")
        self._announce(
            f"Asking the {self.name} to {task}: {requests}, about"
            f" {tokens:,} tokens of redacted text. {cost}."
        )

    def ask(self, question: Question, shape: type[T], about: str) -> T | None:
        """None if no usable answer came; `problems` then says why."""
        remembered = self._answers.to(question)
        answer = Answer(remembered) if remembered is not None else self._send(question)
        if answer is None:
            return None
        try:
            decoded = msgspec.convert(value := _json_in(answer.text), shape)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            cause = f"was not the JSON asked for ({shorten(reason_of(error), 100)}). Run again."
            cause = "was cut off. Raise `reply_tokens` under [model]." if answer.cut_off else cause
            self._note(f"gave an answer on {about} that {cause}")
            return None
        self.answered += 1
        with contextlib.suppress(OSError):
            self._answers.keep(question, json.dumps(value))
        return decoded

    def _send(self, question: Question) -> Answer | None:
        if self._stopped:
            return None
        if (
            self._spent + self._cost(_size(question), self.limits.reply_tokens)
            > self.limits.max_usd
        ):
            self._stop(f"would pass the cap of {dollars(self.limits.max_usd)}. Raise --max-usd.")
            return None
        try:
            answer = self._chat.ask(question)
        except ChatError as error:
            self._stop(str(error))
            return None
        used = (
            answer.input_tokens or _size(question),
            answer.output_tokens or self.limits.reply_tokens,
        )
        self._spent += self._cost(*used)
        return answer

    def _cost(self, input_tokens: int, output_tokens: int) -> float:
        rates = self._rates
        return (input_tokens * rates.input + output_tokens * rates.output) / 1e6 if rates else 0.0

    def reject(self, about: str, error: Exception) -> None:
        self._note(
            f"gave a candidate on {about} that was left out: {shorten(reason_of(error), 100)}"
        )

    def _stop(self, why: str) -> None:
        self._stopped = True
        self._note(
            f"{why.rstrip('.')}. Answers so far are kept, so another run carries on from here."
        )

    def _note(self, message: str) -> None:
        self.problems.append(Diagnostic(None, None, redact(f"the {self.name} {message}")))


def _chat(kind: Literal["model", "command"], settings: Settings) -> Chat:
    if kind == "command":
        if not settings.command:
            raise UsageError("no command is set", "Pass --command, or set it in your own settings.")
        return CommandChat(settings.command, settings.model.timeout_s)
    if not settings.model.name:
        raise UsageError("no model is set", "Pass --model, or set it in your own settings.")
    if settings.offline and not settings.model.is_local:
        raise UsageError("--offline allows only a model on this machine", "Pass its --endpoint.")
    return provider_chat(settings.model)


def _size(question: Question) -> int:
    return len(f"{question.instructions}{question.material}".encode()) // BYTES_PER_TOKEN


def _json_in(text: str) -> object:
    """A command cannot be held to a schema, and models like to fence their JSON."""
    value = msgspec.json.decode(fenced[1] if (fenced := _FENCED.search(text)) else text)
    return redact_json({"candidates": value} if isinstance(value, list) else value)
