"""Gemini CLI's folder layout: which chats make up a session, and whose they are."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from reflect_build.agents.files import HASHED, SessionFiles, TranscriptFile, records_in
from reflect_build.agents.gemini.chat import Chat
from reflect_build.agents.gemini.schema import RECORDS, Record
from reflect_build.agents.gemini.tools import output_of
from reflect_build.agents.jsonl import text_of_parts
from reflect_build.records.session import Session
from reflect_build.text.patterns.lazy import regex

HARNESS = "gemini"
_NAME = regex(r"session-[\dT-]+-(\w{8})\.jsonl?")
_HASH = regex(r"[0-9a-f]{64}")
_WORKSPACE = regex(r"Workspace Directories:\*\*\s+- (.+)")


def stored_files(home: Path) -> Iterator[str]:
    return map(str, _latest_copies(home.glob("tmp/*/chats/**/*.json*")))


def _latest_copies(paths: Iterable[Path]) -> Iterable[Path]:
    """An upgrade copies a chat into the new form, or out of a folder named by a hash."""
    chats = (path for path in paths if path.suffix in (".json", ".jsonl"))
    ranked = sorted(chats, key=lambda p: (p.suffix, not _HASH.fullmatch(p.parent.parent.name), p))
    return {p.stem if _NAME.fullmatch(p.name) else p: p for p in ranked}.values()


def sequels(path: Path) -> list[Path]:
    """Some versions go on in a new file, under the same id, after compressing or resuming."""
    name = _NAME.fullmatch(path.name)
    found = _latest_copies(path.parent.glob(f"session-*-{name[1]}.json*")) if name else ()
    return sorted(each for each in found if each.stem > path.stem)


def companions(main: Path) -> Iterator[Path]:
    return chain(main.parent.glob("*/*.jsonl"), sequels(main))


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
    is_part = bool(_NAME.fullmatch(path.name))
    return TranscriptFile(name, HARNESS, parent, project, of_subagent, may_continue=is_part)


def read_session(files: SessionFiles) -> Session:
    mains = [files.main, *map(Path, files.sequels)] if files.main else []
    chats = [Chat(mains, files.recorded_id, of_subagent=False)] if mains else []
    chats += (Chat([Path(f)], files.recorded_id, of_subagent=True) for f in files.subagent_files)
    return Session(
        id=files.id,
        harness=HARNESS,
        path=str(files.paths[0]),
        project=None if (files.project or "").startswith(HASHED) else files.project,
        threads=tuple(chat.builder.build() for chat in chats),
        name=chats[0].title,
        unknown=dict(sum((chat.unknown for chat in chats), Counter[str]())),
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
