"""Times as they are read, and the clock stamp that every write carries."""

import os
import re
import secrets
from datetime import UTC, datetime

from msgspec import Struct

NOT_A_TIME = "is not a time such as 2026-09-12T14:05:00Z"
# Spelt out, because strftime and strptime follow the locale.
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_MONTH = f"(?:{'|'.join(name[:3] for name in MONTHS)})[a-z]*"
# dateutil guesses at 01/02/2026, fills in a missing part, and reads UTC+1 as an hour behind.
_UNMISTAKABLE = (
    r"(?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"((?:[12]\d{3}[-/.](?:0?\d|1[012])[-/.]\d\d?"
    rf"|(?:\d\d?[ -]{_MONTH}[ -]|{_MONTH} \d\d?,? )[12]\d{{3}})"
    r"(?:(?:T|,? )\d\d?:[\d:.,]+ ?(?:Z|UTC|GMT|[+-][\d:]+)?)?)"
)


def now() -> datetime:
    """The local time with its zone. SOURCE_DATE_EPOCH fixes it, for reproducible output."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH", "")
    is_fixed = re.fullmatch(r"[0-9]{1,11}", epoch)
    moment = datetime.fromtimestamp(int(epoch), UTC) if is_fixed else datetime.now(UTC)
    return moment.astimezone().replace(microsecond=0)


def new_run_id(moment: datetime) -> str:
    return f"run-{moment:%Y%m%d-%H%M}-{secrets.token_hex(2)}"


def parse_time(value: object) -> datetime | None:
    """A time in UTC, or None. A time with no zone is taken as local."""
    if not isinstance(value, (str, int, float)):
        return None
    try:
        try:
            # Python would read some Unix times as a date without its hyphens.
            moment = datetime.fromisoformat(value if isinstance(value, str) else "").astimezone(UTC)
        except ValueError:
            moment = _respelt(str(value)).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        return None
    # Later arithmetic and zone changes overflow at the ends of the calendar.
    return moment if 1970 <= moment.year < 9000 else None


def _respelt(written: str) -> datetime:
    """Unix time in seconds or milliseconds, or a date as people and other programs write it."""
    text = " ".join(written.upper().split())
    if epoch := re.fullmatch(r"(\d{10})(?:(\d{3})(?:\.\d+)?|\.(\d+))?", text):
        return datetime.fromtimestamp(float(f"{epoch[1]}.{epoch[2] or epoch[3] or 0}"), UTC)
    if not (date := re.fullmatch(_UNMISTAKABLE, text)):
        raise ValueError(NOT_A_TIME)
    from dateutil.parser import parse

    return parse(date[1])


def seconds_between(start: datetime | None, end: datetime | None) -> float | None:
    """Never negative, because timestamps in a transcript sometimes step backwards."""
    if start is None or end is None:
        return None
    return max(0.0, (end - start).total_seconds())


def clock_time(moment: datetime) -> str:
    """Like `14:05 BST`. Windows spells zone names out, so those become an offset."""
    zone = moment.tzname() or ""
    if " " in zone and not moment.utcoffset():
        zone = "UTC"
    elif not re.fullmatch(r"[A-Z]{2,5}", zone):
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


class Author(Struct, frozen=True):
    name: str
    key: str  # a hash of the address, since two people may share a name and one may respell theirs


class Stamp(Struct, frozen=True):
    """When a write happened, and which run made it."""

    at: datetime
    run: str
    by: Author | None = None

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
