"""Deleting all that is kept of a session, apart from the findings approved from it."""

import contextlib
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from reflect_build.agents.stores import transcript_stamp
from reflect_build.cache.database import clear
from reflect_build.delivery.hook.memory import forget_session, sessions_remembered
from reflect_build.delivery.trust import folder_of
from reflect_build.llm.answers import forget_answers, sessions_quoted
from reflect_build.records.problems import ReflectError, reason_of
from reflect_build.records.session import short_id
from reflect_build.sessions.history import History
from reflect_build.sessions.library import one_id
from reflect_build.sessions.project import Project
from reflect_build.sessions.readers import readers
from reflect_build.settings.resolve import Settings
from reflect_build.site.output import is_our_site, is_public_site, open_site_folder
from reflect_build.sweep.review.decisions import forget_reviews
from reflect_build.sweep.review.plans import forget_plans, sessions_planned
from reflect_build.sweep.review.wordings import forget_wordings, sessions_worded
from reflect_build.system.disk import TEMPORARY_PREFIX
from reflect_build.wiki.writing.journal import read_journal
from reflect_build.wiki.writing.writer import read_if_present

_CITED = re.compile(rb"\bsession `([\w-]+)`")


def forget(settings: Settings, prefixes: Iterable[str]) -> dict[str, bool]:
    """Each session, and whether its transcript still exists. Every prefix is checked first."""
    history = History(settings.history, [])
    headers = {digest.header.id: digest.header for digest in history.digests()}
    files = history.files_by_session()
    known = files.keys() | sessions_quoted(settings) | sessions_planned(settings)
    known |= sessions_remembered()
    known |= sessions_worded(settings).union(*_withdrawn(settings).values())
    # A second copy of a transcript is stored under its id and a suffix, and goes with it.
    original = {i: stem if (stem := i.rpartition("-")[0]) in known else i for i in known}
    named = {one_id(prefix, sorted(set(original.values()))) for prefix in prefixes}
    ids = sorted(i for i in known if original[i] in named)
    homes = {Path(home) for i in ids if i in headers and (home := headers[i].home)}
    try:
        for project in _projects(settings, homes):
            _forget_in(project, ids)
        forget_reviews(settings, ids)
        for name in ids:
            forget_session(name)
        _clear_unfinished(settings.history)
        # Last, so that after a failure the same command can be given again.
        for file in (file for i in ids for file in files.get(i, ())):
            file.unlink()
    except OSError as error:
        cause = f"cannot be deleted: {reason_of(error)}"
        raise ReflectError(cause, "Check its permissions.", error.filename) from error
    return {i: i in headers and any(map(transcript_stamp, headers[i].stamps)) for i in ids}


def _projects(settings: Settings, homes: set[Path]) -> Iterator[Settings]:
    """Once for each site. Their own settings are not read, so a fault in those stops nothing."""
    checkouts = {folder for home in (settings.root, *homes) for folder in Project(home).folders}
    usual = {(root, root / "reflect-site") for root in checkouts}
    for root, out in sorted({(settings.root, settings.out), *usual, *readers(settings)}):
        yield replace(settings, root=root, out=out)


def _forget_in(project: Settings, ids: Collection[str]) -> None:
    _empty_site(project, ids)
    forget_answers(project, ids)
    forget_plans(project, ids)
    forget_wordings(project, ids)
    withdrawn = _withdrawn(project)
    last = max((record for record, cited in withdrawn.items() if cited & set(ids)), default=None)
    for record in withdrawn:
        if last and record <= last:  # `undo` cannot go past a gap
            record.unlink()
    if last:  # the hook's index has the lesson until its next call
        for index in Path(folder_of(project.root)).glob("index-*"):
            index.unlink(missing_ok=True)
    _clear_unfinished(project.state)
    clear(project.cache)


def _withdrawn(project: Settings) -> dict[Path, set[str]]:
    """Each undo record, with the sessions of findings that it holds and the wiki no longer does."""
    found: dict[Path, set[str]] = {}
    for record in sorted((project.state / "undo").glob("[0-9]*.json")):
        found[record] = set()
        with contextlib.suppress(ReflectError):
            for file in read_journal(record).files:
                before, after = (
                    set(_CITED.findall(text or b"")) for text in (file.before, file.after)
                )
                now = _CITED.findall(read_if_present(project.root / file.path) or b"")
                found[record] |= {name.decode() for name in (before | after).difference(now)}
    return found


def _empty_site(project: Settings, ids: Collection[str]) -> None:
    """Overviews and the search index quote a session too. Building would read it back in."""
    out, marks = project.out, [short_id(name).encode() for name in ids]
    if not is_our_site(out) or is_public_site(out):
        return
    contents = (file.read_bytes() for file in out.rglob("*") if file.is_file())
    if any(mark in content for content in contents for mark in marks):
        with open_site_folder(out, project.state / "site-lock", public=False) as folder:
            folder.swap_in(())


def _clear_unfinished(folder: Path) -> None:
    """A run that was killed can leave half of a file."""
    for file in folder.glob(f"{TEMPORARY_PREFIX}*"):
        file.unlink(missing_ok=True)
