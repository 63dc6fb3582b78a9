"""Having sessions read: for a saved plan, or only for their recaps."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from reflect_build.accounts.recap.checking import last_work, standing_recap
from reflect_build.jobs.consulting import (
    Consent,
    panel_for,
    reflector_for,
    tokens_to_sweep,
    with_consent_asked,
)
from reflect_build.jobs.redacting import redact_state
from reflect_build.llm.chat import Question
from reflect_build.llm.embedder import Embedder
from reflect_build.records.findings import Plan
from reflect_build.records.problems import Diagnostic, ReflectError, UsageError
from reflect_build.records.session import Call, Reply
from reflect_build.sessions.library import Library, chosen_sessions, read_library
from reflect_build.sessions.recaps import Recap, Recaps
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.plan import make_plan
from reflect_build.sweep.recaps.asking import Given, question_for, recap_from
from reflect_build.sweep.request import SweepRequest, span_of
from reflect_build.sweep.review.amending import with_kept_wordings
from reflect_build.sweep.review.plans import save_plan
from reflect_build.sweep.review.ways import with_ways
from reflect_build.sweep.scope import scope_of
from reflect_build.system.disk import real_path

__all__ = ["SweepRequest", "recap", "sweep"]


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
    embedder = Embedder(offline=settings.offline, announce=announce, cache=settings.cache)
    span = span_of(swept, library, request)
    if consent and request.nonce is None:
        swept = with_consent_asked(
            swept, span.sessions, partial(tokens_to_sweep, swept, span), consent
        )
    panel = panel_for(swept, span.sessions, request, announce)
    plan = make_plan(swept, library, embedder, request, span, panel)
    plan = replace(plan, scope=scope_of(settings))
    plan = with_kept_wordings(settings, plan, embedder)
    plan = with_ways(settings, plan, library)
    save_plan(settings, plan)
    return library, plan


class Recapped(NamedTuple):
    recaps: dict[str, Recap]  # by session: those just made, and any that were named
    left: list[str]
    problems: list[Diagnostic]
    cap: str = ""
    spending: str = ""


def recap(
    settings: Settings,
    library: Library,
    announce: Callable[[str], None],
    consent: Consent | None = None,
) -> Recapped:
    """Of the chosen sessions that have no current recap, as many as the caps allow."""
    redact_state(settings)
    chosen, store, limits = (
        chosen_sessions(library, settings),
        Recaps(settings.history),
        settings.model,
    )
    size = min(limits.chunk_tokens, limits.max_tokens // 2)
    recaps: dict[str, Recap] = {}
    questions: dict[str, Question] = {}
    for session in chosen:
        if (standing := standing_recap(session, store)) and not standing.is_outgrown:
            recaps |= {session.id: standing} if settings.sessions else {}
        elif any(isinstance(event, Call | Reply) for event in session.main.events):
            questions[session.id] = question_for(session, size)
    if not questions:
        return Recapped(recaps, [], store.problems)
    if consent:
        tokens = sum(question.tokens for question in questions.values())
        settings = with_consent_asked(settings, chosen, lambda: tokens, consent)
    if not (consultant := reflector_for(settings, chosen, announce)):
        advice = "Pass --reflector agent, or agree once with `reflect-build reflector agent`."
        raise ReflectError("a recap needs a model, and none is chosen", advice)
    answers = consultant.ask("recap", list(questions.values()), Given)
    if not consultant.answered:
        past = f"{consultant.called} was not asked: one request would pass {consultant.cap}."
        cause = consultant.problems[-1].message if consultant.problems else f"{past} Raise it."
        raise ReflectError(cause, "No recap was made.")
    for name, answer in zip(questions, answers, strict=True):
        if answer:
            session = chosen.open(chosen.by_id[name])
            if made := recap_from(
                answer.recap, session, last_work(session.main.events), consultant
            ):
                store.keep(session, made)
                recaps[name] = made
            else:
                consultant.answers.drop(questions[name])
    left, problems = [n for n in questions if n not in recaps], store.problems + consultant.problems
    return Recapped(recaps, left, problems, consultant.cap, consultant.spending)


def _aimed_at(target: str, settings: Settings) -> Settings:
    """`--cross` names a transcript, or a session of any project."""
    path = real_path(target)
    if path.exists() or path.suffix == ".jsonl":
        return replace(settings, transcripts=(path,), sessions=())
    return replace(settings, sessions=(target,), all_projects=True)
