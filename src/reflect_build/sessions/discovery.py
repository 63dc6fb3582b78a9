"""Finding transcripts: the ones named, or the ones that each agent keeps for this project."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from reflect_build.agents.claude import sessions as claude
from reflect_build.agents.codex import sessions as codex
from reflect_build.agents.files import (
    SessionFiles,
    TranscriptFile,
    files_below,
    stem_of,
    with_root_sessions,
)
from reflect_build.agents.gemini import sessions as gemini
from reflect_build.agents.gemini.schema import records_in
from reflect_build.records.clock import NOT_A_TIME
from reflect_build.records.problems import Diagnostic, ReflectError, reason_of
from reflect_build.records.session import Notice, Session
from reflect_build.sessions.logs.events import kind_of_log
from reflect_build.settings.resolve import Settings
from reflect_build.text.ration import rationed

_LIKE_A_TRANSCRIPT = re.compile(r"\.jsonl(?:\.zst)?$|[/\\]session-[^/\\]*\.json$")


class Harness(NamedTuple):
    label: str
    home: Callable[[Settings], Path]
    home_variable: str
    stored_files: Callable[[Path], Iterator[str]]
    companions: Callable[[Path], Iterator[Path]]
    identify: Callable[[Path], TranscriptFile | None]
    read_session: Callable[[SessionFiles], Session]
    tool_output: Callable[[bytes], str]  # what the tool results on one raw line say


HARNESSES = {
    claude.HARNESS: Harness(
        "Claude Code",
        lambda settings: settings.claude_home,
        "CLAUDE_CONFIG_DIR",
        claude.stored_files,
        claude.companions,
        claude.identify,
        claude.read_session,
        claude.tool_output,
    ),
    codex.HARNESS: Harness(
        "Codex CLI",
        lambda settings: settings.codex_home,
        "CODEX_HOME",
        codex.stored_files,
        codex.companions,
        codex.identify,
        codex.read_session,
        codex.tool_output,
    ),
    gemini.HARNESS: Harness(
        "Gemini CLI",
        lambda settings: settings.gemini_home,
        "GEMINI_CLI_HOME",
        gemini.stored_files,
        gemini.companions,
        gemini.identify,
        gemini.read_session,
        gemini.tool_output,
    ),
}


Identify = Callable[[str], TranscriptFile | None]


def stored_transcripts(settings: Settings, identify: Identify) -> list[TranscriptFile]:
    """Every project's files. Folder names cannot be decoded, so each file is asked."""
    return [
        file
        for harness in HARNESSES.values()
        for path in harness.stored_files(harness.home(settings))
        if (file := identify(path))
    ]


def candidate_files(settings: Settings) -> Iterator[Path]:
    """Every file that a read might open, without opening any."""
    for harness in () if settings.transcripts else HARNESSES.values():
        yield from map(Path, harness.stored_files(harness.home(settings)))
    for named in settings.transcripts:
        nearby = (path for harness in HARNESSES.values() for path in harness.companions(named))
        yield from named.rglob("*.json*") if named.is_dir() else (named, *nearby)


def named_transcripts(
    paths: Iterable[Path], problems: list[Diagnostic], identify: Identify
) -> list[TranscriptFile]:
    found: list[TranscriptFile] = []
    for named in paths:
        if not named.exists():
            raise ReflectError("no such file or folder", "Check the --transcripts path.", named)
        if named.is_dir():
            found += _in_folder(named, problems, identify)
        elif file := identify(str(named)):
            found += [file, *_companions_of(file, identify)]
        elif cause := _why_unread(named):
            raise ReflectError(cause, "Pass a session's .jsonl file, or its folder.", named)
        else:
            problems.append(Diagnostic(str(named), None, "is empty"))
    return found


def read_session(files: SessionFiles) -> Session:
    with rationed() as ration:
        session = _checked(HARNESSES[files.harness].read_session(files))
    message = "is very long, so less of its later text is kept. Counts, times and costs are exact."
    return _with_warning(session, message) if ration.has_cut else session


def outline_session(files: SessionFiles, *, keyed: bool) -> Session:
    """At least what a listing needs. It must be `keyed` if it shares history with another."""
    if files.harness == claude.HARNESS:
        with contextlib.suppress(OSError):  # the full reader says what is wrong
            return _checked(claude.outline_session(files, keyed=keyed))
    return read_session(files)


def _checked(session: Session) -> Session:
    was_prompted = session.turns or any(n.kind == "brief" for n in session.main.only(Notice))
    if not session.main.requests or (was_prompted and any(session.times())):
        return session
    message = (
        "has usage but no turns: it starts mid-session, or its format is newer than this reader"
    )
    if was_prompted:
        message = f"is undated: each `timestamp` is missing, or {NOT_A_TIME}"
    return _with_warning(session, message)


def _with_warning(session: Session, message: str) -> Session:
    return replace(
        session, diagnostics=(*session.diagnostics, Diagnostic(session.path, None, message))
    )


def nothing_found(settings: Settings, folders: Iterable[Path], elsewhere: int) -> Diagnostic:
    if settings.transcripts:
        where = ", ".join(map(str, settings.transcripts))
        return Diagnostic(
            None, None, f"No sessions found in {where}. Check the --transcripts path."
        )
    places = ", ".join(str(harness.home(settings)) for harness in HARNESSES.values())
    variables = " or ".join(harness.home_variable for harness in HARNESSES.values())
    scope = "" if settings.all_projects else f" started in {' or '.join(map(str, folders))}"
    others = f" Other projects have {elsewhere:,}: try --all-projects." if elsewhere else ""
    return Diagnostic(
        None,
        None,
        f"No sessions found. Looked in {places} and {settings.history} for sessions{scope}.{others}"
        f" Run from the project's folder or pass --root; if transcripts are kept elsewhere,"
        f" set {variables} or pass --transcripts PATH.",
    )


def identify(name: str) -> TranscriptFile | None:
    if not stem_of(name).startswith(("rollout-", "session-")):
        file = claude.identify(name)
        if file and file.project:
            return file
    path = Path(name)
    # Without that, Claude Code's test is the loosest, since its files have no header.
    return next(
        filter(None, (harness.identify(path) for harness in reversed(HARNESSES.values()))), None
    )


def _in_folder(
    folder: Path, problems: list[Diagnostic], identify: Identify
) -> Iterator[TranscriptFile]:
    for name in sorted(filter(_LIKE_A_TRANSCRIPT.search, files_below(folder))):
        if file := identify(name):
            yield file
        elif (path := Path(name)).name != "journal.jsonl" and (cause := _why_unread(path)):
            problems += [] if kind_of_log(path) else [Diagnostic(name, None, f"skipped: {cause}")]


def _companions_of(file: TranscriptFile, identify: Identify) -> list[TranscriptFile]:
    beside = () if file.of_subagent else HARNESSES[file.harness].companions(Path(file.path))
    nearby = filter(None, map(identify, map(str, beside)))
    agents = with_root_sessions([f for f in nearby if f.of_subagent and f.harness == file.harness])
    return [agent for agent in agents if agent.session_id == file.session_id]


def _why_unread(path: Path) -> str | None:
    """None for an empty file, which agents leave behind when a session never starts."""
    try:
        with path.open("rb") as file:
            if not file.read(4096).strip():
                return None
    except OSError as error:
        return f"cannot be read: {reason_of(error)}"
    unread: list[Diagnostic] = []
    if next(records_in(path, unread), None) is None and unread:
        return f"not a transcript that can be read ({unread[0].message})"
    return f"not a {' or '.join(harness.label for harness in HARNESSES.values())} transcript"
