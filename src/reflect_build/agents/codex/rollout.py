"""Reading a Codex rollout, and those that continue it, into a thread.

A rollout tells the conversation twice: as the model saw it (`response_item`) and as the
interface showed it (`event_msg`). Turns and replies come from the second, calls from the first.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from reflect_build.agents.codex import tools
from reflect_build.agents.codex.calls import Calls
from reflect_build.agents.codex.forks import RECORDS, last_replayed_line
from reflect_build.agents.codex.schema import Payload, Record, Usage
from reflect_build.agents.codex.speakers import INJECTED, Speakers
from reflect_build.agents.files import with_lines_before
from reflect_build.agents.jsonl import images_in, text_of_parts
from reflect_build.agents.threads import (
    BODY_LIMIT,
    IMAGE_ONLY,
    REPLY_LIMIT,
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
    IMPORTED,
    Compaction,
    Load,
    Notice,
    NoticeKind,
    Reply,
    Thread,
    Turn,
    TurnKind,
)
from reflect_build.records.usage import Request, Tokens
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import fingerprint, one_line, shorten
from reflect_build.text.redact import keep, redact

_NOT_THE_CONVERSATION = (
    "world_state",
    "session_meta",
    "state",
    "reasoning",
    "dynamic_tools_updated",
    "inter_agent_communication_metadata",
    "security_risk_score",
)
# Each is told by the other layer too, or holds nothing that we use.
_PASSED_OVER_ITEMS = regex(
    r"Reasoning|HookPrompt|FunctionCallOutput|(?:Dynamic|CollabAgent)ToolCall|Sleep|WebSearch"
    r"|SubAgentActivity|Image(?:View|Generation)|Extension|\w+ReviewMode|ContextCompaction"
    r"|reasoning|\w*compaction\w*|tool_search_\w+|image_generation_call|ghost_snapshot"
    r"|additional_tools|configuration_update|other"
)
_PASSED_OVER_EVENTS = regex(
    r"\w+_(?:begin|end|delta|request|response|started|completed?)|agent_reasoning\w*"
    r"|turn_(?:aborted|diff)|thread_(?:goal_updated|settings_applied)|context_compacted"
    r"|exited_review_mode|sub_agent_activity|guardian_\w+|view_image_tool_call|warning|plan_update"
)
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call")
_SKILLS = regex(r"(?s)<skills_instructions>.*</skills_instructions>")
_IMPORTED_TURN = "external-import-turn-"


class Rollout:
    def __init__(self, paths: Sequence[Path], header: Payload) -> None:
        self.title = ""
        self.version = ""
        self.is_imported = False
        self.tally: Counter[str] = Counter()
        self.unknown: Counter[str] = Counter()
        self.diagnostics: list[Diagnostic] = []
        own_id, parent = str(header.id), header.forked_from_id or header.spawned_by
        self._is_subagent = header.is_subagent
        self._speakers = Speakers(header)
        self._thread = ThreadBuilder(paths[0], subagent=own_id if header.is_subagent else None)
        self._thread.sequels = tuple(map(str, paths[1:]))
        self._lineage = parent or own_id  # so that a copied event has its original's key
        has_items = header.history_mode == "paginated"
        self._calls = Calls(self._thread, has_items=has_items)
        self._turn_id, self._model, self._tier = "", "unknown", ""
        self._total: Usage | None = None
        self._unread: tuple[Usage, Request] | None = None  # a response that no reading has shown
        self._is_inheriting = False  # so a reading is still that of the file before
        self._occurrences: Counter[str] = Counter()
        self._last_said = ("", "")
        self._prompts: list[tuple[int, int]] = []  # that still stand: line and ordinal
        self._replayed_until = last_replayed_line(paths[0], own_id) if parent else 0
        for path, before in with_lines_before(paths):
            self._read(path, before)
        self._meter_unread()

    @property
    def thread(self) -> Thread:
        return self._thread.build(after_line=self._replayed_until)

    def _read(self, path: Path, before: int) -> None:
        unknown, has_header = UnknownRecords(path), False
        for line, record in RECORDS.read(path, self.diagnostics, distinct=True):
            self.tally["records"] += 1
            self._line, self._at = before + line, parse_time(record.timestamp)  # of that in hand
            self._ordinal = record.ordinal or 0
            if not has_header and (header := record.header):
                self._open(header, record.ordinal)
                has_header = True
            if (kind := self._take(record)) is not None:
                unknown.note(kind, line)
        self.diagnostics += unknown.diagnostics()
        self.unknown += unknown.counts

    def _open(self, header: Payload, ordinal: int | None) -> None:
        """Going back starts a new file, which says how much of the history it keeps."""
        self.version = shorten(redact(str(header.cli_version or self.version)), 40)
        self._total, self._is_inheriting = None, header.history_base is not None
        kept = header.history_base.end_ordinal_exclusive if header.history_base else ordinal
        self._take_back(sum(kept is not None and n >= kept for _, n in self._prompts))

    def _answered(self) -> None:
        self._is_inheriting = False
        self._speakers.forget_marks()

    def _take_back(self, prompts: int) -> None:
        if gone := self._prompts[-prompts:] if prompts else []:
            self._thread.take_back(range(gone[0][0], self._line))
            del self._prompts[-prompts:]

    def _take(self, record: Record) -> str | None:
        """Its type, or that of the item in it, if that is unknown."""
        payload = record.payload or record
        self._turn_id = payload.turn_id or self._turn_id
        if record.type == "turn_context":
            self._model = one_line(payload.model or self._model)
            self._tier = payload.service_tier or self._tier
        elif record.type == "event_msg":
            return self._shown(payload)
        elif record.type == "compacted":
            self._compacted(payload)
        elif record.type == "token_usage_record":
            self._responded(payload)
        elif payload.type in _CALLS:
            self._answered()
            self._calls.begin(payload, self._call_place(payload.call_id))
        elif payload.type.endswith("_call_output"):
            self._output(payload)
        elif payload.type == "message":
            self._seen_by_model(payload, is_only_layer=record.payload is None)
        elif payload.type == "agent_message" or record.type == "inter_agent_communication":
            text = text_of_parts(payload.content)
            is_task = self._is_subagent and text.startswith("Message Type: NEW_TASK")
            self._notice("brief" if is_task else "report", text.partition("Payload:\n")[2] or text)
        elif record.type == "response_item":
            return _if_unknown(payload.type)
        elif not (record.header or (record.record_type or record.type) in _NOT_THE_CONVERSATION):
            return record.type
        return None

    def _compacted(self, payload: Payload) -> None:
        """The replacement history repeats the prompts that stay in the model's context."""
        history = payload.replacement_history or ()
        kept = Counter(keep(typed_in(text_of_parts(item.content)), TURN_LIMIT) for item in history)
        lines = []
        for turn in reversed(self._thread.events.values()):  # of two alike, the later is kept
            if isinstance(turn, Turn) and kept[turn.text]:
                kept[turn.text] -= 1
                lines.append(turn.line)
        self._thread.add(Compaction(kept_lines=tuple(sorted(lines)), **self._place("compacted")))

    def _shown(self, event: Payload) -> str | None:
        item = event.item if event.type == "item_completed" and event.item else event
        text = text_of_parts(event.message if item is event else item.content)
        if item.type == "token_count":
            self._meter(event)
        elif item.type in ("user_message", "UserMessage"):
            has_more = event.images or event.local_images or (item is not event and item.content)
            listed = (each for each in (event.images, event.local_images) if isinstance(each, list))
            images = sum(map(len, listed)) + images_in(item.content)
            self._said(text or (IMAGE_ONLY if has_more else ""), event.type, images)
        elif item.type in ("agent_message", "AgentMessage"):
            self._answered()
            is_marker = text == "<EXTERNAL SESSION IMPORTED>"
            if text.strip() and not is_marker and not self._is_echo(text, event.type):
                self._thread.add(Reply(text=keep(text, REPLY_LIMIT), **self._place(text)))
        elif item.type == "Plan":  # Codex takes it out of the reply that proposed it
            if plan := keep(text_of_parts(item.text), BODY_LIMIT):
                self._thread.add(Reply(text=plan, **self._place(plan)))
        elif item.type in tools.ITEMS:
            self._calls.item(item, self._call_place(event.call_id or item.id))
        else:
            return self._announced(item.type, event, text)
        return None

    def _announced(self, kind: str, event: Payload, text: str) -> str | None:
        if kind == "task_started":
            self._speakers.start_turn(event.turn_attribution)
        elif kind in ("entered_review_mode", "EnteredReviewMode"):
            self._speakers.start_review()
        elif kind == "thread_rolled_back":
            self._take_back(event.num_turns)
        elif kind == "thread_settings_applied" and event.thread_settings:
            self._tier = event.thread_settings.service_tier or ""
        elif kind == "turn_aborted" and event.reason == "interrupted":
            self._thread.add(Notice(kind="interruption", **self._place("aborted")))
        elif kind in ("error", "stream_error"):
            self._notice("api_error", text)
        elif kind == "task_complete" and isinstance(event.error, dict):
            self._notice("api_error", text_of_parts(event.error.get("message")))
        elif kind == "thread_name_updated":
            self.title = shorten(redact(event.thread_name or ""), 200)
        elif not _PASSED_OVER_EVENTS.fullmatch(kind):
            return _if_unknown(kind)
        return None

    def _seen_by_model(self, message: Payload, *, is_only_layer: bool) -> None:
        text = text_of_parts(message.content).strip()
        self.tally["meta"] += message.role == "developer" or bool(INJECTED.match(text))
        self._is_inheriting &= message.role != "assistant"
        if message.role == "user" and text.startswith(("# AGENTS.md", "<user_instructions>")):
            rules = text.partition("<environment_context>")[0]
            self._thread.loads.append(Load(self._line, "rules", "AGENTS.md", len(rules)))
        elif message.role == "developer" and (skills := _SKILLS.search(text)):
            self._thread.loads.append(Load(self._line, "skills", "", len(skills[0])))
        if message.is_from_a_hook:
            if self._line > self._replayed_until:
                self._calls.inject(text, self._call_place(None))
        elif message.role == "user" and text.startswith("<user_shell_command>"):
            command = keep(text.partition("<command>")[2].partition("</command>")[0], TURN_LIMIT)
            if not self._is_subagent:
                self._thread.add(Turn(kind="shell", text=command, **self._place(text)))
        elif message.role == "user" and text.startswith("<subagent_notification>"):
            self._notice("report", text)
        elif is_only_layer and message.role == "user":
            self._said(text, "message", images_in(message.content))
        elif is_only_layer and message.role == "assistant" and text:
            self._thread.add(Reply(text=keep(text, REPLY_LIMIT), **self._place(text)))

    def _said(self, text: str, form: str, images: int) -> None:
        text = typed_in(text)
        if not text or INJECTED.match(text) or self._is_echo(text, form):
            return
        self._prompts.append((self._line, self._ordinal))
        if kind := self._speakers.notice_in(text):
            self._notice(kind, text)
        else:
            self._turn(*self._speakers.turn_in(text), images)

    def _turn(self, kind: TurnKind, text: str, images: int = 0) -> None:
        kept = keep(text, TURN_LIMIT)
        self._thread.add(Turn(kind=kind, text=kept, images=images, **self._place(text)))

    def _notice(self, kind: NoticeKind, text: str) -> None:
        self._thread.add(notice_of(kind, text, self._place(text)))

    def _is_echo(self, text: str, form: str) -> bool:
        """Some versions write a message in both of its forms, one after the other."""
        last_text, last_form = self._last_said
        is_echo = text == last_text and form != last_form
        self._last_said = ("", "") if is_echo else (text, form)
        return is_echo

    def _output(self, payload: Payload) -> None:
        call = self._calls.end(payload.output, self._call_place(payload.call_id))
        if call and call.action == "ask" and (answer := tools.answers_in(payload.output)):
            self._turn("answer", answer)
        elif not call and is_automatic(text := text_of_parts(payload.output).strip()):
            self._prompts.append((self._line, self._ordinal))
            self._notice(self._speakers.notice_in(text) or "brief", text)

    def _responded(self, record: Payload) -> None:
        """A reading usually repeats this. None follows a remote compaction, or a crash."""
        self._meter_unread()
        if record.usage:
            place = self._call_place(record.response_id)
            self._unread = record.usage, self._request(record.usage, place)
            self._is_inheriting = False

    def _meter_unread(self) -> None:
        if self._unread and self._unread[1].tokens.total:
            self._thread.meter(self._unread[1])
        self._unread = None

    def _meter(self, event: Payload) -> None:
        """Readings are repeated, and the running total can drop: only a change is a request."""
        if event.info is None:
            return
        total, used = event.info.total_token_usage, event.info.last_token_usage
        if used is None or (total is not None and total == self._total):
            return
        self._total = total
        if (used.input_tokens or used.output_tokens) and not self._is_inheriting:
            place = self._place(f"usage {total}")
            self._thread.meter(self._request(used, place))
            self._calls.bill(place["key"])
            self._unread = None

    def _request(self, used: Usage, place: Place) -> Request:
        cached = min(used.cached_input_tokens, used.input_tokens)
        written = min(used.cache_write_input_tokens, used.input_tokens - cached)
        tokens = Tokens(used.input_tokens - cached - written, written, cached, used.output_tokens)
        tier = "" if self._tier in ("default", "auto") else shorten(self._tier, 40)
        return Request(model=self._model, tokens=tokens, tier=tier, **place)

    def _call_place(self, given_id: object) -> Place:
        key = f"{self._lineage}:{given_id or f'{self._thread.path}:{self._line}'}"
        return {"key": key, "line": self._line, "at": self._at}

    def _place(self, content: str) -> Place:
        """Codex gives events no id, so they are known by what they hold."""
        name = f"{self._lineage}:{fingerprint(f'{self._turn_id} {content}')}"
        if self._turn_id.startswith(_IMPORTED_TURN) and not content.startswith("usage "):
            name, self.is_imported = f"{name}{IMPORTED}", True
        self._occurrences[name] += 1
        return {"key": f"{name}:{self._occurrences[name]}", "line": self._line, "at": self._at}


def _if_unknown(item: str) -> str | None:
    return None if _PASSED_OVER_ITEMS.fullmatch(item) else item
