"""The private site that was last asked for, which is the one that the owner decides from.

Its pages cannot name their folder, since the same input gives the same bytes wherever they go.
"""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import read_small, replace_file

_FILE = "last-site.json"


class _Options(Struct, frozen=True):
    root: str
    wiki: str
    out: str
    transcripts: tuple[str, ...]
    events: tuple[str, ...]
    all_projects: bool
    sessions: tuple[str, ...]
    since: datetime | None


def note_built(settings: Settings) -> None:
    options = _Options(
        root=str(settings.root),
        wiki=str(settings.wiki),
        out=str(settings.out),
        transcripts=tuple(map(str, settings.transcripts)),
        events=tuple(map(str, settings.events)),
        all_projects=settings.all_projects,
        sessions=settings.sessions,
        since=settings.since,
    )
    with suppress(OSError, UnicodeEncodeError):  # the site stands, and only misses a refresh
        replace_file(settings.state / _FILE, msgspec.json.encode(options))


def as_last_built(settings: Settings) -> Settings | None:
    """None if no site of this project and wiki is on record."""
    try:
        last = msgspec.json.decode(read_small(settings.state / _FILE), type=_Options)
    except (OSError, ValueError, msgspec.DecodeError):
        return None
    if (last.root, last.wiki) != (str(settings.root), str(settings.wiki)):
        return None
    return replace(
        settings,
        out=Path(last.out),
        transcripts=tuple(map(Path, last.transcripts)),
        events=tuple(map(Path, last.events)),
        all_projects=last.all_projects,
        sessions=last.sessions,
        since=last.since,
    )
