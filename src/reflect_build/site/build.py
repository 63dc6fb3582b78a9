"""The whole build: work out the pages, have MkDocs frame them, then write what changed."""

import functools
import os
import tempfile
from pathlib import Path

from reflect_build.cache.results import Cache, derive
from reflect_build.cache.stamps import digest_of, zone_stamp
from reflect_build.records.problems import Diagnostic, ReflectError
from reflect_build.sessions.library import Library
from reflect_build.settings.resolve import Settings
from reflect_build.site.addresses import HOME, section_page
from reflect_build.site.assembly import assemble
from reflect_build.site.output import (
    Built,
    check_output_folder,
    is_public_site,
    open_site_folder,
)
from reflect_build.site.pages import OF_SESSIONS, Site
from reflect_build.site.parts import File, Layout, Part
from reflect_build.site.public import Privacy
from reflect_build.site.theme.appearance import Appearance
from reflect_build.site.theme.shells import Shell, Shells
from reflect_build.site.theme.templates import Templates
from reflect_build.wiki.writing.writer import recover


def build(settings: Settings, library: Library, *, public: bool = False) -> Built:
    check_output_folder(settings.out)
    notices = recover(settings)
    if is_public_site(settings.out) and not public:
        warning = "held the public site, and now holds your transcripts. Do not publish it."
        notices.append(Diagnostic(str(settings.out), None, warning))
    # A public site reuses nothing, so that no fault in a cache can publish a private page.
    cache = None if public else library.cache
    appearance = Appearance(settings.root, cache=cache)
    privacy = Privacy(settings, library, appearance) if public else None
    site = Site(settings, library, privacy, keeps_rows=not appearance.page_templates)
    linked, parts = site.contents.linked, site.parts()
    if appearance.page_templates:  # an override may show anything in `site`
        narrow = ("wiki", *OF_SESSIONS)
        parts = [p._replace(stamp=None) if p.key.startswith(narrow) else p for p in parts]
    looks = digest_of(appearance.stamp, list(site.tabs.items()))
    frame = functools.cache(lambda: _frame(appearance, site))  # only if the theme has changed
    stamp, theme = (looks, sorted(site.shells)), Part("theme", looks, lambda: frame()[1])
    shells = derive(cache, "site:shells", "", stamp, dict[Shell, str], lambda: frame()[0])
    layout = Layout(Templates(appearance.page_templates), Shells(shells), linked, site.commands)
    common = digest_of(appearance.page_templates_stamp, zone_stamp(), site.commands)
    with (
        open_site_folder(settings.out, settings.state / "site-lock", public=public) as folder,
        Cache(cache) as results,
    ):
        staged, kept, problems = assemble([theme, *parts], layout, folder, results, common)
        try:
            if privacy:
                privacy.scanner.check(map(folder.read, staged + kept), settings.out)
        except ReflectError:
            folder.swap_in([])  # what is there may be the private site, or hold the same leak
            raise
        folder.swap_in(staged, kept)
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
