"""`site --watch`: building again whenever a source's size or time changes."""

import time
from collections.abc import Callable
from pathlib import Path

from reflect_build.agents.stores import transcript_stamp
from reflect_build.cli.output import Output
from reflect_build.records.problems import ReflectError
from reflect_build.sessions.discovery import candidate_files
from reflect_build.settings.resolve import Settings
from reflect_build.wiki.vault import Wiki

POLL_S = 1.0


class Watcher:
    """Make it before the first build, so that a change during that build is noticed."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._built = _stamps(settings)

    def run(self, build: Callable[[], None], output: Output) -> None:
        """Until Ctrl-C."""
        output.aside("Watching for changes; reload the page to see them. Ctrl-C stops.")
        while True:
            time.sleep(POLL_S)
            if (current := _stamps(self._settings)) != self._built:
                self._built = current
                try:
                    build()
                except ReflectError as error:
                    output.aside(f"error: {error}")


def _stamps(settings: Settings) -> dict[Path, tuple[int, int] | None]:
    pages = (settings.wiki / name for name in Wiki.of(settings).files)
    looks = (*settings.root.glob("mkdocs.y*ml"), *settings.root.glob("site_templates/**/*"))
    return {path: transcript_stamp(path) for path in (*candidate_files(settings), *pages, *looks)}
