"""The agent that is running us, as a chat: a run stops at a question, and the next answers it."""

import msgspec

from reflect_build.llm.answers import key_of
from reflect_build.llm.chat import Answer, Question, json_in
from reflect_build.records.problems import UsageError, reason_of


class UnansweredError(Exception):
    def __init__(self, question: Question) -> None:
        self.question = question
        self.key = key_of(question)


class CallerChat:
    name = "running agent"

    def __init__(self, key: str = "", text: str = "[]") -> None:
        """With its answer to the question that the last run stopped at."""
        try:
            msgspec.convert(json_in(text), _Reply)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            cause = f"the answer is not the JSON asked for: {reason_of(error)}"
            raise UsageError(cause, "Correct it, and give the same command again.") from error
        self._key, self._text = key, text

    def ask(self, question: Question) -> Answer:
        if key_of(question) != self._key:
            raise UnansweredError(question)
        return Answer(self._text)

    def stop(self) -> None:
        """Nothing is ever under way."""


class _Reply(msgspec.Struct):
    candidates: list[dict[str, object]]
