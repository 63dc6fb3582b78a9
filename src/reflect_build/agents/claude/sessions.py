"""Claude Code's folder layout: which files make up a session."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import msgspec
from msgspec.structs import replace

from reflect_build.agents.claude.outline import Outline
from reflect_build.agents.claude.tools import result_text
from reflect_build.agents.claude.transcript import RECORD_TYPES, RECORDS, Transcript
from reflect_build.agents.files import SessionFiles, TranscriptFile, files_below, stem_of
from reflect_build.agents.threads import TURN_LIMIT, counted_together
from reflect_build.records.problems import Diagnostic
from reflect_build.records.session import OWN_PROMPT, Notice, Session, Thread, Turn
from reflect_build.text.asks import names_work
from reflect_build.text.plain import clipped_parts, count_of, one_line, shorten
from reflect_build.text.redact import keep, redact, redacted_label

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


def identify(path: str) -> TranscriptFile | None:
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
    stem = stem_of(path)
    of_subagent = stem.startswith("agent-")
    if of_subagent and not session_id and (folder := Path(path).parent).name == "subagents":
        session_id = folder.parent.name
    # A copy's first records can carry the id of the session that it replays.
    if not session_id or _UUID.fullmatch(stem):
        session_id = stem
    return TranscriptFile(path, HARNESS, session_id, project, of_subagent)


def read_session(files: SessionFiles) -> Session:
    transcripts = [
        Transcript(name, files.recorded_id, of_subagent=name != files.main_file)
        for name in files.names
    ]
    threads = [_described(thread) for transcript in transcripts for thread in transcript.threads]
    return _session(files, transcripts, threads)


def outline_session(files: SessionFiles, *, keyed: bool) -> Session:
    """Enough to list it. Of its text, only the turns that a title may be made from are kept."""
    outlines = [
        Outline(name, files.recorded_id, of_subagent=name != files.main_file)
        for name in files.names
    ]
    threads = []
    for outline in outlines:
        own, *inline = outline.threads
        threads += [replace(own, events=own.events + outline.stand_ins) if keyed else own, *inline]
    session = _session(files, outlines, threads)
    is_named = names_work(session.name)
    opening = None if is_named or keyed else session.opening

    def kept(turn: Turn) -> Turn:
        # Without its replayed part, a session may open with any turn.
        is_wanted = turn is opening or (keyed and not is_named) or turn.text.startswith(OWN_PROMPT)
        return replace(turn, text=_opening_of(turn) if is_wanted else "", question="")

    events = [kept(event) if type(event) is Turn else event for event in threads[0].events]
    return replace(
        session,
        threads=(replace(threads[0], events=tuple(events)), *threads[1:]),
        logged=() if keyed else tuple([time for outline in outlines for time in outline.span]),
    )


def _opening_of(turn: Turn) -> str:
    """Redacting is slow, so only as much as a title shows, unless that is mostly white space."""
    text = keep(turn.text, TITLE_FROM)
    is_enough = len(turn.text) <= TITLE_FROM or len(one_line(clipped_parts(text)[0])) > 100
    return text if is_enough else keep(turn.text, TURN_LIMIT)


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
        path=transcripts[0].path,
        project=files.project,
        threads=tuple(threads),
        name=main.title if main else "",
        branch=transcripts[0].branch,
        is_copy=transcripts[0].is_copy,
        diagnostics=tuple(diagnostics),
        tally=dict(main.tally) if main else {},
        version=shorten(redacted_label(transcripts[0].version), 40),
        unknown=counted_together(each.unknown for each in transcripts),
        spent=main.spent if main else {},
    )


def tool_output(line: bytes) -> str:
    return "\n".join(result_text(b) for record in RECORDS.decode(line) for b in record.results)


def _uncounted(main: Transcript, threads: list[Thread]) -> Iterator[Diagnostic]:
    """Progress records show only the opening of a response, so they are reported, not metered."""
    if not main.glimpsed:
        return
    metered = {request.key for thread in threads for request in thread.requests}
    if lines := [line for key, line in main.glimpsed.items() if key not in metered]:
        responses = count_of(len(lines), "sub-agent response")
        message = f"{responses} left out of the totals: no sub-agent transcript records them"
        yield Diagnostic(main.path, lines[0], message)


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
