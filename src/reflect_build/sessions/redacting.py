"""Today's redaction rules, applied to a session that was stored under earlier ones."""

from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.records.session import Call, Event, Session
from reflect_build.text.redact import redact, redact_field

S = TypeVar("S", bound=Struct)
_TEXTS = ("text", "question", "target", "description", "branch")


def redacted_again(session: Session) -> Session:
    threads = tuple(
        replace(
            _redacted(thread),
            events=tuple(map(_event, thread.events)),
            injections=tuple(map(_redacted, thread.injections)),
        )
        for thread in session.threads
    )
    return replace(_redacted(session), name=redact(session.name), threads=threads)


def _event(event: Event) -> Event:
    if isinstance(event, Call):
        arguments = {name: redact_field(name, text) for name, text in event.arguments.items()}
        event = replace(event, arguments=arguments, result=event.result and _redacted(event.result))
    return _redacted(event)


def _redacted(record: S) -> S:
    texts = {name: text for name in _TEXTS if (text := getattr(record, name, ""))}
    return replace(record, **{name: redact(text) for name, text in texts.items()})
