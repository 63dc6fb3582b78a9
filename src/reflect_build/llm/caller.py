"""The agent that is running us, as a chat: a run stops at a question, and the next answers it."""

from reflect_build.llm.answers import key_of
from reflect_build.llm.chat import Answer, Question


class UnansweredError(Exception):
    def __init__(self, question: Question) -> None:
        self.question = question
        self.key = _key(question)


class CallerChat:
    name = "running agent"

    def __init__(self, key: str = "", text: str = "") -> None:
        """With its answer to the question that the last run stopped at."""
        self._key, self._text = key, text
        self.mark = key.partition(":")[2]  # where that question ended, as a session may have grown
        self.is_unused = bool(key)

    def ask(self, question: Question) -> Answer:
        if _key(question) != self._key:
            raise UnansweredError(question)
        self.is_unused = False
        return Answer(self._text)

    def stop(self) -> None:
        """Nothing is ever under way."""


def _key(question: Question) -> str:
    return f"{key_of(question)}:{question.mark}".rstrip(":")
