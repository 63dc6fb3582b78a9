"""Spend by branch, day, week, model or agent, each against the period before."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.accounts.billing import prices_for, prices_stamp
from reflect_build.accounts.meter import Bill, total_of
from reflect_build.accounts.spending.shares import Share, Spent, spent_in
from reflect_build.records import clock
from reflect_build.records.cards import Card
from reflect_build.records.figures import dollars, local_time
from reflect_build.sessions.library import Library, chosen_sessions
from reflect_build.sessions.results import Question, answers_to
from reflect_build.settings.resolve import Settings
from reflect_build.text.plain import count_of
from reflect_build.text.redact import redact

By = Literal["branch", "day", "week", "model", "agent"]
RECENT_DAYS = 7
_DAYS_IN = {"day": 1, "week": 7}
_UNNAMED = {"branch": "(no branch)", "day": "(undated)", "week": "(undated)"}


class Change(Struct, frozen=True):
    """Either side is None if it is wholly unpriced, and the earlier if it was not recorded."""

    usd: float | None
    previous_usd: float | None
    is_partial: bool = False  # unpriced usage is left out of one side

    @property
    def difference(self) -> float | None:
        is_known = self.usd is not None and self.previous_usd is not None
        return (self.usd or 0) - (self.previous_usd or 0) if is_known else None

    def __str__(self) -> str:
        if (difference := self.difference) is None or not (self.usd or self.previous_usd):
            return "–"
        notes = [f"{difference / self.previous_usd:+,.0%}"] if self.previous_usd else []
        notes += ["partial"] * self.is_partial
        amount = f"{'-' if difference < 0 else '+'}${abs(difference):,.2f}"
        return f"{amount} ({', '.join(notes)})" if notes else amount


class Group(Struct, frozen=True, kw_only=True):
    name: str | None  # None: it was not recorded. A week is named by its Monday
    label: str
    project: str | None = None  # of a branch
    sessions: tuple[str, ...]  # the dearest first
    bill: Bill
    change: Change = Change(None, None)
    mostly_on: str = ""  # a day's or a week's dearest branch
    is_recent: bool = False
    is_earlier: bool = False  # what the listed sessions spent before --since


class Period(Struct, frozen=True):
    """From `start` until now, against the stretch from `previous` to `start`."""

    start: datetime
    previous: datetime
    is_chosen: bool  # by --since, so nothing earlier is in a group

    @property
    def name(self) -> str:
        return f"Since {_short(self.start)}" if self.is_chosen else f"Last {RECENT_DAYS} days"

    @property
    def before(self) -> str:
        hours = round((self.start - self.previous) / timedelta(hours=1))
        days = round(hours / 24)
        is_days = days and abs(hours - 24 * days) <= 1  # the clocks may have changed
        return f"the {count_of(days, 'day') if is_days else count_of(hours, 'hour')} before"


class _Part(NamedTuple):
    card: Card
    share: Share


class _Key(NamedTuple):
    name: str | None
    project: str | None = None


def spent_question(library: Library, settings: Settings) -> Question[Spent]:
    prices = prices_for(library, settings)
    return Question("spent", Spent, lambda s: spent_in(s, prices), prices_stamp(settings))


class Spending:
    """Of the chosen sessions. The period before is taken from those that --since left out, too."""

    def __init__(self, library: Library, settings: Settings) -> None:
        now = clock.now()
        self._today = now.date()
        self.period = period = _period(settings.since, now)
        prices = prices_for(library, settings)
        sessions = chosen_sessions(library, replace(settings, since=None))
        spent = answers_to(spent_question(library, settings), sessions, library)
        chosen = chosen_sessions(library, settings).by_id
        cuts = [period.previous, period.start]
        within_a_day = [cut for cut in cuts if not _is_midnight(cut)]
        self.stamp = period, [card.stamp for card in sessions.cards]
        self._all: list[_Part] = []
        self.branches: dict[str, tuple[str, ...]] = {}  # by session
        self.unmetered = 0
        for card, each in zip(sessions.cards, spent, strict=True):
            if card.id in chosen:
                self.branches[card.id] = each.branches
                self.unmetered += not each.shares
            if within_a_day and any(_is_within(card, cut) for cut in within_a_day):
                each = spent_in(sessions.open(card), prices, cuts)
            self._all += (_Part(card, share) for share in each.shares)
        self._chosen = [part for part in self._all if part.card.id in chosen]
        self._first = min((part.share.at for part in self._all if part.share.at), default=now)
        self._projects = _project_names({p.card.in_main for p in self._chosen if p.share.branch})
        self._recent = [p for p in self._all if p.share.at and p.share.at >= period.start]
        self._previous = [
            p for p in self._all if p.share.at and period.previous <= p.share.at < period.start
        ]

    @property
    def total(self) -> Bill:
        return _bill(self._chosen)

    @property
    def change(self) -> Change:
        return self._change(self._recent, self._previous, self.period.start)

    @property
    def headline(self) -> str:
        cost = _bill(self._recent).cost if self._recent else dollars(0)
        change = self.change
        against = f", {change} on {self.period.before}" if str(change) != "–" else ""
        return f"{self.period.name}: {cost}{against}."

    def by(self, by: By) -> list[Group]:
        """The dearest first. They sum to `total`."""
        period = self.period
        recent, previous = _split(self._recent, by), _split(self._previous, by)
        whole = _split(self._all, by)
        groups = []
        for key, parts in (recent if period.is_chosen else whole).items():
            group = _group(key.name, self._label(key, by), parts)
            group = replace(group, project=key.project, is_recent=key in recent)
            if by not in _DAYS_IN:
                change = self._change(recent.get(key, []), previous.get(key, []), period.start)
                group = replace(group, change=change)
            elif key.name:
                group = self._dated(group, parts, timedelta(days=_DAYS_IN[by]), whole)
            groups.append(group)
        groups.sort(key=lambda g: (g.bill.usd is None, -(g.bill.usd or 0), g.label))
        earlier = [p for p in self._chosen if not (p.share.at and p.share.at >= period.start)]
        if period.is_chosen and earlier:
            groups.append(replace(_group(None, "(earlier)", earlier), is_earlier=True))
        return groups

    def _dated(
        self, group: Group, parts: list[_Part], length: timedelta, whole: dict[_Key, list[_Part]]
    ) -> Group:
        first = date.fromisoformat(group.name or "")
        branches = _split(parts, "branch")
        dearest = max(branches, key=lambda key: (_usd(branches[key]) or 0, key.name or ""))
        group = replace(group, mostly_on=self._label(dearest, "branch") if dearest.name else "")
        if self.period.is_chosen and _midnight(first) < self.period.start:
            return replace(group, label=f"{group.label} (part)")
        previous = whole.get(_Key((first - length).isoformat()), [])
        return replace(
            group,
            label=group.label + " (so far)" * (first <= self._today < first + length),
            change=self._change(parts, previous, _midnight(first)),
        )

    def _change(self, parts: list[_Part], previous: list[_Part], start: datetime) -> Change:
        # Before the first record, nothing is known: the agent may have deleted its transcripts.
        nothing = 0.0 if self._first < start else None
        is_partial = any(part.share.bill.unpriced for part in (*parts, *previous))
        then = _usd(previous) if previous else nothing
        return Change(_usd(parts) if parts else 0.0, then, is_partial)

    def _label(self, key: _Key, by: By) -> str:
        name = key.name or _UNNAMED.get(by, "")
        project = self._projects.get(key.project) if by == "branch" else None
        return f"{project}: {name}" if project else name


def _period(since: datetime | None, now: datetime) -> Period:
    """Whole days are compared with whole days."""
    start = since or _midnight(now.date() - timedelta(days=RECENT_DAYS - 1))
    previous = start - max(now - start, timedelta())
    if _is_midnight(start):
        first = start.astimezone().date()
        previous = _midnight(first - timedelta(days=max(0, (now.date() - first).days) + 1))
    return Period(start, previous, since is not None)


def _midnight(day: date) -> datetime:
    return datetime.combine(max(day, date(1970, 1, 2)), time()).astimezone()


def _is_midnight(moment: datetime) -> bool:
    return moment.astimezone().time() == time()


def _is_within(card: Card, moment: datetime) -> bool:
    return bool(card.started and card.ended and card.started < moment <= card.ended)


def _short(moment: datetime) -> str:
    return local_time(moment, "%Y-%m-%d") if _is_midnight(moment) else local_time(moment)


def _split(parts: Sequence[_Part], by: By) -> dict[_Key, list[_Part]]:
    groups = defaultdict(list)
    for key, part in zip(_keys(parts, by), parts, strict=True):
        groups[key].append(part)
    return {_Key(*key): each for key, each in groups.items()}


def _keys(parts: Sequence[_Part], by: By) -> list[tuple[str | None, str | None]]:
    if by == "branch":  # two projects' `main` are two branches
        return [(s.branch, card.in_main) if s.branch else (None, None) for card, s in parts]
    if by in _DAYS_IN:
        return [_dated_key(share.day, by) for _, share in parts]
    return [(share.model if by == "model" else card.harness, None) for card, share in parts]


@lru_cache(maxsize=1 << 12)
def _dated_key(day: date | None, by: By) -> _Key:
    first = day and day - timedelta(days=day.weekday() * (by == "week"))
    return _Key(first.isoformat() if first else None)


def _usd(parts: Sequence[_Part]) -> float | None:
    """As `_bill(parts).usd`, without adding up the rest."""
    priced = [usd for part in parts if (usd := part.share.bill.usd) is not None]
    return math.fsum(priced) if priced else None


def _bill(parts: Sequence[_Part]) -> Bill:
    return total_of([part.share.bill for part in parts])


def _group(name: str | None, label: str, parts: Sequence[_Part]) -> Group:
    usd: dict[str, float] = defaultdict(float)
    for card, share in parts:
        usd[card.id] += share.bill.usd or 0
    sessions = tuple(sorted(sorted(usd), key=usd.__getitem__, reverse=True))
    return Group(name=name, label=label, sessions=sessions, bill=_bill(parts))


def _project_names(projects: set[str | None]) -> dict[str | None, str]:
    """The least of each path that tells it from the others. Empty if there is only one."""
    paths = {path: path.replace("\\", "/").split("/") for path in projects if path}
    ends = Counter(tuple(p[-n:]) for p in paths.values() for n in range(1, len(p) + 1))

    def shortest(parts: list[str]) -> str:
        unique = (parts[-n:] for n in range(1, len(parts)) if ends[tuple(parts[-n:])] == 1)
        return redact("/".join(next(unique, parts)))

    return {path: shortest(parts) for path, parts in paths.items()} if len(paths) > 1 else {}
