"""Finding transcripts: the ones named, or the ones that each agent keeps for this project."""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from reflect_build.agents.files import (
    SessionFiles,
    TranscriptFile,
    files_below,
    records_in,
    with_root_sessions,
)
from reflect_build.agents.jsonl import JsonLines
from reflect_build.agents.stores import members_of, store_in, transcript_stamp
from reflect_build.agents.table import AGENTS, Agent
from reflect_build.records.clock import NOT_A_TIME
from reflect_build.records.problems import Diagnostic, ReflectError, reason_of
from reflect_build.records.session import Notice, Session
from reflect_build.sessions.logs.events import kind_of_log, log_files, stored_runs
from reflect_build.sessions.logs.guidance import stored_logs
from reflect_build.sessions.replay import with_spend_shared
from reflect_build.settings.resolve import Settings
from reflect_build.system.checkouts import plain_address
from reflect_build.text.ration import rationed

Identify = Callable[[str], TranscriptFile | None]
_COMPARED_BYTES = 1 << 16
_compiled = cache(re.compile)  # quicker than `re`'s own cache, for thousands of names


def stored_files(settings: Settings, problems: list[Diagnostic]) -> Iterator[str]:
    """Every project's. Folder names cannot be decoded, so each file has to be asked."""
    for agent in AGENTS.values():
        for home in settings.searched[agent.name]:
            files = _reporting(partial(_stored_by, agent), home, problems)
            yield from members_of(files, problems) if agent.store else files


def _stored_by(agent: Agent, home: Path) -> Iterator[str]:
    """Its reader is imported only now, so an agent that is not installed costs nothing."""
    return agent.reader.stored_files(home)


def _reporting(
    search: Callable[[Path], Iterator[str]], folder: Path, problems: list[Diagnostic]
) -> Iterator[str]:
    try:
        os.scandir(folder).close()  # a glob passes over a locked folder in silence
        yield from search(folder)
    except (FileNotFoundError, NotADirectoryError):
        pass
    except (OSError, ReflectError) as error:
        problems.append(unreadable(folder, error))


def unreadable(path: Path | str, error: OSError | ReflectError) -> Diagnostic:
    if isinstance(error, ReflectError):
        return Diagnostic(error.path or str(path), None, error.message)
    message = f"cannot be read: {reason_of(error)}. Check its permissions."
    return Diagnostic(str(error.filename or path), None, message)


def stored_transcripts(
    settings: Settings, problems: list[Diagnostic], identify: Identify
) -> list[TranscriptFile]:
    """Without a copy, such as one in a second home, that holds only the start of another."""
    copies = defaultdict(list)
    for name in stored_files(settings, problems):
        if file := identify(name):
            copies[file.harness, file.session_id, name.rpartition(os.sep)[2]].append(file)
        elif (cause := _why_unread(Path(name))) and cause != _not_an_agents():
            problems.append(Diagnostic(name, None, f"skipped: {cause}. Check the file."))
    found: list[TranscriptFile] = []
    for files in copies.values():
        fullest = (
            max(files, key=lambda f: (transcript_stamp(f.path) or (0,))[0])
            if files[1:]
            else files[0]
        )
        found += (f for f in files if f is fullest or not _is_start_of(f.path, fullest.path))
    return found


def _is_start_of(copy: str, whole: str) -> bool:
    """A transcript only grows, and each record has an id or a time, so the last bytes tell."""
    with (
        contextlib.suppress(OSError),
        Path(copy).open("rb") as one,
        Path(whole).open("rb") as other,
    ):
        other.seek(one.seek(max(0, one.seek(0, os.SEEK_END) - _COMPARED_BYTES)))
        return other.read(_COMPARED_BYTES).startswith(one.read())
    return False


def candidate_files(settings: Settings) -> Iterator[Path]:
    """Every transcript and log that a read might open, without opening any."""
    if not settings.transcripts:
        yield from map(Path, stored_files(settings, []))
    for named in settings.transcripts:
        within = (p for p in named.rglob("*") if ".json" in p.name or _like_a_transcript(p.name))
        nearby = (path for agent in AGENTS.values() for path in agent.reader.companions(named))
        yield from within if named.is_dir() else (named, *nearby)
        yield from map(Path, members_of(_like_stores(named), []))
    for named in settings.events:
        yield from log_files(named)
    if not settings.transcripts and not settings.events:
        yield from (*stored_runs(settings), *stored_logs(settings))


def named_transcripts(
    paths: Iterable[Path], problems: list[Diagnostic], identify: Identify
) -> list[TranscriptFile]:
    found: list[TranscriptFile] = []
    for named in paths:
        if not transcript_stamp(named):
            raise ReflectError("no such file or folder", "Check the --transcripts path.", named)
        if named.is_dir():
            found += _in_folder(named, problems, identify)
        elif store := store_in(str(named)):
            found += filter(None, map(identify, store.members(str(named))))
        elif file := identify(str(named)):
            found += [file, *_companions_of(file, identify)]
        elif cause := _why_unread(named):
            raise ReflectError(cause, "Pass a session's .jsonl file, or its folder.", named)
        else:
            problems.append(Diagnostic(str(named), None, "is empty"))
    return found


def read_session(files: SessionFiles) -> Session:
    with rationed() as ration:
        session = _checked(AGENTS[files.harness].reader.read_session(files))
    message = "is very long, so less of its later text is kept. Counts, times and costs are exact."
    return _with_warning(session, message) if ration.has_cut else session


def outline_session(files: SessionFiles, *, keyed: bool) -> Session:
    """At least what a listing needs. It must be `keyed` if it shares history with another."""
    if outline := getattr(AGENTS[files.harness].reader, "outline_session", None):
        with contextlib.suppress(OSError):  # the full reader says what is wrong
            return _checked(outline(files, keyed=keyed))
    return read_session(files)


def _checked(session: Session) -> Session:
    session = with_spend_shared(session)
    was_prompted = session.turns or any(
        n.kind in ("brief", "report", "summary") for n in session.main.only(Notice)
    )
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
    places = ", ".join(str(home) for name in AGENTS for home in settings.searched[name])
    variables = " or ".join(agent.data_variable for agent in AGENTS.values())
    scope = "" if settings.all_projects else f" started in {' or '.join(map(str, folders))}"
    others = f" Other projects have {elsewhere:,}: try --all-projects." if elsewhere else ""
    return Diagnostic(
        None,
        None,
        f"No sessions found. Looked in {places} and {settings.history} for sessions{scope}.{others}"
        f" Run from the project's folder or pass --root; if transcripts are kept elsewhere,"
        f" set {variables} or pass --transcripts PATH."
        " `reflect-build doctor` says what was found for each agent.",
    )


def identify(path: str) -> TranscriptFile | None:
    """The agent that its name suggests is asked first, since each refusal costs a read."""
    guess = None
    for agent in _likeliest_first(path):
        file = agent.reader.identify(path)
        if file and (agent.has_header or file.project):
            remote = file.repository
            return file._replace(repository=plain_address(remote)) if remote else file
        guess = guess or file
    return guess


def _likeliest_first(path: str) -> Iterable[Agent]:
    named = _named_as(path)
    return named + [a for a in AGENTS.values() if a not in named] if named else AGENTS.values()


def _named_as(path: str) -> list[Agent]:
    name = path.rpartition(os.sep)[2]
    return [a for a in AGENTS.values() if a.file_name and _compiled(a.file_name).fullmatch(name)]


def _like_a_transcript(path: str) -> bool:
    is_lines = path.endswith((".jsonl", ".jsonl.zst"))
    return is_lines or bool(_named_as(path))


def _like_stores(named: Path) -> Iterable[str]:
    if not named.is_dir():
        return [str(named)]
    return sorted(
        name for name in _reporting(files_below, named, []) if name.endswith((".db", ".json"))
    )


def _in_folder(
    folder: Path, problems: list[Diagnostic], identify: Identify
) -> Iterator[TranscriptFile]:
    others = {name for agent in AGENTS.values() for name in agent.other_files}
    yield from filter(None, map(identify, members_of(_like_stores(folder), problems)))
    for name in sorted(filter(_like_a_transcript, _reporting(files_below, folder, problems))):
        if file := identify(name):
            yield file
        elif store_in(name):
            continue
        elif (path := Path(name)).name not in others and (cause := _why_unread(path)):
            problems += [] if kind_of_log(path) else [Diagnostic(name, None, f"skipped: {cause}")]


def _companions_of(file: TranscriptFile, identify: Identify) -> list[TranscriptFile]:
    beside = () if file.of_subagent else AGENTS[file.harness].reader.companions(Path(file.path))
    nearby = filter(None, map(identify, map(str, beside)))
    parts = [f for f in nearby if (f.of_subagent or f.may_continue) and f.harness == file.harness]
    agents = with_root_sessions(parts)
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
    if next(records_in(path, JsonLines(dict[str, object]), unread), None) is None and unread:
        return f"not a transcript that can be read ({unread[0].message})"
    return _not_an_agents()


def _not_an_agents() -> str:
    return f"not a {' or '.join(agent.label for agent in AGENTS.values())} transcript"
