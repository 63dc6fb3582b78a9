"""A session's timeline: each of the owner's turns, with what came of it."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import filterfalse, groupby
from typing import Literal, NamedTuple

from reflect_build.accounts.account import Account
from reflect_build.accounts.attention import Status
from reflect_build.accounts.calls import continues_a_patch, found_nothing
from reflect_build.accounts.waste.rows import Place
from reflect_build.records.session import Call, Compaction, Reply, Session, Turn
from reflect_build.site.addresses import file_name
from reflect_build.site.overviews.learned import Learned
from reflect_build.site.theme.markup import unmarked
from reflect_build.text.patterns.lazy import regex

MOST_UNFOLDED = 20
_TERSE = 24  # characters
_QUESTION = regex(r"(?m)(?:^|(?<=[.!?] ))((?:(?![.!?] ).){1,400}\?)(?!\S)")
# A lone failure is in its turn's count of calls, and the prefix belongs to no one turn.
_NOT_EPISODES = (
    *("failed call", "denial", "repeated read", "large output"),
    *("rule file", "tool listing", "fixed prefix", "none"),
)


class Note(NamedTuple):
    kind: Literal["commit", "finding", "waste", "compaction", "guidance"]
    place: Place
    text: str
    figure: str = ""
    page: str = ""  # of the wiki, for a finding


class Stop(NamedTuple):
    turn: Turn | None  # None: what came before the first turn
    calls: list[Call]
    notes: list[Note]
    answers: str = ""  # the agent's question, for a turn too short to stand alone
    spent: Mapping[Status, float] = {}  # seconds, until the next turn

    @property
    def tools(self) -> list[tuple[str, int]]:
        return Counter(call.tool for call in self.calls).most_common()

    @property
    def failed(self) -> int:
        return sum(call.failed and not found_nothing(call) for call in self.calls)


class Stretch(NamedTuple):
    stops: list[Stop]
    is_folded: bool

    @property
    def calls(self) -> int:
        return sum(len(stop.calls) for stop in self.stops)


def stretches_of(stops: list[Stop]) -> list[Stretch]:
    """A long timeline folds its runs of uneventful turns, but not its opening or its end."""

    def is_uneventful(index: int) -> bool:
        return len(stops) > MOST_UNFOLDED and 2 < index < len(stops) - 1 and not stops[index].notes

    runs = groupby(range(len(stops)), is_uneventful)
    found = ((quiet, [stops[index] for index in run]) for quiet, run in runs)
    return [Stretch(run, quiet and len(run) > 1) for quiet, run in found]


def timeline_of(account: Account, learned: Iterable[Learned]) -> list[Stop]:
    session = account.session
    turns = session.turns
    lines = [turn.line for turn in turns]
    # Each turn's last reply, which the next turn follows.
    replies = {bisect_right(lines, reply.line): reply.text for reply in session.main.only(Reply)}
    spent: list[dict[Status, float]] = [defaultdict(float) for _ in range(len(turns) + 1)]
    for segment in account.attention.segments if account.attention else ():
        if segment.ends:
            spent[bisect_left(lines, segment.ends)][segment.status] += segment.seconds
    stops = [Stop(None, [], [], spent=spent[0])]
    stops += [
        Stop(turn, [], [], _answered(turn, replies.get(n, "")), spent[n + 1])
        for n, turn in enumerate(turns)
    ]
    for call in filterfalse(continues_a_patch, session.main.only(Call)):
        stops[bisect_right(lines, call.line)].calls.append(call)
    main, starts = file_name(session.main.path), _agent_starts(session)

    def line_of(note: Note) -> int:
        name = file_name(note.place.path)
        return note.place.line if name == main else starts.get(name, 0)

    for note in sorted(_notes(account, learned), key=line_of):
        stops[bisect_right(lines, line_of(note))].notes.append(note)
    return [stop for stop in stops if stop.turn or stop.calls or stop.notes]


def _answered(turn: Turn, reply: str) -> str:
    if len(turn.text) > _TERSE or turn.kind not in ("prompt", "answer"):
        return ""
    asked = _QUESTION.findall(unmarked(turn.question or reply))
    return asked[-1].strip(" #>-") if asked else ""


def _agent_starts(session: Session) -> dict[str, int]:
    """For each sub-agent's file, the line of the turn during which it started."""
    timed = sorted((turn.at, turn.line) for turn in session.turns if turn.at)
    starts = {}
    for thread in session.threads:
        began = next((event.at for event in thread.events if event.at), None)
        if began and (earlier := bisect_right(timed, began, key=lambda pair: pair[0])):
            starts[file_name(thread.path)] = timed[earlier - 1][1]
    return starts


def _notes(account: Account, learned: Iterable[Learned]) -> Iterator[Note]:
    session = account.session
    for each in learned:
        source = next(s for s in each.finding.sources if s.session == session.id)
        place = Place(source.file, source.line)
        yield Note("finding", place, each.claim, page=each.finding.page)
    for firing in account.guidance:
        if firing.was_shown and firing.line:
            place = Place(session.main.path, firing.line)
            lesson = firing.event.lesson
            yield Note("guidance", place, lesson.body if lesson else firing.event.way, firing.join)
    for commit in account.activity.commits:
        yield Note("commit", Place(commit.path, commit.line), commit.subject, commit.hash[:7])
    for row in account.waste:
        if row.cause not in _NOT_EPISODES and row.evidence:
            yield Note("waste", row.evidence[0], row.item, row.figure)
    for event in session.main.only(Compaction):
        size = f"from {event.tokens_before:,} tokens" if event.tokens_before else ""
        place = Place(session.main.path, event.line)
        yield Note("compaction", place, "The conversation was compacted", size)
