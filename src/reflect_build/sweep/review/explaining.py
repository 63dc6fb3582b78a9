"""What helps to decide on an item: the exchange around its quote, and what it would write."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterator, Sequence
from operator import attrgetter
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.records.findings import Candidate, Evidence, Plan, Speaker
from reflect_build.records.problems import ReflectError
from reflect_build.records.session import Call, Event, Reply, Session, Turn
from reflect_build.sessions.history import History, digest_name
from reflect_build.sessions.library import read_library
from reflect_build.settings.resolve import Settings
from reflect_build.text.plain import one_line, shorten
from reflect_build.wiki.vault import Wiki

BEFORE, AFTER = 2, 2
_LINE = attrgetter("line")


class Said(Struct, frozen=True):
    line: int
    speaker: Speaker
    text: str
    is_quoted: bool = False

    def near(self, evidence: Evidence, room: int = 200) -> str:
        """A long message is cut, to the part that holds the quote if it is the one quoted."""
        if not self.is_quoted:
            return shorten(self.text, room)
        text, quote = one_line(self.text), evidence.words
        at, side = max(text.find(quote), 0), room * 4 // 5
        start = min(max(text.find(" ", at - side), 0), at) if at > side else 0
        return "…" * bool(start) + shorten(text[start:], len(quote) + 2 * side)


class Effect(Struct, frozen=True):
    """Of approving one item alone."""

    diff: str = ""
    obstacle: str = ""  # why `apply` would refuse it


def effects_of(
    settings: Settings, plan: Plan, wiki: Wiki, items: Sequence[Candidate], diffed: Container[str]
) -> dict[str, Effect]:
    if not items:
        return {}
    from reflect_build.sweep.review.approval import Rehearsal  # which loads all that writes

    rehearsal = Rehearsal(settings, plan, wiki)

    def effect(item: Candidate) -> Effect:
        try:
            rehearsal.check(item)
            return Effect(rehearsal.diff(item) if item.id in diffed else "")
        except ReflectError as error:
            name = f"{Path(error.path).name} " if error.path else ""
            return Effect(obstacle=name + error.cause)

    return {item.id: effect(item) for item in items}


def exchange_around(settings: Settings, candidate: Candidate) -> list[Said]:
    """Around its strongest quote. Empty for a log, and for a session that was forgotten."""
    if not candidate.evidence or (evidence := candidate.evidence[0]).holder != "session":
        return []
    session = _session_of(settings, evidence)
    return exchange_in(session, evidence) if session else []


def exchange_in(session: Session, evidence: Evidence) -> list[Said]:
    name = Path(evidence.path).name  # the transcript may have been moved since
    threads = (thread for thread in session.threads if Path(thread.path).name == name)
    events = [event for thread in threads for event in thread.events]
    if not events:
        return []
    # The owner's answer, or reason for a rejection, is repeated by the result on its line.
    answered = {e.line for e in events if isinstance(e, Turn) and e.kind in ("answer", "rejection")}
    said = sorted((each for e in events for each in _said_in(e, answered)), key=_LINE)
    # Gemini CLI and OpenCode put several calls on one line, and a hook's output is no event.
    on_line = range(*(find(said, evidence.line, key=_LINE) for find in (bisect_left, bisect_right)))
    holding = [n for n in on_line if evidence.words in one_line(said[n].text)]
    if holding:
        at = max(holding, key=lambda n: said[n].speaker == evidence.speaker)
        said[at] = replace(said[at], is_quoted=True)
    else:
        at = on_line.stop
        said.insert(at, Said(evidence.line, evidence.speaker, evidence.quote, is_quoted=True))
    return said[max(at - BEFORE, 0) : at + AFTER + 1]


def _said_in(event: Event, answered: Container[int]) -> Iterator[Said]:
    if isinstance(event, Turn):
        asked = f"(asked “{event.question}”) " if event.question else ""
        yield Said(event.line, "owner", "(taken back) " * event.taken_back + asked + event.text)
    elif isinstance(event, Reply):
        yield Said(event.line, "agent", event.text)
    elif isinstance(event, Call):
        yield Said(event.line, "agent", f"{event.tool}: {event.target}".removesuffix(": "))
        to_the_owner = event.action == "ask" or event.outcome == "rejected"
        if (result := event.result) and not (to_the_owner and result.line in answered):
            yield Said(result.line, "tool", result.text or f"({result.outcome})")


def _session_of(settings: Settings, evidence: Evidence) -> Session | None:
    """The digest first: it is what the sweep read, and it outlives the transcript."""
    history = History(settings.history, [], saves=False)  # it may be another project's digest
    for path in settings.history.glob(digest_name("*", evidence.session)):
        if history.header(path) and (session := history.load(path)):
            return session
    if not (transcript := Path(evidence.path)).is_file():
        return None
    return next(iter(read_library(replace(settings, transcripts=(transcript,))).sessions), None)
