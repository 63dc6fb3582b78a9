"""Whether a command that ran is the one which a rule forbids."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from reflect_build.outcomes.recurrence.programs import name_of

_SHORT_FLAGS = re.compile(r"-[A-Za-z]{1,3}")


def is_a_run_of(wanted: Sequence[str], ran: Sequence[str]) -> bool:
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
