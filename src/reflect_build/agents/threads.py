"""Collecting one thread's events and requests as a reader meets them."""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from typing import TypedDict

import msgspec
from msgspec.structs import replace

from reflect_build.agents.jsonl import numbered_lines
from reflect_build.records.problems import Diagnostic
from reflect_build.records.session import (
    Action,
    Call,
    Event,
    Injection,
    Load,
    Notice,
    NoticeKind,
    Result,
    Thread,
    ThreadKind,
    Turn,
)
from reflect_build.records.usage import Request
from reflect_build.text.asks import plan_in
from reflect_build.text.edits import PATCH_OPENING, PATCHED_FILE, UNSIGNED, FileChange, changes_in
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import clipped_parts, count_of, shorten
from reflect_build.text.ration import is_spent
from reflect_build.text.redact import (
    HIDDEN_VALUE,
    clip_redacted,
    is_secret_name,
    keep,
    redact,
    redact_field,
    redacted_label,
)

# How many characters of each kind of text a record keeps.
TURN_LIMIT = 100_000
REPLY_LIMIT = 6_000
TOOL_LIMIT = 2_000
BODY_LIMIT = 16_000  # of a report, a plan, a set of questions or a to-do list


MOST_DEPTH = 100  # of a tool's argument or a log's field
IMAGE_ONLY = "[image]"
_READ_BY_THE_OWNER = ("questions", "todos", "plan")
UNRECORDED_CALL = "unrecorded call"  # the tool of a result that has no call
_WORDS = regex(
    r"(?i)(?:message|content|text|prompt|body|input|output|result|summary|answer|command)s?$"
)
_USAGE = regex(r"(?i)usage|tokens|token_?count|cost")
_SENTENCE = regex(r"(?:[^\W\d_]+[,.:]? ){4}\w|[\u3040-\u9fff]{8}")


class Place(TypedDict):
    """The fields that every event has."""

    key: str
    line: int
    at: datetime | None


class UnknownRecords:
    """Formats change between patch releases, so an unknown type is counted, never fatal."""

    def __init__(self, path: Path | str) -> None:
        self._path = path
        self._unseen: dict[int, str] = {}
        self._telling: list[tuple[int, str]] = []
        self.counts: dict[str, int] = defaultdict(int)

    def note(self, kind: str, line: int, record: object = None) -> None:
        """Without the record, decoded or raw, its line is read again."""
        self.counts[kind := shorten(redact(kind), 40)] += 1
        if record is None:
            self._unseen[line] = kind
        elif _may_hold_words_or_usage(record):
            self._telling.append((line, kind))

    def diagnostics(self) -> Iterator[Diagnostic]:
        if not self.counts:
            return
        telling = set(self._telling)
        with suppress(OSError):
            for line, raw in numbered_lines(self._path) if self._unseen else ():
                if line in self._unseen and _may_hold_words_or_usage(raw):
                    telling.add((line, self._unseen[line]))
        if telling:
            kinds = shorten(", ".join(sorted({repr(kind) for _, kind in telling})), 200)
            message = (
                f"{count_of(len(telling), 'record')} of unknown type {kinds} skipped, so words or"
                " usage may be missing. Run `reflect-build doctor` for what to report."
            )
            yield Diagnostic(str(self._path), min(telling)[0], message)


def counted_together(files: Iterable[UnknownRecords]) -> dict[str, int]:
    counts: dict[str, int] = {}
    for file in files:
        counts |= {kind: counts.get(kind, 0) + n for kind, n in file.counts.items()}
    return counts


def _may_hold_words_or_usage(record: object) -> bool:
    """By a field's name, or by text that reads as a sentence whatever it is called."""
    try:
        raw = record if isinstance(record, bytes) else msgspec.json.encode(record)
        whole = msgspec.json.decode(raw)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return True
    waiting = [("", whole, False)]
    while waiting:
        name, value, is_usage = waiting.pop()
        if isinstance(value, dict):
            waiting += ((k, v, is_usage or bool(_USAGE.search(k))) for k, v in value.items())
        elif isinstance(value, list):
            waiting += ((name, item, is_usage) for item in value)
        elif isinstance(value, str):
            if value.strip() and (_WORDS.search(name) or _SENTENCE.search(value[:400])):
                return True
        elif is_usage and value and not isinstance(value, bool):
            return True
    return False


class ThreadBuilder:
    def __init__(self, path: Path | str, *, subagent: str | None = None) -> None:
        self.kind: ThreadKind = "subagent" if subagent else "main"
        self.name = subagent or "main"
        self.path = str(path)
        self.sequels: tuple[str, ...] = ()
        self.events: dict[str, Event] = {}
        self.injections: list[Injection] = []
        self.loads: list[Load] = []
        self._requests: dict[str, Request] = {}

    def add(self, event: Event) -> None:
        self.events.setdefault(event.key, event)

    def call(self, key: str) -> Call | None:
        event = self.events.get(key)
        return event if isinstance(event, Call) else None

    def settle(self, call: Call, result: Result) -> None:
        is_routine = result.outcome == "ok" and call.action != "delegate"
        if is_routine and is_spent(TOOL_LIMIT):
            call = replace(call, arguments={}, body="", changes=())
        self.events[call.key] = replace(call, result=result)

    def meter(self, request: Request) -> None:
        known = self._requests.get(request.key)
        self._requests[request.key] = fuller(known, request) if known else request

    def attribute(self, call_keys: Iterable[str], request: str) -> None:
        """For formats that record a response's usage only after its calls."""
        for call in filter(None, map(self.call, call_keys)):
            self.events[call.key] = replace(call, request=request)

    def take_back(self, *spans: range) -> None:
        """The owner rewound past these lines. What happened on them was still done and paid for."""
        turns = sorted((e.line, key) for key, e in self.events.items() if isinstance(e, Turn))
        for span in spans:
            first, last = (bisect_left(turns, (line, "")) for line in (span.start, span.stop))
            for _, key in turns[first:last]:
                self.events[key] = replace(self.events[key], taken_back=True)

    def build(self, after_line: int = 0) -> Thread:
        events = [event for event in self.events.values() if event.line > after_line]
        return Thread(
            kind=self.kind,
            name=self.name,
            path=self.path,
            sequels=self.sequels,
            events=tuple(sorted(events, key=attrgetter("line"))),
            injections=tuple(self.injections),
            loads=tuple(load for load in self.loads if load.line > after_line),
            requests=tuple([r for r in self._requests.values() if r.line > after_line]),
        )


def fuller(first: Request, again: Request) -> Request:
    """Merge two sightings of a response: in the first's place, with the larger output count."""
    if (again.tokens.output, again.finished) <= (first.tokens.output, first.finished):
        return replace(first, miss=again.miss) if again.miss else first
    return replace(again, line=first.line, at=first.at, miss=again.miss or first.miss)


class Toolset:
    """One agent's tools: what each does, and which arguments can name a call's target."""

    def __init__(self, tools: Mapping[Action, Iterable[str]], targets: Iterable[str]) -> None:
        self._actions = {tool: action for action, names in tools.items() for tool in names}
        self._targets = tuple(targets)

    def action_of(self, tool: str) -> Action:
        return self._actions.get(tool, "other")

    def call(
        self, tool: str | None, given: Mapping[str, object], request: str, place: Place
    ) -> Call:
        """With its input as redacted, clipped text."""
        arguments = {redacted_label(name): _argument(name, value) for name, value in given.items()}
        target = next((name for name in self._targets if name in arguments), "")
        tool = shorten(redacted_label(tool or "unnamed tool"), 80)
        action = self.action_of(tool)
        cut = [name for name, text in arguments.items() if name in given and _was_cut(text)]
        body = next((given[name] for name in cut if name in _READ_BY_THE_OWNER), None)
        is_edit = action == "edit" or any(PATCH_OPENING in arguments[name] for name in cut)
        return Call(
            tool=tool,
            action=action,
            body=_argument("", body, BODY_LIMIT) if body else "",
            changes=_uncut_changes(given) if cut and is_edit else (),
            target=arguments.pop(target, ""),
            arguments=arguments,
            request=request,
            **place,
        )


def notice_of(kind: NoticeKind, text: str, place: Place, whole: str = "") -> Notice:
    """`whole` is the message that `text` sums up."""
    kept = keep(text, TOOL_LIMIT)
    if not whole and _was_cut(kept) and (kind == "report" or plan_in(text)):
        whole = text
    return Notice(kind=kind, text=kept, body=keep(whole, BODY_LIMIT) if whole else "", **place)


def _was_cut(kept: str) -> bool:
    return " characters left out " in kept and len(clipped_parts(kept)) > 1


def _uncut_changes(given: Mapping[str, object]) -> tuple[FileChange, ...]:
    """A file that is written whole needs only its count: its argument shows as much."""
    if isinstance(given.get("content"), str):
        return tuple(replace(change, text="") for change in changes_in(given)[0])
    # Redacting comes first, since adding a sign to each line could hide a secret from it.
    clean = {name: redact_json(given[name], name) for name in UNSIGNED if name in given}
    return tuple(
        replace(
            each, text=clip_redacted(each.text, TOOL_LIMIT), description=redact(each.description)
        )
        for each in changes_in({**given, **clean})[0]
    )


def as_an_edit(given: Mapping[str, object], usual: Mapping[str, str]) -> dict[str, object]:
    """Under the `usual` names, by which a diff is shown, and with a patch's first `file`."""
    arguments = {usual.get(name, name): value for name, value in given.items()}
    patched = PATCHED_FILE.search(str(arguments.get("input")))
    return arguments | ({"file": patched[1]} if patched else {})


def redact_json(value: object, name: str = "", depth: int = 0) -> object:
    if isinstance(value, str):
        return redact_field(name, value)
    if depth >= MOST_DEPTH and isinstance(value, list | dict):
        return f"[… nested over {MOST_DEPTH} deep, and left out …]"
    if isinstance(value, list):
        return [redact_json(item, name, depth + 1) for item in value]
    if isinstance(value, dict):
        return {key: redact_json(item, key, depth + 1) for key, item in value.items()}
    return value


def _argument(name: str, value: object, limit: int = TOOL_LIMIT) -> str:
    if is_secret_name(name):
        return HIDDEN_VALUE
    text = value if isinstance(value, str) else json.dumps(redact_json(value), ensure_ascii=False)
    return clip_redacted(text, limit)
