"""A session as every reader hands it over, whichever agent wrote the transcript.

These types are also the stored digest, so a change to them is a change of format.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from operator import attrgetter
from typing import Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.records.problems import Diagnostic
from reflect_build.records.usage import Request, Spend
from reflect_build.text.asks import heading_of, is_a_control, names_work, plan_in
from reflect_build.text.edits import FileChange
from reflect_build.text.plain import shorten

TurnKind = Literal["prompt", "queued", "rejection", "answer", "command", "shell", "headless"]
Action = Literal["shell", "read", "edit", "search", "delegate", "ask", "other"]
Outcome = Literal["ok", "failed", "misuse", "rejected", "denied", "interrupted", "cancelled"]
NoticeKind = Literal[
    "interruption", "api_error", "hook_error", "report", "brief", "recap", "summary"
]
AskKind = Literal["prompt", "headless", "command", "plan", "summary", "brief"]
ThreadKind = Literal["main", "subagent", "housekeeping"]
IMPORTED = ":imported"  # in the key of an event that was copied from another agent's session
_EVENTS_DURING_A_CALL = 2_000  # at most


class _Event(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="event", gc=False):
    key: str  # the same in every file that replays this event
    line: int
    at: datetime | None


class Turn(_Event, frozen=True, kw_only=True, tag="Turn"):
    """Something the owner said. A `headless` prompt may have come from a script."""

    kind: TurnKind
    text: str
    question: str = ""  # what an answer replies to
    heuristic: bool = False  # the transcript does not mark these words as the owner's
    taken_back: bool = False  # the owner rewound to before it
    images: int = 0

    @property
    def stands(self) -> bool:
        """Only then can it be the owner's lesson, correction or evidence."""
        return self.kind != "headless" and not self.taken_back

    @property
    def words(self) -> str:
        """The text without a slash command's name."""
        return self.text.partition(" ")[2] if self.kind == "command" else self.text


class Reply(_Event, frozen=True, kw_only=True, tag="Reply"):
    """The agent's prose."""

    text: str


class Result(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    line: int
    at: datetime | None
    outcome: Outcome
    text: str
    dispatched: bool = False  # the work goes on in the background and reports later
    images: int = 0


class Call(_Event, frozen=True, kw_only=True, tag="Call"):
    """A tool call, with its result if one was recorded."""

    tool: str
    action: Action
    target: str  # the command, path, pattern or address
    arguments: dict[str, str]  # the rest of the input
    request: str  # key of the request that made the call
    result: Result | None = None
    body: str = ""  # its plan, questions or to-do list at greater length, if that argument was cut
    changes: tuple[FileChange, ...] = ()  # taken from the whole edit, if that was cut

    @property
    def outcome(self) -> Outcome | None:
        return self.result.outcome if self.result else None

    @property
    def failed(self) -> bool:
        return self.outcome in ("failed", "misuse")


class Compaction(_Event, frozen=True, kw_only=True, tag="Compaction"):
    """Earlier events left the model's context here, apart from the `kept_lines`."""

    trigger: str = ""
    tokens_before: int | None = None
    kept_lines: tuple[int, ...] = ()


class Notice(_Event, frozen=True, kw_only=True, tag="Notice"):
    """Something the harness or another agent put into the conversation."""

    kind: NoticeKind
    text: str = ""
    body: str = ""  # a report or a plan as it was sent, if `text` is only its summary or was cut


Event = Turn | Reply | Call | Compaction | Notice
E = TypeVar("E", bound=Event)


class Ask(Struct, frozen=True):
    """Something that set the agent to work. A `summary` is the agent's, of an earlier context."""

    kind: AskKind
    text: str
    line: int

    @property
    def gist(self) -> str:
        return heading_of(self.text) if self.kind == "plan" else self.words

    @property
    def words(self) -> str:
        """A plan and a summary are in Markdown, whose marks mean nothing on one line."""
        is_marked_up = self.kind in ("plan", "summary")
        return (
            re.sub(r"(?m)^#+ +(.*?):?$|\*\*", _unmarked, self.text) if is_marked_up else self.text
        )


def _unmarked(mark: re.Match[str]) -> str:
    return f"{mark[1]}:" if mark[1] else ""


def _ask_in(event: Event) -> Ask | None:
    if isinstance(event, Notice) and event.kind == "summary":
        return Ask("summary", event.text, event.line)
    if isinstance(event, Notice) and event.kind == "brief":
        plan = plan_in(event.text)
        return Ask("brief" if plan is None else "plan", plan or event.text, event.line)
    if not isinstance(event, Turn) or event.taken_back:
        return None
    if event.kind == "command":
        return None if is_a_control(event.text) else Ask("command", event.text, event.line)
    if event.kind in ("prompt", "queued", "headless"):
        return Ask("headless" if event.kind == "headless" else "prompt", event.text, event.line)
    return None


def short_id(session_id: str) -> str:
    """Some agents' ids begin with the time, so sessions of one minute share eight characters."""
    return session_id[: 13 if session_id[13:15] == "-7" or session_id[:4] == "ses_" else 8]


class Injection(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Text that a hook put in front of the model. It does not say which guidance it came from."""

    line: int
    at: datetime | None
    event: str
    text: str
    prompt_line: int | None  # where its parent chain leads, if it is whole


class Load(Struct, frozen=True, gc=False):
    """Standing text that the harness put into the context. Only its size is kept."""

    line: int
    kind: Literal["rules", "skills", "server"]  # a rule file, the list of skills, an MCP server
    name: str
    characters: int


class Thread(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One agent's conversation, in file order."""

    kind: ThreadKind
    name: str  # unique in its session
    path: str
    sequels: tuple[str, ...] = ()  # files that continue it, through which its lines are counted on
    description: str = ""
    events: tuple[Event, ...] = ()
    requests: tuple[Request, ...] = ()
    injections: tuple[Injection, ...] = ()
    loads: tuple[Load, ...] = ()

    @property
    def last_line(self) -> int:
        return max((event.line for event in self.events), default=0)

    def up_to(self, line: int) -> tuple[Event, ...]:
        """The latest events that begin on or before a line, with any call that ends on it."""
        end = bisect_right(self.events, line, key=attrgetter("line"))
        return self.events[max(0, end - _EVENTS_DURING_A_CALL) : end]

    def only(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    def asks(self) -> Iterator[Ask]:
        """A command that no response follows ran in the agent's program, and asked nothing."""
        answered: set[int] = set()
        for ask in filter(None, map(_ask_in, self.events)):
            if ask.kind == "command":
                answered = answered or self._answered_turns()
            if ask.text and (ask.kind != "command" or ask.line in answered):
                yield ask

    def _answered_turns(self) -> set[int]:
        """Their lines. The last may yet be."""
        lines = [turn.line for turn in self.only(Turn) if turn.kind != "queued"]
        work = chain(self.requests, (e for e in self.events if isinstance(e, Reply | Call)))
        places = {bisect_left(lines, each.line) - 1 for each in work}
        return {lines[n] for n in places if n >= 0}.union(lines[-1:])


# Opens every prompt that we give a command, which may be an agent that keeps a transcript.
OWN_PROMPT = "This request comes from reflect-build."


class Session(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    harness: str
    path: str
    project: str | None  # the folder it was started in
    threads: tuple[Thread, ...]  # the main thread first, if its transcript was found
    name: str = ""  # the title the harness or the owner gave it
    branch: str = ""
    is_copy: bool = False  # it says that it replays another session's history
    imported_from: str = ""  # the id of another agent's session, which this one opens by repeating
    logged: tuple[datetime, ...] = ()  # its first and last times, if it is known only from a log
    first_end: datetime | None = None  # where it ended when it was first read
    diagnostics: tuple[Diagnostic, ...] = ()
    tally: dict[str, int] = {}  # the main transcript's `records`, and `meta` and `synthetic` ones
    version: str = ""  # of the program that last wrote to it
    unknown: dict[str, int] = {}  # how many records were not understood, by type
    spent: dict[str, Spend] = {}  # by model, if the agent records no cost for each request
    replayed: int = 0  # events left out because another session holds them
    gone: bool = False  # the transcript was deleted; this is its digest
    in_main: str | None = None  # `project`, with a worktree taken as the main checkout. Not stored

    @property
    def main(self) -> Thread:
        if self.threads and self.threads[0].kind == "main":
            return self.threads[0]
        return Thread(kind="main", name="main", path=self.path)

    @property
    def turns(self) -> list[Turn]:
        return self.main.only(Turn)

    @property
    def owner_turns(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.kind != "headless"]

    @property
    def requests(self) -> list[Request]:
        return [request for thread in self.threads for request in thread.requests]

    @property
    def started(self) -> datetime | None:
        return min(self.times(), default=None)

    @property
    def ended(self) -> datetime | None:
        return max(self.times(), default=None)

    @property
    def short_id(self) -> str:
        return short_id(self.id)

    @property
    def asked(self) -> Ask | None:
        """What the session is for: its first request that names some work, or else its first."""
        telling = (ask for ask in self.main.asks() if names_work(ask.text))
        return next(telling, None) or next(self.main.asks(), None)

    @property
    def opening(self) -> Turn | None:
        """The turn that holds what was asked, or else the first."""
        asked, turns = self.asked, self.turns
        holders = (turn for turn in turns if asked and turn.line == asked.line)
        return next(holders, None) or next(iter(turns), None)

    @property
    def title(self) -> str:
        if names_work(self.name):
            return shorten(self.name, 80)
        asked = self.asked
        if asked and names_work(asked.text):
            return shorten(asked.gist, 80)
        first = asked or self.opening
        words = self.name or (first.text if first else f"Session {self.short_id}")
        is_telling = first and not self.name and self.branch not in ("", "main", "master", "HEAD")
        return shorten(f"{words} ({self.branch})" if is_telling else words, 80)

    def without_imports(self) -> "Session":
        threads = (
            replace(thread, events=tuple(e for e in thread.events if IMPORTED not in e.key))
            for thread in self.threads
        )
        return replace(self, threads=tuple(threads))

    def times(self) -> Iterator[datetime]:
        yield from self.logged
        for thread in self.threads:
            for event in thread.events:
                if event.at:
                    yield event.at
                if isinstance(event, Call) and event.result and event.result.at:
                    yield event.result.at
            yield from [request.at for request in thread.requests if request.at]
