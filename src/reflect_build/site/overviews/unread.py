"""Whether a transcript that a finding cites, but that the site does not hold, still exists."""

from collections.abc import Container, Iterable
from functools import cache

from msgspec.structs import replace

from reflect_build.sessions.cited_files import SourceFiles
from reflect_build.settings.resolve import Settings
from reflect_build.site.overviews.learned import Learned
from reflect_build.wiki.entries.provenance import Source


def with_unread_sources_traced(
    learned: Iterable[Learned], read: Container[str], settings: Settings
) -> list[Learned]:
    """The disk is searched only if a finding cites a session that is not among those `read`."""
    exists = cache(SourceFiles(settings, []).exists)

    def traced(source: Source) -> Source:
        if source.holder != "session" or source.session in read:
            return source
        return replace(source, exists=exists(source.file, source.session))

    return [
        replace(e, finding=replace(e.finding, sources=tuple(map(traced, e.finding.sources))))
        for e in learned
    ]
