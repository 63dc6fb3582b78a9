"""The whole build: work out the contents, render every page, then touch the folder."""

import tempfile
from pathlib import Path
from typing import NamedTuple

from reflect_build.records.problems import Diagnostic, reason_of
from reflect_build.settings.resolve import Settings
from reflect_build.site.addresses import HOME, section_page
from reflect_build.site.contents import Contents
from reflect_build.site.output import check_output_folder, write_site
from reflect_build.site.pages import site_pages
from reflect_build.site.shells import framed
from reflect_build.store.library import Library
from reflect_build.wiki.writer import recover


class Built(NamedTuple):
    home: Path
    sessions: int
    wiki_pages: int
    diagnostics: tuple[Diagnostic, ...]
    dead_links: tuple[Diagnostic, ...]


def build(settings: Settings, library: Library) -> Built:
    check_output_folder(settings.out)
    problems = recover(settings)
    contents = Contents(settings, library)
    with tempfile.TemporaryDirectory(prefix="reflect-build-") as scratch:
        files = dict(framed(site_pages(contents), f"{contents.project} reflections", Path(scratch)))
    for name, source in contents.linked.attachments.items():
        try:
            files[name] = source.read_bytes()
        except OSError as error:
            problems.append(Diagnostic(str(source), None, f"cannot be read: {reason_of(error)}"))
    write_site(settings.out, files)
    return Built(
        home=settings.out / section_page(HOME),
        sessions=len(contents.accounts),
        wiki_pages=len(contents.wiki.pages),
        diagnostics=(*problems, *contents.wiki.problems),
        dead_links=tuple(
            Diagnostic(str(settings.wiki / (link.path or "")), link.line, link.message)
            for link in contents.linked.dead_links
        ),
    )
