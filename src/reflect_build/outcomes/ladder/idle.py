"""Always-on rules whose subject never came up. A ban that is obeyed leaves no trace either."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from reflect_build.outcomes.recurrence.marks import Marks
from reflect_build.records.fixes import Signature
from reflect_build.records.lessons import Trigger
from reflect_build.text.commands import name_of
from reflect_build.text.globs import is_covered
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import count_of
from reflect_build.text.words import sentences_in, terms_in

FEWEST_SESSIONS = 20
_ONLY_THERE = regex(
    r"(?i)(?:in|inside|under|(?:when(?:ever)?|before|after|if you) (?:you )?"
    r"(?:edit|chang|touch|modify|work)\w*(?: (?:in|on|under|files|anything|any|a|file))*)"
    r" `(?P<path>[\w.][\w.-]*/[\w./*-]*)`[,:] "
)
_TOOLS = frozenset({"edit", "read", "search", "shell", "other"})


class Idle(NamedTuple):
    why: str
    triggers: tuple[Trigger, ...]  # that would bring it back in time


def could_be_idle(words: str, signatures: Sequence[Signature]) -> bool:
    """A second sentence may be about anything."""
    return bool(signatures or _ONLY_THERE.match(words)) and len(sentences_in(words)) == 1


def idleness(words: str, signatures: Sequence[Signature], had: Sequence[Marks]) -> Idle | None:
    """`had` are the sessions that loaded it and did some work."""
    if len(had) < FEWEST_SESSIONS:
        return None
    counted = f"0 of {count_of(len(had), 'session')} that loaded it"
    if scoped := _ONLY_THERE.match(words):
        path, folder = scoped["path"], scoped["path"].partition("*")[0].rstrip("/")
        if any(_went_near(folder, marks) for marks in had):
            return None
        trigger = Trigger("file", path + "**" * path.endswith("/"))
        return Idle(f"{counted} opened, changed or named {path}", (trigger,))
    each = [_programs(signature) for signature in signatures]
    programs = sorted(set().union(*each))
    named = {name_of(code.split()[0]) for code in re.findall(r"`(\w[^`]*)`", words)}
    # The rule itself must be about them, and its replacement must not have been used instead.
    if not (all(each) and named.intersection(programs)):
        return None
    if any(_mentions(name, marks) for name in named.union(programs) for marks in had):
        return None
    triggers = (Trigger("prompt", ", ".join(programs)), *(Trigger("command", p) for p in programs))
    return Idle(f"{counted} ran or mentioned {' or '.join(programs)}", triggers)


def _programs(signature: Signature) -> set[str]:
    """Without which it cannot apply. Empty if that cannot be known."""
    words = signature.text.partition(": ")[0].split()
    if signature.kind == "before" or (signature.kind == "command" and len(words) > 1):
        return {name_of(words[0]), *signature.scopes}
    is_scoped = signature.kind == "error" and _TOOLS.isdisjoint(signature.scopes)
    return set(signature.scopes) if is_scoped else set()


def _mentions(name: str, marks: Marks) -> bool:
    return name in marks.used or marks.subjects.issuperset(terms_in(name))


def _went_near(folder: str, marks: Marks) -> bool:
    """A worktree or a `cd` changes how a path starts."""
    paths = (*marks.opened, *(path for step in marks.steps for path in step.written))
    name = folder.rpartition("/")[2]
    said = (mark.quote for mark in (*marks.steps, *marks.remarks))
    return any(is_covered(path, name) for path in paths) or any(name in text for text in said)
