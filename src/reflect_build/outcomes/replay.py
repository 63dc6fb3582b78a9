"""What a guard would have stopped, had it been there all along."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product

from msgspec import Struct

from reflect_build.delivery.guards import Guard
from reflect_build.outcomes.recurrence.hits import occasions
from reflect_build.outcomes.recurrence.marks import Marks
from reflect_build.outcomes.recurrence.patterns import Occurrence, occurrence
from reflect_build.records.fixes import Signature
from reflect_build.text.plain import count_of

Guarded = tuple[Occurrence, bool]  # a call, and whether it would be refused


class Replay(Struct, frozen=True):
    stopped: tuple[Occurrence, ...]  # newest first
    passed: tuple[Occurrence, ...]  # calls that a `before` guard is about, and would let through
    sessions: int  # that were read

    def __str__(self) -> str:
        read = count_of(self.sessions, "session")
        if not (self.stopped or self.passed):
            return f"would have stopped nothing in the {read} read"
        calls = count_of(len(self.stopped) + len(self.passed), "call")
        share = f"{len(self.stopped)} of {calls}" if self.passed else calls
        return f"would have stopped {share} in the {read} read"


def _calls_in(signature: str, marks: Marks) -> Iterator[Guarded]:
    return ((occurrence(marks, mark), no) for mark, no in occasions(Guard(signature), marks))


def replay(
    signatures: Iterable[Signature],
    sessions: Sequence[Marks],
    calls_in: Callable[[str, Marks], Iterable[Guarded]] = _calls_in,
) -> Replay:
    calls: dict[bool, dict[tuple[str, int], Occurrence]] = {True: {}, False: {}}
    in_order = sorted(sessions, key=lambda m: m.started.timestamp() if m.started else 0)
    for marks, signature in product(in_order, map(str, signatures)):
        for turn, is_stopped in calls_in(signature, marks):
            calls[is_stopped].setdefault((turn.path, turn.line), turn)
    passed = [each for place, each in calls[False].items() if place not in calls[True]]
    return Replay(tuple(calls[True].values())[::-1], tuple(passed)[::-1], len(sessions))
