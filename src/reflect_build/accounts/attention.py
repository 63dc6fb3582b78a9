"""On task, off task, unclassified or waiting. Time is on or off task only on evidence."""

from collections import Counter
from fnmatch import fnmatchcase
from itertools import groupby, pairwise
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.records.figures import duration
from reflect_build.records.logs import FocusEvent, FocusLog, Intent
from reflect_build.text.plain import shorten

Status = Literal["on task", "off task", "unclassified", "waiting", "idle"]
TOP_BUCKETS = 5
_HEADINGS: dict[str, Status] = {"On-task:": "on task", "Off-task:": "off task"}


class Segment(Struct, frozen=True, omit_defaults=True):
    bucket: str  # `class · title`, or `tool · target`
    seconds: float
    status: Status
    why: str = ""
    line: int | None = None  # of the evidence
    ends: int | None = None  # the line of a transcript on which it ends


class Stretch(Struct, frozen=True):
    """A transcript's segments that have one status and one line of evidence, taken together."""

    status: Status
    seconds: float
    first_line: int | None
    last_line: int | None
    line: int | None  # of the request or the objection
    request: str
    why: tuple[str, ...]  # the reasons that account for most time


class Attention(Struct, frozen=True, kw_only=True):
    source: Literal["focus log", "transcript"]
    path: str
    next_action: str
    success_condition: str
    outcome: str
    segments: tuple[Segment, ...]
    switches: int
    away_s: float = 0.0  # outside the whole
    requests: dict[int, str] = {}  # what the owner asked for, by line

    def seconds(self, status: Status) -> float:
        return sum(segment.seconds for segment in self.segments if segment.status == status)

    def buckets(self, status: Status) -> list[Segment]:
        """Longest first, each with the evidence of its first segment."""
        totals: dict[str, Segment] = {}
        for s in (segment for segment in self.segments if segment.status == status):
            first = totals.get(s.bucket)
            totals[s.bucket] = replace(first, seconds=first.seconds + s.seconds) if first else s
        longest = sorted(totals.values(), key=lambda total: -total.seconds)
        return [total for total in longest if total.seconds]

    def by_request(self, status: Status) -> list[Stretch]:
        """Longest first. Off-task work goes by the objection to it."""
        groups: dict[int | None, list[Segment]] = {}
        for segment in self.segments:
            if segment.status == status:
                groups.setdefault(segment.line, []).append(segment)
        return sorted(map(self._joined, groups.values()), key=lambda total: -total.seconds)

    @property
    def stretches(self) -> list[Stretch]:
        """Unbroken, and in order."""
        runs = groupby(self.segments, key=lambda segment: (segment.status, segment.line))
        return [self._joined(list(run)) for _, run in runs]

    def _joined(self, segments: list[Segment]) -> Stretch:
        reasons: Counter[str] = Counter()
        for each in segments:
            reasons[each.why or each.bucket] += round(each.seconds * 1000)
        first = segments[0]
        is_work = first.status in ("on task", "unclassified")
        return Stretch(
            status=first.status,
            seconds=sum(each.seconds for each in segments),
            first_line=first.ends,
            last_line=segments[-1].ends,
            line=first.line,
            request=self.requests.get(first.line or 0, "") if is_work else "",
            why=tuple(reason for reason, _ in reasons.most_common(2)),
        )

    @property
    def split(self) -> str:
        """Minutes are rounded down, once, after adding up."""
        on, off, rest = (
            int(self.seconds(s) // 60) for s in ("on task", "off task", "unclassified")
        )
        split = f"On-task {on}m / Off-task {off}m / Unclassified {rest}m"
        if self.source == "focus log":
            return split
        return f"{split} / Waiting for you {int(self.seconds('waiting') // 60)}m"

    @property
    def block(self) -> str:
        lines = [
            f"Next action: {self.next_action or 'not recorded'}",
            f"Success condition: {self.success_condition or 'not recorded'}",
            f"Outcome: {self.outcome or 'not recorded'}",
            self.split,
            f"Context switches: {self.switches}",
        ]
        for heading, status in _HEADINGS.items():
            if listed := self._listed(status):
                lines += [heading, *listed[:TOP_BUCKETS]]
        return "\n".join(lines)

    def _listed(self, status: Status) -> list[str]:
        if self.source == "focus log":
            return [f"- {each.bucket}: {int(each.seconds // 60)}m" for each in self.buckets(status)]
        return [
            f"- {duration(each.seconds)}, line {each.line}"
            + (f" “{shorten(each.request, 60)}”" if each.request else "")
            + f": {each.why[0]}"
            for each in self.by_request(status)
        ]


def rule_matching(rules: tuple[str, ...], *names: str) -> str | None:
    return next(
        (rule for rule in rules for name in names if fnmatchcase(name.casefold(), rule.casefold())),
        None,
    )


def attention_from_log(log: FocusLog, intent: Intent) -> Attention:
    """A segment is credited whole when it ends, by the status that it has then."""
    verdicts: dict[str, FocusEvent] = {}
    segments: list[Segment] = []
    away, opened, since = 0.0, log.events[0], log.events[0].at
    windows = [event for event in log.events if event.kind == "window"]
    seed = windows[0] if windows and not log.first_is_classified else None
    for event in log.events[1:]:
        if event.kind == "verdict":
            verdicts[event.window_class] = event
            if event is not log.events[-1]:
                continue  # it ends no segment, unless the log stops there
        length = max(0.0, (event.at - since).total_seconds())
        if opened.kind == "away":
            away += length
        elif opened.kind != "end" and length:
            is_seed = opened.kind != "window" or opened is seed
            segments.append(_segment(opened, length, is_seed, verdicts, log, intent))
        opened, since = event, max(since, event.at)
    names = [(window.window_class, window.title) for window in windows]
    return Attention(
        source="focus log",
        path=log.path,
        next_action=intent.text or log.next_action,
        success_condition=log.success_condition,
        outcome=log.outcome,
        segments=tuple(segments),
        switches=sum(one != other for one, other in pairwise(names)),
        away_s=away,
    )


def _segment(
    window: FocusEvent,
    seconds: float,
    is_seed: bool,
    verdicts: dict[str, FocusEvent],
    log: FocusLog,
    intent: Intent,
) -> Segment:
    bucket, names = f"{window.window_class} · {window.title}", (window.window_class, window.title)
    verdict = verdicts.get(window.window_class)
    if is_seed:
        return Segment(bucket, seconds, "unclassified")
    if rule := rule_matching(intent.off_task, *names):
        return Segment(bucket, seconds, "off task", f"matches your rule {rule}", window.line)
    if rule := rule_matching(log.allow, window.window_class) or rule_matching(intent.allow, *names):
        return Segment(bucket, seconds, "on task", f"allowed by {rule}", window.line)
    if verdict is None or verdict.on_task is None:
        return Segment(bucket, seconds, "unclassified")
    status: Status = "on task" if verdict.on_task else "off task"
    return Segment(bucket, seconds, status, "the log's verdict", verdict.line)
