"""The read step: every session and run record in scope, with what was skipped."""

from collections import Counter, defaultdict
from datetime import UTC, datetime
from fnmatch import fnmatch
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.records.logs import FocusLog, GuidanceEvent, Way
from reflect_build.records.problems import Diagnostic, ReflectError, UsageError, reason_of
from reflect_build.records.runs import Run
from reflect_build.records.session import OWN_PROMPT, Session
from reflect_build.records.stores import Stores
from reflect_build.settings.resolve import Settings
from reflect_build.sources.discovery import named_transcripts, nothing_found, stored_transcripts
from reflect_build.sources.events import discovered_logs, named_logs
from reflect_build.sources.files import SessionFiles, group_into_sessions, safe_id
from reflect_build.sources.guidance import read_way
from reflect_build.sources.project import Project
from reflect_build.sources.replay import without_replays
from reflect_build.store.history import Digest, History

_UNDATED = datetime.min.replace(tzinfo=UTC)


class Library(Struct, frozen=True):
    """What was read. Sessions come newest first."""

    sessions: tuple[Session, ...]
    runs: tuple[Run, ...]
    diagnostics: tuple[Diagnostic, ...]
    focus: dict[str, FocusLog]  # by session
    guidance: dict[str, list[GuidanceEvent]]
    ways: dict[str, Way]
    stores: Stores


def read_library(settings: Settings) -> Library:
    """Read the project's sessions, or exactly the named transcripts, keeping a digest of each."""
    problems: list[Diagnostic] = []
    history = History(settings.history, problems)
    read = _named if settings.transcripts else _discovered
    sessions = read(settings, history, problems)
    problems += [diagnostic for session in sessions for diagnostic in session.diagnostics]
    sessions = [session for session in without_replays(sessions) if _has_content(session)]
    known = {session.id for session in sessions}
    logs = named_logs(settings.events)
    if not settings.transcripts and not settings.events:
        logs = discovered_logs(settings, None if settings.all_projects else known)
    focus = _focus_by_session(logs.focus)
    guidance = _guidance_by_session(logs.guidance, known, settings)
    sessions += (
        _from_logs(name, focus, guidance) for name in (focus.keys() | guidance.keys()) - known
    )
    if sessions:
        problems = [
            problem for problem in problems if not problem.message.startswith("No sessions")
        ]
    sessions.sort(key=lambda session: (session.ended or _UNDATED, session.id), reverse=True)
    named = {event.way for events in guidance.values() for event in events}
    return Library(
        sessions=tuple(sessions),
        runs=tuple(logs.runs),
        diagnostics=tuple(dict.fromkeys(problems + logs.problems)),
        focus=focus,
        guidance=guidance,
        ways={name: way for name in named if (way := read_way(name, settings))},
        stores=logs.stores,
    )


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
        if not _is_excluded(digest.header.project, settings)
        and (
            settings.all_projects
            or digest.header.home == project.home
            or project.holds(digest.header.project)
        )
    }
    sessions: list[Session | None] = []
    elsewhere = 0
    for files in group_into_sessions(stored_transcripts(settings)):
        if _is_excluded(files.project, settings):
            continue
        ours = project.holds(files.project)
        if digests.pop(history.path_of(files), None) or ours or settings.all_projects:
            sessions.append(history.read_through(files, project.home if ours else None))
        else:
            elsewhere += bool(files.main and files.project)
    sessions += map(history.load, digests)
    found = [
        replace(s, gone=not Path(s.path).exists()) for s in sessions if s and not _is_our_own_run(s)
    ]
    if not any(map(_has_content, found)):
        problems.append(nothing_found(settings, project.folders, elsewhere))
    return found


def _is_our_own_run(session: Session) -> bool:
    return any(turn.text.startswith(OWN_PROMPT) for turn in session.turns[:1])


def _is_excluded(folder: str | None, settings: Settings) -> bool:
    return any(fnmatch(folder or "", pattern) for pattern in settings.exclude)


def _only_from(files: SessionFiles, session: Session) -> Session:
    """Leave out what the digest remembers of files that were not named."""
    named = [str(path) for path in files.paths]
    threads = tuple(thread for thread in session.threads if thread.path in named)
    return replace(session, path=named[0], threads=threads)


def _has_content(session: Session) -> bool:
    return any(thread.events or thread.requests for thread in session.threads)


def _focus_by_session(logs: list[FocusLog]) -> dict[str, FocusLog]:
    """A second start under one id is another commitment, so it gets a numbered id."""
    starts: Counter[str] = Counter()
    found = {}
    for log in logs:
        starts[name := safe_id(log.session)] += 1
        found[name if starts[name] == 1 else f"{name}-{starts[name]}"] = log
    return found


def _guidance_by_session(
    events: list[GuidanceEvent], known: set[str], settings: Settings
) -> dict[str, list[GuidanceEvent]]:
    """One log holds every project's events. Ours are those of our sessions, read or missing."""
    takes_all = (settings.all_projects or settings.events) and not settings.transcripts
    project = Project(settings.root) if events and not settings.transcripts else None
    found = defaultdict(list)
    for event in events:
        is_wanted = takes_all or (project and project.holds(event.project))
        if event.session in known or (is_wanted and not _is_excluded(event.project, settings)):
            found[safe_id(event.session)].append(event)
    return dict(found)


def _from_logs(
    name: str, focus: dict[str, FocusLog], guidance: dict[str, list[GuidanceEvent]]
) -> Session:
    """A log is a session in its own right when no transcript has its id."""
    log, fired = focus.get(name), guidance.get(name, [])
    times = [event.at for event in log.events] if log else [event.at for event in fired]
    return Session(
        id=name,
        harness="focus" if log else "guidance",
        path=log.path if log else fired[0].path,
        project=None,
        threads=(),
        name=log.next_action if log else "",
        logged=(min(times), max(times)),
    )
