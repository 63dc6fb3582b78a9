"""Reading one Gemini CLI chat into a thread.

A message is written again whenever it changes, and a patch can repeat them all. Each part of a
message is kept at the line where it first appears.
"""

import contextlib
import json
import re
from bisect import bisect_left
from pathlib import Path

from msgspec.structs import replace

from reflect_build.agents.files import is_document, records_in
from reflect_build.agents.gemini.schema import RECORDS, Record, ToolCall
from reflect_build.agents.jsonl import strings_in, text_of_parts, whole_document
from reflect_build.agents.threads import (
    REPLY_LIMIT,
    TOOL_LIMIT,
    TURN_LIMIT,
    Place,
    ThreadBuilder,
    Toolset,
)
from reflect_build.records.clock import parse_time
from reflect_build.records.problems import Diagnostic
from reflect_build.records.session import (
    Action,
    Compaction,
    Notice,
    Outcome,
    Reply,
    Result,
    Turn,
)
from reflect_build.records.usage import Request, Tokens
from reflect_build.text.plain import one_line, shorten
from reflect_build.text.redact import keep, redact

_TOOLS: dict[Action, tuple[str, ...]] = {
    "shell": ("run_shell_command",),
    "read": ("read_file", "read_many_files", "web_fetch"),
    "edit": ("replace", "write_file"),
    "search": ("glob", "grep_search", "search_file_content", "list_directory", "google_web_search"),
    "delegate": ("delegate_to_agent", "invoke_agent"),
    "ask": ("ask_user", "exit_plan_mode"),
}
_TARGETS = ("command", "file_path", "absolute_path", "pattern", "dir_path", "query", "agent_name")
_TOOLSET = Toolset(_TOOLS, _TARGETS)
_SHELL_ECHO = re.compile(r"(?s)I ran the following shell command:\s*```\w*\n(.*?)\n```")
_INJECTED = ("<session_context>", "This is the Gemini CLI.", "System: ", "<hook_context>")


class Chat:
    def __init__(self, path: Path, session_id: str, *, of_subagent: bool) -> None:
        self.title = ""
        self.diagnostics: list[Diagnostic] = []
        self.builder = ThreadBuilder(path, subagent=path.stem if of_subagent else None)
        self._session_id = session_id
        self._texts: set[tuple[str, str]] = set()
        self._document = ""
        with contextlib.suppress(OSError, ValueError):  # reported when its records are read
            self._document = whole_document(path) if is_document(path) else ""
        self._line_ends = [end.start() for end in re.finditer("\n", self._document)]
        self._cursor = 0
        for line, record in records_in(path, RECORDS, self.diagnostics):
            self.title = shorten(redact((record.patch or record).summary or self.title), 200)
            for message in record.all_messages:
                self._message(message, line, is_patch=record.patch is not None)

    def _message(self, message: Record, line: int, *, is_patch: bool) -> None:
        text = text_of_parts(message.display_content or message.content).strip()
        self._cursor = max(self._cursor, self._document.find(f'"{message.id}"', self._cursor))
        key, at = f"{self._session_id}:{message.id}", parse_time(message.timestamp)
        place: Place = {"key": key, "line": self._line_of(text, line), "at": at}
        # A patch may repeat history under new ids.
        is_repeat = is_patch and (message.type, text) in self._texts
        self._texts.add((message.type, text))
        if message.type == "user" and text and not is_repeat:
            self._said(text, place)
        elif message.type == "info" and text.startswith("Request cancelled"):
            self.builder.add(Notice(kind="interruption", text=keep(text, TOOL_LIMIT), **place))
        elif message.type == "error":
            self.builder.add(Notice(kind="api_error", text=keep(text, TOOL_LIMIT), **place))
        elif message.type == "gemini":
            if text and message.model and not is_repeat:
                self.builder.add(Reply(text=keep(text, REPLY_LIMIT), **place))
            if used := message.tokens:
                cached = min(used.cached or 0, used.input)
                fresh = used.input - cached + (used.tool or 0)
                tokens = Tokens(fresh, 0, cached, used.output + (used.thoughts or 0))
                self.builder.meter(
                    Request(model=one_line(message.model or "unknown"), tokens=tokens, **place)
                )
            for call in message.tool_calls or ():
                self._call(call, key, {**place, "line": line})

    def _said(self, text: str, place: Place) -> None:
        if text.startswith(_INJECTED):
            return
        if text.startswith(("<scratchpad>", "<state_snapshot>")):
            self.builder.add(Compaction(**place))
        elif self.builder.kind != "main":
            self.builder.add(Notice(kind="brief", text=keep(text, TOOL_LIMIT), **place))
        elif shell := _SHELL_ECHO.match(text):
            self.builder.add(Turn(kind="shell", text=keep(shell[1], TURN_LIMIT), **place))
        else:
            typed = re.split(r"<system_note>|--- Content from referenced files ---", text)[0]
            self.builder.add(Turn(kind="prompt", text=keep(typed, TURN_LIMIT), **place))

    def _call(self, recorded: ToolCall, request: str, place: Place) -> None:
        key = f"{self._session_id}:{recorded.id}"
        if (call := self.builder.call(key)) is None:
            call = _TOOLSET.call(recorded.name, recorded.args or {}, request, {**place, "key": key})
            call = replace(call, line=self._line_of(call.target, place["line"]))
            self.builder.add(call)
        text = output_of(recorded)
        if call.result is None and (outcome := _outcome(recorded.status, text)):
            line = max(call.line, self._line_of(text, place["line"]))
            at = parse_time(recorded.timestamp)
            self.builder.settle(
                call, Result(line=line, at=at, outcome=outcome, text=keep(text, TOOL_LIMIT))
            )

    def _line_of(self, text: str, line: int) -> int:
        """The old form is one document over many lines, so the text is looked for in it."""
        if not self._document:
            return line
        spellings = (json.dumps(text[:40], ensure_ascii=escaped)[1:-1] for escaped in (False, True))
        places = (self._document.find(spelling, self._cursor) for spelling in spellings)
        return bisect_left(self._line_ends, next((p for p in places if p >= 0), self._cursor)) + 1


def output_of(call: ToolCall) -> str:
    parts = call.result if isinstance(call.result, list) else [call.result]
    responses = (part.get("functionResponse") if isinstance(part, dict) else None for part in parts)
    return "\n".join(
        text for r in responses if isinstance(r, dict) for text in strings_in(r.get("response"))
    )


def _outcome(status: str, text: str) -> Outcome | None:
    if status == "cancelled":
        return "rejected"
    if status == "error":
        return "denied" if "denied by policy" in text else "misuse"
    if status != "success":
        return None
    return "failed" if re.search(r"(?m)^Exit Code: [1-9]", text) else "ok"
