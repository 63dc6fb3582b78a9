"""A second look at a source file, for the checks that must not rely on the first."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from reflect_build.agents.jsonl import JsonLines, strings_in
from reflect_build.agents.stores import transcript_lines
from reflect_build.agents.table import AGENTS
from reflect_build.records.session import Session
from reflect_build.text.redact import redact

_PAIR = re.compile(rb'\s*"[^"]+": ?(".*"),?\s*$')
_ANY = JsonLines(object)
_LIKE_A_TURN = re.compile(
    rb'"type": ?"(?:user|user[_.]message|UserMessage|queued_command)"'
    rb'|^{"info":.{,200}"role": ?"user"'
)


def text_of_lines(path: Path, wanted: set[int]) -> dict[int, list[str]] | None:
    """The redacted strings on each wanted line, or None if the file cannot be read."""
    try:
        return dict(strings_on(path, wanted))
    except OSError:
        return None


def strings_on(path: Path, wanted: set[int]) -> Iterator[tuple[int, list[str]]]:
    last = max(wanted, default=0)
    for number, line in _through_sequels(path):
        if number in wanted:
            yield number, _strings(line)
        if number >= last:
            break


def _through_sequels(path: Path) -> Iterator[tuple[int, bytes]]:
    """Lines are counted on through the files that continue a transcript."""
    number = 0
    for number, line in transcript_lines(path):
        yield number, line
    finders = filter(None, (getattr(agent.reader, "sequels", None) for agent in AGENTS.values()))
    later = (line for find in finders for file in find(path) for _, line in transcript_lines(file))
    yield from enumerate(later, number + 1)


def _strings(line: bytes) -> list[str]:
    try:
        outer = list(strings_in(_ANY.decode(line)))
        # Codex writes a call's arguments, and some results, as JSON inside a string.
        inner = (s for text in outer if text.startswith('{"') for s in _strings(text.encode()))
        return [*map(redact, outer), *inner]
    except (ValueError, msgspec.DecodeError, RecursionError):
        # One line of a JSON document that spans many.
        pair = _PAIR.match(line)
        return _strings(pair[1]) if pair else []


def mentions(path: Path, needle: str) -> bool:
    wanted = needle.encode(errors="replace")
    with contextlib.suppress(OSError):
        return any(wanted in line for _, line in transcript_lines(path))
    return False


def line_with_output(session: Session, needle: str) -> int | None:
    """The first line of the main transcript on which a tool printed the needle."""
    reader, wanted = AGENTS[session.harness].reader, needle.encode(errors="replace")
    with contextlib.suppress(OSError):
        for number, line in _through_sequels(Path(session.main.path)):
            with contextlib.suppress(ValueError, msgspec.DecodeError, RecursionError):
                if wanted in line and needle in reader.tool_output(line):
                    return number
    return None


def unread_user_lines(session: Session) -> list[int]:
    """Skipped lines that may have been turns. A last line that is still being written is not."""
    skipped = {d.line for d in session.diagnostics if d.path == session.main.path}
    with contextlib.suppress(OSError):
        return [
            number
            for number, line in (transcript_lines(Path(session.main.path)) if skipped else ())
            if number in skipped
            and line.endswith(b"\n")
            and _LIKE_A_TURN.search(line)
            and b"tool_result" not in line
        ]
    return []
