"""Skimming a Claude Code file for its usage, turns and times, at several times the speed.

Nine records in ten are a response or a tool's result. Those are only counted; the rest go through
the full reader. The outline must give the same listing as the whole transcript would.
"""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from reflect_build.records.clock import parse_time
from reflect_build.records.session import Call, Reply, Result
from reflect_build.sources.claude.metering import SYNTHETIC, requests_in
from reflect_build.sources.claude.schema import Fork, Usage
from reflect_build.sources.claude.tools import TOOLSET
from reflect_build.sources.claude.transcript import BOOKKEEPING, RECORDS, Transcript
from reflect_build.sources.jsonl import numbered_lines
from reflect_build.sources.threads import ThreadBuilder

_BLANK_AT_MOST = 24  # bytes of JSON. Longer text is taken not to be white space


class _Block(Struct, gc=False):
    type: str = ""
    text: Raw = Raw(b"null")
    id: str | None = None
    name: str | None = None
    tool_use_id: str | None = None
    is_error: bool | None = None


class _Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: list[_Block] | str | None = None
    stop_reason: str | None = None
    usage: Usage | None = None


class _Named(Struct, gc=False):
    id: str | None = None


class _Embedded(Struct, gc=False):
    message: _Named | None = None


class _Progress(Struct, gc=False):
    message: _Embedded | None = None


class _Record(Struct, gc=False, rename="camel"):
    type: str = ""
    uuid: str | None = None
    session_id: str | None = None
    forked_from: Fork | None = None
    timestamp: str | None = None
    is_sidechain: bool | None = None
    is_api_error_message: bool | None = None
    message: _Message | None = None
    data: _Progress | None = None


class Outline(Transcript):
    """Its turns hold unredacted text. It has no replies, and only the calls that went wrong."""

    def __init__(self, path: Path, session_id: str, *, of_subagent: bool) -> None:
        self._stamps: list[str] = []
        self._tools: dict[str | None, str | None] = {}
        self._responses: dict[str, tuple[int, _Record, _Message]] = {}
        super().__init__(path, session_id, of_subagent=of_subagent)

    @property
    def span(self) -> list[datetime]:
        """The first and last times of the records that were only counted."""
        stamps = self._stamps
        is_uniform = len(set(map(len, stamps))) == 1 and {stamp[-1] for stamp in stamps} == {"Z"}
        ends = (min(stamps), max(stamps)) if is_uniform else ()
        times = list(map(parse_time, ends))
        return list(filter(None, times if times and all(times) else map(parse_time, stamps)))

    @staticmethod
    def _keep(text: str, limit: int) -> str:
        return text

    def _read(self) -> None:
        skim, seen = _SKIM.decode, self._line_of
        for line, raw in numbered_lines(self.path):
            try:
                record = skim(raw)
            except (ValueError, msgspec.DecodeError, RecursionError):
                pass
            else:
                count = _COUNTERS.get(record.type)
                if (
                    count
                    and record.uuid not in seen
                    and not record.forked_from
                    and count(self, record, line)
                ):
                    if record.uuid:
                        seen[record.uuid] = line
                    continue
            for _, whole in RECORDS.on_line(raw, self.path, line, self.diagnostics):
                self._take(whole, line)
        self._meter()

    def _count_response(self, record: _Record, line: int) -> bool:
        message = record.message
        if not (message and message.id and message.usage and isinstance(message.content, list)):
            return False
        if message.model == SYNTHETIC or record.is_api_error_message:
            return False
        known = self._responses.get(message.id)
        is_event = known is None
        if known is None:
            self._responses[message.id] = line, record, message
        elif _progress_of(message) > _progress_of(known[2]):
            self._responses[message.id] = known[0], known[1], message
        for block in message.content:
            if block.type == "tool_use":
                self._tools[block.id], is_event = block.name, True
            elif block.type == "text" and not is_event:
                is_event = _has_words(block.text)
        if is_event:
            self._passed(record, line)
        return True

    def _count_result(self, record: _Record, line: int) -> bool:
        blocks = record.message and record.message.content
        if not isinstance(blocks, list) or not blocks:
            return False
        is_routine = True
        for block in blocks:
            tool = self._tools.pop(block.tool_use_id, None) if block.type == "tool_result" else None
            if tool is None or block.is_error or TOOLSET.action_of(tool) == "ask":
                is_routine = False
                if tool:  # so that the full reader knows what was refused or answered
                    self._own.add(_stub(block.tool_use_id or "", tool, line))
        if is_routine:
            self._passed(record, line)
        return is_routine

    def _count_progress(self, record: _Record, line: int) -> bool:
        embedded = record.data and record.data.message
        if embedded and embedded.message and embedded.message.id:
            self.glimpsed.setdefault(embedded.message.id, line)
        return True

    def _passed(self, record: _Record, line: int) -> None:
        if record.timestamp:
            self._stamps.append(record.timestamp)

    def _meter(self) -> None:
        is_main = self._own.kind == "main"
        inline = ThreadBuilder(self.path, subagent="inline")
        for key, (line, first, message) in self._responses.items():
            thread = inline if is_main and first.is_sidechain else self._own
            for request in requests_in(message, key, line, parse_time(first.timestamp)):
                thread.meter(request)
        self._inline.append(inline)


class KeyedOutline(Outline):
    """With an empty event for each that it counts, so that it can be told from a replay of it."""

    def _passed(self, record: _Record, line: int) -> None:
        self.is_copy |= record.session_id not in (None, self._session_id)
        at, blocks = parse_time(record.timestamp), record.message and record.message.content
        for block in blocks if isinstance(blocks, list) else ():
            if block.type == "tool_use":
                self._own.add(replace(_stub(block.id or "", block.name or "", line), at=at))
            elif call := self._own.call(block.tool_use_id or ""):
                self._own.settle(call, Result(line=line, at=at, outcome="ok", text=""))
            elif block.type == "text" and _has_words(block.text):
                key = record.uuid or f"{self._session_id}:{self.path.name}:{line}"
                self._own.add(Reply(key=key, line=line, at=at, text=""))


_SKIM = msgspec.json.Decoder(_Record)
_COUNTERS: dict[str, Callable[[Outline, _Record, int], bool]] = {
    "assistant": Outline._count_response,
    "user": Outline._count_result,
    "progress": Outline._count_progress,
    **dict.fromkeys(BOOKKEEPING, lambda _outline, _record, _line: True),
}


def _progress_of(message: _Message) -> tuple[int, bool]:
    output = message.usage and message.usage.output_tokens
    return output or 0, message.stop_reason is not None


def _has_words(text: Raw) -> bool:
    return len(text) > _BLANK_AT_MOST or bool(bytes(text).replace(b"\\n", b"").strip(b'" '))


def _stub(key: str, tool: str, line: int) -> Call:
    action = TOOLSET.action_of(tool)
    return Call(
        key=key, line=line, at=None, tool=tool, action=action, target="", arguments={}, request=""
    )
