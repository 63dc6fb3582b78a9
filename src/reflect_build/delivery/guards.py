"""What a guard refuses. The hook and the replay of history both ask here, so they agree."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from reflect_build.text.commands import is_a_run_of, name_of, programs_of
from reflect_build.text.globs import is_covered, patterns_in
from reflect_build.text.shell import Invocation, invocations

_REDIRECTION = re.compile(r"""[^'"\\$`<>]*>[>|]?(?![&(])(.*)""")
_IN_PLACE = re.compile(r"-[a-zA-Z]{0,3}i(?:\..*|e)?|--in-place.*")
_CHANGE_ALL = frozenset({"rm", "mv", "tee", "touch", "truncate"})
# What others write is a log or a build, after which no check is due again.
_EDITORS = frozenset({"sed", "perl", "cat", "tee"})
_name = cache(name_of)


class Act(NamedTuple):
    """One tool call."""

    command: str = ""
    edited: tuple[str, ...] = ()
    root: str = ""  # of the project, to place absolute paths
    cwd: str = ""  # if it is not the root


class Step(NamedTuple):
    words: Sequence[str]  # none for an edit
    typed: str
    written: tuple[str, ...]  # relative to the project


def steps_in(act: Act) -> Iterator[Step]:
    folder = _joined(act.root, act.cwd)
    for path in _inside(act.edited, folder, act.root):
        yield Step((), path, (path,))
    folders: dict[tuple[int, ...], str] = {(): folder}  # a `cd` ends with its subshell
    for each in invocations(act.command):
        folder = folders[max(at for at in folders if at == each.subshells[: len(at)])]
        yield Step(each.words, each.typed, _inside([*_written_by(each)], folder, act.root))
        if each.words[0] == "cd":
            folders[each.subshells] = _joined(folder, ("~", *each.spelt[1:])[-1].strip("'\""))


class Guard:
    """Of a signature as `Signature` prints it. `owes`: an edit has been made since the check."""

    def __init__(self, signature: str) -> None:
        head, _, text = signature.partition(": ")
        self._kind, _, guarded = head.partition(" ")
        self._paths = patterns_in(text) if self._kind == "edit" else []
        self._checks = [*map(_words, text.split(" or "))] if self._kind == "before" else []
        self._command = _words({"command": text, "before": guarded}.get(self._kind, ""))
        self.program = name_of(self._command[0]) if self._command else ""

    def is_about(self, step: Step) -> bool:
        if self._paths:
            return any(map(self._protects, step.written))
        if self._checks:
            return _does(self._command, step.words)
        return bool(self._command and step.words) and is_a_run_of(self._command, step.words)

    def _protects(self, path: str) -> bool:
        """The last pattern that matches decides, and `!` makes an exception."""
        matching = (each for each in self._paths[::-1] if is_covered(path, each.removeprefix("!")))
        return not next(matching, "!").startswith("!")

    def refuses(self, step: Step, owes: bool) -> bool:
        return (owes or not self._checks) and self.is_about(step)

    def owes_after_step(self, step: Step, owes: bool) -> bool:
        if not self._checks or any(_does(check, step.words) for check in self._checks):
            return False
        return owes or (bool(step.written) and (not step.words or step.words[0] in _EDITORS))


def _words(command: str) -> Sequence[str]:
    return next((each.words for each in invocations(command)), ())


def _does(job: Sequence[str], ran: Sequence[str]) -> bool:
    """However it was started: `uv run pytest` is `pytest`, and `make test-all` is `make test*`."""
    if not (job and ran):
        return False
    if _name(job[0]) not in " ".join(ran).lower():  # most steps, and history has many
        return False
    job = [next((word for word in ran if fnmatchcase(word, each)), each) for each in job]
    program = name_of(job[0])
    if program not in programs_of(ran):
        return is_a_run_of(job, ran)
    start = [*map(name_of, ran)].index(program)
    return len(job) == 1 or is_a_run_of(job, ran[start:])


def _written_by(step: Invocation) -> Iterator[str]:
    """The usual ways round an edit tool. What a script writes cannot be known."""
    arguments: list[str] = []
    given = iter(zip(step.words, step.spelt, strict=True))
    for word, spelt in given:
        if redirection := _REDIRECTION.fullmatch(spelt):
            yield (redirection[1] or next(given, ("", ""))[1]).strip("'\"")
        elif "<" not in word and ">" not in word:
            arguments.append(spelt.strip("'\"") if word == "_" else word)
    program, *rest = arguments or [""]
    if program == "git" and rest[:1] in (["rm"], ["mv"]) and "--cached" not in rest:
        program, *rest = rest
    files = [word for word in rest if word and not word.startswith("-")]
    if program in _CHANGE_ALL:
        yield from files
    elif program == "cp":
        yield from files[-1:]
    elif program in ("sed", "perl") and any(map(_IN_PLACE.fullmatch, rest)):
        yield from files[1:]


def _joined(folder: str, path: str) -> str:
    path = _slashed(path).removeprefix("$PWD/")
    is_absolute = re.match(r"[~$]|[A-Za-z]:/", path)
    return posixpath.normpath(path if is_absolute else posixpath.join(_slashed(folder), path))


def _slashed(path: str) -> str:
    return path.replace("\\", "/")


def _inside(paths: Sequence[str], folder: str, root: str) -> tuple[str, ...]:
    top = _slashed(root).rstrip("/") + "/" if root else ""
    whole = (_joined(folder, path) for path in paths if path)
    within = (path.removeprefix(top) for path in whole if path.startswith(top))
    return tuple(path for path in within if not re.match(r"[/~$]|\.\./|[A-Za-z]:/", path))
