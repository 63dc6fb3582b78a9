"""Skimming a Claude Code file for its usage, turns and times, at several times the speed.

Nine records in ten are a response or a tool's result. Those are only counted; the rest go through
the full reader. The outline must give the same listing as the whole transcript would.
"""

from collections.abc import Callable, Sequence
from datetime import datetime

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from reflect_build.agents.claude.metering import SYNTHETIC, requests_in
from reflect_build.agents.claude.schema import Attachment, Block, Embedded, Message, Record
from reflect_build.agents.claude.tools import ASKING, TOOLSET, judge_result, result_text
from reflect_build.agents.claude.transcript import (
    BOOKKEEPING,
    EVENT_ATTACHMENTS,
    EVENT_SUBTYPES,
    RECORDS,
    Transcript,
)
from reflect_build.agents.jsonl import batches_of_lines
from reflect_build.agents.threads import TOOL_LIMIT, Place, ThreadBuilder
from reflect_build.records.clock import parse_time
from reflect_build.records.session import Notice, NoticeKind, Reply, Result
from reflect_build.text.redact import keep

_NULL = Raw(b"null")


# The full schema, so that the same lines are refused, with the bulky values left undecoded.
class _Block(Block, gc=False):
    input: Raw = _NULL
    content: Raw = _NULL


class _Attachment(Attachment, gc=False):
    content: Raw = _NULL
    files: Raw = _NULL
    added_names: Raw = _NULL
    added_lines: Raw = _NULL
    added_blocks: Raw = _NULL


class _Message(Message, gc=False):
    content: str | list[_Block] | None = None  # type: ignore[assignment]


class _Record(Record, gc=False):
    attachment: _Attachment | None = None
    message: _Message | None = None


class _Response(Struct, gc=False):
    """Where it began, and its fullest usage so far."""

    line: int
    timestamp: object
    is_sidechain: bool | None
    message: Message
    progress: tuple[int, bool]


class Outline(Transcript):
    """Its turns hold unredacted text. It has no replies, and only the calls that were answered."""

    def __init__(self, path: str, session_id: str, *, of_subagent: bool) -> None:
        self._keys: list[str] = []  # of each event that was only counted, and of a call's result
        self._stamps: list[object] = []  # and when
        self._tools: dict[str | None, str] = {}  # by call
        self._settled: set[str] = set()
        self._responses: dict[str, _Response] = {}
        super().__init__(path, session_id, of_subagent=of_subagent)

    @property
    def span(self) -> list[datetime]:
        """At least the first and last times of the events that were only counted."""
        stamps = [stamp for stamp in self._stamps if type(stamp) is str]
        is_utc = "".join(stamps).count("Z") == len(stamps)
        is_uniform = is_utc and len(set(map(len, stamps))) == 1  # so they sort as text
        times = [parse_time(min(stamps)), parse_time(max(stamps))] if is_uniform else [None]
        return list(filter(None, times if all(times) else map(parse_time, stamps)))

    @property
    def stand_ins(self) -> tuple[Reply, ...]:
        """An empty event for each that was only counted, to tell it from a replay of it."""
        counted = zip(self._keys, map(parse_time, self._stamps), strict=True)
        return tuple(Reply(key=key, line=0, at=at, text="") for key, at in counted)

    @staticmethod
    def _keep(text: str, limit: int) -> str:
        return text

    def _notice(self, kind: NoticeKind, text: str, place: Place, whole: str = "") -> Notice:
        may_be_a_title = kind in ("brief", "summary") and self._own.kind == "main"
        return Notice(kind=kind, text=keep(text, TOOL_LIMIT) if may_be_a_title else "", **place)

    def _read(self) -> None:
        done = 0
        for batch in batches_of_lines(self.path):
            self._count(batch, done + 1)
            done += len(batch)
        self._meter()

    def _count(self, batch: list[bytes], first: int) -> None:
        counter, seen, ours = _COUNTERS.get, self._line_of, (self._session_id, None)
        for line, record in enumerate(_skimmed(batch), first):
            if record is None:
                self._take_whole(batch[line - first], line)
                continue
            count, uuid = counter(record.type), record.uuid
            if count and uuid and uuid not in seen and not record.forked_from:
                if count(self, record, line):
                    seen[uuid] = line
                    if record.session_id not in ours:
                        self.is_copy = True
                    continue
            elif record.type in BOOKKEEPING or record.type == "last-prompt":
                continue
            if _needs_its_bulk(record):
                self._take_whole(batch[line - first], line)
            else:
                self._take(record, line)

    def _take_whole(self, raw: bytes, line: int) -> None:
        for record in RECORDS.records_on(raw, self.path, line, self.diagnostics):
            self._take(record, line)

    def _count_response(self, record: _Record, line: int) -> bool:
        message = record.message
        if message is None or record.is_api_error_message:
            return False
        key, usage, blocks = message.id, message.usage, message.content
        if not key or usage is None or type(blocks) is not list or message.model == SYNTHETIC:
            return False
        progress = usage.output_tokens or 0, message.stop_reason is not None
        if (known := self._responses.get(key)) is None:
            first = _Response(line, record.timestamp, record.is_sidechain, message, progress)
            self._responses[key] = first
        elif progress > known.progress:
            known.message, known.progress = message, progress
        for block in blocks:
            if block.type == "tool_use":
                self._tools[block.id] = block.name or ""
                self._keys.append(block.id or record.uuid or "")
                self._stamps.append(record.timestamp)
            elif block.type == "text" and block.text and not block.text.isspace():
                self._keys.append(record.uuid or "")
                self._stamps.append(record.timestamp)
        message.content = None  # it would keep its whole line in memory
        return True

    def _count_results(self, record: _Record, line: int) -> bool:
        blocks = record.message and record.message.content
        if type(blocks) is not list:
            return False
        routine = 0
        for block in blocks:
            if block.type != "tool_result":
                continue
            key = block.tool_use_id
            if not key or (tool := self._tools.get(key)) is None:
                continue
            may_speak = tool in ASKING or (block.is_error and _holds_words(record, block, tool))
            if may_speak or key in self._settled:
                # So that the full reader knows what was refused or answered.
                call = TOOLSET.call(tool, {}, "", {"key": key, "line": line, "at": None})
                ok = Result(line=line, at=None, outcome="ok", text="")
                self._own.add(replace(call, result=ok) if key in self._settled else call)
            else:
                routine += 1
                self._settled.add(key)
                self._keys.append(key)
                self._stamps.append(record.timestamp)
        return 0 < routine == len(blocks)

    def _count_progress(self, record: _Record, line: int) -> bool:
        embedded = record.data and record.data.message
        if type(embedded) is Embedded and embedded.message and embedded.message.id:
            self.glimpsed.setdefault(embedded.message.id, line)
        return True

    def _count_attachment(self, record: _Record, line: int) -> bool:
        is_event = record.attachment and record.attachment.type in EVENT_ATTACHMENTS
        return not is_event and not record.carries_a_turn_or_usage

    def _count_system(self, record: _Record, line: int) -> bool:
        return record.subtype not in EVENT_SUBTYPES and not record.carries_a_turn_or_usage

    def _meter(self) -> None:
        own = inline = self._own
        for key, response in self._responses.items():
            if response.is_sidechain and inline is own and own.kind == "main":
                self._inline.append(inline := ThreadBuilder(self.path, subagent="inline"))
            thread = inline if response.is_sidechain else own
            at = parse_time(response.timestamp)
            for request in requests_in(response.message, key, response.line, at):
                thread.meter(request)
        self._responses.clear()


_SKIM = msgspec.json.Decoder(_Record)
_COUNTERS: dict[str, Callable[[Outline, _Record, int], bool]] = {
    "assistant": Outline._count_response,
    "user": Outline._count_results,
    "progress": Outline._count_progress,
    "attachment": Outline._count_attachment,
    "system": Outline._count_system,
}


def _skimmed(lines: list[bytes]) -> Sequence[_Record | None]:
    """Decoding many before looking at any is faster than taking turns. None for a bad line."""
    records: list[_Record | None] = []
    decoded = map(_SKIM.decode, lines)
    while len(records) < len(lines):
        try:
            records += decoded
        except (ValueError, msgspec.DecodeError, RecursionError):
            records.append(None)
    return records


def _holds_words(record: _Record, failure: _Block, tool: str) -> bool:
    """Whether it gives the owner's reason for a refusal. Most are a command's own error."""
    try:
        text = result_text(Block(content=msgspec.json.decode(failure.content)))
    except (ValueError, msgspec.DecodeError, RecursionError):
        return True
    return judge_result(record, failure, text, TOOLSET.action_of(tool))[1] is not None


def _needs_its_bulk(record: _Record) -> bool:
    blocks = record.message and record.message.content
    return type(blocks) is list and any(b.type in ("tool_use", "tool_result") for b in blocks)
