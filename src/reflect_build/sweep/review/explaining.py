"""What helps to decide on an item: the exchange around its quote, and what it would write."""

from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.records.findings import Candidate, Evidence, Plan, Speaker
from reflect_build.records.problems import ReflectError
from reflect_build.records.session import Call, Event, Reply, Session, Turn
from reflect_build.sessions.history import History, digest_name
from reflect_build.sessions.library import read_library
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.review.approval import Rehearsal
from reflect_build.text.plain import one_line, shorten
from reflect_build.wiki.vault import Wiki

BEFORE, AFTER = 2, 2


class Said(Struct, frozen=True):
    line: int
    speaker: Speaker
    text: str

    def near(self, evidence: Evidence, room: int = 200) -> str:
        """A long message is cut, to the part that holds the quote if it is the one quoted."""
        if self.line != evidence.line:
            return shorten(self.text, room)
        text, quote = one_line(self.text), one_line(evidence.quote).strip("… ")
        at, side = max(text.find(quote), 0), room * 4 // 5
        start = min(max(text.find(" ", at - side), 0), at) if at > side else 0
        return "…" * bool(start) + shorten(text[start:], len(quote) + 2 * side)


class Effect(Struct, frozen=True):
    """Of approving one item alone."""

    diff: str = ""
    obstacle: str = ""  # why `apply` would refuse it


def effects_of(
    settings: Settings, plan: Plan, wiki: Wiki, items: Iterable[Candidate], diffed: Container[str]
) -> dict[str, Effect]:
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
    threads = (t for t in session.threads if t.path == evidence.path)
    # The owner's reason for a rejection shares its line with the result that quotes it.
    said = {each.line: each for t in threads for event in t.events for each in _said_in(event)}
    if said:  # a hook's output, for one, is no event of the conversation
        said.setdefault(evidence.line, Said(evidence.line, evidence.speaker, evidence.quote))
    before = sorted(line for line in said if line < evidence.line)[-BEFORE:]
    after = sorted(line for line in said if line >= evidence.line)[: AFTER + 1]
    return [said[line] for line in (*before, *after)]


def _said_in(event: Event) -> Iterator[Said]:
    if isinstance(event, Turn):
        asked = f"(asked “{event.question}”) " if event.question else ""
        yield Said(event.line, "owner", "(taken back) " * event.taken_back + asked + event.text)
    elif isinstance(event, Reply):
        yield Said(event.line, "agent", event.text)
    elif isinstance(event, Call):
        yield Said(event.line, "agent", f"{event.tool}: {event.target}")
        if result := event.result:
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
