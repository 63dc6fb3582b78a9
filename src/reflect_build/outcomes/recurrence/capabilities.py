"""Capability gaps: a program that keeps being missed, or a procedure that keeps being retyped."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from reflect_build.outcomes.recurrence.marks import Marks
from reflect_build.outcomes.recurrence.patterns import MADE_AT, Occurrence, Pattern, occurrence
from reflect_build.records.stores import SkillGap

_MISSING = ": command not found"


class Gap(Struct, frozen=True):
    what: str
    encounters: int
    remedy: str
    occurrences: tuple[Occurrence, ...] = ()


def capability_gaps(
    sessions: Sequence[Marks], patterns: Sequence[Pattern], stored: Sequence[SkillGap]
) -> list[Gap]:
    found = [*_missing_programs(patterns), *_procedures(sessions)]
    found += (
        Gap(gap.procedure, gap.encounters, f"Make a skill of “{gap.procedure}”")
        for gap in stored
        if gap.encounters >= MADE_AT and gap.value != "low" and gap.status != "forged"
    )
    return sorted(found, key=lambda gap: (-gap.encounters, gap.what))


def _missing_programs(patterns: Sequence[Pattern]) -> Iterator[Gap]:
    for pattern in patterns:
        if pattern.kind == "error" and pattern.signature.endswith(_MISSING):
            program = pattern.signature.removesuffix(_MISSING).rpartition(" ")[2]
            remedy = f"Install {program}, or write down what to use instead"
            yield Gap(pattern.signature, pattern.sessions or 0, remedy, pattern.occurrences)


def _procedures(sessions: Sequence[Marks]) -> Iterator[Gap]:
    """The same jobs in another order are one procedure."""
    typed: dict[frozenset[str], dict[str, tuple[str, Occurrence]]] = defaultdict(dict)
    for marks in sessions:
        for mark in marks.procedures:
            by_session = typed[frozenset(mark.text.split(" → "))]
            by_session.setdefault(marks.session, (mark.text, occurrence(marks, mark)))
    for by_session in typed.values():
        if len(by_session) >= MADE_AT:
            procedure = min(text for text, _ in by_session.values())
            occasions = tuple(occasion for _, occasion in by_session.values())
            yield Gap(
                procedure, len(occasions), f"Make one script or skill of {procedure}", occasions
            )
