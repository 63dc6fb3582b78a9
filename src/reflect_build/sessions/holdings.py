"""Which sessions are in scope and where each can be had, found without reading any."""

from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from reflect_build.agents.files import SessionFiles, TranscriptFile, group_into_sessions
from reflect_build.cache.results import Cache
from reflect_build.records.problems import Diagnostic
from reflect_build.sessions.discovery import identify, named_transcripts, stored_files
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


def is_excluded(folder: str | None, settings: Settings) -> bool:
    return any(fnmatch(folder or "", pattern) for pattern in settings.exclude)


def holdings_of(settings: Settings, cache: Cache, problems: list[Diagnostic]) -> Holdings:
    history = History(settings.history, problems)
    digests, stamps = history.stamps(), dict[str, FileStamp | None]()
    way = "named" if settings.transcripts else "discovered"

    def holding(files: SessionFiles, home: str | None) -> Holding:
        name = digest_name(files.harness, files.id)
        return Holding(name, files, home, tuple(map(stamps.get, files.names)), digests.get(name))

    with cache.by_file("files", TranscriptFile | None, way) as known:

        def whose(path: str) -> TranscriptFile | None:
            stamps[path] = stamp_of(path)
            file: TranscriptFile | None = known.derive(path, stamps[path], identify)
            return file

        if settings.transcripts:
            named = group_into_sessions(named_transcripts(settings.transcripts, problems, whose))
            return Holdings([holding(files, None) for files in named], [*digests], [], 0)
        stored = group_into_sessions(filter(None, map(whose, stored_files(settings))))
    project = Project(settings.root)
    ours = _digests_in_scope(settings, project, history, digests, cache)
    found, elsewhere = [], 0
    for files in (files for files in stored if not is_excluded(files.project, settings)):
        is_here = project.holds(files.project)
        if is_here or settings.all_projects or digest_name(files.harness, files.id) in ours:
            found.append(holding(files, project.home if is_here else None))
        else:
            elsewhere += bool(files.main_file and files.project)
    left = sorted(ours - {each.digest for each in found})
    found += (Holding(name, None, None, (), digests[name]) for name in left)
    return Holdings(found, [*digests], project.folders, elsewhere)


def _digests_in_scope(
    settings: Settings,
    project: Project,
    history: History,
    digests: dict[str, FileStamp],
    cache: Cache,
) -> set[str]:
    """A removed worktree is no longer listed by git, but its digests remember whose they are."""

    def folders_of(name: str) -> tuple[str | None, str | None] | None:
        header = history.header(history.folder / name)
        return (header.project, header.home) if header else None

    with cache.by_file(
        "headers", tuple[str | None, str | None] | None, str(history.folder)
    ) as known:
        folders = {name: known.derive(name, stamp, folders_of) for name, stamp in digests.items()}
    return {
        name
        for name, whose in folders.items()
        if whose
        and not is_excluded(whose[0], settings)
        and (settings.all_projects or whose[1] == project.home or project.holds(whose[0]))
    }
