"""What a shell command really ran, and whether that is the command which a rule forbids."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, pairwise
from typing import NamedTuple

from reflect_build.outcomes.recurrence.programs import name_of

_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*\""""
_TOKEN = re.compile(rf"""(?s)\\\n|#[^\n]*|(?:{_QUOTED}|\\[^\n]|[<>]&|[^\s;&|()`\\])+|[;&|()`\n]""")
_BREAKS = frozenset(";&|()`\n")
_SYNTAX = re.compile(r"(?s)\w+=.*|if|then|elif|else|fi|while|until|do|done|[!{}]")
_WRAPPERS = frozenset({"sudo", "env", "time", "timeout", "nohup", "exec", "xargs", "nice"})
_SHELLS = frozenset({"sh", "bash", "zsh"})
_SHORT_FLAGS = re.compile(r"-[A-Za-z]{1,3}")


class Invocation(NamedTuple):
    words: tuple[str, ...]  # without their quotes; quoted prose is only `_`
    typed: str


def invocations(command: str) -> Iterator[Invocation]:
    """`sudo rm x` gives itself and `rm x`, since a rule can be about either."""
    # What follows a here-document's opening line is data.
    command = re.sub(r"(?s)(<<[^\n]*)\n.*", r"\1", command) + "\n"
    step: list[re.Match[str]] = []
    for token in _TOKEN.finditer(command):
        if token[0] in _BREAKS:
            if step:
                words = [re.sub(_QUOTED, lambda quoted: quoted[0][1:-1], word[0]) for word in step]
                yield from _unwrapped(words, command[step[0].start() : step[-1].end()])
            step = []
        elif not token[0].startswith(("#", "\\\n")):
            step.append(token)


def _unwrapped(words: list[str], typed: str) -> Iterator[Invocation]:
    while words := list(dropwhile(_SYNTAX.fullmatch, words)):
        yield Invocation(tuple(word if len(word.split()) == 1 else "_" for word in words), typed)
        if name_of(words[0]) in _SHELLS:
            scripts = (script for flag, script in pairwise(words) if flag in ("-c", "-lc"))
            yield from (each._replace(typed=typed) for each in invocations(next(scripts, "")))
        rest = words[1:] if words[0] in _WRAPPERS else []
        words = list(dropwhile(lambda word: re.match(r"[-\d]", word), rest))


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
