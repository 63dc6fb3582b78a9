"""Bringing the history and the site up to date after a session. The hook starts this, detached."""

import sys
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from reflect_build.delivery.hook.indexing import settings_of
from reflect_build.delivery.hook.mishaps import note, note_failure
from reflect_build.delivery.trust import folder_of
from reflect_build.jobs.building import refresh
from reflect_build.records.problems import Diagnostic
from reflect_build.sessions.library import read_library


def refresh_after_a_session(root: str, wiki: str) -> None:
    """One runs and one waits, which then reads all that ended meanwhile. Any other gives up."""
    queue = FileLock(Path(folder_of(root), "waiting.lock"))
    with (
        suppress(Timeout),
        queue.acquire(timeout=0),
        FileLock(Path(folder_of(root), "refresh.lock")),
    ):
        queue.release()
        settings = settings_of(root, wiki)
        read_library(settings)
        for built in refresh(settings):
            if isinstance(built, Diagnostic):
                note(f"after a session, {built}")


if __name__ == "__main__":
    try:
        refresh_after_a_session(*sys.argv[1:])
    except Exception as error:
        note_failure(error)
