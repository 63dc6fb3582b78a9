"""Reading one Codex rollout into a thread.

A rollout tells the conversation twice: as the model saw it (`response_item`) and as the
interface showed it (`event_msg`). Turns and replies come from the second, calls from the first.
"""

import re
from collections import Counter
from pathlib import Path

from reflect_build.agents.codex import tools
from reflect_build.agents.codex.forks import RECORDS, last_replayed_line
from reflect_build.agents.codex.schema import Payload, Record, Usage
from reflect_build.agents.jsonl import text_of_parts
from reflect_build.agents.threads import (
    IMAGE_ONLY,
    REPLY_LIMIT,
    TOOL_LIMIT,
    TURN_LIMIT,
    Place,
    ThreadBuilder,
    UnknownRecords,
)
from reflect_build.records.clock import parse_time
from reflect_build.records.problems import Diagnostic
from reflect_build.records.session import (
    Compaction,
    Notice,
    NoticeKind,
    Reply,
    Result,
    Thread,
    Turn,
    TurnKind,
)
from reflect_build.records.usage import Request, Tokens
from reflect_build.text.plain import fingerprint, one_line, shorten
from reflect_build.text.redact import keep, redact

_BOOKKEEPING = ("world_state", "token_usage_record", "session_meta", "state", "reasoning")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call")
_INJECTED = re.compile(
    r"# AGENTS\.md|<(?:user_instructions|environment_context|turn_aborted|skill)>"
)
_STOCK_REQUEST = re.compile(r"Implement the plan\.?$|PLEASE IMPLEMENT THIS PLAN:")
_REQUEST_AFTER_CONTEXT = re.compile(r"(?s)# (?:Files|Context).*?^## My request for Codex:", re.M)


class Rollout:
    def __init__(self, path: Path, header: Payload) -> None:
        self.title = ""
        self.tally: Counter[str] = Counter()
        self.diagnostics: list[Diagnostic] = []
        own_id, parent = str(header.id), header.forked_from_id or header.spawned_by
        self._is_subagent = header.is_subagent
        self._headless = header.source == "exec"
        self._thread = ThreadBuilder(path, subagent=own_id if header.is_subagent else None)
        self._lineage = parent or own_id  # so that a copied event has its original's key
        self._turn_id = ""
        self._model = "unknown"
        self._total: Usage | None = None
        self._occurrences: Counter[str] = Counter()
        self._last_said = ("", "")
        self._unbilled: list[str] = []
        self._replayed_until = last_replayed_line(path, own_id) if parent else 0
        unknown = UnknownRecords(path)
        for line, record in RECORDS.read(path, self.diagnostics):
            self.tally["records"] += 1
            self._line, self._at = line, parse_time(record.timestamp)  # of the record in hand
            if not self._take(record):
                unknown.note(record.type, line)
        self.diagnostics += unknown.diagnostics()

    @property
    def thread(self) -> Thread:
        return self._thread.build(after_line=self._replayed_until)

    def _take(self, record: Record) -> bool:
        """Whether the record was of a known type."""
        payload = record.payload or record
        self._turn_id = payload.turn_id or self._turn_id
        if record.type == "turn_context":
            self._model = one_line(payload.model or self._model)
        elif record.type == "event_msg":
            self._shown(payload)
        elif record.type == "compacted":
            self._compacted(payload)
        elif payload.type in _CALLS:
            self._call(payload)
        elif payload.type.endswith("_call_output"):
            self._output(payload)
        elif payload.type == "message":
            self._seen_by_model(payload, is_only_layer=record.payload is None)
        else:
            kind = record.record_type or record.type
            return kind in (*_BOOKKEEPING, "response_item") or record.header is not None
        return True

    def _compacted(self, payload: Payload) -> None:
        """The replacement history repeats the prompts that stay in the model's context."""
        history = payload.replacement_history or ()
        kept = Counter(
            keep(_request_in(text_of_parts(item.content)), TURN_LIMIT) for item in history
        )
        lines = []
        for turn in reversed(self._thread.events.values()):  # of two alike, the later is kept
            if isinstance(turn, Turn) and kept[turn.text]:
                kept[turn.text] -= 1
                lines.append(turn.line)
        self._thread.add(Compaction(kept_lines=tuple(sorted(lines)), **self._place("compacted")))

    def _shown(self, event: Payload) -> None:
        item = event.item.type if event.type == "item_completed" and event.item else ""
        text = text_of_parts(event.item.content if item and event.item else event.message)
        if event.type == "user_message" or item == "UserMessage":
            self._said(text or (IMAGE_ONLY if event.images else ""), event.type)
        elif (event.type == "agent_message" or item == "AgentMessage") and text.strip():
            if not self._is_echo(text, event.type):
                self._thread.add(Reply(text=keep(text, REPLY_LIMIT), **self._place(text)))
        elif event.type == "token_count":
            self._meter(event)
        elif event.type == "turn_aborted" and event.reason == "interrupted":
            self._thread.add(Notice(kind="interruption", **self._place("aborted")))
        elif event.type in ("error", "stream_error"):
            self._notice("api_error", text)
        elif event.type == "thread_name_updated":
            self.title = shorten(redact(event.thread_name or ""), 200)

    def _seen_by_model(self, message: Payload, *, is_only_layer: bool) -> None:
        text = text_of_parts(message.content).strip()
        self.tally["meta"] += message.role == "developer" or bool(_INJECTED.match(text))
        if message.role == "user" and text.startswith("<user_shell_command>"):
            command = keep(text.partition("<command>")[2].partition("</command>")[0], TURN_LIMIT)
            if not self._is_subagent:
                self._thread.add(Turn(kind="shell", text=command, **self._place(text)))
        elif message.role == "user" and text.startswith("<subagent_notification>"):
            self._notice("report", text)
        elif is_only_layer and message.role == "user":
            self._said(text, "message")
        elif is_only_layer and message.role == "assistant" and text:
            self._thread.add(Reply(text=keep(text, REPLY_LIMIT), **self._place(text)))

    def _said(self, text: str, form: str) -> None:
        text = _request_in(text)
        if not text or _INJECTED.match(text) or self._is_echo(text, form):
            return
        # The owner picks a stock request from a menu, but the words are Codex's.
        if self._is_subagent or _STOCK_REQUEST.match(text):
            self._notice("brief", text)
        else:
            self._turn("headless" if self._headless else "prompt", text)

    def _turn(self, kind: TurnKind, text: str) -> None:
        self._thread.add(Turn(kind=kind, text=keep(text, TURN_LIMIT), **self._place(text)))

    def _notice(self, kind: NoticeKind, text: str) -> None:
        self._thread.add(Notice(kind=kind, text=keep(text, TOOL_LIMIT), **self._place(text)))

    def _is_echo(self, text: str, form: str) -> bool:
        """Some versions write a message in both of its forms, one after the other."""
        last_text, last_form = self._last_said
        is_echo = text == last_text and form != last_form
        self._last_said = ("", "") if is_echo else (text, form)
        return is_echo

    def _call(self, payload: Payload) -> None:
        place: Place = {"key": self._call_key(payload), "line": self._line, "at": self._at}
        call = tools.TOOLSET.call(
            payload.name or payload.type, tools.arguments_of(payload), "", place
        )
        self._thread.add(call)
        self._unbilled.append(call.key)
        if payload.type == "web_search_call":  # it runs on the server, and has no output record
            self._thread.settle(call, Result(line=self._line, at=self._at, outcome="ok", text=""))

    def _output(self, payload: Payload) -> None:
        if (call := self._thread.call(self._call_key(payload))) is None:
            return
        outcome, text = tools.judge_output(payload.output)
        self._thread.settle(
            call, Result(line=self._line, at=self._at, outcome=outcome, text=keep(text, TOOL_LIMIT))
        )
        if call.action == "ask" and (answer := tools.answers_in(payload.output)):
            self._turn("answer", answer)

    def _meter(self, event: Payload) -> None:
        """Readings are repeated, and the running total can drop: only a change is a request."""
        if event.info is None:
            return
        total, used = event.info.total_token_usage, event.info.last_token_usage
        if used is None or (total is not None and total == self._total):
            return
        self._total = total
        cached = min(used.cached_input_tokens, used.input_tokens)
        written = min(used.cache_write_input_tokens, used.input_tokens - cached)
        tokens = Tokens(used.input_tokens - cached - written, written, cached, used.output_tokens)
        if tokens.total:
            place = self._place(f"usage {total}")
            self._thread.meter(Request(model=self._model, tokens=tokens, **place))
            self._thread.attribute(self._unbilled, place["key"])
            self._unbilled = []

    def _call_key(self, payload: Payload) -> str:
        return f"{self._lineage}:{payload.call_id or f'{self._thread.path}:{self._line}'}"

    def _place(self, content: str) -> Place:
        """Codex gives events no id, so they are known by what they hold."""
        name = f"{self._lineage}:{fingerprint(f'{self._turn_id} {content}')}"
        self._occurrences[name] += 1
        return {"key": f"{name}:{self._occurrences[name]}", "line": self._line, "at": self._at}


def _request_in(message: str) -> str:
    """Without the list of files that an editor puts in front."""
    context = _REQUEST_AFTER_CONTEXT.match(message.strip())
    return message.strip()[context.end() if context else 0 :].strip()
