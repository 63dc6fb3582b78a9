"""Times as they are read, and the clock stamp that every write carries."""

import os
import re
import secrets
from datetime import UTC, datetime

from msgspec import Struct


def now() -> datetime:
    """The local time with its zone. SOURCE_DATE_EPOCH fixes it, for reproducible output."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH", "")
    moment = datetime.fromtimestamp(int(epoch), UTC) if epoch.isdigit() else datetime.now(UTC)
    return moment.astimezone().replace(microsecond=0)


def new_run_id(moment: datetime) -> str:
    return f"run-{moment:%Y%m%d-%H%M}-{secrets.token_hex(2)}"


def parse_time(value: object) -> datetime | None:
    """An ISO 8601 time in UTC, or None. A time with no zone is taken as local."""
    if not isinstance(value, str):
        return None
    try:
        moment = datetime.fromisoformat(value).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        return None
    # Later arithmetic and zone changes overflow at the ends of the calendar.
    return moment if 1970 <= moment.year < 9000 else None


def seconds_between(start: datetime | None, end: datetime | None) -> float | None:
    """Never negative, because timestamps in a transcript sometimes step backwards."""
    if start is None or end is None:
        return None
    return max(0.0, (end - start).total_seconds())


def clock_time(moment: datetime) -> str:
    """Like `14:05 BST`. Windows spells zone names out, so those become an offset."""
    zone = moment.tzname() or ""
    if not re.fullmatch(r"[A-Z]{2,5}", zone):
        zone = moment.strftime("UTC%z")
    return f"{moment:%H:%M} {zone}"


def parse_stamp(text: str) -> datetime | None:
    """The first clock stamp in the text, unless only its own machine could name its zone."""
    parts = re.search(r"(\d{4}-\d\d-\d\d \d\d:\d\d) ([A-Z]{2,5})([+-]\d{4})?", text)
    if parts is None:
        return None
    if parts[2] in ("UTC", "GMT"):
        return parse_time(parts[1] + (parts[3] or "Z"))
    local = parse_time(parts[1])
    return local if local and local.astimezone().tzname() == parts[2] else None


class Stamp(Struct, frozen=True):
    """When a write happened, and which run made it."""

    at: datetime
    run: str

    @classmethod
    def fresh(cls) -> "Stamp":
        moment = now()
        return cls(moment, new_run_id(moment))

    @property
    def date(self) -> str:
        return self.at.date().isoformat()

    @property
    def clock(self) -> str:
        return clock_time(self.at)

    def __str__(self) -> str:
        return f"{self.date} {self.clock}, {self.run}"
