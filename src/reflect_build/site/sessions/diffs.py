"""A call that edits files, as the lines that it removes and adds."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Literal, NamedTuple

from markupsafe import Markup
from msgspec.structs import replace

from reflect_build.records.session import Call
from reflect_build.text.edits import PATCH_OPENING, FileChange, changes_in, changes_in_patch
from reflect_build.text.plain import clipped_parts, with_clip_marks

Change = Literal["added", "removed", "same", "break"]
_CHANGES: dict[str, Change] = {"+": "added", "-": "removed", " ": "same", "": "same"}
_TAGS = {"added": "ins", "removed": "del", "same": "span", "break": "i"}
_CUT = "[… too long to keep whole …]"


class Diff(NamedTuple):
    lines: list[tuple[Change, str]]  # each keeps its sign, so that colour is not needed
    arguments: tuple[str, ...]  # those of the call that it shows
    added: int
    removed: int
    files: int = 1
    is_counted: bool = True  # an earlier release cut it without counting

    @property
    def html(self) -> Markup:
        """A template takes several times as long over so many lines."""
        tagged = ((_TAGS[change], escape(text, quote=False)) for change, text in self.lines)
        return Markup("".join(f"<{tag}>{text}\n</{tag}>" for tag, text in tagged))


def diff_of(call: Call) -> Diff | None:
    if call.action == "shell" and PATCH_OPENING in call.target and "apply_patch" in call.target:
        texts, names = [call.target], tuple[str, ...]()
        changes = list(changes_in_patch(call.target))
    elif call.action == "edit":
        changes, names = changes_in(call.arguments)
        names = names or ("edits",) * bool(call.changes)
        texts = [call.arguments.get(name, "") for name in names]
    else:
        return None
    is_cut = any(len(clipped_parts(text)) > 1 for text in texts)
    if is_cut and "content" in names:
        changes = [_written(call.arguments["content"], call.changes or changes)]
    elif call.changes:
        changes = list(call.changes)
    elif is_cut and "old_string" in names:
        changes = _either_side_of_the_cut(call.arguments)
    if not changes:
        return None
    added, removed = sum(each.added for each in changes), sum(each.removed for each in changes)
    is_counted = bool(call.changes) or not is_cut
    lines = list(_lines(changes, is_counted=is_counted))
    return Diff(lines, names, added, removed, len(changes), is_counted)


def _written(content: str, counted: Sequence[FileChange]) -> FileChange:
    parts = with_clip_marks(content)
    parts[::2] = ("+" + part.removesuffix("\n").replace("\n", "\n+") for part in parts[::2])
    return replace(counted[0], text="".join(parts))


def _either_side_of_the_cut(given: Mapping[str, str]) -> list[FileChange]:
    """Without the lines that the cut went through, which would look changed."""

    def whole_lines(text: str) -> str:
        head, *tails = clipped_parts(text)
        kept = (head.rpartition("\n")[0], _CUT, tails[-1].partition("\n")[2]) if tails else (head,)
        return "\n".join(kept)

    return changes_in({side: whole_lines(given[side]) for side in ("old_string", "new_string")})[0]


def _lines(changes: Sequence[FileChange], *, is_counted: bool) -> Iterator[tuple[Change, str]]:
    for change in changes:
        if change.description:
            counts = f"  +{change.added} −{change.removed}" if is_counted and changes[1:] else ""
            yield "break", change.description + counts
        for n, part in enumerate(with_clip_marks(change.text) if change.text else ()):
            lines = part.strip("\n").split("\n")
            if n and n % 2 == 0 and lines[0][:1] != "+":  # it begins in the middle of a line
                yield "same", f"…{lines.pop(0)}"
            for line in lines:
                is_mark = line[1:] == _CUT
                yield ("break", _CUT) if is_mark else (_CHANGES.get(line[:1], "break"), line)
