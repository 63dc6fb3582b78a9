"""An agent's to-do list, which some send whole each time and others change an item at a time."""

from typing import NamedTuple

from reflect_build.records.session import Call
from reflect_build.site.sessions.forms.stored import objects_in, words_of
from reflect_build.text.patterns.lazy import regex

_NAMES = ("content", "step", "description", "title")
_STATES = {"completed": "done", "in_progress": "in progress", "pending": "to do", "": "to do"}
_CHECKBOX = regex(r"(?m)^\s*[-*] \[([ xX])\] (.+)")
_NUMBER = regex(r"Task #(\w+) created")


class Step(NamedTuple):
    text: str
    state: str


class TodoList:
    """Follows one thread."""

    def __init__(self) -> None:
        self._subjects: dict[str, str] = {}
        self._latest: set[str] = set()

    def is_new(self, steps: list[Step]) -> bool:
        """Otherwise it only ticks off the list before it."""
        before, self._latest = self._latest, {step.text for step in steps}
        return not self._latest <= before

    def change_by(self, call: Call) -> str:
        given = call.arguments
        if call.tool == "TaskCreate" and (subject := given.get("subject", call.target)):
            if number := _NUMBER.match(call.result.text if call.result else ""):
                self._subjects[number[1]] = subject
            return f"To do: {subject}"
        if call.tool == "TaskUpdate" and "status" in given:
            task = given.get("taskId", "")
            subject = self._subjects.get(task, f"task {task}")
            return f"{_state(given['status']).capitalize()}: {subject}"
        return ""


def steps_of(call: Call) -> tuple[list[Step], str]:
    """And the argument that holds them."""
    name = "plan" if call.tool == "update_plan" else "todos"
    if name not in call.arguments:
        return [], ""
    text = call.body or call.arguments[name]
    listed = objects_in(text, *_NAMES)
    steps = [Step(words_of(each, *_NAMES), _state(words_of(each, "status"))) for each in listed]
    ticked = (
        Step(step, "to do" if mark == " " else "done") for mark, step in _CHECKBOX.findall(text)
    )
    return steps or list(ticked), name


def _state(status: str) -> str:
    return _STATES.get(status, status.replace("_", " ")[:20])
