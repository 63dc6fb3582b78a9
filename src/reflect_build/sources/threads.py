"""Collecting one thread's events and requests as a reader meets them."""

import json
from collections.abc import Mapping

from msgspec.structs import replace

from reflect_build.records.session import Call, Event, Result, Thread, ThreadKind
from reflect_build.records.text import clip
from reflect_build.records.usage import Request
from reflect_build.sources.redact import redact, redact_field

# How many characters of each kind of text a record keeps.
TURN_LIMIT = 20_000
REPLY_LIMIT = 6_000
TOOL_LIMIT = 2_000


class ThreadBuilder:
    def __init__(self, kind: ThreadKind, name: str, path: str) -> None:
        self.kind: ThreadKind = kind
        self.name = name
        self.path = path
        self.description = ""
        self.events: dict[str, Event] = {}
        self._requests: dict[str, Request] = {}

    def add(self, event: Event) -> None:
        self.events.setdefault(event.key, event)

    def call(self, key: str) -> Call | None:
        event = self.events.get(key)
        return event if isinstance(event, Call) else None

    def settle(self, call: Call, result: Result) -> None:
        self.events[call.key] = replace(call, result=result)

    def meter(self, request: Request) -> None:
        known = self._requests.get(request.key)
        self._requests[request.key] = fuller(known, request) if known else request

    def build(self) -> Thread:
        return Thread(
            kind=self.kind,
            name=self.name,
            path=self.path,
            description=self.description,
            events=tuple(sorted(self.events.values(), key=lambda event: event.line)),
            requests=tuple(self._requests.values()),
        )


def fuller(first: Request, again: Request) -> Request:
    """Merge two sightings of a response: in the first's place, with the larger output count."""
    if (again.tokens.output, again.finished) <= (first.tokens.output, first.finished):
        return first
    return replace(again, line=first.line, at=first.at)


def kept_arguments(arguments: Mapping[str, object]) -> dict[str, str]:
    """A tool's input as redacted, clipped text."""
    return {
        redact(name): clip(redact_field(name, _as_text(value)), TOOL_LIMIT)
        for name, value in arguments.items()
    }


def redact_json(value: object, name: str = "") -> object:
    if isinstance(value, str):
        return redact_field(name, value)
    if isinstance(value, list):
        return [redact_json(item, name) for item in value]
    if isinstance(value, dict):
        return {key: redact_json(item, key) for key, item in value.items()}
    return value


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(redact_json(value), ensure_ascii=False)
