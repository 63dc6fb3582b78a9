"""Which sessions are in scope and where each can be had, found without reading any."""

from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from reflect_build.agents.files import SessionFiles, TranscriptFile, group_into_sessions
from reflect_build.cache.results import Cache
from reflect_build.records.problems import Diagnostic
from reflect_build.sessions.discovery import identify, named_transcripts, stored_transcripts
from reflect_build.sessions.history import History, digest_name
from reflect_build.sessions.project import Project
from reflect_build.settings.resolve import Settings
from reflect_build.system.unchanged import FileStamp, stamp_of


class Holding(NamedTuple):
    digest: str  # its file's name in the history, whether or not there is one yet
    files: SessionFiles | None  # None: only the digest is left
    home: str | None
    stamps: tuple[FileStamp | None, ...]  # of the files
    digest_stamp: FileStamp | None

    @property
    def size(self) -> int:
        return sum(stamp[0] for stamp in self.stamps if stamp)


class Holdings(NamedTuple):
    found: list[Holding]
    digests: list[str]  # every project's
    folders: list[Path]  # that were looked for
    elsewhere: int  # other projects' sessions


def holdings_of(settings: Settings, cache: Cache, problems: list[Diagnostic]) -> Holdings:
    history, finder = History(settings.history, problems), _Finder(cache)
    digests = history.stamps()
    if settings.transcripts:
        files = named_transcripts(settings.transcripts, problems, finder.identify)
        held = Holdings(
            [finder.holding(f, None, digests) for f in group_into_sessions(files)],
            [*digests],
            [],
            0,
        )
    else:
        held = _discovered(settings, finder, digests, _headers(history, digests, cache))
    finder.save()
    return held


def is_excluded(folder: str | None, settings: Settings) -> bool:
    return any(fnmatch(folder or "", pattern) for pattern in settings.exclude)


def _discovered(
    settings: Settings,
    finder: "_Finder",
    digests: dict[str, FileStamp],
    headers: dict[str, "_Whose"],
) -> Holdings:
    project = Project(settings.root)
    # A removed worktree is no longer listed by git, but its digests remember whose they are.
    ours = {
        name
        for name, (folder, home) in headers.items()
        if not is_excluded(folder, settings)
        and (settings.all_projects or home == project.home or project.holds(folder))
    }
    found, elsewhere = [], 0
    for files in group_into_sessions(stored_transcripts(settings, finder.identify)):
        if is_excluded(files.project, settings):
            continue
        is_here = project.holds(files.project)
        if is_here or settings.all_projects or digest_name(files.harness, files.id) in ours:
            found.append(finder.holding(files, project.home if is_here else None, digests))
        else:
            elsewhere += bool(files.main_file and files.project)
    left = sorted(ours - {holding.digest for holding in found})
    found += (Holding(name, None, None, (), digests[name]) for name in left)
    return Holdings(found, [*digests], project.folders, elsewhere)


_Whose = tuple[str | None, str | None]  # a session's folder, and the project that it was found for


def _headers(history: History, digests: dict[str, FileStamp], cache: Cache) -> dict[str, _Whose]:
    known = cache.get("headers", "", history.folder, dict[str, tuple[FileStamp, _Whose]]) or {}
    current = {}
    for name, stamp in digests.items():
        if name in known and known[name][0] == stamp:
            current[name] = known[name]
        elif header := history.header(name):
            current[name] = stamp, (header.project, header.home)
    if current != known:
        cache.put("headers", "", history.folder, current)
    return {name: whose for name, (_, whose) in current.items()}


class _Finder:
    """Remembers whose each file is while it stays the same."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._known = cache.get("files", "", (), dict[str, tuple[FileStamp, TranscriptFile]]) or {}
        self._stamps: dict[str, FileStamp | None] = {}
        self._is_changed = False

    def identify(self, path: str) -> TranscriptFile | None:
        stamp = self._stamps[path] = stamp_of(path)
        if (known := self._known.get(path)) and known[0] == stamp:
            return known[1]
        if (file := identify(path)) and stamp:
            self._known[path], self._is_changed = (stamp, file), True
        return file

    def holding(
        self, files: SessionFiles, home: str | None, digests: dict[str, FileStamp]
    ) -> Holding:
        name = digest_name(files.harness, files.id)
        return Holding(
            name, files, home, tuple(map(self._stamps.get, files.names)), digests.get(name)
        )

    def save(self) -> None:
        if self._is_changed:
            kept = {
                p: known for p, known in self._known.items() if p in self._stamps or stamp_of(p)
            }
            self._cache.put("files", "", (), kept)
