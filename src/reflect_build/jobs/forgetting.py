"""Deleting all that is kept of a session, apart from the findings approved from it."""

from collections.abc import Iterable
from pathlib import Path

from reflect_build.cache.database import clear
from reflect_build.delivery.hook.memory import forget_session, sessions_remembered
from reflect_build.llm.answers import forget_answers, sessions_quoted
from reflect_build.records.problems import ReflectError, reason_of
from reflect_build.sessions.history import History
from reflect_build.sessions.library import one_id
from reflect_build.sessions.project import Project
from reflect_build.settings.resolve import Settings, load_settings
from reflect_build.sweep.review.decisions import forget_reviews
from reflect_build.sweep.review.plans import forget_plans
from reflect_build.sweep.review.wordings import forget_wordings
from reflect_build.system.unchanged import stamp_of
from reflect_build.text.redact import use_patterns


def forget(settings: Settings, prefixes: Iterable[str]) -> dict[str, bool]:
    """Each session, and whether its transcript still exists. Every prefix is checked first."""
    history = History(settings.history, [])
    headers = {digest.header.id: digest.header for digest in history.digests()}
    files = history.files_by_session()
    known = files.keys() | sessions_quoted(settings) | sessions_remembered()
    # A second copy of a transcript is stored under its id and a suffix, and goes with it.
    original = {i: stem if (stem := i.rpartition("-")[0]) in known else i for i in known}
    named = {one_id(prefix, sorted(set(original.values()))) for prefix in prefixes}
    ids = sorted(i for i in known if original[i] in named)
    homes = {Path(home) for i in ids if i in headers and (home := headers[i].home)}
    checkouts = {each for home in (settings.root, *homes) for each in Project(home).folders}
    others = (load_settings(each) for each in checkouts if (each / ".reflect").is_dir())
    try:
        for project in (settings, *others):
            forget_answers(project, ids)
            forget_plans(project, ids)
            forget_wordings(project, ids)
            clear(project.cache)
        forget_reviews(settings, ids)
        for name in ids:
            forget_session(name)
        # Last, so that after a failure the same command can be given again.
        for file in (file for i in ids for file in files.get(i, ())):
            file.unlink()
    except OSError as error:
        cause = f"cannot be deleted: {reason_of(error)}"
        raise ReflectError(cause, "Check its permissions.", error.filename) from error
    finally:
        use_patterns(settings.redact)  # loading the other projects put theirs in force
    return {i: i in headers and any(map(stamp_of, headers[i].stamps)) for i in ids}
