"""A call that edits a file, as the lines that it removes and adds."""

import difflib
import json
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from reflect_build.records.session import Call

Change = Literal["added", "removed", "same", "break"]
_CHANGES: dict[str, Change] = {"+": "added", "-": "removed", " ": "same", "": "same"}
_PATCH_FRAME = ("*** Begin Patch", "*** End Patch")


class Diff(NamedTuple):
    lines: list[tuple[Change, str]]  # each keeps its sign, so that colour is not needed
    arguments: tuple[str, ...]  # those of the call that it shows
    added: int
    removed: int


def diff_of(call: Call) -> Diff | None:
    given = call.arguments
    if call.action != "edit":
        return None
    if "old_string" in given and "new_string" in given:
        return _diff(list(_replacement(given)), "old_string", "new_string")
    if "edits" in given and (edits := _edits(given["edits"])):
        return _diff([line for edit in edits for line in ("@@", *_replacement(edit))][1:], "edits")
    if "content" in given:
        return _diff([f"+{line}" for line in given["content"].splitlines()], "content")
    if given.get("input", "").startswith(_PATCH_FRAME):
        patch = given["input"].splitlines()
        return _diff([line for line in patch if line not in _PATCH_FRAME], "input")
    return None


def _replacement(edit: Mapping[str, str]) -> Iterator[str]:
    old, new = edit["old_string"].splitlines(), edit["new_string"].splitlines()
    # Its line numbers would count from the excerpt, not from the file.
    for line in list(difflib.unified_diff(old, new, lineterm=""))[3:]:
        yield "@@" if line.startswith("@@") else line


def _edits(text: str) -> list[dict[str, str]]:
    """None can be read if the list was long enough to be clipped."""
    try:
        return [
            {side: str(edit[side]) for side in ("old_string", "new_string")}
            for edit in json.loads(text)
        ]
    except (ValueError, KeyError, TypeError, RecursionError):
        return []


def _diff(texts: list[str], *arguments: str) -> Diff:
    lines = [(_CHANGES.get(text[:1], "break"), text) for text in texts]
    changes = [change for change, _ in lines]
    return Diff(lines, arguments, changes.count("added"), changes.count("removed"))
