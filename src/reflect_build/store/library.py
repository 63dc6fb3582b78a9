"""The read step: every session and run record in scope, with what was skipped."""

from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.records.problems import Diagnostic, ReflectError, UsageError, reason_of
from reflect_build.records.runs import Run
from reflect_build.records.session import Session
from reflect_build.settings.resolve import Settings
from reflect_build.sources.discovery import named_transcripts, nothing_found, stored_transcripts
from reflect_build.sources.files import SessionFiles, group_into_sessions
from reflect_build.sources.project import Project
from reflect_build.sources.replay import without_replays
from reflect_build.sources.runs import named_runs, stored_runs
from reflect_build.store.history import Digest, History

_UNDATED = datetime.min.replace(tzinfo=UTC)


class Library(Struct, frozen=True):
    """What was read. Sessions come newest first."""

    sessions: tuple[Session, ...]
    runs: tuple[Run, ...]
    diagnostics: tuple[Diagnostic, ...]


def read_library(settings: Settings) -> Library:
    """Read the project's sessions, or exactly the named transcripts, keeping a digest of each."""
    problems: list[Diagnostic] = []
    history = History(settings.history, problems)
    read = _named if settings.transcripts else _discovered
    sessions = read(settings, history, problems)
    problems += [diagnostic for session in sessions for diagnostic in session.diagnostics]
    sessions = [session for session in without_replays(sessions) if _has_content(session)]
    sessions.sort(key=lambda session: (session.ended or _UNDATED, session.id), reverse=True)
    runs = named_runs(settings.events, problems)
    if not settings.transcripts and not settings.events:
        ids = None if settings.all_projects else {session.id for session in sessions}
        runs = stored_runs(settings.run_store, ids, problems)
    return Library(tuple(sessions), tuple(runs), tuple(dict.fromkeys(problems)))


def chosen_sessions(library: Library, settings: Settings) -> list[Session]:
    """The sessions that --session and --since ask for; all of them if neither is given."""
    named = {find_session(library, prefix).id for prefix in settings.sessions}
    return [
        session
        for session in library.sessions
        if (not named or session.id in named)
        and (settings.since is None or (session.ended or _UNDATED) >= settings.since)
    ]


def find_session(library: Library, prefix: str) -> Session:
    by_id = {session.id: session for session in library.sessions}
    return by_id[_one_id(prefix, list(by_id))]


def forget_sessions(settings: Settings, prefixes: list[str]) -> list[Digest]:
    """Delete digests. Every prefix is checked before anything is deleted."""
    digests = list(History(settings.history, []).digests())
    known = {digest.header.id for digest in digests}
    # A second copy of a transcript is stored under its id and a suffix, and goes with it.
    original = {i: stem if (stem := i.rpartition("-")[0]) in known else i for i in known}
    ids = {_one_id(prefix, sorted(set(original.values()))) for prefix in prefixes}
    doomed = [digest for digest in digests if original[digest.header.id] in ids]
    for digest in doomed:
        try:
            digest.path.unlink()
        except OSError as error:
            cause = f"cannot be deleted: {reason_of(error)}"
            raise ReflectError(cause, "Check its permissions.", digest.path) from error
    return doomed


def _one_id(prefix: str, ids: list[str]) -> str:
    matches = [prefix] if prefix in ids else [i for i in ids if prefix and i.startswith(prefix)]
    if not matches:
        advice = "`reflect-build sessions` lists them; --all-projects widens the search."
        raise ReflectError(f"no session's id starts with {prefix!r}", advice)
    if len(matches) > 1:
        cause = f"{len(matches)} sessions start with {prefix!r}: {', '.join(sorted(matches)[:5])}"
        raise UsageError(cause, "Give more of the id.")
    return matches[0]


def _named(settings: Settings, history: History, problems: list[Diagnostic]) -> list[Session]:
    groups = group_into_sessions(named_transcripts(settings.transcripts, problems))
    sessions = [_only_from(files, history.read_through(files, None)) for files in groups]
    if not any(map(_has_content, sessions)):
        problems.append(nothing_found(settings, [], 0))
    return sessions


def _discovered(settings: Settings, history: History, problems: list[Diagnostic]) -> list[Session]:
    project = Project(settings.root)
    # A removed worktree is no longer listed by git, but its digests remember whose they are.
    digests = {
        digest.path: digest.header
        for digest in history.digests()
        if settings.all_projects
        or digest.header.home == project.home
        or project.holds(digest.header.project)
    }
    sessions: list[Session | None] = []
    elsewhere = 0
    for files in group_into_sessions(stored_transcripts(settings)):
        ours = project.holds(files.project)
        if digests.pop(history.path_of(files), None) or ours or settings.all_projects:
            sessions.append(history.read_through(files, project.home if ours else None))
        else:
            elsewhere += bool(files.main and files.project)
    sessions += map(history.load, digests)
    found = [replace(s, gone=not Path(s.path).exists()) for s in sessions if s]
    if not any(map(_has_content, found)):
        problems.append(nothing_found(settings, project.folders, elsewhere))
    return found


def _only_from(files: SessionFiles, session: Session) -> Session:
    """Leave out what the digest remembers of files that were not named."""
    named = [str(path) for path in files.paths]
    threads = tuple(thread for thread in session.threads if thread.path in named)
    return replace(session, path=named[0], threads=threads)


def _has_content(session: Session) -> bool:
    return any(thread.events or thread.requests for thread in session.threads)
