"""The sweep itself: reflect, pass the gate, face the critic, rank. It writes no page."""

from contextlib import closing

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.accounts.billing import model_rates
from reflect_build.llm.consultant import Consultant
from reflect_build.llm.embedder import Embedder
from reflect_build.outcomes.analysis import Outcomes
from reflect_build.outcomes.gathering import gather
from reflect_build.records import clock
from reflect_build.records.clock import Stamp
from reflect_build.records.findings import Candidate, Draft, Hit, Horizon, Plan, Verdict
from reflect_build.records.problems import ReflectError
from reflect_build.sessions.library import Library, chosen_sessions
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.gate import review
from reflect_build.sweep.gate.admission import Gate
from reflect_build.sweep.gate.assess import Assessor, Judge
from reflect_build.sweep.gate.critic import Critic
from reflect_build.sweep.gate.dedup import Prober
from reflect_build.sweep.gate.rank import CAP, ranked
from reflect_build.sweep.gate.verify import Verifier
from reflect_build.sweep.handoffs import refused_handoffs
from reflect_build.sweep.horizon import Span, by_file, by_nonce
from reflect_build.sweep.learning import drafts_from_hypotheses, drafts_from_sessions, standing
from reflect_build.sweep.reflectors.builtin import reflect
from reflect_build.sweep.reflectors.reflection import reflect_with
from reflect_build.sweep.review.decisions import Decisions
from reflect_build.sweep.review.plans import previewed
from reflect_build.sweep.scope import scope_of, sessions_to_sweep
from reflect_build.sweep.usage import usage_drafts
from reflect_build.wiki.entries.provenance import written_findings
from reflect_build.wiki.vault import Wiki
from reflect_build.wiki.writing.writer import recover


class SweepRequest(Struct, frozen=True, kw_only=True):
    offered: tuple[Draft, ...] = ()
    lift_cap: bool = False
    nonce: str | None = None
    full: bool = False
    cross: str | None = None  # another agent's session or transcript
    no_critic: bool = False
    usage: bool = False


def make_plan(
    settings: Settings, library: Library, embedder: Embedder, request: SweepRequest
) -> Plan:
    problems = [*library.diagnostics, *recover(settings)]
    stamp, decisions = Stamp.fresh(), Decisions(settings.decisions)
    consultants: dict[str, Consultant] = {
        kind: Consultant(kind, settings, embedder.announce, model_rates)
        for kind in (settings.reflector, settings.critic)
        if kind == "model" or kind == "command"
    }
    span = _span(settings, library, decisions, request)
    for note in span.notes if request.full else ():
        embedder.announce(note)  # the cost comes before the reading
    drafts, horizon = _reflect(span, settings, embedder, consultants.get(settings.reflector))

    wiki = Wiki.of(settings)
    handoffs = list(refused_handoffs(wiki, settings, problems))
    library = replace(library, runs=(*library.runs, *(run for run, _ in handoffs)))
    tables, usage = usage_drafts(span.sessions, library, wiki, settings, requested=request.usage)
    outcomes = gather(replace(settings, sessions=(), since=None), library, wiki)
    learnt, about_outcomes = _from_outcomes(
        outcomes, span, drafts, wiki, settings, decisions, request
    )
    drafts += (*tables, *learnt)
    hypotheses = outcomes.learning.hypotheses
    cap = None if request.lift_cap else CAP
    with closing(Prober(wiki, settings, embedder)) as prober:
        assessor = Assessor(prober, stamp, _judge(next(iter(consultants.values()), None)))
        verifier = Verifier(span.sessions, library, wiki.folder.name, hypotheses)
        gate = Gate(verifier, assessor, decisions, embedder, cross=bool(request.cross))
        candidates = gate.admit([*request.offered, *(draft for _, draft in handoffs), *drafts])
        # A cross-reflection is already a second opinion.
        critic_name = "skipped"
        if not request.no_critic and not request.cross:
            reread = Wiki.of(settings) if candidates else wiki
            with closing(Prober(reread, settings, embedder)) as again:
                afresh = Verifier(library.sessions, library, hypotheses=hypotheses)
                critic = Critic(library, afresh, again, embedder, consultants.get(settings.critic))
                candidates, critic_name = critic.review(candidates, gate, cap), critic.name

    if settings.reflector == "none" and request.nonce is None:
        # Nothing read the other sessions, so an answer is no review of them.
        cited = {evidence.session for c in candidates for evidence in c.evidence}
        horizon = tuple(h if h.session in cited else replace(h, last_line=0) for h in horizon)
    notes = [
        *span.notes,
        *about_outcomes,
        *(consultant.summary for consultant in consultants.values()),
    ]
    notes += [f"Read and compared by words alone: {embedder.absence}."] if embedder.absence else []
    problems += (problem for consultant in consultants.values() for problem in consultant.problems)
    unsearched = (problem for problem in wiki.problems if problem.kind != "front matter")
    return Plan(
        run=stamp.run,
        made_at=stamp.at,
        root=str(settings.root),
        wiki=str(settings.wiki),
        scope=scope_of(settings),
        horizon=horizon,
        candidates=tuple(ranked(candidates, cap)),
        critic=critic_name,
        usage=usage,
        cross=bool(request.cross),
        previewed=previewed(candidates, settings.wiki),
        notes=tuple(notes),
        diagnostics=tuple(
            dict.fromkeys((*problems, *outcomes.diagnostics, *gate.problems, *unsearched))
        ),
    )


def _span(
    settings: Settings, library: Library, decisions: Decisions, request: SweepRequest
) -> Span:
    sessions, notes = sessions_to_sweep(library, settings, decisions, clock.now())
    if request.nonce is None:
        return by_file(sessions)._replace(notes=notes)
    # With no match, the agent's own session is most likely the latest, reviewed or not.
    latest = chosen_sessions(library, settings).where(lambda card: card.last_line)[:1]
    return by_nonce(request.nonce.strip(), library.sessions, latest, full=request.full)


def _reflect(
    span: Span, settings: Settings, embedder: Embedder, consultant: Consultant | None
) -> tuple[list[Draft], tuple[Horizon, ...]]:
    """The drafts, and the horizon less whatever a model did not get to read."""
    if consultant is None:
        sessions = span.sessions if settings.reflector == "builtin" else ()
        return [draft for session in sessions for draft in reflect(session, embedder)], tuple(
            span.horizon
        )
    drafts, unread = reflect_with(consultant, span.sessions)
    if unread and not consultant.answered:
        raise ReflectError(
            consultant.problems[0].message, "The last preview and the wiki are unchanged."
        )
    return drafts, tuple(
        replace(
            h,
            visible=h.visible and max(0, h.visible - unread[h.session]),
            caveat=f"the {consultant.name} did not read it all",
            last_line=0,
        )
        if h.session in unread
        else h
        for h in span.horizon
    )


def _from_outcomes(
    outcomes: Outcomes,
    span: Span,
    drafts: list[Draft],
    wiki: Wiki,
    settings: Settings,
    decisions: Decisions,
    request: SweepRequest,
) -> tuple[list[Draft], list[str]]:
    if settings.reflector == "none":
        return [], []
    found = drafts_from_sessions(outcomes, span.sessions, written_findings(wiki), drafts)
    if request.cross:
        return found, []
    more, notes = drafts_from_hypotheses(outcomes, settings, decisions, lift_cap=request.lift_cap)
    return found + more, [*standing(outcomes), *notes]


def _judge(consultant: Consultant | None) -> Judge | None:
    if consultant is None:
        return None

    def judge(candidate: Candidate, hit: Hit) -> tuple[Verdict, str] | None:
        verdict = review.judge(consultant, candidate, hit)
        return (verdict, consultant.name) if verdict else None

    return judge
