"""Where in a session a signature was hit."""

import re
from collections.abc import Callable, Iterator, Sequence

from reflect_build.delivery.guards import Guard, Step
from reflect_build.outcomes.recurrence.corrections import (
    ONLY_MENTIONED,
    command_ruled_out,
    complains_of_breaking,
    key_terms,
    point_of,
    say_the_same,
)
from reflect_build.outcomes.recurrence.errors import identity, normalised, particulars
from reflect_build.outcomes.recurrence.marks import Mark, Marks
from reflect_build.outcomes.recurrence.programs import could_run_anything
from reflect_build.records.fixes import Signature
from reflect_build.text.words import overlap_of

RESTATED_FROM = 0.8
Found = tuple[Mark, str]  # with the words that matched
Finder = Callable[[Marks], Iterator[Found]]


def finder(signature: Signature) -> Finder:
    if signature.kind == "error":
        return _errors(signature.text, signature.scopes)
    return _corrections(signature.text) if signature.kind == "correction" else _breaches(signature)


def _errors(text: str, scopes: Sequence[str]) -> Finder:
    general = normalised(text).rstrip(".")
    # A closing path may be left off, but "cannot find module <path>" is not about a package.
    ending = r"(?=[ :]*(?:<path>|\.|$))" if general.endswith("<path>") else r"(?!\w)"
    words = re.compile(rf"(?<![\w-]){re.escape(identity(general))}{ending}")
    named = particulars(text)

    def find(marks: Marks) -> Iterator[Found]:
        for mark in (*marks.errors, *marks.masked):
            ran = (mark.scope, *mark.programs)
            if not scopes or any(name in scopes or could_run_anything(name) for name in ran):
                printed = (raw for line, raw in mark.lines if words.search(line))
                if quote := next((raw for raw in printed if all(n in raw for n in named)), ""):
                    yield mark, quote

    return find


def _corrections(text: str) -> Finder:
    point = point_of(text)
    terms, broken = key_terms(point), _breaches(Signature("command", command_ruled_out(point)))

    def repeats(mark: Mark) -> bool:
        theirs = key_terms(said := mark.text or mark.quote)
        is_meant = not (said.endswith("?") or ONLY_MENTIONED.search(said))
        is_restated = is_meant and overlap_of(terms, theirs) >= RESTATED_FROM
        if (mark.text or is_restated) and say_the_same(point, said, terms, theirs):
            return True
        return complains_of_breaking(point, mark.quote)

    def find(marks: Marks) -> Iterator[Found]:
        remarks = marks.remarks if terms & marks.subjects else ()
        # A rule that the agent broke did not hold, even if the owner let it pass.
        yield from [(mark, mark.quote) for mark in remarks if repeats(mark)] or broken(marks)

    return find


def _breaches(signature: Signature) -> Finder:
    guard = Guard(str(signature))
    return lambda marks: ((mark, mark.quote) for mark, broke in occasions(guard, marks) if broke)


def job_at_risk(signature: Signature) -> str:
    """`git push` for `git push --force`: a session that never ran it could not have hit that."""
    if signature.kind == "before":
        return signature.text.split(": ")[0]
    program, *rest = signature.text.split()
    return f"{program} {rest[0]}" if len(rest) > 1 and rest[0].isalpha() else program


def occasions(guard: Guard, marks: Marks, owes: bool = False) -> Iterator[tuple[Mark, bool]]:
    """Each step that the guard is about, and whether it would have been refused."""
    for mark in marks.steps if not guard.program or guard.program in marks.used else ():
        words = () if mark.scope == "edit" else (mark.text or mark.quote).split()
        step = Step(words, mark.quote, mark.written)
        if guard.is_about(step):
            yield mark, guard.refuses(step, owes)
        owes = owes if mark.was_rejected else guard.owes_after_step(step, owes)
