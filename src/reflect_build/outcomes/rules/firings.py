"""Each delivery and refusal once, whether the transcript has it, the hook's log, or both."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from reflect_build.accounts.guidance import CLOCK_SLACK
from reflect_build.outcomes.rules.usage import Carriage, Firing, Usage
from reflect_build.records.logs import GuidanceEvent

Fired = tuple[Usage, Firing]
_UNDATED = datetime.min.replace(tzinfo=UTC)


def firings_by_lesson(
    usages: Iterable[Usage], logs: Mapping[str, Sequence[GuidanceEvent]]
) -> dict[str, list[Fired]]:
    """Oldest first."""
    found: dict[str, dict[str, Fired]] = defaultdict(dict)
    for usage in sorted(usages, key=lambda usage: (usage.started or _UNDATED, usage.session)):
        only_logged = _unrecorded(logs.get(usage.session, ()), usage.firings)
        firings = (*usage.firings, *(_placed(event, usage) for event in only_logged))
        for firing in sorted(firings, key=lambda firing: firing.at or _UNDATED):
            found[firing.key].setdefault(firing.identity, (usage, firing))
    return {key: list(each.values()) for key, each in found.items()}


def _unrecorded(log: Sequence[GuidanceEvent], recorded: Sequence[Firing]) -> list[GuidanceEvent]:
    left = [event for event in log if event.lesson and event.kind == "fired"]
    for firing in recorded:
        kind = firing.key, firing.is_refusal
        gaps = [
            (abs(event.at - (firing.at or event.at)), n)
            for n, event in enumerate(left)
            if (event.way, event.trigger == "guard") == kind
        ]
        if gaps:
            del left[min(gaps)[1]]
    return left


def _placed(event: GuidanceEvent, usage: Usage) -> Firing:
    """At the owner's turn before it, or in the log if there is no transcript."""
    latest = event.at + CLOCK_SLACK * (event.trigger == "prompt")
    earlier = [turn for turn in usage.turns if turn.at and turn.at <= latest]
    path, line = (earlier[-1].path, earlier[-1].line) if earlier else (event.path, event.line)
    carriage = earlier[-1].carriage if earlier else Carriage(unpriced=1)
    identity, quote = f"{event.path}:{event.line}", event.matched_span or event.trigger
    # The log does not say which of that turn's calls came after it.
    following = next((turn.line - 1 for turn in usage.turns[len(earlier) :]), sys.maxsize)
    last, is_refusal = line if event.trigger == "prompt" else following, event.trigger == "guard"
    return Firing(event.way, is_refusal, identity, path, line, event.at, quote, carriage, last)
