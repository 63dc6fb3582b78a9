"""The markers that git leaves in a file that it could not merge."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from reflect_build.records.problems import ReflectError
from reflect_build.system.git import git_output
from reflect_build.text.encoding import text_of
from reflect_build.text.patterns.lazy import regex

_MARKER = regex(r"\ufeff?(<{7,}|\|{7,}|>{7,})(?: .*)?\r?|(={7,})\r?")
_STRAY_END = regex(r">{7} [^\s>]")
_FENCE = regex(r"\s*(?:[-*+] +|\d+[.)] +)?(`{3,}(?!.*`)|~{3,})(.*)")
IN_CONFLICT = "A merge conflict is not shown"
RESOLVE = "Run `reflect-build check --repair`, or resolve it by hand."


class Conflict(NamedTuple):
    markers: str  # the first character of each: `<=>` or `<|=>`, unless it was half resolved
    lines: tuple[int, ...]  # of each, from 1


def conflicts_in(text: str, file: Path) -> list[Conflict]:
    if "<<<<<<<" not in text and ">>>>>>>" not in text:
        return []
    return list(_conflicts(text.split("\n"), file))


def without_conflicts(text: str, conflicts: list[Conflict]) -> str:
    """Line numbers hold, and a heading keeps what follows from joining what went before."""
    lines = text.split("\n")
    for first, last in ((each.lines[0], each.lines[-1]) for each in conflicts):
        lines[first - 1 : last] = [f"###### {IN_CONFLICT}", *[""] * (last - first)]
    return "\n".join(lines)


def sides_of(text: str, conflicts: list[Conflict]) -> tuple[str, str]:
    """The whole file as it would be if one side, or the other, were taken."""
    ours, theirs = text.split("\n"), text.split("\n")
    for opening, *middle, closing in (each.lines for each in reversed(conflicts)):
        ours[opening - 1 : closing] = ours[opening : middle[0] - 1]
        theirs[opening - 1 : closing] = theirs[middle[-1] : closing - 1]
    return "\n".join(ours), "\n".join(theirs)


def before_merge(file: Path, stage: int) -> str:
    """While git holds the file as unmerged: its common ancestor (1), ours (2) or theirs (3)."""
    return git_output(file.parent, "show", f":{stage}:./{file.name}").replace("\r\n", "\n")


def refuse_conflict(content: bytes | None, file: Path) -> None:
    if found := conflicts_in(text_of(content or b"", "replace"), file):
        cause = f"has a merge conflict at line {found[0].lines[0]}"
        raise ReflectError(cause, f"Nothing was written. {RESOLVE}", file)


def _conflicts(lines: list[str], file: Path) -> Iterator[Conflict]:
    fence, done = "", 0
    for number, line in enumerate(lines, 1):
        if number > done and (conflict := _starting_at(lines, number)):
            shown = "\n".join(each.rstrip("\r") for each in lines[number - 1 : conflict.lines[-1]])
            if not fence or _made_by_this_merge(shown, file):
                done = conflict.lines[-1]
                yield conflict
        elif number > done and (marks := _FENCE.match(line)):
            if not fence:
                fence = marks[1]
            elif marks[1].startswith(fence) and not marks[2].strip():
                fence = ""


def _starting_at(lines: list[str], first: int) -> Conflict | None:
    if _STRAY_END.match(lines[first - 1]):
        return Conflict(">", (first,))
    opening = _marker(lines[first - 1])
    if not opening.startswith("<"):
        return None
    markers, numbers = "<", [first]
    for number in range(first + 1, len(lines) + 1):
        if len(marker := _marker(lines[number - 1])) != len(opening):
            continue
        if marker == opening:
            break
        markers += marker[0]
        numbers.append(number)
        if marker[0] == ">":
            break
    # A longer row of brackets on its own is an ornament.
    return Conflict(markers, tuple(numbers)) if len(opening) == 7 or ">" in markers else None


def _marker(line: str) -> str:
    match = _MARKER.fullmatch(line)
    return (match[1] or match[2]) if match else ""


def _made_by_this_merge(shown: str, file: Path) -> bool:
    """Only git can tell a conflict in a code block from an example of one."""
    sides = [before_merge(file, stage) for stage in (2, 3)]
    return all(sides) and not any(shown in side for side in sides)
