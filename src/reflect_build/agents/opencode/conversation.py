"""Reading one OpenCode session into a thread."""

import contextlib
import re
from collections import Counter
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from reflect_build.agents.jsonl import images_in, strings_in
from reflect_build.agents.opencode.schema import MESSAGES, Header, Info, Message, Part, State
from reflect_build.agents.opencode.store import header_of, lines, unreadable
from reflect_build.agents.opencode.templates import template_openings
from reflect_build.agents.threads import (
    IMAGE_ONLY,
    REPLY_LIMIT,
    TOOL_LIMIT,
    TURN_LIMIT,
    Place,
    ThreadBuilder,
    Toolset,
    UnknownRecords,
    as_an_edit,
    notice_of,
)
from reflect_build.agents.wrappers import is_automatic, typed_in
from reflect_build.records.clock import parse_time
from reflect_build.records.problems import Diagnostic
from reflect_build.records.session import (
    Action,
    Compaction,
    Injection,
    Notice,
    Outcome,
    Reply,
    Result,
    Turn,
    TurnKind,
)
from reflect_build.records.usage import Request, Tokens
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import fingerprint, one_line
from reflect_build.text.redact import keep

_TOOLS: dict[Action, tuple[str, ...]] = {
    "shell": ("bash",),
    "read": ("read", "webfetch", "skill"),
    "edit": ("edit", "write", "multiedit", "apply_patch", "patch"),
    "search": ("glob", "grep", "list", "websearch", "codesearch", "lsp"),
    "delegate": ("task",),
    "ask": ("question", "plan_exit"),
}
_TARGETS = ("command", "filePath", "file", "pattern", "url", "query", "path", "description", "name")
_TOOLSET = Toolset(_TOOLS, _TARGETS)
_USUAL = {"oldString": "old_string", "newString": "new_string", "patchText": "input"}
_KNOWN = (
    *("text", "tool", "file", "agent", "subtask", "compaction", "reasoning", "retry"),
    *("step-start", "step-finish", "snapshot", "patch"),
)
_ERRORS: dict[str, Outcome] = {
    "The user rejected permission": "rejected",
    "The user dismissed this question": "rejected",
    "The user has specified a rule": "denied",
    "[guard ": "denied",
    "Tool execution aborted": "interrupted",
}
_FEEDBACK = regex(r"(?s)The user rejected permission .{,60}the following feedback: (.+)")
_RUN_BY_A_SCRIPT = {"permission": "plan_exit", "pattern": "*", "action": "deny"}
_ARGUMENT = regex(r'"((?:[^"]|(?<=\\)")* (?:[^"]|(?<=\\)")*)"')  # as `opencode run` quotes it
_OWN_SHELL = "The following tool was executed by the user"
_OUR_COMMAND = regex(r"(/reflect\b.*?)\s+# Reflect on this session\n", re.DOTALL)
_LESSON = regex(r"(?m)^\[lesson [0-9a-f]{12}\] ")


class Conversation:
    def __init__(self, path: str, *, of_subagent: bool) -> None:
        self.header = header = header_of(path) or Header(Path(path).stem)
        self.problems: list[Diagnostic] = []
        self.unknown = UnknownRecords(path)
        self.is_fork = False
        self._builder = ThreadBuilder(path, subagent=header.id if of_subagent else None)
        self._lineage = header.id if of_subagent else ""
        self._lines: dict[str, int] = {}  # by message
        self._times = Counter[int]()  # of messages
        self._is_own_shell = False
        self._templates = () if of_subagent else template_openings(header.directory)
        try:
            for line, raw in lines(path):
                for message in MESSAGES.records_on(raw, path, line, self.problems):
                    self._message(message, line)
        except OSError as error:  # history would take the unread turns for reverted ones
            raise unreadable(path, error) from error
        if header.revert and (first := self._lines.get(header.revert.message_id)):
            self._builder.take_back(range(first, max(self._lines.values()) + 1))
        description = keep(header.title, 200) if of_subagent else ""
        self.thread = replace(self._builder.build(), description=description)

    def _message(self, message: Message, line: int) -> None:
        info, created = message.info, message.info.time.created or 0
        self._lines[message.id or info.id] = line
        self.is_fork |= 0 < created < (self.header.time.created or 0)
        # A fork gives its copies new ids, but keeps their order and times.
        opening = "".join(part.text for part in message.parts)
        self._lineage = self._lineage or fingerprint(f"{created} {opening}")
        self._times[created] += 1
        key = f"{self._lineage}:{created}:{self._times[created]}"
        place: Place = {"key": key, "line": line, "at": parse_time(created)}
        for part in (part for part in message.parts if part.type not in _KNOWN):
            self.unknown.note(part.type, line, part)
        if info.role == "user":
            self._asked(message.parts, place)
        elif info.role == "assistant":
            self._answered(info, message.parts, place)
        else:
            self.unknown.note(info.role, line, message.parts)

    def _asked(self, parts: list[Part], place: Place) -> None:
        texts = [part for part in parts if part.type == "text" and not part.ignored]
        self._is_own_shell = any(part.synthetic and part.text == _OWN_SHELL for part in texts)
        text = typed_in("\n".join(part.text for part in texts if not part.synthetic))
        kind: TurnKind = "prompt"
        if argument := _ARGUMENT.fullmatch(text):
            text = argument[1].replace('\\"', '"')
        if ours := _OUR_COMMAND.match(text):
            kind, text = "command", ours[1]
        if argument or is_automatic(text) or _RUN_BY_A_SCRIPT in (self.header.permission or ()):
            kind = "headless"
        for part in parts:
            if part.type == "compaction":
                kept = range(self._lines.get(part.tail_start_id, place["line"]), place["line"])
                trigger = "auto" if part.auto else "manual"
                self._builder.add(Compaction(trigger=trigger, kept_lines=tuple(kept), **place))
            elif part.type == "subtask" and part.command and not text:
                kind, text = "command", f"/{part.command}"
            elif part.synthetic:
                self._injected(part.text, "UserPromptSubmit", place)
        images = sum(part.mime.startswith("image/") for part in parts)
        if text or images:
            self._said(kind, text or IMAGE_ONLY, place, images=images)

    def _said(
        self, kind: TurnKind, text: str, place: Place, question: str = "", images: int = 0
    ) -> None:
        is_brief = self._builder.kind != "main" or text.startswith(self._templates)
        if is_brief and kind not in ("rejection", "answer"):
            self._builder.add(notice_of("brief", text, place))
        else:
            text, question = keep(text, TURN_LIMIT), keep(question, TOOL_LIMIT)
            self._builder.add(Turn(kind=kind, text=text, question=question, images=images, **place))

    def _injected(self, text: str, event: str, place: Place) -> None:
        """Nothing marks a plugin's text, so only our own is known."""
        if ours := _LESSON.search(text):
            line, text = place["line"], keep(text[ours.start() :], REPLY_LIMIT)
            prompt = line if event == "UserPromptSubmit" else None
            self._builder.injections.append(
                Injection(line=line, at=place["at"], event=event, text=text, prompt_line=prompt)
            )

    def _answered(self, info: Info, parts: list[Part], place: Place) -> None:
        for n, part in enumerate(parts):
            own: Place = {**place, "key": f"{place['key']}:{n}"}
            is_prose = part.type == "text" and not (part.synthetic or info.summary is True)
            if is_prose and part.text.strip():
                self._builder.add(Reply(text=keep(part.text, REPLY_LIMIT), **own))
            elif part.type == "tool" and part.state:
                own["at"] = parse_time(part.state.time.start) or place["at"]
                self._call(part.tool, part.state, place["key"], own)
        self._is_own_shell = False
        used, place = info.tokens, {**place, "at": parse_time(info.time.completed) or place["at"]}
        tokens = Tokens(used.input, used.cache.write, used.cache.read, used.output)
        if tokens.total != used.total:  # older versions count reasoning as output too
            tokens += Tokens(output=used.reasoning)
        if tokens.total:
            model = one_line(info.model_id)
            self._builder.meter(Request(model=model, tokens=tokens, usd=info.cost, **place))
        if info.error:
            text = keep(str(info.error.data.get("message") or info.error.name), TOOL_LIMIT)
            is_stop = info.error.name == "MessageAbortedError"
            self._builder.add(
                Notice(kind="interruption" if is_stop else "api_error", text=text, **place)
            )

    def _call(self, tool: str, state: State, request: str, place: Place) -> None:
        given = state.input if isinstance(state.input, dict) else {}
        if self._is_own_shell:
            self._said("shell", str(given.get("command", "")), place)
            return
        if state.status == "pending":  # its input is still arriving
            return
        call = _TOOLSET.call(tool, as_an_edit(given, _USUAL), request, place)
        self._builder.add(call)
        if state.status not in ("completed", "error"):
            return
        text, at = state.error or state.output, parse_time(state.time.end)
        ended: Place = {"key": f"{call.key}:said", "line": call.line, "at": at}
        outcome = _outcome(tool, state)
        kept, images = keep(text, TOOL_LIMIT), images_in(state.attachments)
        self._builder.settle(
            call, Result(line=call.line, at=at, outcome=outcome, text=kept, images=images)
        )
        self._injected(state.output, "PostToolUse", ended)
        if feedback := _FEEDBACK.match(state.error):
            self._said("rejection", feedback[1], ended)
        answers = (state.metadata or {}).get("answers") if tool == "question" else None
        for n, answer in enumerate(answers if isinstance(answers, list) else ()):
            if said := ", ".join(strings_in(answer)):
                self._said("answer", said, {**ended, "key": f"{call.key}:{n}"}, _question(given, n))


def _question(given: dict[str, Any], n: int) -> str:
    with contextlib.suppress(LookupError, TypeError):
        return str(given["questions"][n]["question"])
    return ""


def _outcome(tool: str, state: State) -> Outcome:
    action, metadata = _TOOLSET.action_of(tool), state.metadata or {}
    if state.status == "error":
        known = (outcome for text, outcome in _ERRORS.items() if state.error.startswith(text))
        is_local = action in ("edit", "read", "search") and tool not in ("webfetch", "websearch")
        return next(known, "misuse" if is_local else "failed")
    if tool == "invalid":
        return "misuse"
    if action != "shell" or metadata.get("exit", 0) == 0:
        return "ok"
    return "interrupted" if "User aborted the command" in state.output else "failed"
