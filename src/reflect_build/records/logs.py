"""Logs that are kept beside a transcript: where the owner's focus was, and which guidance fired."""

from datetime import datetime
from typing import Literal

from msgspec import Struct


class FocusEvent(Struct, frozen=True, kw_only=True):
    line: int | None
    at: datetime
    # away: nobody was at the machine, or nothing was recorded, until the next window.
    kind: Literal["start", "window", "verdict", "away", "end"]
    window_class: str = ""
    title: str = ""
    on_task: bool | None = None


class FocusLog(Struct, frozen=True, kw_only=True):
    session: str
    path: str
    events: tuple[FocusEvent, ...]
    next_action: str = ""
    success_condition: str = ""
    outcome: str = ""
    allow: tuple[str, ...] = ()
    first_is_classified: bool = False  # in our own format, the first window only seeds the state


class Way(Struct, frozen=True):
    criteria: dict[str, str]
    body: str


class GuidanceEvent(Struct, frozen=True, kw_only=True):
    """One line of an agent-ways log, or of our hook's."""

    path: str
    line: int
    at: datetime
    kind: Literal["fired", "redisclosed", "near miss", "gated", "suppressed"]
    session: str
    project: str
    way: str
    trigger: str
    matched_span: str | None  # never for a semantic match, which has no matching term
    score: float | None
    lesson: Way | None = None  # as it stood when our hook delivered it
    call: str = ""  # the key of the call that it fired on, if the agent said


class Intent(Struct, frozen=True):
    """What the owner says a session was for. Rules match a tool, a target or a window."""

    text: str = ""
    allow: tuple[str, ...] = ()
    off_task: tuple[str, ...] = ()
