"""A run record: the event log that a delegating agent keeps of one run."""

from datetime import datetime

from msgspec import Struct


class RunEvent(Struct, frozen=True, kw_only=True):
    line: int
    at: datetime | None
    kind: str
    session: str | None  # the head session in charge when it was written
    fields: dict[str, object]  # as written: a missing key, a null and a zero all differ


class Run(Struct, frozen=True, kw_only=True):
    id: str
    path: str
    events: tuple[RunEvent, ...]

    @property
    def sessions(self) -> list[str]:
        return list(dict.fromkeys(event.session for event in self.events if event.session))

    def of_kind(self, kind: str) -> list[RunEvent]:
        return [event for event in self.events if event.kind == kind]
