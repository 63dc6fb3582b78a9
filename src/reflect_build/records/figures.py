"""Figures as people read them. Unknown is a word, never a zero."""

from datetime import date, datetime

from reflect_build.records.clock import MONTHS


def dollars(usd: float | None, unknown: str = "unpriced") -> str:
    if usd is None:
        return unknown
    return "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "unmeasured"
    if seconds < 59.5:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours >= 48:
        return f"{hours // 24} d {hours % 24} h"
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def local_time(moment: datetime | None, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return in_english(moment.astimezone(), pattern) if moment else "undated"


def in_english(day: date, pattern: str) -> str:
    """`strftime`, with month names that do not follow a host program's locale."""
    month = MONTHS[day.month - 1]
    return day.strftime(pattern.replace("%b", month[:3]).replace("%B", month))
