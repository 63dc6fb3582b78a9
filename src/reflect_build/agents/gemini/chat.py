"""Reading one Gemini CLI chat into a thread.

A message is written again whenever it changes, and a patch can repeat them all. Each part of a
message is kept at the line where it first appears. Compressing writes the messages that it
keeps under new ids and then removes the old, so prompts are held back until the model answers.
"""

import contextlib
import json
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from reflect_build.agents.files import is_document, records_in, with_lines_before
from reflect_build.agents.gemini.schema import RECORDS, Record, ToolCall
from reflect_build.agents.gemini.tools import TOOLSET, images_of, judge, output_of
from reflect_build.agents.gemini.typing_log import log_beside
from reflect_build.agents.jsonl import images_in, text_of_parts, whole_document
from reflect_build.agents.threads import (
    REPLY_LIMIT,
    TOOL_LIMIT,
    TURN_LIMIT,
    Place,
    ThreadBuilder,
    UnknownRecords,
    notice_of,
)
from reflect_build.agents.wrappers import is_automatic, typed_in
from reflect_build.records.clock import parse_time
from reflect_build.records.problems import Diagnostic
from reflect_build.records.session import (
    Compaction,
    Injection,
    Notice,
    Reply,
    Result,
    Turn,
    TurnKind,
)
from reflect_build.records.usage import Request, Tokens
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import one_line, shorten
from reflect_build.text.redact import keep, redact

_SHELL_ECHO = regex(r"(?s)I ran the following shell command:\s*```\w*\n(.*?)\n```")
_INJECTED = regex(
    r"<session_context>|This is the Gemini CLI\.|System: |Please continue\.$"
    r"|Here is (?:a summary of changes in )?the user's editor context"
)
_AFTER_A_SUMMARY = "Got it. Thanks for the additional context!"
_APPENDED = regex(r"<system_note>|--- Content from referenced files ---")
_SLASH_COMMAND = regex(r"/[\w:.-]+(?:\s|$)")
_FROM_A_HOOK = regex(r"(?m)^<hook_context>([^<]*)</hook_context>$")  # it escapes any `<`
_TYPES = ("user", "gemini", "info", "warning", "error")


class _Said(NamedTuple):
    id: str | None
    shown: str
    sent: str
    place: Place


class Chat:
    def __init__(self, paths: Sequence[Path], session_id: str, *, of_subagent: bool) -> None:
        self.title = ""
        self.diagnostics: list[Diagnostic] = []
        self.unknown: Counter[str] = Counter()
        self.builder = ThreadBuilder(paths[0], subagent=paths[0].stem if of_subagent else None)
        self.builder.sequels = tuple(map(str, paths[1:]))
        self._session_id = session_id
        self._log = None if of_subagent else log_beside(paths[0])
        self._texts: set[tuple[str, str]] = set()
        self._first_lines: dict[str | None, int] = {}  # of each message
        self._rewinds: set[str] = set()
        self._sent: dict[str | None, str] = {}  # each prompt, as the model saw it
        self._images: dict[str, int] = {}  # by the prompt's key
        self._held: list[_Said] = []
        self._compaction: Compaction | None = None  # since the model last answered
        self._is_answered = True
        for path, self._before in with_lines_before(paths):
            self._read(path)
        self._release()

    def _read(self, path: Path) -> None:
        self._document = ""
        with contextlib.suppress(OSError, ValueError):  # reported when its records are read
            self._document = whole_document(path) if is_document(path) else ""
        self._line_ends = [end.start() for end in re.finditer("\n", self._document)]
        self._cursor, unknown = 0, UnknownRecords(path)
        for number, record in records_in(path, RECORDS, self.diagnostics):
            line = self._before + number
            self.title = shorten(redact((record.patch or record).summary or self.title), 200)
            for message in record.all_messages:
                self._message(message, line, is_patch=record.patch is not None)
            if record.edits:
                self._drop_copies(record.edits.remove_ids)
            if (target := record.rewind_to) and target not in self._rewinds:
                self._rewind(target, line)
            is_change = record.patch or record.edits or target
            if not (is_change or record.session_id or record.type in _TYPES):
                unknown.note(record.type, number)
        self.diagnostics += unknown.diagnostics()
        self.unknown += unknown.counts

    def _drop_copies(self, removed: list[str]) -> None:
        originals: dict[str, list[str]] = {}
        for key in filter(self._sent.__contains__, removed):
            originals.setdefault(self._sent[key], []).append(key)
        kept = []
        for said in self._held[::-1]:
            if said.id not in removed and (alike := originals.get(said.sent)):
                self._held.remove(said)
                self._first_lines[said.id] = self._first_lines[alike.pop()]
                kept.append(self._first_lines[said.id])
        if (made := self._compaction) and kept:
            self.builder.events[made.key] = replace(made, kept_lines=tuple(sorted(kept)))

    def _rewind(self, target: str, line: int) -> None:
        """Gemini CLI also rewinds by itself, when a request fails or is cancelled."""
        self._release()
        self._rewinds.add(target)
        if self._is_answered or not self._log or self._session_id in self._log.rewound:
            self.builder.take_back(range(self._first_lines.get(target, line), line))

    def _release(self) -> None:
        for said in self._held:
            self._said(said.shown, said.sent, said.place)
        self._held, self._compaction = [], None

    def _message(self, message: Record, line: int, *, is_patch: bool) -> None:
        text = text_of_parts(message.display_content or message.content).strip()
        self._cursor = max(self._cursor, self._document.find(f'"{message.id}"', self._cursor))
        key, at = f"{self._session_id}:{message.id}", parse_time(message.timestamp)
        place: Place = {"key": key, "line": self._line_of(text, line), "at": at}
        # A patch may repeat history under new ids.
        is_repeat = is_patch and (message.type, text) in self._texts
        is_new = message.id not in self._first_lines
        self._texts.add((message.type, text))
        self._first_lines.setdefault(message.id, place["line"])
        if message.type == "user" and text and is_new and not is_repeat:
            self._sent[message.id] = text_of_parts(message.content)
            self._images[key] = images_in(message.content)
            self._held.append(_Said(message.id, text, self._sent[message.id], place))
            self._is_answered = False
        elif text == _AFTER_A_SUMMARY and not message.model and self._held and is_new:
            self._compaction = Compaction(**self._held.pop().place)
            self.builder.add(self._compaction)
        elif message.type == "info" and text.startswith("Request cancelled"):
            self.builder.add(Notice(kind="interruption", text=keep(text, TOOL_LIMIT), **place))
        elif message.type == "error":
            self.builder.add(Notice(kind="api_error", text=keep(text, TOOL_LIMIT), **place))
        elif message.type == "gemini":
            if message.model or message.tokens:
                self._release()
                self._is_answered = not message.tool_calls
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

    def _said(self, shown: str, sent: str, place: Place) -> None:
        for hook in _FROM_A_HOOK.finditer(sent):
            self._inject(hook[1], "UserPromptSubmit" if hook.start() else "SessionStart", place)
        text = _FROM_A_HOOK.sub("", shown).strip()
        if shell := _SHELL_ECHO.match(text):
            self._turn("shell", shell[1], place)
        elif text.startswith(("<scratchpad>", "<state_snapshot>")):
            self.builder.add(Compaction(**place))
        elif _INJECTED.match(text) or not (words := typed_in(text := _APPENDED.split(text)[0])):
            return
        elif self.builder.kind != "main" or is_automatic(words):
            self.builder.add(notice_of("brief", words, place))
        elif _FROM_A_HOOK.match(shown) or (self._log and not self._log.holds(text)):
            self._turn("headless", words, place)  # only -p puts a hook's text first
        else:
            is_command = _SLASH_COMMAND.match(words) and not sent.startswith(words)
            self._turn("command" if is_command else "prompt", words, place)

    def _turn(self, kind: TurnKind, text: str, place: Place) -> None:
        images = self._images[place["key"]]
        self.builder.add(Turn(kind=kind, text=keep(text, TURN_LIMIT), images=images, **place))

    def _inject(self, escaped: str, event: str, place: Place) -> None:
        text, line = (
            keep(escaped.replace("&lt;", "<").replace("&gt;", ">"), TOOL_LIMIT),
            place["line"],
        )
        prompt = line if event == "UserPromptSubmit" else None
        self.builder.injections.append(
            Injection(line=line, at=place["at"], event=event, text=text, prompt_line=prompt)
        )

    def _call(self, recorded: ToolCall, request: str, place: Place) -> None:
        key = f"{self._session_id}:{recorded.id}"
        if (call := self.builder.call(key)) is None:
            call = TOOLSET.call(recorded.name, recorded.args or {}, request, {**place, "key": key})
            call = replace(call, line=self._line_of(call.target, place["line"]))
            self.builder.add(call)
        if call.result:
            return
        whole = output_of(recorded)
        outcome, text = judge(recorded, _FROM_A_HOOK.sub("", whole).rstrip())
        if outcome:
            line = max(call.line, self._line_of(whole, place["line"]))
            at = parse_time(recorded.timestamp)
            kept, images = keep(text, TOOL_LIMIT), images_of(recorded)
            self.builder.settle(
                call, Result(line=line, at=at, outcome=outcome, text=kept, images=images)
            )
            for escaped in _FROM_A_HOOK.findall(whole):
                self._inject(escaped, "PostToolUse", {"key": key, "line": line, "at": at})

    def _line_of(self, text: str, line: int) -> int:
        """The old form is one document over many lines, so the text is looked for in it."""
        if not self._document:
            return line
        spellings = (json.dumps(text[:40], ensure_ascii=escaped)[1:-1] for escaped in (False, True))
        places = (self._document.find(spelling, self._cursor) for spelling in spellings)
        found = next((place for place in places if place >= 0), self._cursor)
        return self._before + bisect_left(self._line_ends, found) + 1
