"""Reading the sessions and building the site, for any command. Neither loads the sweep."""

from pathlib import Path

from msgspec.structs import replace

from reflect_build.cli.output import Output
from reflect_build.records.problems import Diagnostic, ReflectError
from reflect_build.sessions.library import Library, read_library
from reflect_build.settings.resolve import Settings
from reflect_build.site.output import is_our_site, is_public_site
from reflect_build.sweep.review.plans import load_plan
from reflect_build.sweep.scope import scope_of
from reflect_build.text.plain import count_of

WIKI_WARNINGS_SHOWN = 3


def read(settings: Settings, output: Output) -> Library:
    library = read_library(settings)
    output.warn(library.diagnostics)
    return library


def build_site(
    settings: Settings, library: Library, output: Output, *, public: bool = False
) -> None:
    from reflect_build.site.build import build

    built = build(settings, library, public=public)
    output.warn(built.notices)
    # The Wiki page lists them all, and a long list here would push the preview out of sight.
    is_long = len(built.diagnostics) > WIKI_WARNINGS_SHOWN
    output.warn(built.diagnostics, quietly=is_long)
    output.warn(built.dead_links, quietly=True)
    output.document["site"] = str(built.home)
    contents = f"{count_of(built.sessions, 'session')}, {count_of(built.wiki_pages, 'wiki page')}"
    if built.dead_links:
        contents += f", {count_of(len(built.dead_links), 'dead link')} listed under Wiki"
    if is_long:
        contents += f", {len(built.diagnostics):,} warnings listed under Wiki"
    name = "Public site" if public else "Site"
    output.say(f"\n{name} ({contents}): {built.home.as_uri()}", bold=True)


def refresh_site(settings: Settings, output: Output) -> None:
    """After a write, bring an existing site up to date from what the sweep read, or is named."""
    try:
        scope = load_plan(settings).scope
    except ReflectError:
        scope = scope_of(settings)
    out = next((folder for folder in (Path(scope.out), settings.out) if is_our_site(folder)), None)
    if out is None:
        return
    settings = replace(
        settings,
        transcripts=settings.transcripts or tuple(map(Path, scope.transcripts)),
        events=settings.events or tuple(map(Path, scope.events)),
        all_projects=settings.all_projects or scope.all_projects,
        out=out,
    )
    try:
        build_site(settings, read_library(settings), output, public=is_public_site(out))
    except ReflectError as error:
        output.warn([Diagnostic(error.path, None, f"the site was not refreshed: {error.message}")])
