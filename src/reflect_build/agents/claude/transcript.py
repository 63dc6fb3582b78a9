"""Reading one Claude Code file into threads."""

import os
from collections import defaultdict
from collections.abc import Callable

from msgspec.structs import replace

from reflect_build.agents.claude import tools
from reflect_build.agents.claude.loads import loads_in
from reflect_build.agents.claude.metering import SYNTHETIC, requests_in, spent_in
from reflect_build.agents.claude.queue import MessageQueue, QueuedReports
from reflect_build.agents.claude.rewinds import Rewinds
from reflect_build.agents.claude.schema import (
    Block,
    CompactMetadata,
    Embedded,
    Record,
    blocks_of,
    text_of,
    text_of_error,
)
from reflect_build.agents.claude.speakers import Noted, Said, classify_blocks, classify_user
from reflect_build.agents.files import stem_of
from reflect_build.agents.jsonl import JsonLines, images_in, strings_in, text_of_parts
from reflect_build.agents.threads import (
    IMAGE_ONLY,
    REPLY_LIMIT,
    TOOL_LIMIT,
    TURN_LIMIT,
    UNRECORDED_CALL,
    Place,
    ThreadBuilder,
    UnknownRecords,
    notice_of,
)
from reflect_build.records.clock import parse_time
from reflect_build.records.problems import Diagnostic
from reflect_build.records.session import (
    Call,
    Compaction,
    Injection,
    Notice,
    NoticeKind,
    Reply,
    Result,
    Thread,
    Turn,
    TurnKind,
)
from reflect_build.records.usage import Spend
from reflect_build.text.plain import fingerprint, shorten
from reflect_build.text.redact import keep, redact, redacted_label

BOOKKEEPING = frozenset(
    {"file-history-snapshot", "permission-mode", "tools-used", "mode", "agent-name", "tag"}
    | {"worktree-state", "atis-latch", "pr-link", "bridge-session", "agent-setting", "agent-color"}
    | {"file-history-delta", "frame-link", "call-started", "content-replacement", "continued-in"}
    # A log of requests, which repeats the conversation.
    | {"api-request", "api-request-route", "api-request-shape", "api-request-blob"}
)
# The only kinds of attachment and of system record that can be events.
_HOOK_ERRORS = ("hook_non_blocking_error", "hook_error_during_execution")
EVENT_ATTACHMENTS = frozenset({*_HOOK_ERRORS, "queued_command"})
EVENT_SUBTYPES = frozenset(
    {"compact_boundary", "api_error", "stop_hook_summary", "local_command", "away_summary"}
)


class Transcript:
    """One file's threads, and what it says about its session."""

    _keep = staticmethod(keep)

    def __init__(self, path: str, session_id: str, *, of_subagent: bool) -> None:
        self.path = path
        self._name = path.rpartition(os.sep)[2]
        self.branch = self.version = ""
        self._cost_states: list[Record] = []
        self._starts_compacted = False
        self.is_copy = False
        self.diagnostics: list[Diagnostic] = []
        self.tally: dict[str, int] = defaultdict(int)
        self.glimpsed: dict[str, int] = {}  # sub-agent responses in progress records, by line
        self._session_id = session_id
        self._own = ThreadBuilder(path, subagent=stem_of(path) if of_subagent else None)
        self._inline: list[ThreadBuilder] = []
        self._inline_of: dict[str | None, ThreadBuilder] = {}
        self._line_of: dict[str, int] = {}
        self._prompt_of: dict[str | None, int | None] = {}
        self._titles: dict[str, str] = {}
        self._summaries: list[Record] = []
        self._queue = MessageQueue()
        self._reports = QueuedReports()
        self._submitted: tuple[str, str | None] = "", None  # the latest prompt's key and uuid
        self._is_headless = False
        self._rewinds = Rewinds(self._line_of)
        self.unknown = UnknownRecords(path)
        self._read()
        self.diagnostics += self.unknown.diagnostics()
        for turn in self._queue.unrecorded:
            self._own.add(replace(turn, kind="headless") if self._is_headless else turn)
        for report in self._reports.unrecorded:
            self._own.add(report)
        self._own.take_back(*self._rewinds.spans)

    @property
    def threads(self) -> list[Thread]:
        return [builder.build() for builder in (self._own, *self._inline)]

    @property
    def title(self) -> str:
        # A summary usually names another session: only one that ends in this file is ours.
        ours = [record.summary for record in self._summaries if record.leaf_uuid in self._line_of]
        given = self._titles.get("custom-title") or self._titles.get("ai-title")
        title = given or (ours and ours[-1])
        return shorten(redact(title), 200) if title else ""

    @property
    def spent(self) -> dict[str, Spend]:
        # A fork inherits the total, though not the history from before a compaction.
        return {} if self._starts_compacted else spent_in(self._cost_states, is_copy=self.is_copy)

    def _read(self) -> None:
        for line, record in RECORDS.read(self.path, self.diagnostics):
            self._take(record, line)

    def _take(self, record: Record, line: int) -> None:
        self.tally["records"] += 1
        if handle := _HANDLERS.get(record.type):
            self._note_session(record)
            # A branch writes records twice, and the second copy adds nothing but usage.
            repeated = record.uuid and self._line_of.setdefault(record.uuid, line) != line
            if record.uuid and not repeated:
                self._rewinds.link(record)
            if not repeated or record.type == "assistant":
                handle(self, record, self._place(record, line))
        elif record.type not in BOOKKEEPING:
            self.unknown.note(record.type, line)

    def _note_session(self, record: Record) -> None:
        self.version = record.version or self.version
        if not self.branch and record.git_branch:
            self.branch = redacted_label(record.git_branch)
        if record.forked_from or record.session_id not in (None, self._session_id):
            self.is_copy = True

    def _place(self, record: Record, line: int) -> Place:
        key = (record.forked_from and record.forked_from.message_uuid) or record.uuid
        key = key or f"{self._session_id}:{self._name}:{line}"
        return {"key": key, "line": line, "at": parse_time(record.timestamp)}

    def _thread(self, record: Record) -> ThreadBuilder:
        """Version 1.0 wrote sub-agents into the main file, as chains with no parent."""
        if self._own.kind != "main" or not record.is_sidechain:
            return self._own
        thread = self._inline_of.get(record.agent_id or record.parent_uuid)
        if thread is None:
            thread = ThreadBuilder(self.path, subagent=f"inline-{len(self._inline) + 1}")
            self._inline.append(thread)
        if link := record.agent_id or record.uuid:
            self._inline_of[link] = thread
        return thread

    def _user(self, record: Record, place: Place) -> None:
        thread = self._thread(record)
        results = record.results
        for block in results:
            self._result(thread, record, block, place)
        if results:
            return
        heard = classify_user(record)
        is_meta = heard is None and record.parent_uuid
        self._prompt_of[record.uuid] = (
            self._prompt_of.get(record.parent_uuid) if is_meta else place["line"]
        )
        if heard is None:
            self.tally["meta"] += 1
        elif isinstance(heard, Noted):
            self._reports.recorded(heard.text)
            thread.add(self._notice(heard.kind, heard.text, place, heard.whole))
        elif thread.kind != "main":
            thread.add(self._notice("brief", heard.text, place))
        else:
            self._is_headless = heard.kind == "headless"
            self._rewinds.prompt(record, heard, place["line"])
            self._submit(record, heard, place)

    def _submit(self, record: Record, said: Said, place: Place) -> None:
        """One submission can span records chained at one instant: an image, then its text."""
        text = self._keep(said.text, TURN_LIMIT)
        turn = Turn(kind=said.kind, text=text, images=said.images, **place)
        key, uuid = self._submitted
        first = self._own.events.get(key)
        chained = first and uuid and (uuid, first.at) == (record.parent_uuid, turn.at)
        if chained and isinstance(first, Turn) and first.kind == turn.kind == "prompt":
            del self._own.events[first.key]
            images = first.images + turn.images
            if turn.text == IMAGE_ONLY:
                turn = first
            elif first.text != IMAGE_ONLY:
                turn = replace(first, text=f"{first.text}\n{turn.text}")
            turn = replace(turn, images=images)
        self._own.add(turn)
        self._queue.recorded(turn)
        self._submitted = turn.key, record.uuid

    def _result(self, thread: ThreadBuilder, record: Record, block: Block, place: Place) -> None:
        call = thread.call(block.tool_use_id or "") or Call(
            key=block.tool_use_id or f"{place['key']}:call",
            line=place["line"],
            at=place["at"],
            tool=UNRECORDED_CALL,
            action="ask" if tools.answers_in(record) else "other",
            target="",
            arguments={},
            request="",
        )
        text = tools.result_text(block)
        outcome, words = tools.judge_result(record, block, text, call.action)
        result = Result(
            line=place["line"],
            at=place["at"],
            outcome=outcome,
            text=self._keep(text, TOOL_LIMIT),
            dispatched=outcome == "ok" and tools.is_dispatch(record, call.tool),
            images=images_in(block.content),
        )
        thread.settle(call, call.result or result)  # a replay must not move the first result
        # The owner answers a sub-agent's permission prompts too.
        if words:
            said = self._keep(words.text, TURN_LIMIT)
            question = self._keep(words.question, TOOL_LIMIT)
            heuristic = words.heuristic
            self._own.add(
                Turn(kind=words.kind, text=said, question=question, heuristic=heuristic, **place)
            )

    def _assistant(self, record: Record, place: Place) -> None:
        if record.message is None:
            return
        thread = self._thread(record)
        request = record.message.id or place["key"]
        for billed in requests_in(record.message, request, place["line"], place["at"]):
            thread.meter(replace(billed, branch=redacted_label(record.git_branch or "")))
        blocks = record.blocks
        text = text_of(blocks)
        self.tally["synthetic"] += record.message.model == SYNTHETIC
        if record.is_api_error_message:
            thread.add(self._notice("api_error", text, place))
        elif text.strip() and (record.message.model, text) != (SYNTHETIC, "No response requested."):
            thread.add(Reply(text=self._keep(text, REPLY_LIMIT), **place))
        for index, block in enumerate(blocks):
            if block.type == "tool_use":
                key = block.id or f"{place['key']}:{index}"
                given = block.input if isinstance(block.input, dict) else {}
                thread.add(tools.TOOLSET.call(block.name, given, request, {**place, "key": key}))

    def _attachment(self, record: Record, place: Place) -> None:
        thread, attachment = self._thread(record), record.attachment
        if attachment is None:
            return
        # Attachments hang in a chain from the prompt that caused them.
        prompt = self._prompt_of[record.uuid] = (
            self._prompt_of.get(record.parent_uuid) if record.parent_uuid else None
        )
        text = text_of_parts(attachment.content) if attachment.hook_event else ""
        if text or attachment.hook_event == "UserPromptSubmit":
            event, kept = shorten(attachment.hook_event or "", 40), self._keep(text, TOOL_LIMIT)
            line, at = place["line"], place["at"]
            thread.injections.append(
                Injection(line=line, at=at, event=event, text=kept, prompt_line=prompt)
            )
        thread.loads += loads_in(attachment, place["line"])
        if attachment.type in _HOOK_ERRORS:
            text = f"{attachment.hook_name or 'hook'}: {attachment.stderr or 'failed'}"
            thread.add(self._notice("hook_error", text, place))
        elif attachment.type == "queued_command":
            heard = classify_blocks(blocks_of(attachment.prompt))
            by_owner = not attachment.origin or attachment.origin.kind == "human"
            typed = attachment.command_mode == "prompt" and by_owner and not attachment.is_meta
            turn = self._queued(heard, place) if thread.kind == "main" else None
            if turn:  # whoever sent it: the queue's own record does not say
                self._queue.recorded(turn)
            if turn and typed:
                thread.add(replace(turn, kind="headless") if self._is_headless else turn)
            elif heard:
                self._reports.recorded(heard.text)
                whole = heard.whole if isinstance(heard, Noted) else ""
                thread.add(self._notice("report", heard.text, place, whole))
        elif record.carries_a_turn_or_usage:
            self.unknown.note(f"attachment/{attachment.type}", place["line"])

    def _queue_operation(self, record: Record, place: Place) -> None:
        if self._own.kind != "main":
            return
        text = text_of(blocks := blocks_of(record.content))
        heard = classify_blocks(blocks)
        is_event = isinstance(heard, Said) or record.operation == "remove"
        key = f"queue:{record.timestamp}:{fingerprint(text)}" if is_event else ""
        turn = self._queued(heard, {**place, "key": key})
        report = heard if isinstance(heard, Noted) and heard.kind == "report" else None
        if record.operation == "enqueue" and report:
            self._reports.enqueue(report)
        elif record.operation == "remove" and (report or not (text or self._queue.holds_a_turn)):
            own: Place = {**place, "key": f"{key}:{place['line']}"}
            self._reports.remove(report, lambda r: self._notice(r.kind, r.text, own, r.whole))
        self._queue.replay(record.operation, turn, has_content=bool(text))

    def _queued(self, heard: Said | Noted | None, place: Place) -> Turn | None:
        if not isinstance(heard, Said):
            return None
        name = heard.text.partition(" ")[0]
        is_command = name.startswith("/") and "/" not in name[1:]
        text = self._keep(heard.text, TURN_LIMIT)
        kind: TurnKind = "command" if is_command else "queued"
        return Turn(kind=kind, text=text, images=heard.images, **place)

    def _system(self, record: Record, place: Place) -> None:
        thread = self._thread(record)
        if record.subtype == "compact_boundary":
            self._starts_compacted |= len(self._line_of) == 1
            thread.add(self._compaction(record.compact_metadata or CompactMetadata(), place))
        elif record.subtype == "api_error":
            thread.add(self._notice("api_error", text_of_error(record.error), place))
        elif record.subtype == "stop_hook_summary" and record.hook_errors:
            text = "\n".join(strings_in(record.hook_errors))
            thread.add(self._notice("hook_error", f"Stop: {text}", place))
        elif record.subtype == "away_summary" and (text := text_of(blocks_of(record.content))):
            # Undated, as it is written while the owner is away and must not cut that wait in two.
            recap = text.removesuffix(" (disable recaps in /config)")
            thread.add(self._notice("recap", recap, {**place, "at": None}))
        elif record.subtype == "local_command" and thread.kind == "main":
            heard = classify_blocks(blocks_of(record.content))
            if isinstance(heard, Said) and heard.kind == "command":
                self._submit(record, heard, place)
        elif record.subtype not in EVENT_SUBTYPES and record.carries_a_turn_or_usage:
            self.unknown.note(f"system/{record.subtype}", place["line"])

    def _compaction(self, metadata: CompactMetadata, place: Place) -> Compaction:
        named = metadata.preserved_messages.uuids if metadata.preserved_messages else []
        kept = {self._line_of[uuid] for uuid in named if uuid in self._line_of}
        segment = metadata.preserved_segment
        if segment and not kept and segment.tail_uuid in self._line_of:
            head = self._line_of.get(segment.head_uuid or "", 1)
            kept = set(range(head, self._line_of[segment.tail_uuid or ""] + 1))
        return Compaction(
            trigger=shorten(metadata.trigger or "", 20),
            tokens_before=metadata.pre_tokens,
            kept_lines=tuple(sorted(kept)),
            **place,
        )

    def _progress(self, record: Record, place: Place) -> None:
        self._thread(record)  # progress is a link in an inline sub-agent's chain too
        embedded = record.data and record.data.message
        if isinstance(embedded, Embedded) and embedded.message and embedded.message.id:
            self.glimpsed.setdefault(embedded.message.id, place["line"])

    def _title(self, record: Record, _: Place) -> None:
        if record.type == "summary":
            self._summaries.append(record)
        else:
            self._titles[record.type] = record.custom_title or record.ai_title or ""

    def _cost_state(self, record: Record, _: Place) -> None:
        self._cost_states.append(record)

    def _last_prompt(self, record: Record, place: Place) -> None:
        if record.rewound:
            self._rewinds.back_to(record.leaf_uuid, place["line"])

    def _notice(self, kind: NoticeKind, text: str, place: Place, whole: str = "") -> Notice:
        return notice_of(kind, text, place, whole)


_HANDLERS: dict[str, Callable[[Transcript, Record, Place], None]] = {
    "user": Transcript._user,
    "assistant": Transcript._assistant,
    "attachment": Transcript._attachment,
    "queue-operation": Transcript._queue_operation,
    "system": Transcript._system,
    "progress": Transcript._progress,
    "cost-state": Transcript._cost_state,
    "last-prompt": Transcript._last_prompt,
    "summary": Transcript._title,
    "ai-title": Transcript._title,
    "custom-title": Transcript._title,
}
RECORD_TYPES = BOOKKEEPING | _HANDLERS.keys()
RECORDS = JsonLines(Record, only=_HANDLERS)
