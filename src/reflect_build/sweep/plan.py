"""The sweep itself: reflect, pass the gate, face the critic, rank. It writes no page."""

from contextlib import closing

from msgspec.structs import replace

from reflect_build.llm.embedder import Embedder
from reflect_build.outcomes.analysis import Outcomes
from reflect_build.outcomes.gathering import gather
from reflect_build.records.clock import Stamp
from reflect_build.records.findings import Draft, Plan
from reflect_build.sessions.library import Library
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.first_round import Panel, reflected_on
from reflect_build.sweep.gate.admission import Gate
from reflect_build.sweep.gate.assess import Assessor
from reflect_build.sweep.gate.critic import Critic
from reflect_build.sweep.gate.dedup import Prober
from reflect_build.sweep.gate.judging import Judge
from reflect_build.sweep.gate.rank import CAP, ranked
from reflect_build.sweep.gate.verify import Verifier
from reflect_build.sweep.handoffs import refused_handoffs
from reflect_build.sweep.horizon import Span
from reflect_build.sweep.learning import drafts_from_hypotheses, drafts_from_sessions, standing
from reflect_build.sweep.moving import with_moves
from reflect_build.sweep.request import SweepRequest
from reflect_build.sweep.review.decisions import Decisions
from reflect_build.sweep.review.plans import previewed
from reflect_build.sweep.review.ways import agents_in
from reflect_build.sweep.scope import scope_of
from reflect_build.sweep.usage import usage_drafts
from reflect_build.wiki.entries.provenance import written_findings
from reflect_build.wiki.vault import Wiki
from reflect_build.wiki.writing.writer import recover

_HOW_TO_GET_FINDINGS = "No model read this. For real findings, run `reflect-build reflector agent`."


def make_plan(
    settings: Settings,
    library: Library,
    embedder: Embedder,
    request: SweepRequest,
    span: Span,
    panel: Panel,
) -> Plan:
    problems = [*library.diagnostics, *recover(settings)]
    stamp, decisions = Stamp.fresh(), Decisions(settings)
    for note in span.notes if request.full else ():
        embedder.announce(note)  # the cost comes before the reading
    drafts, horizon, about_reading = reflected_on(span, panel, settings)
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
        verifier = Verifier(span.sessions, library, wiki.folder.name, hypotheses)
        gate = Gate(
            verifier, Assessor(prober, stamp), decisions, embedder, cross=bool(request.cross)
        )
        candidates = gate.admit([*request.offered, *(draft for _, draft in handoffs), *drafts])
        judge = Judge(panel.members[0], gate, prober, span.sessions) if panel.members else None
        candidates = judge.judged(candidates, cap) if judge else candidates
        # A cross-reflection is already a second opinion.
        critic_name = "skipped"
        if not request.no_critic and not request.cross:
            reread = Wiki.of(settings) if candidates else wiki
            with closing(Prober(reread, settings, embedder)) as again:
                afresh = Verifier(library.sessions, library, hypotheses=hypotheses)
                theirs = judge.critiques if judge and panel.critic else {}
                candidates = Critic(library, afresh, again, embedder, theirs).review(
                    candidates, gate
                )
            critic_name = f"builtin and {judge.name}" if judge and panel.critic else "builtin"
        if settings.reflector != "none" and not request.cross:
            candidates = with_moves(candidates, outcomes, gate, settings, library, wiki)
    if settings.reflector == "none" and request.nonce is None:
        # Nothing read the other sessions, so an answer is no review of them.
        cited = {evidence.session for c in candidates for evidence in c.evidence}
        horizon = tuple(h if h.session in cited else replace(h, last_line=0) for h in horizon)
    is_unaided = settings.reflector == "builtin" and not (panel.members or request.offered)
    notes = (
        *span.notes,
        *about_reading,
        *about_outcomes,
        *(consultant.spending for consultant in panel.members),
        f"Compared by words alone: {embedder.absence}." if embedder.absence else "",
        _HOW_TO_GET_FINDINGS if is_unaided and horizon else "",
    )
    problems += (problem for consultant in panel.members for problem in consultant.problems)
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
        agents=agents_in(library),
        previewed=previewed(candidates, settings.wiki),
        notes=tuple(filter(None, notes)),
        diagnostics=tuple(
            dict.fromkeys((*problems, *outcomes.diagnostics, *gate.problems, *unsearched))
        ),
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
