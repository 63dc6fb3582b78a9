"""Reading the sessions and building the site, for any command. Neither loads the sweep."""

from reflect_build.cli.output import Output
from reflect_build.jobs import building
from reflect_build.records.problems import Diagnostic
from reflect_build.sessions.library import Library, read_library
from reflect_build.settings.resolve import Settings
from reflect_build.text.plain import count_of

WIKI_WARNINGS_SHOWN = 3


def read(settings: Settings, output: Output) -> Library:
    library = read_library(settings)
    output.warn(library.diagnostics)
    return library


def build_site(
    settings: Settings, library: Library, output: Output, *, public: bool = False
) -> None:
    _show(building.build(settings, library, public=public), output)


def refresh_site(settings: Settings, output: Output) -> None:
    for result in building.refresh(settings):
        if isinstance(result, Diagnostic):
            output.warn([result], always=True)
        else:
            _show(result, output)


def _show(built: building.Built, output: Output) -> None:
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
    name = "Public site" if built.is_public else "Site"
    output.tell(f"\n{name} ({contents}): {built.home.as_uri()}", bold=True)
