"""The money and time that went on an error or a correction."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from reflect_build.accounts.tariffs import PriceList
from reflect_build.accounts.timeline import IDLE_AFTER_S
from reflect_build.records.clock import seconds_between
from reflect_build.records.figures import dollars, duration
from reflect_build.records.session import Call, Thread, Turn


class Loss(NamedTuple):
    usd: float | None = None  # None: none of it is priced
    seconds: float | None = None  # None: none of it is timed

    def __str__(self) -> str:
        time = duration(self.seconds)
        return f"{time} (unpriced)" if self.usd is None else f"{dollars(self.usd)} and {time}"


def summed(losses: list[Loss]) -> Loss:
    usd = [each.usd for each in losses if each.usd is not None]
    seconds = [each.seconds for each in losses if each.seconds is not None]
    return Loss(sum(usd) if usd else None, sum(seconds) if seconds else None)


def lost_to_errors(thread: Thread, spans: Mapping[int, int], prices: PriceList) -> dict[int, Loss]:
    """`spans` has, by a failed call's index, how many calls went on it, itself included.

    A call is charged to the latest error before it, so none is counted twice. The owner's next
    turn ends every span, as what follows may be other work.
    """
    requests = {request.key: request for request in thread.requests}
    made = Counter(call.request for call in thread.only(Call))
    charged: dict[int, list[Loss]] = {index: [] for index in spans}
    unresolved: list[int] = []
    index, clock = -1, None
    for event in thread.events:
        if isinstance(event, Turn) and event.kind != "queued":
            unresolved, clock = [], event.at
        if not isinstance(event, Call):
            continue
        index += 1
        unresolved = [n for n in (*unresolved, index) if index < n + spans.get(n, 0)]
        ended = event.result.at if event.result else event.at
        if unresolved:
            request = requests.get(event.request)
            usd = prices.cost(request) if request else None
            share = usd and usd / made[event.request]
            charged[unresolved[-1]].append(Loss(share, _waited(clock or event.at, ended)))
        clock = max(filter(None, (clock, ended)), default=None)
    return {index: summed(losses) for index, losses in charged.items()}


def lost_to_a_correction(thread: Thread, turn: Turn, prices: PriceList) -> Loss:
    """The response that was corrected, and the time from it until the owner had typed."""
    before = bisect_left(thread.requests, turn.line, key=lambda request: request.line)
    if not before:
        return Loss()
    corrected = thread.requests[before - 1]
    return Loss(prices.cost(corrected), _waited(corrected.at, turn.at))


def _waited(start: datetime | None, end: datetime | None) -> float | None:
    """Capped, since a longer wait is most often the owner being away."""
    seconds = seconds_between(start, end)
    return seconds and min(seconds, IDLE_AFTER_S)
