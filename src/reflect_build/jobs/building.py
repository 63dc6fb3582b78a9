"""Building the site, and bringing one up to date after a write."""

from pathlib import Path

from msgspec.structs import replace

from reflect_build.jobs.last_built import as_last_built, note_built
from reflect_build.jobs.redacting import redact_state
from reflect_build.records.problems import Diagnostic, ReflectError
from reflect_build.sessions.library import Library, read_library
from reflect_build.settings.resolve import Settings
from reflect_build.site.output import Built, check_output_folder, is_our_site, is_public_site
from reflect_build.sweep.review.plans import load_plan
from reflect_build.sweep.scope import scope_of

__all__ = ["Built", "build", "check_output_folder", "refresh", "whole_project"]


def build(settings: Settings, library: Library, *, public: bool = False) -> Built:
    built = _build(settings, library, public=public)
    if not public:
        note_built(settings)
    return built


def _build(settings: Settings, library: Library, *, public: bool) -> Built:
    from reflect_build.site import build as site  # slow to import, and a write may need no site

    redact_state(settings)
    return site.build(settings, library, public=public)


def whole_project(settings: Settings) -> Settings:
    """These options narrow a sweep. The site that follows one still covers the project."""
    return replace(settings, sessions=(), since=None)


def refresh(settings: Settings) -> list[Built | Diagnostic]:
    """The sweep's site, and the one last built if that is another. A failure is no error."""
    sites = {each.out: each for each in (as_last_built(settings), _as_swept(settings)) if each}
    return [_refreshed(each) for out, each in sites.items() if is_our_site(out)]


def _as_swept(settings: Settings) -> Settings:
    """From what the sweep read, or is named."""
    try:
        scope = load_plan(settings).scope
    except ReflectError:
        scope = scope_of(settings)
    return replace(
        whole_project(settings),
        transcripts=settings.transcripts or tuple(map(Path, scope.transcripts)),
        events=settings.events or tuple(map(Path, scope.events)),
        all_projects=settings.all_projects or scope.all_projects,
        out=Path(scope.out) if is_our_site(Path(scope.out)) else settings.out,
    )


def _refreshed(settings: Settings) -> Built | Diagnostic:
    try:
        return _build(settings, read_library(settings), public=is_public_site(settings.out))
    except ReflectError as error:
        return Diagnostic(error.path, None, f"the site was not refreshed: {error.message}")
