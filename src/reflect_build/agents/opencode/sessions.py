"""Where OpenCode keeps its sessions, and which of them make up one of ours."""

import os
from collections.abc import Iterator
from pathlib import Path

from reflect_build.agents.files import SessionFiles, TranscriptFile
from reflect_build.agents.opencode.conversation import Conversation
from reflect_build.agents.opencode.schema import MESSAGES
from reflect_build.agents.opencode.store import header_of, members
from reflect_build.agents.threads import counted_together
from reflect_build.records.session import Session
from reflect_build.text.plain import shorten
from reflect_build.text.redact import redact

HARNESS = "opencode"


def stored_files(home: Path) -> Iterator[str]:
    """Each release channel has a database."""
    chosen = home / os.environ.get("OPENCODE_DB", "opencode.db")
    return map(str, sorted({*home.glob("opencode*.db"), chosen}))


def companions(main: Path) -> Iterator[Path]:
    return map(Path, members(str(main.parent)) if header_of(str(main)) else ())


def identify(path: str) -> TranscriptFile | None:
    if (header := header_of(path)) is None:
        return None
    parent, project = header.parent_id, header.directory or None
    return TranscriptFile(path, HARNESS, parent or header.id, project, bool(parent), header.id)


def read_session(files: SessionFiles) -> Session:
    read = [Conversation(name, of_subagent=name != files.main_file) for name in files.names]
    title = read[0].header.title
    return Session(
        id=files.id,
        harness=HARNESS,
        path=files.names[0],
        project=files.project,
        threads=tuple(each.thread for each in read),
        name="" if title.startswith("New session - ") else shorten(redact(title), 200),
        is_copy=read[0].is_fork,
        version=shorten(redact(read[0].header.version), 40),
        unknown=counted_together(each.unknown for each in read),
        diagnostics=tuple(d for e in read for d in (*e.problems, *e.unknown.diagnostics())),
    )


def tool_output(line: bytes) -> str:
    parts = (part for message in MESSAGES.decode(line) for part in message.parts)
    return "\n".join(part.state.output for part in parts if part.state)
