"""The whole build: work out the pages, have MkDocs frame them, then write what changed."""

import functools
import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

from msgspec import Struct

from reflect_build.cache.results import Cache, derive
from reflect_build.cache.stamps import digest_of, zone_stamp
from reflect_build.records.problems import Diagnostic, ReflectError
from reflect_build.sessions.library import Library
from reflect_build.settings.resolve import Settings
from reflect_build.site.addresses import HOME, section_page
from reflect_build.site.output import (
    Built,
    Placed,
    SiteFolder,
    check_output_folder,
    is_public_site,
    open_site_folder,
)
from reflect_build.site.pages import OF_SESSIONS, Site
from reflect_build.site.parts import File, Layout, Part, Piece
from reflect_build.site.public import Privacy
from reflect_build.site.search.index import Label, Text, list_of, segments_of, text_of
from reflect_build.site.theme.appearance import Appearance
from reflect_build.site.theme.shells import Shell, Shells
from reflect_build.site.theme.templates import Templates
from reflect_build.system.parallel import worked_through
from reflect_build.wiki.writing.writer import recover

_TEXTS = "site:text"


def build(settings: Settings, library: Library, *, public: bool = False) -> Built:
    check_output_folder(settings.out)
    notices = recover(settings)
    if is_public_site(settings.out) and not public:
        warning = "held the public site, and now holds your transcripts. Do not publish it."
        notices.append(Diagnostic(str(settings.out), None, warning))
    appearance = Appearance(settings.root)
    privacy = Privacy(settings, library, appearance) if public else None
    site = Site(settings, library, privacy)
    linked, parts = site.contents.linked, site.parts()
    if appearance.page_templates:  # an override may show anything in `site`
        narrow = ("wiki", *OF_SESSIONS)
        parts = [p._replace(stamp=None) if p.key.startswith(narrow) else p for p in parts]
    looks = digest_of(appearance.stamp, list(site.tabs.items()), zone_stamp())
    # A public site reuses nothing, so that no fault in a cache can publish a private page.
    cache = None if public else library.cache
    frame = functools.cache(lambda: _frame(appearance, site))  # only if the theme has changed
    stamp, theme = (looks, sorted(site.shells)), Part("theme", looks, lambda: frame()[1])
    shells = derive(cache, "site:shells", "", stamp, dict[Shell, str], lambda: frame()[0])
    layout = Layout(Templates(appearance.page_templates), Shells(shells), linked, site.commands)
    common = digest_of(looks, site.commands)
    with (
        open_site_folder(settings.out, settings.state / "site-lock", public=public) as folder,
        Cache(cache) as results,
    ):
        files, problems = _assemble([theme, *parts], layout, folder, results, common)
        try:
            if privacy:
                privacy.scanner.check(map(folder.read, files), settings.out)
        except ReflectError:
            folder.swap_in([])  # what is there may be the private site, or hold the same leak
            raise
        folder.swap_in(files)
    return Built(
        home=settings.out / section_page(HOME),
        is_public=public,
        sessions=len(site.contents.summaries),
        wiki_pages=len(linked.wiki.pages),
        notices=(*notices, *appearance.problems, *problems),
        diagnostics=tuple(linked.problems),
        dead_links=tuple(
            Diagnostic(f"{settings.wiki}{os.sep}{link.path}", link.line, link.message)
            for link in linked.dead_links
        ),
    )


def _frame(appearance: Appearance, site: Site) -> tuple[dict[Shell, str], list[File]]:
    from reflect_build.site.theme.frame import build_frame  # loads MkDocs

    with tempfile.TemporaryDirectory(prefix="reflect-build-") as scratch:
        shells, files = build_frame(appearance, site.tabs, site.shells, Path(scratch))
    return shells, [File(*file) for file in files]


class _Made(Struct, frozen=True, array_like=True, gc=False):
    stamp: bytes | None
    files: list[Placed]
    label: Label | None  # of its text in the search index


def _assemble(
    parts: Sequence[Part], layout: Layout, folder: SiteFolder, cache: Cache, looks: bytes
) -> tuple[list[Placed], list[Diagnostic]]:
    """Make the parts that changed, and index them all. `looks` is what every one depends on."""
    earlier = cache.get("site:parts", str(folder.path), looks, dict[str, _Made]) or {}
    made = {
        part.key: was
        for part in parts
        if (was := earlier.get(part.key))
        and was.stamp == part.stamp
        and all(map(folder.holds, was.files))
    }

    def make(job: tuple[Part, Iterable[Piece]]) -> tuple[_Made, Text | None, list[Diagnostic]]:
        laid = layout.lay_out(job[1])
        files = [folder.stage(*file) for file in laid.files]
        text = text_of(laid.documents, job[0].shelf) if laid.documents else None
        stamp = None if laid.problems else job[0].stamp
        return _Made(stamp, files, text.label if text else None), text, laid.problems

    # Without `make`, which may hold all of MkDocs and would be sent to each spawned worker.
    stale = [(part._replace(make=tuple), part.make()) for part in parts if part.key not in made]
    indexed: dict[Label, Part] = {}
    texts, problems, files = {}, [], []
    # Closing ends the workers, which after a fault would still be writing into the folder.
    with closing(worked_through("Building pages", make, stale)) as fresh:
        for part in parts:
            if not (each := made.get(part.key)):
                each, text, its_problems = next(fresh)
                problems += its_problems
                if text:
                    texts[text.label] = cache.put(_TEXTS, part.key, text.label, text.packed)
            if each.stamp:
                made[part.key] = each
            if each.label:
                indexed[each.label] = part
            files += each.files

    def packed(label: Label) -> bytes:
        part = indexed[label]
        known = texts.pop(label, None) or cache.get(_TEXTS, part.key, label, bytes)
        return known or text_of(layout.lay_out(part.make()).documents).packed

    files += _search_index(indexed, packed, folder, cache)
    if made != earlier:
        cache.put("site:parts", str(folder.path), looks, made)
    if not earlier or earlier.keys() - made.keys():
        cache.keep_only(_TEXTS, [part.key for part in parts])
    return files, problems


def _search_index(
    labels: Iterable[Label], packed: Callable[[Label], bytes], folder: SiteFolder, cache: Cache
) -> list[Placed]:
    """Make only the segments that the folder does not hold."""
    earlier = cache.get("site:search", str(folder.path), (), dict[str, list[Placed]]) or {}
    segments, placed = segments_of(labels), {}
    for segment in segments:
        files = earlier.get(segment.name)
        if not files or not all(map(folder.holds, files)):
            files = [folder.stage(*file) for file in segment.files(packed)]
        placed[segment.name] = files
    if placed != earlier:
        cache.put("site:search", str(folder.path), (), placed)
    return [*chain(*placed.values()), folder.stage(*list_of(segments))]
