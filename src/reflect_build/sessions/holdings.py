"""Which sessions are in scope and where each can be had, found without reading any."""

import os
from collections import Counter
from fnmatch import fnmatch
from typing import NamedTuple

from reflect_build.agents.files import SessionFiles, TranscriptFile, group_into_sessions
from reflect_build.agents.stores import transcript_stamp
from reflect_build.agents.table import AGENTS
from reflect_build.cache.results import Cache
from reflect_build.records.problems import Diagnostic
from reflect_build.sessions.discovery import identify, named_transcripts, stored_transcripts
from reflect_build.sessions.history import History, digest_name
from reflect_build.sessions.project import Project, in_main_checkout
from reflect_build.settings.resolve import Settings
from reflect_build.system.unchanged import FileStamp


class Holding(NamedTuple):
    digest: str  # its file's name in the history, whether or not there is one yet
    files: SessionFiles | None  # None: only the digest is left
    home: str | None
    stamps: tuple[FileStamp | None, ...]  # of the files
    digest_stamp: FileStamp | None
    is_foreign: bool = False  # another project's, which only --all-projects brings in

    @property
    def size(self) -> int:
        return sum(stamp[0] for stamp in self.stamps if stamp)


class Holdings(NamedTuple):
    found: list[Holding]
    digests: list[str]  # every project's
    project: Project | None  # that was looked for
    elsewhere: Counter[str]  # other projects' sessions, by agent
    homes: dict[str, str | None]  # by digest: the project that it was found for


class _Origin(NamedTuple):
    project: str | None
    home: str | None
    transcript: str

    def is_in(self, project: Project) -> bool:
        return project.is_at(self.home) or project.holds(self.project)


def is_excluded(folder: str | None, settings: Settings) -> bool:
    names = (folder, in_main_checkout(folder)) if settings.exclude else ()
    return any(fnmatch(name or "", pattern) for name in names for pattern in settings.exclude)


def holdings_of(settings: Settings, cache: Cache, problems: list[Diagnostic]) -> Holdings:
    history = History(settings.history, problems)
    digests, stamps = history.stamps(), dict[str, FileStamp | None]()
    way = "named" if settings.transcripts else "discovered"

    def holding(files: SessionFiles, home: str | None) -> Holding:
        name = digest_name(files.harness, files.id)
        if title_of := getattr(AGENTS[files.harness].reader, "title_of", None):
            files = files._replace(title=title_of(files))
        return Holding(name, files, home, tuple(map(stamps.get, files.names)), digests.get(name))

    with cache.by_file("files", TranscriptFile | None, way) as known:

        def whose(path: str) -> TranscriptFile | None:
            stamps[path] = stamp = transcript_stamp(path)
            if stamp and not stamp[0] and os.path.isfile(path):  # noqa: PTH113
                return None  # agents leave many empty files, and every reader would be asked
            file: TranscriptFile | None = known.derive(path, stamp, identify)
            return file

        if settings.transcripts:
            named = group_into_sessions(named_transcripts(settings.transcripts, problems, whose))
            return Holdings(
                [holding(files, None) for files in named], [*digests], None, Counter(), {}
            )
        transcripts = stored_transcripts(settings, problems, whose)
    stored, project = group_into_sessions(transcripts), Project(settings.root, settings.moved)
    project.recognise(transcripts, settings.history)
    refiled = {file.path for file in transcripts if project.has_moved_in(file)}
    ours = _digests_in_scope(settings, project, history, digests, cache)
    found, elsewhere = [], Counter[str]()
    for files in (files for files in stored if not is_excluded(files.project, settings)):
        is_here = project.holds(files.project) or files.main_file in refiled
        if is_here or settings.all_projects or digest_name(files.harness, files.id) in ours:
            found.append(holding(files, project.home if is_here else None))
        else:
            elsewhere[files.harness] += bool(files.main_file and files.project)
    left = sorted(ours.keys() - {each.digest for each in found})
    # Its transcript may still be where it was read, outside the agent's folder.
    found += (
        Holding(name, None, None, (transcript_stamp(ours[name].transcript),), digests[name])
        for name in left
    )
    if settings.all_projects:
        own = {name for name, origin in ours.items() if origin.is_in(project)}
        found = [each._replace(is_foreign=not (each.home or each.digest in own)) for each in found]
    homes = {name: project.home if project.is_at(o.home) else o.home for name, o in ours.items()}
    homes |= {each.digest: each.home for each in found if each.home}
    return Holdings(found, [*digests], project, elsewhere, homes)


def _digests_in_scope(
    settings: Settings,
    project: Project,
    history: History,
    digests: dict[str, FileStamp],
    cache: Cache,
) -> dict[str, _Origin]:
    """Git forgets a removed worktree, but its digests do not."""

    def origin_of(name: str) -> _Origin | None:
        if (header := history.header(history.folder / name)) is None:
            return None
        return _Origin(header.project, header.home, next(iter(header.stamps), ""))

    with cache.by_file("headers", _Origin | None, str(history.folder)) as known:
        origins = {name: known.derive(name, stamp, origin_of) for name, stamp in digests.items()}
    return {
        name: origin
        for name, origin in origins.items()
        if origin
        and not is_excluded(origin.project, settings)
        and (settings.all_projects or origin.is_in(project))
    }
