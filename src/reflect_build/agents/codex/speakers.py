"""Telling the owner's words from the other things that Codex files as a user's message."""

import contextlib
import json

from reflect_build.agents.codex.schema import Payload
from reflect_build.agents.jsonl import text_of_parts
from reflect_build.agents.wrappers import is_automatic
from reflect_build.records.session import NoticeKind, TurnKind
from reflect_build.text.patterns.lazy import regex

INJECTED = regex(r"# AGENTS\.md|<(?:user_instructions|environment_context|turn_aborted|skill)>")
# What starts a turn or a thread is named by the client, so an unknown name may be a person.
_BY_A_PROGRAM = regex(
    r"automation|scheduled|heartbeat|goal|guardian|ambient|memory|app_tool|agent_|subagent"
    r"|thread_(?:title|description)|resume_interrupted|(?:capacity_)?retry"
)
# The owner picks a stock request from a menu, but the words are Codex's.
_STOCK = regex(
    r"Implement the plan\.?$|PLEASE IMPLEMENT THIS PLAN:|Generate a file named AGENTS\.md that"
    r"|A previous agent produced the plan below|Automation: .*\nAutomation ID: "
)
_ANSWERS = regex(r"(?s)<(send_user_message_question_reply)>(.*)</\1>")


class Speakers:
    """Follows the marks on a thread and on each of its turns."""

    def __init__(self, header: Payload) -> None:
        self._is_subagent = header.is_subagent
        self._is_scripted = header.source in ("exec", "mcp") or header.originator == "Claude Code"
        self._is_headless = self._is_scripted
        self._opener = self._first_opener = str(header.thread_source or "")
        self._is_delegated = False

    def start_turn(self, attribution: object) -> None:
        marks = attribution if isinstance(attribution, dict) else {}
        trigger = str(marks.get("turn_trigger") or "")
        self._is_headless = trigger == "exec" if trigger else self._is_scripted
        self._is_delegated = bool(marks.get("parent_turn_id"))
        self._opener, self._first_opener = trigger or self._first_opener, ""

    def start_review(self) -> None:
        self._is_delegated = True

    def forget_marks(self) -> None:
        """They are about what opens a turn: the owner may type more while it runs."""
        self._opener, self._is_delegated = "", False

    def notice_in(self, text: str) -> NoticeKind | None:
        is_marked = self._is_delegated or _BY_A_PROGRAM.match(self._opener)
        self.forget_marks()
        is_brief = self._is_subagent or is_marked or _STOCK.match(text) or is_automatic(text)
        return "brief" if is_brief else None

    def turn_in(self, text: str) -> tuple[TurnKind, str]:
        if reply := _ANSWERS.fullmatch(text):
            with contextlib.suppress(ValueError, RecursionError, KeyError, TypeError):
                return "answer", text_of_parts([each["answer"] for each in json.loads(reply[2])])
        return "headless" if self._is_headless else "prompt", text
