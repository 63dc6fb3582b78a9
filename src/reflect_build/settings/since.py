"""The value of `--since`."""

import re
from datetime import datetime, timedelta

from reflect_build.records.clock import parse_time
from reflect_build.records.problems import UsageError

_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}
_AGE = re.compile(r"(\d{1,4})\s*(h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?)(?: ago)?")


def parse_since(text: str, now: datetime) -> datetime:
    word = text.strip().lower()
    days_back = {"today": 0, "yesterday": 1, "monday": now.weekday()}
    if word in days_back:
        return now.replace(hour=0, minute=0, second=0) - timedelta(days=days_back[word])
    if age := _AGE.fullmatch(word):
        return now - int(age[1]) * _UNITS[age[2][0]]
    if moment := parse_time(text.strip()):
        return moment
    raise UsageError(
        f"--since {text!r} is not a time",
        "Give a date such as 2026-09-12, an age such as 12h, 7d or 2w, today, yesterday or monday.",
    )
