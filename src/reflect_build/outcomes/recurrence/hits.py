"""Where in a session a signature was hit."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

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
from reflect_build.outcomes.recurrence.programs import could_run_anything, name_of
from reflect_build.records.fixes import Signature
from reflect_build.text.shell import invocations
from reflect_build.text.words import overlap_of

RESTATED_FROM = 0.8
Found = tuple[Mark, str]  # with the words that matched
Finder = Callable[[Marks], Iterator[Found]]
_SHORT_FLAGS = re.compile(r"-[A-Za-z]{1,3}")


def finder(signature: Signature) -> Finder:
    if signature.kind == "error":
        return _errors(signature.text, signature.scopes)
    return (_commands if signature.kind == "command" else _corrections)(signature.text)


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
    terms, broken = key_terms(point), _commands(command_ruled_out(point))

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


def _commands(text: str) -> Finder:
    wanted = next((each.words for each in invocations(text)), ())

    def find(marks: Marks) -> Iterator[Found]:
        for mark in marks.commands if wanted and name_of(wanted[0]) in marks.used else ():
            if _is_a_run_of(wanted, (mark.text or mark.quote).split()):
                yield mark, mark.quote

    return find


def _is_a_run_of(wanted: Sequence[str], ran: Sequence[str]) -> bool:
    """The same program and subcommand, with the other arguments in any order."""
    if len(wanted) == 1:
        # A rule against a program alone is about its spelling, as in "python3, not python".
        return ran[0].removeprefix("./") == wanted[0].removeprefix("./")
    if (name_of(ran[0]) or ran[0]) != (name_of(wanted[0]) or wanted[0]):
        return False
    if wanted[1].isalpha() and wanted[1] not in _possible_subcommands(ran):
        return False
    given = {part for word in ran[1:] for part in (word, word.partition("=")[0], *_flags(word))}
    return all(word in given or given.issuperset(_flags(word)) for word in wanted[1:])


def _possible_subcommands(words: Sequence[str]) -> Iterator[str]:
    """A word after an option may be its value, as in `git -C shop push`."""
    for previous, word in pairwise(words):
        yield word
        if not (word.startswith("-") or previous.startswith("-")):
            return


def _flags(word: str) -> list[str]:
    return [f"-{letter}" for letter in word[1:]] if _SHORT_FLAGS.fullmatch(word) else [word]
