"""Capability gaps: a program that keeps being missed, or a procedure that keeps being retyped."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from reflect_build.accounts.recurrence.marks import Marks
from reflect_build.accounts.recurrence.patterns import MADE_AT, Occurrence, Pattern, occurrence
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
    typed = defaultdict(list)
    for marks in sessions:
        for mark in marks.procedures:
            typed[mark.text].append(occurrence(marks, mark))
    for procedure, occasions in typed.items():
        if len(occasions) >= MADE_AT:
            remedy = f"Make one script or skill of {procedure}"
            yield Gap(procedure, len(occasions), remedy, tuple(occasions))
