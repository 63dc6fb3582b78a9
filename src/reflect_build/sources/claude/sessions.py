"""Claude Code's folder layout: which files make up a session."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import msgspec
from msgspec.structs import replace

from reflect_build.records.problems import Diagnostic
from reflect_build.records.session import Event, Notice, Session, Thread, Turn
from reflect_build.records.text import count_of, shorten
from reflect_build.sources.claude.outline import KeyedOutline, Outline
from reflect_build.sources.claude.tools import result_text
from reflect_build.sources.claude.transcript import RECORD_TYPES, RECORDS, Transcript
from reflect_build.sources.files import SessionFiles, TranscriptFile, files_below
from reflect_build.sources.redact import keep, redact

HARNESS = "claude"
TITLE_FROM = 400  # characters
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_RECORDS_TO_IDENTIFY = 2_000


def stored_files(home: Path) -> Iterator[str]:
    return filter(_may_be_transcript, files_below(home / "projects"))


def companions(main: Path) -> Iterator[Path]:
    """Sub-agent files that may belong to a transcript: beside it (2.0) or below it (2.1)."""
    yield from main.parent.glob("agent-*.jsonl")
    yield from (main.with_suffix("") / "subagents").rglob("agent-*.jsonl")


def identify(path: Path) -> TranscriptFile | None:
    """Say whose file this is from its first records, or None if it is not Claude Code's."""
    recognised, session_id, project = False, None, None
    for _, record in islice(RECORDS.read(path, []), _RECORDS_TO_IDENTIFY):
        if record.type not in RECORD_TYPES:
            continue
        recognised = True
        session_id, project = session_id or record.session_id, project or record.cwd
        if session_id and project:
            break
    if not recognised:
        return None
    of_subagent = path.name.startswith("agent-")
    if of_subagent and not session_id and path.parent.name == "subagents":
        session_id = path.parent.parent.name
    # A copy's first records can carry the id of the session that it replays.
    if not session_id or _UUID.fullmatch(path.stem):
        session_id = path.stem
    return TranscriptFile(str(path), HARNESS, session_id, project, of_subagent)


def read_session(files: SessionFiles) -> Session:
    transcripts = [
        Transcript(Path(name), files.recorded_id, of_subagent=name != files.main_file)
        for name in files.names
    ]
    threads = [_described(thread) for transcript in transcripts for thread in transcript.threads]
    return _session(files, transcripts, threads)


def outline_session(files: SessionFiles, *, keyed: bool) -> Session:
    """Enough to list it. Of its text, only the turns that a title is made from are kept."""
    outlines = [
        (KeyedOutline if keyed else Outline)(
            Path(name), files.recorded_id, of_subagent=name != files.main_file
        )
        for name in files.names
    ]
    session = _session(files, outlines, [thread for each in outlines for thread in each.threads])
    titular = (*session.turns[:1], session.opening)

    def kept(event: Event) -> Event:
        if isinstance(event, Turn):
            return replace(event, text=keep(event.text, TITLE_FROM) if event in titular else "")
        return replace(event, text="") if isinstance(event, Notice) else event

    return replace(
        session,
        threads=tuple(replace(t, events=tuple(map(kept, t.events))) for t in session.threads),
        logged=tuple(time for outline in outlines for time in outline.span),
    )


def _session(
    files: SessionFiles, transcripts: Sequence[Transcript], threads: list[Thread]
) -> Session:
    main = transcripts[0] if files.main_file else None
    diagnostics = [diagnostic for each in transcripts for diagnostic in each.diagnostics]
    if main:
        diagnostics += _uncounted(main, threads)
    return Session(
        id=files.id,
        harness=HARNESS,
        path=str(transcripts[0].path),
        project=files.project,
        threads=tuple(threads),
        name=main.title if main else "",
        branch=transcripts[0].branch,
        is_copy=transcripts[0].is_copy,
        diagnostics=tuple(diagnostics),
        tally=dict(main.tally) if main else {},
    )


def tool_output(line: bytes) -> str:
    blocks = (block for record in RECORDS.decode(line) for block in record.blocks)
    return "\n".join(result_text(block) for block in blocks if block.type == "tool_result")


def _uncounted(main: Transcript, threads: list[Thread]) -> Iterator[Diagnostic]:
    """Progress records show only the opening of a response, so they are reported, not metered."""
    metered = {request.key for thread in threads for request in thread.requests}
    if lines := [line for key, line in main.glimpsed.items() if key not in metered]:
        responses = count_of(len(lines), "sub-agent response")
        message = f"{responses} left out of the totals: no sub-agent transcript records them"
        yield Diagnostic(str(main.path), lines[0], message)


def _may_be_transcript(path: str) -> bool:
    folder, name = path.rsplit(os.sep, 2)[-2:]
    return name.endswith(".jsonl") and name != "journal.jsonl" and folder != "tool-results"


def _described(thread: Thread) -> Thread:
    if thread.kind == "main":
        return thread
    brief = next((notice.text for notice in thread.only(Notice) if notice.kind == "brief"), "")
    if brief == "Warmup":
        return replace(thread, kind="housekeeping", description="Cache warm-up")
    if thread.name.startswith("agent-acompact"):
        return replace(thread, kind="housekeeping", description="Compaction")
    return replace(thread, description=shorten(_given_description(thread) or brief, 100))


def _given_description(thread: Thread) -> str:
    try:
        meta = msgspec.json.decode(Path(thread.path).with_suffix(".meta.json").read_bytes())
    except (OSError, ValueError, msgspec.DecodeError):
        return ""  # most versions write none, and the brief serves as well
    description = meta.get("description") if isinstance(meta, dict) else None
    return redact(description) if isinstance(description, str) else ""
