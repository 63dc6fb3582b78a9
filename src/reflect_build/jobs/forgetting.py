"""Deleting all that is kept of a session, apart from the findings approved from it."""

from collections.abc import Iterable

from reflect_build.cache.database import clear
from reflect_build.llm.answers import forget_answers
from reflect_build.records.problems import ReflectError, reason_of
from reflect_build.sessions.history import Header, History
from reflect_build.sessions.library import one_id
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.review.plans import forget_plans
from reflect_build.sweep.review.wordings import forget_wordings


def forget(settings: Settings, prefixes: Iterable[str]) -> list[Header]:
    """Every prefix is checked before anything is deleted."""
    digests = list(History(settings.history, []).digests())
    known = {digest.header.id for digest in digests}
    # A second copy of a transcript is stored under its id and a suffix, and goes with it.
    original = {i: stem if (stem := i.rpartition("-")[0]) in known else i for i in known}
    named = {one_id(prefix, sorted(set(original.values()))) for prefix in prefixes}
    doomed = [digest for digest in digests if original[digest.header.id] in named]
    ids = {digest.header.id for digest in doomed}
    try:
        forget_answers(settings, ids)
        forget_plans(settings, ids)
        forget_wordings(settings, ids)
        clear(settings.cache)
        # Last, so that after a failure the same command can be given again.
        for digest in doomed:
            for file in (*settings.history.glob(f"{digest.path.name}.damaged-*"), digest.path):
                file.unlink()
    except OSError as error:
        cause = f"cannot be deleted: {reason_of(error)}"
        raise ReflectError(cause, "Check its permissions.", error.filename) from error
    return [digest.header for digest in doomed]
