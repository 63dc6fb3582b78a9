"""The projects that have read from history, and their sites, so that `forget` finds them."""

import contextlib
import json
from pathlib import Path

from reflect_build.settings.resolve import Settings

_NAME = ".readers"


def note_reader(settings: Settings) -> None:
    """A line is appended whole, so two runs need no lock."""
    if (settings.root, settings.out) not in readers(settings):
        line = json.dumps([str(settings.root), str(settings.out)])
        with contextlib.suppress(OSError), (settings.history / _NAME).open("a") as file:
            file.write(f"\n{line}")


def readers(settings: Settings) -> set[tuple[Path, Path]]:
    """Each root, with a folder that it may have built a site in."""
    found = set()
    with contextlib.suppress(OSError):
        for line in (settings.history / _NAME).read_bytes().splitlines():
            with contextlib.suppress(ValueError, TypeError):
                root, out = map(Path, json.loads(line))
                found.add((root, out))
    return found
