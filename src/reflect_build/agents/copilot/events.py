"""Reading one Copilot CLI log into its threads."""

import msgspec
from msgspec.structs import replace

from reflect_build.agents.copilot.metering import Meter
from reflect_build.agents.copilot.schema import RECORDS, ModelMetrics, Record, Usage
from reflect_build.agents.jsonl import images_in
from reflect_build.agents.threads import (
    IMAGE_ONLY,
    REPLY_LIMIT,
    TOOL_LIMIT,
    TURN_LIMIT,
    UNRECORDED_CALL,
    Place,
    ThreadBuilder,
    Toolset,
    UnknownRecords,
    as_an_edit,
    notice_of,
)
from reflect_build.agents.wrappers import is_automatic, typed_in
from reflect_build.records.clock import parse_time
from reflect_build.records.problems import Diagnostic, skipped_line
from reflect_build.records.session import (
    Action,
    Call,
    Compaction,
    Notice,
    NoticeKind,
    Outcome,
    Reply,
    Result,
    Thread,
    Turn,
    TurnKind,
)
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.redact import keep

_TOOLS: dict[Action, tuple[str, ...]] = {
    "shell": ("bash", "powershell"),
    "read": ("view", "web_fetch", "skill"),
    "edit": ("create", "edit", "str_replace", "apply_patch"),
    "search": ("grep", "rg", "glob", "web_search"),
    "delegate": ("task",),
    "ask": ("ask_user", "exit_plan_mode"),
}
_TARGETS = ("command", "pattern", "path", "file", "url", "query", "question", "description")
_TOOLSET = Toolset(_TOOLS, _TARGETS)
_USUAL = {"old_str": "old_string", "new_str": "new_string", "file_text": "content"}
_NOTICES: dict[str, tuple[NoticeKind, str]] = {
    "abort": ("interruption", "reason"),
    "session.error": ("api_error", "message"),
    "system.notification": ("report", "content"),
}
# Each holds nothing, or what another event holds too.
_PASSED_OVER = regex(
    r"assistant\.(turn_\w+|reasoning)|(permission|hook|skill|subagent|model)\..*|session\.(resume"
    r"|info|warning|model_change|auto_mode_resolved|usage_checkpoint|compaction_\w+|\w+_changed)"
)
_EXIT = regex(r"\s*<[^<>\n]*\bexit code (-?\d+)>\s*\Z")
_ANSWER = regex(r"(?s)User (?:responded|selected): (.+)")
_UNATTENDED = "You are running in non-interactive mode"


class Events:
    def __init__(self, path: str, session: str) -> None:
        self.problems: list[Diagnostic] = []
        self.unknown = UnknownRecords(path)
        self.branch = self.version = ""
        self._path, self._main = path, ThreadBuilder(path)
        self._threads = {"": self._main}
        self._descriptions: dict[str, str] = {}
        self._calls: dict[str, str] = {}  # keys, by an id that some providers use again
        self._requests: dict[str, str] = {}  # by thread: the latest
        self._refusals: dict[str, Outcome] = {}
        self._meter, self._is_headless, self._unanswered = Meter(), False, ""
        for line, record in RECORDS.read(path, self.problems):
            key, agent = record.id or f"{session}:{line}", record.agent_id or ""
            agent = agent or record.text("parentToolCallId")
            if agent not in self._threads:
                self._threads[agent] = ThreadBuilder(path, subagent=agent)
            place: Place = {"key": key, "line": line, "at": parse_time(record.timestamp)}
            try:
                self._read(record, self._threads[agent], place)
            except msgspec.ValidationError as error:
                self.problems.append(skipped_line(path, line, f"its usage is wrong ({error})"))

    def threads(self) -> tuple[Thread, ...]:
        built = (builder.build() for builder in self._threads.values())
        return tuple(
            replace(thread, description=self._descriptions.get(thread.name, ""))
            for thread in built
            if thread.kind == "main" or thread.events or thread.requests
        )

    def _read(self, record: Record, thread: ThreadBuilder, place: Place) -> None:
        match record.type:
            case "session.start":
                self.branch = record.text("context", "branch")
                self.version = record.text("copilotVersion")
            case "system.message":
                self._instructed(record, thread)
            case "user.message":
                self._asked(record, thread, place)
            case "assistant.message":
                self._unanswered = ""
                model = record.text("model")
                self._requests[thread.name] = self._meter.request_for(thread, model, place)
                if text := record.text("content").strip():
                    thread.add(Reply(text=keep(text, REPLY_LIMIT), **place))
            case "tool.user_requested":
                self._said("shell", record.text("arguments", "command"), place)
            case "tool.execution_start":
                self._call(record, thread, place)
            case "tool.execution_complete":
                self._result(record, thread, place)
            case "permission.completed" if record.text("result", "kind").endswith("by-user"):
                self._refusals[record.text("toolCallId")] = "rejected"
                self._said("rejection", record.text("result", "feedback"), place)
            case _:
                self._noted(record, thread, place)

    def _noted(self, record: Record, thread: ThreadBuilder, place: Place) -> None:
        match record.type:
            case "session.info" if record.text("infoType") == "rewind":  # it deleted those turns
                thread.add(Notice(kind="report", text=keep(record.text("message"), 200), **place))
            case "subagent.started":
                self._descriptions[thread.name] = keep(record.text("agentDisplayName"), 200)
            case "session.compaction_complete" if record.get("success"):
                thread.add(Compaction(trigger=keep(record.text("trigger"), 40), **place))
                used = msgspec.convert(record.get("compactionTokensUsed") or {}, Usage)
                self._meter.compaction(thread, used.model, used.tokens, place)
            case "session.usage_record":
                used = msgspec.convert(record.get("usage"), Usage)
                self._meter.record(thread, used.model, used.tokens, place)
            case "session.shutdown":
                totals = msgspec.convert(record.get("modelMetrics") or {}, dict[str, ModelMetrics])
                for model, metrics in totals.items():
                    self._meter.total(self._main, model, metrics.usage.tokens, place)
            case name if name in _NOTICES:
                kind, field = _NOTICES[name]
                thread.add(notice_of(kind, record.text(field), place))
            case name if not _PASSED_OVER.fullmatch(name):
                self.unknown.note(name, place["line"], record.data or {})

    def _instructed(self, record: Record, thread: ThreadBuilder) -> None:
        """Only the system prompt tells of `-p`, and it may be written just after the prompt."""
        if thread is self._main and record.text("content").startswith("You are "):
            self._is_headless = _UNATTENDED in record.text("content")[:1000]
            if isinstance(turn := thread.events.get(self._unanswered), Turn):
                kind: TurnKind = "headless" if self._is_headless else "prompt"
                thread.events[turn.key] = replace(turn, kind=kind)

    def _asked(self, record: Record, thread: ThreadBuilder, place: Place) -> None:
        text = typed_in(record.text("content")) or (IMAGE_ONLY if record.get("attachments") else "")
        is_generated = record.text("source") not in ("", "user") or is_automatic(text)
        if thread is not self._main or is_generated or record.get("isAutopilotContinuation"):
            notice: NoticeKind = "report" if thread is self._main else "brief"
            thread.add(notice_of(notice, text, place))
            return
        kind: TurnKind = "queued" if record.text("delivery") == "steering" else "prompt"
        images = images_in(record.get("attachments"))
        self._said("headless" if self._is_headless else kind, text, place, images=images)
        self._unanswered = place["key"] if kind == "prompt" else ""

    def _said(
        self, kind: TurnKind, text: str, place: Place, question: str = "", images: int = 0
    ) -> None:
        if text.strip():
            kept = keep(text, TURN_LIMIT)
            self._main.add(Turn(kind=kind, text=kept, question=question, images=images, **place))

    def _call(self, record: Record, thread: ThreadBuilder, place: Place) -> None:
        given = record.get("arguments")
        given = as_an_edit(given if isinstance(given, dict) else {"input": given or ""}, _USUAL)
        request = self._requests.get(thread.name, "")
        thread.add(_TOOLSET.call(record.text("toolName"), given, request, place))
        self._calls[record.text("toolCallId")] = place["key"]

    def _result(self, record: Record, thread: ThreadBuilder, place: Place) -> None:
        if record.get("isUserRequested"):
            return
        name = record.text("toolCallId")
        call = thread.call(self._calls.get(name, ""))
        call = call or _TOOLSET.call(UNRECORDED_CALL, {}, "", place)
        text = record.text("result", "content") or record.text("error", "message")
        outcome = self._refusals.pop(name, None) or _outcome(record, call, text)
        kept = keep(text[:-200] + _EXIT.sub("", text[-200:]), TOOL_LIMIT)
        images = max(
            images_in(record.get("result", n)) for n in ("binaryResultsForLlm", "contents")
        )
        line, at = place["line"], place["at"]
        thread.settle(call, Result(line=line, at=at, outcome=outcome, text=kept, images=images))
        if call.tool == "ask_user" and (answer := _ANSWER.match(text)):
            self._said("answer", answer[1], place, call.target)


def _outcome(record: Record, call: Call, text: str) -> Outcome:
    if record.get("success"):
        printed = _EXIT.search(text[-200:]) if call.action == "shell" else None
        code = record.get("shellExecution", "exitCode") or (printed and int(printed[1]))
        return "failed" if code else "ok"
    refusals: dict[str, Outcome] = {"denied": "denied", "rejected": "rejected"}
    is_local = call.action in ("edit", "read", "search") and not call.tool.startswith("web_")
    return refusals.get(record.text("error", "code"), "misuse" if is_local else "failed")
