"""What a shell command runs. `shlex` loses line breaks, and fails on an unclosed quote."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from reflect_build.text.patterns.lazy import regex

MOST_NESTING = 20
_CODE = regex(
    r"""(?sx) (?P<gap>[^\S\n]+ | \\\r?\n | (?<![^\s;&|(])\#[^\n]*)
    | \$?\(\((?:[^()]|\([^()]*\))*\)\) | (?<==)\([^()]*\)  # arithmetic, and an array
    | (?P<open>["`] | [$<>]\() | (?P<stop>\|[|&]? | &(?!>) | [;()\n])
    | <<< | <<-?(?=[ \t]*(?P<here>'[^'\n]+' | "[^"\n]+" | [^\s;&|()<>]+))
    | \$'(?:[^'\\]|\\.)*'? | '[^']*'? | \\. | [<>][&|] | [^\s;&|()<>`\\'"$]+ | ."""
)
_STRING = regex(r'(?s)(?P<open>`|\$\((?!\())|\\.|[^"$`\\]+|.')
_QUOTING = regex(r"""(?s)\$?'([^']*)'?|"((?:[^"\\]|\\.)*)"?|\\(\W)|^\\""")
_SYNTAX = regex(r"(?s)\w+=.*|if|then|elif|else|fi|while|until|do|done|[!{}]")
_WRAPPERS = {"sudo", "env", "time", "timeout", "nohup", "exec", "xargs", "nice", "command"}
_SHELLS = {"sh", "bash", "zsh"}


class Invocation(NamedTuple):
    words: tuple[str, ...]  # without their quotes; quoted prose is only `_`
    spelt: tuple[str, ...]  # the same words as they were typed
    typed: str  # the whole step that it is part of
    wrapper: str  # such as `sudo`, if that started it
    is_piped: bool  # its input is the output of the step before
    subshells: tuple[int, ...]  # where each `(` around it opens


@lru_cache(maxsize=1 << 11)  # each call is asked several questions
def invocations(command: str) -> tuple[Invocation, ...]:
    """`sudo rm x` gives itself and `rm x`, since a rule can be about either.

    What `$(…)` runs comes last, since it only serves the rest.
    """
    steps = sorted(_steps(command), key=lambda step: step.closer != "")
    return tuple(each for step in steps if step.spans for each in _unwrapped(step, command))


class _Step(NamedTuple):
    spans: list[list[int]]  # where each word starts and ends
    closer: str = ""  # what ends the string or substitution that it is in
    is_piped: bool = False
    subshells: tuple[int, ...] = ()


def _steps(command: str) -> Iterator[_Step]:
    step, at = _Step([]), 0
    around: list[_Step] = []
    documents: list[str] = []  # a pattern for the line that ends each
    while piece := (_STRING if step.closer == '"' else _CODE).match(command, at):
        (start, at), text, kind = piece.span(), piece[0], piece.lastgroup
        if text == step.closer:
            yield step
            step = around.pop()
            for span in step.spans[-1:]:
                span[1] = at
        elif kind == "stop":
            yield step
            is_piped = text in ("|", "|&") or (step.is_piped and not step.spans)
            inside = {"(": (*step.subshells, at), ")": step.subshells[:-1]}.get(
                text, step.subshells
            )
            step = _Step([], step.closer, is_piped, inside[:MOST_NESTING])
            if text == "\n":
                at, documents = _after_documents(command, at, documents), []
        elif kind != "gap":
            if step.spans and step.spans[-1][1] == start:
                step.spans[-1][1] = at
            elif step.closer != '"':
                step.spans.append([start, at])
            if kind == "here":
                indent = r"\t*" if text.endswith("-") else ""
                documents.append(indent + re.escape(_unquoted(piece["here"])))
            elif kind == "open" and len(around) < MOST_NESTING:
                around.append(step)
                step = _Step([], text[-1].replace("(", ")"), False, (*step.subshells, at))
    yield from (*around, step)


def _after_documents(command: str, at: int, ends: list[str]) -> int:
    """A here-document is data, as far as the line that ends it."""
    for end in ends:
        last = re.compile(rf"(?m)^{end}(?=\)|\r?$)").search(command, at)
        at = last.end() if last else len(command)
    return at


def _unquoted(word: str) -> str:
    if not ("'" in word or '"' in word or "\\" in word):
        return word
    return _QUOTING.sub(lambda m: m[1] or m[3] or re.sub(r'\\([$`"\\])', r"\1", m[2] or ""), word)


def _unwrapped(step: _Step, command: str) -> Iterator[Invocation]:
    spelt = tuple(command[start:end] for start, end in step.spans)
    words = [*map(_unquoted, spelt)]
    short = tuple(word if len(word.split()) == 1 else "_" for word in words)
    typed, wrapper = command[step.spans[0][0] : step.spans[-1][1]], ""
    for n, word in enumerate(words):
        is_option = wrapper and (re.match(r"[-\d]", word) or words[n - 1] in ("-u", "-I"))
        if is_option or _SYNTAX.fullmatch(word):
            continue
        yield Invocation(short[n:], spelt[n:], typed, wrapper, step.is_piped, step.subshells)
        if word.rpartition("/")[2] in _SHELLS:
            scripts = (
                text for flag, text in pairwise(words[n:]) if re.fullmatch(r"-[a-z]*c", flag)
            )
            inside = (*step.subshells, step.spans[n][0])
            for each in invocations(next(scripts, "")):
                yield each._replace(typed=typed, subshells=inside + each.subshells)
        if word not in _WRAPPERS or words[n : n + 2] == ["command", "-v"]:
            return
        wrapper = word
