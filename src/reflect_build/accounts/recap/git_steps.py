"""The git commands in a shell call, with the folder and the message that each was given."""

import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from reflect_build.records.session import Call
from reflect_build.text.commands import name_of
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.shell import Invocation, invocations

_MESSAGE_FLAG = regex(r"-[a-zA-Z]*m|--message")
_JOINED_MESSAGE = regex(r"(?s)(?:--message=|-[aqs]*m)(.+)")
_DOCUMENT = regex(r"<<-?[ \t]*['\"]?\w+[^\n]*\n\s*([^\n]+)")
_QUOTED = regex(r"""(?s)[$@]?(['"])(.*)\1@?""")  # PowerShell has @'…'@


class GitStep(NamedTuple):
    name: str  # the subcommand
    words: tuple[str, ...]  # that follow it
    folder: str
    subject: str  # of a commit's message; empty if the command does not spell it out

    @property
    def operands(self) -> list[str]:
        """Without options and redirections."""
        kept = (b for a, b in pairwise(("", *self.words)) if not a.endswith((">", "<")))
        return [word for word in kept if not re.match(r"-|\d?[<>]|&", word)]

    def has(self, *flags: str) -> bool:
        """`-am` has `-a`."""
        joined = "".join(word[1:] for word in self.words if re.fullmatch(r"-[A-Za-z]+", word))
        return any(flag in self.words or (len(flag) == 2 and flag[1] in joined) for flag in flags)


def git_steps(call: Call, project: str) -> Iterator[GitStep]:
    given = call.arguments.get("workdir") or call.arguments.get("dir_path") or "."
    folders: dict[tuple[int, ...], str] = {(): _within(project, given)}  # by subshell
    read_to = 0
    for each in invocations(call.target):
        words = each.words
        folder = folders[max((k for k in folders if each.subshells[: len(k)] == k), key=len)]
        if words[0] == "cd" and words[1:]:
            folders[each.subshells] = _within(folder, words[1])
        if name_of(words[0]) != "git":
            continue
        n, own = 1, folder
        while n + 1 < len(words) and words[n].startswith("-"):
            own = _within(own, words[n + 1]) if words[n] == "-C" else own
            n += 2 if words[n] in ("-C", "-c") else 1
        if words[n:]:
            start = max(read_to, call.target.find(each.typed, read_to))
            read_to = start + 1
            subject = _subject(each, call.target, start) if words[n] == "commit" else ""
            yield GitStep(words[n], words[n + 1 :], own, subject)


def _within(folder: str, path: str) -> str:
    return path if path[:1] in "$~" else posixpath.normpath(posixpath.join(folder, path))


def _subject(step: Invocation, command: str, start: int) -> str:
    for before, word in pairwise(step.spelt):
        joined = _JOINED_MESSAGE.fullmatch(word)
        if joined or _MESSAGE_FLAG.fullmatch(before):
            return _first_line(joined[1] if joined else word)
    if "<<" not in step.typed:
        start = _fed_from(step, command[: start + len(step.typed)])
    document = _DOCUMENT.search(command, start)
    return document[1].strip() if document and start >= 0 else ""


def _fed_from(step: Invocation, so_far: str) -> int:
    """Where the here-document opens that went to the message's file, or down the pipe."""
    file = next((b for a, b in pairwise(step.spelt) if a in ("-F", "--file")), None)
    lines = (line for line in so_far.split("\n") if "<<" in line)
    feeding = [line for line in lines if file and (step.typed if file == "-" else file) in line]
    return so_far.rfind(feeding[-1]) if feeding else -1


def _first_line(message: str) -> str:
    if message.startswith('"$(') and (document := _DOCUMENT.search(message)):
        return document[1].strip()
    quoted = _QUOTED.fullmatch(message)
    line = (quoted[2] if quoted else message).strip().partition("\n")[0]
    if message.startswith("$'"):
        return line.partition("\\n")[0]
    if message.startswith("'"):
        return line.replace("'\\''", "'").replace("'\"'\"'", "'")
    is_expanded = re.search(r"(?<!\\)(?:\$[\w({]|`)", line)
    return "" if is_expanded else re.sub(r'\\([$`"\\])', r"\1", line).strip()
