"""Gemini CLI's folder layout: which chats make up a session, and whose they are."""

import contextlib
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from reflect_build.agents.files import HASHED, SessionFiles, TranscriptFile, records_in
from reflect_build.agents.gemini.chat import Chat, output_of
from reflect_build.agents.gemini.schema import RECORDS, Record
from reflect_build.agents.jsonl import text_of_parts
from reflect_build.records.session import Session

HARNESS = "gemini"
_WORKSPACE = re.compile(r"Workspace Directories:\*\*\s+- (.+)")


def stored_files(home: Path) -> Iterator[str]:
    found = home.glob("tmp/*/chats/**/*.json*")
    return (str(path) for path in found if path.suffix in (".json", ".jsonl"))


def companions(main: Path) -> Iterator[Path]:
    return main.parent.glob("*/*.jsonl")


def identify(name: str) -> TranscriptFile | None:
    path = Path(name)
    opening = [record for _, record in islice(records_in(path, RECORDS, []), 3)]
    header = next((record for record in opening if record.session_id and record.project_hash), None)
    if header is None or header.session_id is None:
        return None
    of_subagent = header.kind == "subagent"
    # A sub-agent's chat is filed in a folder named for its parent.
    parent = path.parent.name if of_subagent and path.parent.name != "chats" else header.session_id
    project = _folder_of(path, opening) or f"{HASHED}{header.project_hash}"
    return TranscriptFile(name, HARNESS, parent, project, of_subagent)


def read_session(files: SessionFiles) -> Session:
    chats = [Chat(path, files.recorded_id, of_subagent=path != files.main) for path in files.paths]
    return Session(
        id=files.id,
        harness=HARNESS,
        path=str(files.paths[0]),
        project=None if (files.project or "").startswith(HASHED) else files.project,
        threads=tuple(chat.builder.build() for chat in chats),
        name=chats[0].title,
        diagnostics=tuple(diagnostic for chat in chats for diagnostic in chat.diagnostics),
    )


def tool_output(line: bytes) -> str:
    messages = (message for record in RECORDS.decode(line) for message in record.all_messages)
    return "\n".join(output_of(call) for message in messages for call in message.tool_calls or ())


def _folder_of(path: Path, opening: list[Record]) -> str | None:
    """The header has only a hash of it."""
    for message in (message for record in opening for message in record.all_messages[:1]):
        if named := _WORKSPACE.search(text_of_parts(message.content)):
            return named[1].strip()
    with contextlib.suppress(OSError, ValueError, IndexError):
        return (path.parents[1] / ".project_root").read_text("utf-8").strip() or None
    return None
