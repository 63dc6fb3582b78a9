"""Finding transcripts: the ones named, or the ones that each agent keeps for this project."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from reflect_build.records.problems import Diagnostic, ReflectError, reason_of
from reflect_build.records.session import Notice, Session
from reflect_build.settings.resolve import Settings
from reflect_build.sources.claude import sessions as claude
from reflect_build.sources.codex import sessions as codex
from reflect_build.sources.events import kind_of_log
from reflect_build.sources.files import SessionFiles, TranscriptFile, with_root_sessions
from reflect_build.sources.gemini import sessions as gemini
from reflect_build.sources.unchanged import while_unchanged


class Harness(NamedTuple):
    label: str
    home: Callable[[Settings], Path]
    home_variable: str
    stored_files: Callable[[Path], Iterator[Path]]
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


def stored_transcripts(settings: Settings) -> list[TranscriptFile]:
    """Every project's files. Folder names cannot be decoded, so each file is asked."""
    return [
        file
        for harness in HARNESSES.values()
        for path in harness.stored_files(harness.home(settings))
        if (file := _identify(path))
    ]


def candidate_files(settings: Settings) -> Iterator[Path]:
    """Every file that a read might open, without opening any."""
    for harness in () if settings.transcripts else HARNESSES.values():
        yield from harness.stored_files(harness.home(settings))
    for named in settings.transcripts:
        nearby = (path for harness in HARNESSES.values() for path in harness.companions(named))
        yield from named.rglob("*.json*") if named.is_dir() else (named, *nearby)


def named_transcripts(paths: Iterable[Path], problems: list[Diagnostic]) -> list[TranscriptFile]:
    found: list[TranscriptFile] = []
    for named in paths:
        if not named.exists():
            raise ReflectError("no such file or folder", "Check the --transcripts path.", named)
        if named.is_dir():
            found += _in_folder(named, problems)
        elif file := _identify(named):
            found += [file, *_companions_of(file)]
        elif cause := _why_unread(named):
            raise ReflectError(cause, "Pass a session's .jsonl file, or its folder.", named)
        else:
            problems.append(Diagnostic(str(named), None, "is empty"))
    return found


def read_session(files: SessionFiles) -> Session:
    session = HARNESSES[files.harness].read_session(files)
    was_prompted = session.turns or any(n.kind == "brief" for n in session.main.only(Notice))
    if not session.main.requests or was_prompted:
        return session
    message = (
        "has usage but no turns: it starts mid-session, or its format is newer than this reader"
    )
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


def _in_folder(folder: Path, problems: list[Diagnostic]) -> Iterator[TranscriptFile]:
    for path in sorted((*folder.rglob("*.jsonl"), *folder.rglob("session-*.json"))):
        if file := _identify(path):
            yield file
        elif path.name != "journal.jsonl" and not kind_of_log(path):
            cause = _why_unread(path)
            problems += [Diagnostic(str(path), None, f"skipped: {cause}")] if cause else []


@while_unchanged
def _identify(path: Path) -> TranscriptFile | None:
    # Claude Code's test is the loosest, since its files have no header, so it goes last.
    found = (harness.identify(path) for harness in reversed(HARNESSES.values()))
    return next(filter(None, found), None)


def _companions_of(file: TranscriptFile) -> list[TranscriptFile]:
    harness = HARNESSES[file.harness]
    nearby = () if file.of_subagent else map(harness.identify, harness.companions(file.path))
    agents = with_root_sessions([other for other in nearby if other and other.of_subagent])
    return [agent for agent in agents if agent.session_id == file.session_id]


def _why_unread(path: Path) -> str | None:
    """None for an empty file, which agents leave behind when a session never starts."""
    try:
        with path.open("rb") as file:
            if not file.read(4096).strip():
                return None
    except OSError as error:
        return f"cannot be read: {reason_of(error)}"
    return f"not a {' or '.join(harness.label for harness in HARNESSES.values())} transcript"
