"""A session cut at each thing that the owner asked for, with the words that asked for it."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from reflect_build.accounts.clauses import typed_lines
from reflect_build.accounts.pastes import without_pastes
from reflect_build.accounts.purpose.mentions import files_in, tickets_in, topics_in, without_paths
from reflect_build.records.session import Call, Event, Notice, Reply, Thread, Turn
from reflect_build.text.asks import is_a_control, plan_in
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.words import STOP_WORDS

SOURCES_CARRIED = 8
_ASSENT = regex(
    r"(?i)\W*(?:yes|yeah|yep|yup|ok(?:ay)?|sure|agreed|go (?:on|ahead|for it|with)|continue|proceed"
    r"|carry on|keep going|(?:let['’]?s |please )?do (?:it|that|this|both|option|\d)|sounds good)\b"
    r"|.{0,80}\byou (?:suggested|proposed|recommended)"
)
REFUSAL = regex(r"(?i)\W*(?:no|nope|stop|(?:i |please )?(?:don['’]?t|do not))\b")
_REJOINDER = regex(r"(?i)\W*(?:but|or|so|hm+|wait|sorry|actually|still)\b")
_POINTS_BACK = regex(r"(?i)\b(?:it|this|that|these|those|them|both|again|still)\b")
_FORBIDDEN = regex(
    r"(?i)\b(?:(?:don['’]?t|do not|never|without|stop|avoid) (?:\w+ ){0,2}?"
    r"(?:touch|chang|edit|modif|alter|rewrit|refactor|updat|delet|remov|mess|writ|add(?! up))"
    r"|avoid(?= \S+\.\w)|(?:leave|except|but not)\b)"
    r"(?:[^.,;\n]|\.(?=\w)){0,60}"
)


class Source(NamedTuple):
    """Words that say what is wanted."""

    label: str  # completes "shares a word with…"
    line: int | None
    files: set[str]  # and tickets
    topics: dict[str, str]
    fewest: int = 1

    @property
    def enough(self) -> int:
        """How many shared words make a tie. A long text shares one with anything."""
        by_length = 1 + (len(self.topics) > 25) + (len(self.topics) > 80)
        return max(by_length, self.fewest)


class Request(Struct):
    line: int | None  # None: the record begins after it
    text: str = ""
    command: str = ""
    continues: bool = False  # it goes on from the request before
    events: list[Event] = []
    sources: list[Source] = []
    barred: set[str] = set()  # files that the owner said to leave


def requests_in(thread: Thread) -> list[Request]:
    """Answers, approvals and messages sent during the work add to the request under way."""
    found = [Request(None)]
    proposal: Reply | None = None
    for event in thread.events:
        if isinstance(event, Turn | Notice) and _opens_a_request(event):
            found.append(_opened_by(event, found[-1], proposal))
            proposal = None
        elif isinstance(event, Notice) and event.kind == "summary":
            if found[-1].line is None:
                found.append(Request(event.line, event.text))
            found[-1].sources.append(stated(event.text, "the summary of your requests", event.line))
        elif isinstance(event, Turn) and event.kind in ("queued", "answer", "rejection"):
            _hear(found[-1], event)
        elif isinstance(event, Call) and event.outcome == "ok" and "plan" in event.arguments:
            if event.action == "ask":
                found[-1].sources.append(_plan(event.arguments["plan"], event.line))
        elif isinstance(event, Reply):
            proposal = event
        found[-1].events.append(event)
    return found


@lru_cache(maxsize=32)  # each turn is asked about several times
def typed_part(text: str) -> str:
    """What the owner wrote themselves. Past the first line, that is prose or a list."""
    lines = [line for line in typed_lines(without_pastes(text)) if line.strip()]
    own = (
        line
        for line in lines[1:]
        if line.startswith(("- ", "* ")) or not STOP_WORDS.isdisjoint(line.lower().split())
    )
    return "\n".join([*lines[:1], *own])


def stated(text: str, label: str, line: int | None) -> Source:
    """Naming a file in order to forbid it does not ask for it."""
    wanted = _FORBIDDEN.sub(lambda clause: "" if files_in(clause[0]) else clause[0], text)
    return Source(label, line, files_in(wanted) | tickets_in(wanted), topics_in(wanted))


def _opens_a_request(event: Turn | Notice) -> bool:
    if event.kind == "command":
        return not is_a_control(event.text)
    return event.kind in ("prompt", "headless", "brief")


def _opened_by(event: Turn | Notice, before: Request, proposal: Reply | None) -> Request:
    request = Request(event.line, event.text)
    plan = plan_in(event.text)
    if plan or isinstance(event, Notice):
        request.sources.append(_plan(plan or event.text, event.line))
        return request
    _hear(request, event)
    if event.kind == "command":
        request.command = event.text.split()[0]
        return request
    own = request.sources[0]
    leans = _leans_on_the_last_reply(event.text, own)
    if leans or _follows_up(event.text, own, proposal) or any(map(_is_a_stop, before.events[-2:])):
        request.continues = True
        request.barred |= before.barred - own.files
        is_taken_up = leans and not REFUSAL.match(event.text)
        request.sources += _taken_up(before, proposal if is_taken_up else None)
    return request


def _leans_on_the_last_reply(text: str, own: Source) -> bool:
    """It agrees, as "yes, go on" does, or says too little to stand alone."""
    most_topics = 3 if _POINTS_BACK.search(text) else 1
    return bool(_ASSENT.match(text)) or (len(own.topics) <= most_topics and not own.files)


def _follows_up(text: str, own: Source, reply: Reply | None) -> bool:
    """It opens as a rejoinder does, or is mostly in the words of the last reply."""
    echoed = own.topics.keys() & topics_in(reply.text) if reply else set()
    return bool(_REJOINDER.match(text)) or len(echoed) >= max(2, len(own.topics) / 2)


def _is_a_stop(event: Event) -> bool:
    """What the owner says after stopping the agent most often steers the same work."""
    if isinstance(event, Call):
        return event.outcome in ("rejected", "interrupted")
    return isinstance(event, Notice) and event.kind == "interruption"


def _taken_up(before: Request, proposal: Reply | None) -> Iterator[Source]:
    if proposal:
        label = "the reply that you took up"
        yield Source(label, proposal.line, files_in(proposal.text), topics_in(proposal.text))
    for source in before.sources[:SOURCES_CARRIED]:
        is_request = source.label == "your request"
        yield source._replace(label="the request that you continued") if is_request else source


def _hear(request: Request, turn: Turn) -> None:
    typed = typed_part(turn.words)
    label = "your answer" if turn.kind == "answer" else "your request"
    own = stated(typed, label, turn.line)
    request.sources.append(own)
    request.barred |= files_in(typed) - own.files
    if turn.question:
        asked = topics_in(turn.question)
        request.sources.append(Source("the question that you answered", turn.line, set(), asked))
    if typed.split() != turn.words.split():
        # A pasted error or review says what the work is about, but its paths are the program's.
        pasted = topics_in(without_paths(turn.words))
        request.sources.append(Source("what you pasted", turn.line, set(), pasted, fewest=2))


def _plan(text: str, line: int) -> Source:
    return Source("the plan that you approved", line, files_in(text), topics_in(text))
