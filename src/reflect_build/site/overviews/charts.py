"""The geometry of each chart, in percentages. `charts.html` draws them as inline SVG."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from reflect_build.accounts.account import Account
from reflect_build.records.figures import in_english
from reflect_build.records.session import Compaction
from reflect_build.site.addresses import file_name
from reflect_build.site.sessions.summary import Summary

MOST_BARS = 36
MOST_POINTS = 400


class Tick(NamedTuple):
    at: float
    label: str


class Bar(NamedTuple):
    label: str
    sessions: int
    usd: float
    waste_usd: float


class Spending(NamedTuple):
    period: str
    bars: list[Bar]
    top: float
    ticks: list[Tick]
    left_out: int  # undated or unpriced sessions


class Mark(NamedTuple):
    x: float
    y: float
    line: int
    label: str


class Growth(NamedTuple):
    responses: int
    peak: int
    points: str
    ticks: list[Tick]
    rewrites: list[Mark]
    compactions: list[Mark]


class _Period(NamedTuple):
    name: str
    number: Callable[[date], int]  # consecutive periods have consecutive numbers
    label: Callable[[int], str]


def _day(day: date) -> str:
    return in_english(day, f"{day.day} %b %Y")


_PERIODS = (
    _Period("day", date.toordinal, lambda n: _day(date.fromordinal(n))),
    _Period(
        "week", lambda d: (d.toordinal() - 1) // 7, lambda n: _day(date.min + timedelta(weeks=n))
    ),
    _Period(
        "month",
        lambda d: d.year * 12 + d.month - 1,
        lambda n: in_english(date(n // 12, n % 12 + 1, 1), "%b %Y"),
    ),
    _Period("year", lambda d: d.year, str),
)


def spending(summaries: Sequence[Summary]) -> Spending | None:
    """Cost and waste by when each session started, in the shortest period that fits."""
    dated = [(s.started.astimezone().date(), s) for s in summaries if s.started and s.bill.usd]
    if not dated:
        return None
    first, last = min(day for day, _ in dated), max(day for day, _ in dated)
    fitting = (p for p in _PERIODS if p.number(last) - p.number(first) < MOST_BARS)
    period = next(fitting, _PERIODS[-1])
    groups = defaultdict(list)
    for day, summary in dated:
        groups[period.number(day)].append(summary)
    numbers = range(period.number(first), period.number(last) + 1)
    bars = [
        Bar(
            period.label(number),
            len(groups[number]),
            math.fsum(s.bill.usd or 0 for s in groups[number]),
            math.fsum(s.waste_usd or 0 for s in groups[number]),
        )
        for number in (numbers if len(numbers) <= MOST_BARS else sorted(groups))
    ]
    top, ticks = _scale(max(bar.usd for bar in bars), _dollars)
    return Spending(period.name, bars, top, ticks, len(summaries) - len(dated))


def growth(account: Account) -> Growth | None:
    """The size of each prompt in the main conversation."""
    main, name = account.session.main, file_name(account.session.main.path)
    requests = [request for request in main.requests if request.tokens.prompt and not request.side]
    if len(requests) < 2:
        return None
    lines, sizes = [r.line for r in requests], [r.tokens.prompt for r in requests]
    top, ticks = _scale(max(sizes), lambda size: f"{size / 1000:,g}k" if size else "0")

    def point(index: int) -> tuple[float, float]:
        return round(100 * index / (len(sizes) - 1), 2), round(100 - 100 * sizes[index] / top, 2)

    def mark(line: int, label: str) -> Mark:
        return Mark(*point(min(bisect_left(lines, line), len(lines) - 1)), line, label)

    return Growth(
        responses=len(sizes),
        peak=max(sizes),
        points=" ".join("{:g},{:g}".format(*point(index)) for index in _thinned(sizes)),
        ticks=ticks,
        rewrites=[
            mark(row.evidence[0].line, row.what)
            for row in account.waste
            if row.cause == "cache rewrite" and file_name(row.evidence[0].path) == name
        ],
        compactions=[mark(event.line, "Compaction") for event in main.only(Compaction)],
    )


def _thinned(sizes: list[int]) -> list[int]:
    """Indexes that keep the ends, and each stretch's peak and trough."""
    if (step := math.ceil(2 * len(sizes) / MOST_POINTS)) == 1:
        return list(range(len(sizes)))
    stretches = [range(n, min(n + step, len(sizes))) for n in range(0, len(sizes), step)]
    extremes = {pick(each, key=sizes.__getitem__) for each in stretches for pick in (min, max)}
    return sorted(extremes | {0, len(sizes) - 1})


def _scale(largest: float, label: Callable[[float], str]) -> tuple[float, list[Tick]]:
    """A round top, and up to five ticks below it."""
    magnitude = 10 ** math.floor(math.log10(largest / 4))
    step = next(magnitude * n for n in (1, 2, 5, 10, 20) if largest / (magnitude * n) <= 4)
    steps = math.ceil(largest / step)
    ticks = [Tick(round(100 - 100 * n / steps, 2), label(step * n)) for n in range(steps + 1)]
    return step * steps, ticks


def _dollars(usd: float) -> str:
    return f"${usd:,.0f}" if usd == int(usd) else f"${usd:.2f}" if usd >= 0.01 else f"${usd:.2g}"
