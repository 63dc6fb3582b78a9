"""A session laid out for reading: anchors on its events, calls in runs, sub-agents nested."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from reflect_build.accounts.waste.rows import Place
from reflect_build.records.session import Call, Event, Notice, Session, Thread, Turn
from reflect_build.site.addresses import file_name, turn_anchor
from reflect_build.site.sessions.diffs import Diff, diff_of
from reflect_build.text.plain import one_line

RUN_FOLDS_FROM = 4
DEEPEST = 8
_BRIEFS = ("prompt", "message", "objective")
_SAME_BRIEF = 200  # characters; the two copies are clipped in different places

_Key = tuple[str, str]  # a thread's name and an event's key


class Item(NamedTuple):
    event: Event
    type: str
    anchor: str  # empty if another event on its line has it
    result_anchor: str
    aliases: list[str]  # for cited lines that have no event of their own
    link: str  # the anchor of its line
    diff: Diff | None
    agents: list["Conversation"]


class Block(NamedTuple):
    items: list[Item]
    is_folded: bool

    @property
    def calls(self) -> list[Call]:
        return [item.event for item in self.items if isinstance(item.event, Call)]

    @property
    def tools(self) -> list[tuple[str, int]]:
        return Counter(call.tool for call in self.calls).most_common()


class Conversation(NamedTuple):
    thread: Thread
    blocks: list[Block]


class Transcript:
    """Each line with an event or a result has an anchor, and so has each of the `cited` lines."""

    def __init__(self, session: Session, cited: Iterable[Place]) -> None:
        self._session = session
        self._holders: dict[str, dict[int, tuple[_Key, bool]]] = defaultdict(dict)
        self._aliases: dict[_Key, list[str]] = defaultdict(list)
        self._started_by = _by_starting_call(session.threads)
        self._placed: set[str] = set()
        for thread in session.threads:
            self._claim_lines(thread)
        self.unplaced = self._alias(cited)
        started = {thread.name for threads in self._started_by.values() for thread in threads}
        # Lazily, so that a sub-agent that is placed under its call is not listed again.
        self.conversations = [
            self._conversation(thread, 0)
            for thread in sorted(session.threads, key=lambda thread: thread.name in started)
            if thread.events and thread.name not in self._placed
        ]

    def _claim_lines(self, thread: Thread) -> None:
        """A rejection's reason shares its line with the call's result, and matters more."""
        holders = self._holders[file_name(thread.path)]
        calls = thread.only(Call)
        for event in (*thread.only(Turn), *calls, *thread.events):
            holders.setdefault(event.line, ((thread.name, event.key), False))
        for call in calls:
            if call.result:
                holders.setdefault(call.result.line, ((thread.name, call.key), True))

    def _alias(self, cited: Iterable[Place]) -> list[str]:
        """A line with no event, such as a response's thinking, leads to the next that has one."""
        lines = {name: sorted(holders) for name, holders in self._holders.items()}
        unplaced = []
        for name, line in sorted({(file_name(place.path), place.line) for place in cited}):
            anchor = turn_anchor(self._session.id, name, line)
            if not (known := lines.get(name)):
                unplaced.append(anchor)
            elif line not in self._holders[name]:
                nearest = known[min(bisect_left(known, line), len(known) - 1)]
                self._aliases[self._holders[name][nearest][0]].append(anchor)
        return unplaced

    def _conversation(self, thread: Thread, depth: int) -> Conversation:
        self._placed.add(thread.name)
        items = [self._item(thread, event, depth) for event in thread.events]
        runs = ((plain, list(run)) for plain, run in groupby(items, _is_plain_call))
        blocks = [Block(run, plain and len(run) >= RUN_FOLDS_FROM) for plain, run in runs]
        return Conversation(thread, blocks)

    def _item(self, thread: Thread, event: Event, depth: int) -> Item:
        key, holders = (thread.name, event.key), self._holders[file_name(thread.path)]
        link = turn_anchor(self._session.id, thread.path, event.line)
        result_anchor = ""
        if isinstance(event, Call) and event.result and holders[event.result.line] == (key, True):
            result_anchor = turn_anchor(self._session.id, thread.path, event.result.line)
        agents = self._started_by.get(key, ()) if depth < DEEPEST else ()
        return Item(
            event=event,
            type=str(event.__struct_config__.tag).lower(),
            anchor=link if holders[event.line] == (key, False) else "",
            result_anchor=result_anchor,
            aliases=self._aliases.get(key, []),
            link=link,
            diff=diff_of(event) if isinstance(event, Call) else None,
            agents=[self._conversation(t, depth + 1) for t in agents if t.name not in self._placed],
        )


def _is_plain_call(item: Item) -> bool:
    event = item.event
    return isinstance(event, Call) and not item.agents and event.outcome != "rejected"


def _by_starting_call(threads: Iterable[Thread]) -> dict[_Key, list[Thread]]:
    """A sub-agent opens with the brief that a call gave it. Equal briefs pair off in order."""
    callers: dict[str, list[_Key]] = defaultdict(list)
    for brief, key in _delegations(threads):
        callers[brief].append(key)
    agents = (thread for thread in threads if thread.kind == "subagent" and thread.events)
    started = defaultdict(list)
    for thread in sorted(agents, key=lambda thread: str(thread.events[0].at)):
        brief = next((notice.text for notice in thread.only(Notice) if notice.kind == "brief"), "")
        if waiting := callers.get(one_line(brief)[:_SAME_BRIEF]):
            started[waiting.pop(0) if len(waiting) > 1 else waiting[0]].append(thread)
    return started


def _delegations(threads: Iterable[Thread]) -> Iterator[tuple[str, _Key]]:
    for thread in threads:
        for call in thread.only(Call):
            if call.action == "delegate" and call.outcome not in ("rejected", "denied", "misuse"):
                given = (call.arguments[name] for name in _BRIEFS if name in call.arguments)
                if brief := one_line(next(given, call.target))[:_SAME_BRIEF]:
                    yield brief, (thread.name, call.key)
