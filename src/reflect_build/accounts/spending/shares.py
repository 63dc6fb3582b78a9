"""A session's bill, split wherever the day, the branch or the model changes."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from operator import itemgetter

from msgspec import Struct

from reflect_build.accounts.meter import Bill, bill
from reflect_build.accounts.tariffs import PriceList
from reflect_build.records.session import Call, Session
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.shell import invocations

_SWITCHED = regex(
    r"(?m)^(?:Switched to (?:a new |and reset )?branch|Already on) '(\S+)'\s*$|^HEAD is now at "
)
_DETACHED = "HEAD"


class Share(Struct, frozen=True, array_like=True, gc=False):
    at: datetime | None  # of one of its responses
    day: date | None  # in the local zone
    model: str
    branch: str
    bill: Bill


class Spent(Struct, frozen=True, array_like=True, gc=False):
    shares: tuple[Share, ...]
    branches: tuple[str, ...]  # the dearest first


def spent_in(session: Session, prices: PriceList, cuts: Sequence[datetime] = ()) -> Spent:
    """No share spans one of the `cuts`, which are in order."""
    switches = sorted(_switches(session), key=itemgetter(0))
    parts, times = defaultdict(list), {}
    started = None if all(each.at for each in session.requests) else session.started
    for thread in session.threads:
        at = started
        for request in thread.requests:
            at = request.at or at
            made = bisect_right(switches, at, key=itemgetter(0)) if at else 0
            branch = request.branch or (switches[made - 1][1] if made else session.branch)
            day, side = (at.astimezone().date(), bisect_right(cuts, at)) if at else (None, 0)
            key = day, request.model, "" if branch == _DETACHED else branch, side
            parts[key].append(request)
            times[key] = at
    shares = tuple(Share(times[key], *key[:3], bill(each, prices)) for key, each in parts.items())
    usd: dict[str, float] = defaultdict(float, {} if shares else {session.branch: 0})
    for share in shares:
        usd[share.branch] += share.bill.usd or 0
    return Spent(shares, tuple(sorted(usd.keys() - {"", _DETACHED}, key=lambda b: (-usd[b], b))))


def _switches(session: Session) -> Iterator[tuple[datetime, str]]:
    """From what git printed, for the agents that record a branch only at the start, or never."""
    for call in session.main.only(Call):
        if call.action != "shell" or not (call.result and call.result.at):
            continue
        if _switches_here(call, session.project) and (said := _SWITCHED.findall(call.result.text)):
            yield call.result.at, said[-1] or _DETACHED


def _switches_here(call: Call, project: str | None) -> bool:
    """Not in a clone or a scratch repository."""
    if "checkout" not in call.target and "switch" not in call.target:
        return False
    steps = [tuple(each.words) for each in invocations(call.target)]
    folders = [step[-1] for step in steps if step[0] in ("cd", "pushd")]
    folders += (call.arguments.get(name, "") for name in ("workdir", "directory", "dir_path"))
    return set(folders) <= {"", ".", project} and any(
        step[:2] in (("git", "checkout"), ("git", "switch")) or step[:3] == ("gh", "pr", "checkout")
        for step in steps
    )
