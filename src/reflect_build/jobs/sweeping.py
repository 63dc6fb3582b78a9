"""From sessions to a saved plan."""

from collections.abc import Callable

from msgspec.structs import replace

from reflect_build.jobs.consulting import Consent, panel_for, with_consent_asked
from reflect_build.jobs.redacting import redact_state
from reflect_build.llm.embedder import Embedder
from reflect_build.records.findings import Plan
from reflect_build.records.problems import UsageError
from reflect_build.sessions.library import Library, read_library
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.plan import make_plan
from reflect_build.sweep.request import SweepRequest, span_of
from reflect_build.sweep.review.amending import with_kept_wordings
from reflect_build.sweep.review.plans import save_plan
from reflect_build.sweep.review.ways import with_ways
from reflect_build.sweep.scope import scope_of
from reflect_build.system.disk import real_path

__all__ = ["SweepRequest", "sweep"]


def sweep(
    settings: Settings,
    request: SweepRequest,
    announce: Callable[[str], None],
    library: Library | None = None,
    consent: Consent | None = None,
) -> tuple[Library, Plan]:
    """`announce` is told of a download or a cost before it happens."""
    if request.cross is not None and request.nonce is not None:
        raise UsageError("a nonce only proves one's own session", "Leave it out with --cross.")
    swept = settings if request.cross is None else _aimed_at(request.cross, settings)
    library = read_library(swept) if library is None else library
    redact_state(settings)
    embedder = Embedder(offline=settings.offline, announce=announce)
    span = span_of(swept, library, request)
    if consent and request.nonce is None:
        swept = with_consent_asked(swept, span, consent)
    panel = panel_for(swept, span.sessions, request, announce)
    plan = make_plan(swept, library, embedder, request, span, panel)
    plan = replace(plan, scope=scope_of(settings))
    plan = with_kept_wordings(settings, plan, embedder)
    plan = with_ways(settings, plan, library)
    save_plan(settings, plan)
    return library, plan


def _aimed_at(target: str, settings: Settings) -> Settings:
    """`--cross` names a transcript, or a session of any project."""
    path = real_path(target)
    if path.exists() or path.suffix == ".jsonl":
        return replace(settings, transcripts=(path,), sessions=())
    return replace(settings, sessions=(target,), all_projects=True)
