"""A session laid out for reading: anchors on its events, calls in runs, sub-agents nested."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct

from reflect_build.accounts.calls import label
from reflect_build.accounts.waste.rows import Place
from reflect_build.agents.jsonl import IMAGE_SUFFIXES
from reflect_build.agents.threads import IMAGE_ONLY
from reflect_build.records.session import Call, Event, Notice, Reply, Session, Thread, Turn
from reflect_build.site.addresses import file_name, turn_anchor
from reflect_build.site.sessions.diffs import Diff
from reflect_build.site.sessions.forms.calls import CallForm, call_form
from reflect_build.site.sessions.forms.envelopes import bare_reply
from reflect_build.site.sessions.forms.lessons import Lesson, with_lessons
from reflect_build.site.sessions.forms.notices import NoticeForm, notice_form
from reflect_build.site.sessions.forms.todos import TodoList
from reflect_build.text.plain import one_line, shorten

RUN_FOLDS_FROM = 4
LONG_FROM = 20  # events
DEEPEST = 8
_BRIEFS = ("prompt", "message", "objective")
_SAME_BRIEF = 200  # characters; the two copies are clipped in different places

_Key = tuple[str, str]  # a thread's name and an event's key


class Item(Struct, frozen=True):
    event: Event
    type: str
    anchor: str  # empty if another event on its line has it
    result_anchor: str
    aliases: list[str]  # for cited lines that have no event of their own
    link: str  # the anchor of its line
    agents: list["Conversation"]
    form: CallForm | NoticeForm | None
    text: str  # of a turn or a reply
    images: int
    place: str  # its time and line
    day: date | None  # if it is not that of the event before
    was_asked: bool  # an answer, whose question is shown just above

    @property
    def diff(self) -> Diff | None:
        return self.form.diff if isinstance(self.form, CallForm) else None


class Landmark(NamedTuple):
    anchor: str
    text: str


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
        self._events = {thread.name: with_lessons(thread) for thread in session.threads}
        self._answers: dict[int, list[Turn]] = defaultdict(list)  # by line
        self._asked: set[int] = set()  # lines that answer a question which has its own form
        self._day: date | None = None
        self.turns: list[Landmark] = []
        self.failures: list[Landmark] = []
        self.is_long = sum(map(len, self._events.values())) >= LONG_FROM
        for turn in session.turns:
            if turn.kind == "answer":
                self._answers[turn.line].append(turn)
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
        for event in self._events[thread.name]:
            if isinstance(event, Lesson):
                holders.setdefault(event.line, ((thread.name, event.key), False))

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
        todos, day_outside = TodoList(), self._day
        items = [self._item(thread, event, depth, todos) for event in self._events[thread.name]]
        self._day = day_outside  # a sub-agent's own dates are folded away with it
        runs = ((plain, list(run)) for plain, run in groupby(items, _is_plain_call))
        blocks = [Block(run, plain and len(run) >= RUN_FOLDS_FROM) for plain, run in runs]
        return Conversation(thread, blocks)

    def _item(self, thread: Thread, event: Event, depth: int, todos: TodoList) -> Item:
        key, holders = (thread.name, event.key), self._holders[file_name(thread.path)]
        link = turn_anchor(self._session.id, thread.path, event.line)
        result_anchor = ""
        if isinstance(event, Call) and event.result and holders[event.result.line] == (key, True):
            result_anchor = turn_anchor(self._session.id, thread.path, event.result.line)
        agents = self._started_by.get(key, ()) if depth < DEEPEST else ()
        form = self._form(thread, event, todos)
        anchor = self._landmark(event, form, link if holders[event.line] == (key, False) else "")
        at, day = event.at and event.at.astimezone(), None
        if at and at.date() != self._day:
            day = self._day = at.date()
        text, images = words_and_images(event)
        return Item(
            event=event,
            type=str(event.__struct_config__.tag).lower(),
            anchor=anchor,
            result_anchor=result_anchor,
            aliases=self._aliases.get(key, []),
            link=link,
            form=form,
            text=text,
            images=images,
            place=f"{at.hour:02}:{at.minute:02} · line {event.line}"
            if at
            else f"line {event.line}",
            day=day,
            was_asked=isinstance(event, Turn) and event.line in self._asked,
            agents=[self._conversation(t, depth + 1) for t in agents if t.name not in self._placed],
        )

    def _form(self, thread: Thread, event: Event, todos: TodoList) -> CallForm | NoticeForm | None:
        if not isinstance(event, Call):
            return notice_form(event) if isinstance(event, Notice) else None
        line = event.result.line if event.result and thread.kind == "main" else 0
        form = call_form(event, self._answers.get(line, ()), todos)
        if form.questions:
            self._asked.add(line)
        return form

    def _landmark(self, event: Event, form: CallForm | NoticeForm | None, anchor: str) -> str:
        """List a turn or a failure. It needs an anchor even if another event has its line's."""
        if isinstance(event, Turn):
            landmarks, text = self.turns, event.text[:200]
        elif isinstance(event, Call) and (event.failed or event.outcome == "denied"):
            landmarks, text = self.failures, label(event, self._session.project)
        elif isinstance(form, NoticeForm) and getattr(event, "kind", "").endswith("_error"):
            landmarks, text = self.failures, form.gist or "Error"
        else:
            return anchor
        anchor = anchor or f"stop-{len(self.turns) + len(self.failures)}"
        landmarks.append(Landmark(anchor, shorten(text, 70)))
        return anchor


def words_and_images(event: Event) -> tuple[str, int]:
    if isinstance(event, Turn):
        return ("", event.images or 1) if event.text == IMAGE_ONLY else (event.text, event.images)
    if isinstance(event, Call) and event.result:
        # Earlier releases counted none, but such a file was read as one.
        is_picture = event.action == "read" and event.target.lower().endswith(IMAGE_SUFFIXES)
        return "", event.result.images or int(is_picture and event.outcome == "ok")
    return bare_reply(event.text) if isinstance(event, Reply) else "", 0


def _is_plain_call(item: Item) -> bool:
    event, form = item.event, item.form
    if not isinstance(event, Call) or not isinstance(form, CallForm):
        return False
    return not (item.agents or item.day or form.speaks or event.outcome == "rejected")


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
