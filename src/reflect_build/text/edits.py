"""What a call that edits does to each file, in whichever way its agent spells an edit."""

import difflib
import json
from collections.abc import Iterator, Mapping
from itertools import takewhile

from msgspec import Struct

from reflect_build.text.patterns.lazy import regex

PATCH_OPENING = "*** Begin Patch"
PATCHED_FILE = regex(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)$")
_FILE = regex(r"(?m)^\*\*\* (Add|Update|Delete) File: (.+)\n?(?:\*\*\* Move to: (.+)\n?)?")
_VERBS = {"Add": "Added", "Update": "Changed", "Delete": "Deleted"}
_SIDES = (("old_string", "new_string"), ("oldString", "newString"))
# The arguments whose lines, unlike a patch's, gain their signs here.
UNSIGNED = (*_SIDES[0], *_SIDES[1], "edits", "content", "new_source")
_CONTEXT = 3
_MOST_PAIRS = 4_000_000  # of lines to compare, which takes quadratic time


class FileChange(Struct, frozen=True, omit_defaults=True, gc=False):
    text: str  # its lines, each with its sign
    added: int
    removed: int
    description: str = ""  # which file and what became of it, if a patch says


def changes_in(given: Mapping[str, object]) -> tuple[list[FileChange], tuple[str, ...]]:
    """And the names of the arguments that they were read from."""
    if lines := _replacement(given):
        return [_change(lines)], _SIDES[0]
    if edits := [lines for edit in _listed(given.get("edits")) if (lines := _replacement(edit))]:
        return [_change([line for lines in edits for line in ("@@", *lines)][1:])], ("edits",)
    for name in ("content", "new_source"):
        if isinstance(whole := given.get(name), str):
            return [_change([f"+{line}" for line in _lines(whole)])], (name,)
    for name, patch in given.items():
        if isinstance(patch, str) and (changes := list(changes_in_patch(patch))):
            return changes, (name,)
    return [], ()


def changes_in_patch(patch: str) -> Iterator[FileChange]:
    if patch.startswith("apply_patch '"):  # a shell's word, with its quotes escaped
        patch = patch.replace("'\"'\"'", "'")
    parts = _FILE.split(patch.partition(PATCH_OPENING)[2].partition("\n*** End Patch")[0])
    for verb, file, moved_to, body in zip(*(parts[n::4] for n in (1, 2, 3, 4)), strict=True):
        lines = [line for line in _lines(body) if line != "*** End of File"]
        what = f"Moved {file} to {moved_to}" if moved_to else f"{_VERBS[verb]} {file}"
        yield _change(lines[1:] if lines[:1] == ["@@"] else lines, what)


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _listed(edits: object) -> list[Mapping[str, object]]:
    try:
        edits = json.loads(edits) if isinstance(edits, str) else edits
    except (ValueError, RecursionError):
        return []
    return [edit for edit in edits if isinstance(edit, dict)] if isinstance(edits, list) else []


def _replacement(edit: Mapping[str, object]) -> list[str]:
    for before, after in _SIDES:
        if isinstance(old := edit.get(before), str) and isinstance(new := edit.get(after), str):
            return _compared(_lines(old), _lines(new))
    return []


def _compared(old: list[str], new: list[str]) -> list[str]:
    start = max(0, _alike(old, new) - _CONTEXT)
    end = max(0, _alike(old[start:][::-1], new[start:][::-1]) - 2 * _CONTEXT)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if len(old) * len(new) > _MOST_PAIRS:
        return [*(f"-{line}" for line in old), *(f"+{line}" for line in new)]
    # Its line numbers would count from the excerpt, not from the file.
    lines = list(difflib.unified_diff(old, new, lineterm="", n=_CONTEXT))[3:]
    return ["@@" if line.startswith("@@") else line for line in lines]


def _alike(old: list[str], new: list[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False)))


def _change(lines: list[str], description: str = "") -> FileChange:
    signs = [line[:1] for line in lines]
    return FileChange("\n".join(lines), signs.count("+"), signs.count("-"), description)
