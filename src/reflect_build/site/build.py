"""The whole build: work out the pages, have MkDocs frame them, then write what changed."""

import tempfile
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from reflect_build.records.problems import Diagnostic
from reflect_build.settings.resolve import Settings
from reflect_build.site.addresses import HOME, section_page
from reflect_build.site.appearance import Appearance
from reflect_build.site.frame import build_frame
from reflect_build.site.output import check_output_folder, is_public_site, write_site
from reflect_build.site.pages import Site
from reflect_build.site.templates import Templates
from reflect_build.store.library import Library
from reflect_build.wiki.writer import recover


class Built(NamedTuple):
    home: Path
    sessions: int
    wiki_pages: int
    notices: tuple[Diagnostic, ...]  # about the build
    diagnostics: tuple[Diagnostic, ...]  # about the wiki
    dead_links: tuple[Diagnostic, ...]


def build(settings: Settings, library: Library, *, public: bool = False) -> Built:
    check_output_folder(settings.out)
    notices = recover(settings)
    if is_public_site(settings.out) and not public:
        warning = "held the public site, and now holds your transcripts. Do not publish it."
        notices.append(Diagnostic(str(settings.out), None, warning))
    appearance = Appearance(settings.root)
    site = Site(settings, library, public=public)
    with tempfile.TemporaryDirectory(prefix="reflect-build-") as scratch:
        shells, theme = build_frame(appearance, site.tabs, site.shells, Path(scratch))
    files = chain(theme, site.files(Templates(appearance.page_templates), shells))
    write_site(settings.out, files, lock=settings.state / "site-lock", public=public)
    contents = site.contents
    return Built(
        home=settings.out / section_page(HOME),
        sessions=len(contents.summaries),
        wiki_pages=len(contents.wiki.pages),
        notices=(*notices, *appearance.problems, *site.problems),
        diagnostics=tuple(contents.wiki.problems),
        dead_links=tuple(
            Diagnostic(str(settings.wiki / (link.path or "")), link.line, link.message)
            for link in contents.linked.dead_links
        ),
    )
