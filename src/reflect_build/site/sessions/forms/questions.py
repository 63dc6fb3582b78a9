"""A call that asks the owner something: each question, its options and the answer."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from reflect_build.agents.jsonl import strings_in
from reflect_build.records.session import Call, Turn
from reflect_build.site.sessions.forms.stored import objects_in, words_of
from reflect_build.text.redact import redact

_END_OF_AN_ANSWER = r'"(?=, "[^\n]*?"="|\. You can now| user notes:| selected preview:|\.?\s*\Z)'


class Option(NamedTuple):
    label: str
    description: str
    is_chosen: bool


class Question(NamedTuple):
    text: str
    options: list[Option]
    answer: str

    @property
    def own_words(self) -> str:
        """The answer, unless it only names options."""
        rest = self.answer
        for option in self.options:
            rest = rest.replace(option.label, "") if option.is_chosen else rest
        return self.answer if rest.strip(", \n") else ""


def questions_of(call: Call, said: Sequence[Turn]) -> list[Question]:
    """`said` is what the owner is recorded as answering on the line of its result."""
    if "questions" in call.arguments:
        asked = objects_in(call.body or call.arguments["questions"], "question")
    elif call.action == "ask" and call.tool == "ask_user" and call.target:
        asked = [{"question": call.target, "options": _loaded(call.arguments.get("choices", ""))}]
    else:
        return []
    result = call.result.text if call.result and call.outcome == "ok" else ""
    lines = [line for turn in said for line in turn.text.split("\n")]
    spoken = lines if len(lines) == len(asked) else ["\n".join(lines) * (len(asked) == 1)]
    questions = []
    for n, each in enumerate(asked):
        answer = _answer(result, each, n) or "".join(spoken[n : n + 1])
        options = each.get("options")
        listed = [_option(one, answer) for one in options] if isinstance(options, list) else []
        questions.append(Question(words_of(each, "question"), listed, answer))
    return questions


def _option(given: object, answer: str) -> Option:
    option = given if isinstance(given, dict) else {"label": given}
    label = words_of(option, "label")
    is_chosen = bool(label) and f", {label}, " in ", {}, ".format(answer.replace("\n", ", "))
    return Option(label, words_of(option, "description"), is_chosen)


def _answer(result: str, question: dict[str, Any], n: int) -> str:
    """Claude Code and OpenCode answer in a sentence; Codex by id, and Gemini CLI by position."""
    match _loaded(result):
        case {"answers": dict(answers)}:
            given = answers.get(str(question.get("id"))) or answers.get(str(n))
            return redact(", ".join(strings_in(given)))  # an escape may have hidden a secret
    _, found, rest = result.partition(f'"{question["question"]}"="')
    return re.split(_END_OF_AN_ANSWER, rest, maxsplit=1)[0] if found else ""


def _loaded(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
