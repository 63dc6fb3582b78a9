"""The sweep itself: reflect, pass the gate, rank, and hand back a plan. It writes no page."""

import hashlib
import secrets
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from reflect_build.models.embedder import Embedder
from reflect_build.records import clock
from reflect_build.records.findings import Candidate, Draft, Horizon, Plan, Scope
from reflect_build.records.problems import ReflectError
from reflect_build.records.session import Session
from reflect_build.records.text import one_line
from reflect_build.settings.resolve import Settings
from reflect_build.sources.redact import redact
from reflect_build.store.decisions import Decisions
from reflect_build.store.library import Library
from reflect_build.sweep.dedup import Prober
from reflect_build.sweep.gate import assessed, verified, with_earlier_ruling
from reflect_build.sweep.horizon import horizon_of, sessions_to_sweep
from reflect_build.sweep.rank import CAP, merged, ranked
from reflect_build.sweep.reflectors.builtin import reflect
from reflect_build.sweep.reflectors.claims import title_for
from reflect_build.sweep.verify import Verifier
from reflect_build.wiki.vault import Wiki
from reflect_build.wiki.writer import read_if_present, recover


def make_plan(
    settings: Settings,
    library: Library,
    embedder: Embedder,
    *,
    builtin: bool,
    offered: Sequence[Draft],
    lift_cap: bool,
) -> Plan:
    problems = [*library.diagnostics, *recover(settings)]
    now = clock.now()
    decisions = Decisions(settings.decisions)
    sessions, notes = sessions_to_sweep(library, settings, decisions, now)
    verifier = Verifier(sessions, library)
    horizon = tuple(_horizon(session, verifier) for session in sessions)
    drafts = [*offered, *(draft for s in sessions if builtin for draft in reflect(s, embedder))]
    candidates = [verified(draft, verifier, problems) for draft in drafts]
    unfounded = [candidate for candidate in candidates if candidate.status == "discarded"]
    candidates = merged(candidate for candidate in candidates if candidate.status != "discarded")
    wiki = Wiki(settings.wiki, skip=settings.out)
    with closing(Prober(wiki, settings, embedder)) as prober:
        candidates = [c if c.discard else assessed(c, wiki, prober) for c in candidates]
    candidates = [with_earlier_ruling(candidate, decisions) for candidate in candidates]
    if embedder.absence:
        notes.append(f"Compared with the wiki by words alone: {embedder.absence}.")
    return Plan(
        run=f"run-{now:%Y%m%d-%H%M}-{secrets.token_hex(2)}",
        made_at=now,
        root=str(settings.root),
        wiki=str(settings.wiki),
        scope=Scope(
            transcripts=tuple(map(str, settings.transcripts)),
            events=tuple(map(str, settings.events)),
            all_projects=settings.all_projects,
        ),
        horizon=horizon,
        candidates=tuple(ranked(candidates + unfounded, None if lift_cap else CAP)),
        previewed=_previewed(candidates, settings.wiki),
        notes=tuple(notes),
        diagnostics=(*problems, *wiki.problems),
    )


def reworded(settings: Settings, plan: Plan, n: int, claim: str, embedder: Embedder) -> Plan:
    """The owner's wording in place of a claim. It passes the gate again, on the same evidence."""
    old, claim = plan.numbered[n], one_line(redact(claim))
    if not claim:
        raise ReflectError(
            "the new wording is empty", "Type the claim as the page should state it."
        )
    wiki = Wiki(settings.wiki, skip=settings.out)
    new = replace(old, claim=claim, title=title_for(claim), reason="in your own wording")
    with closing(Prober(wiki, settings, embedder)) as prober:
        new = assessed(new, wiki, prober)
    if new.status == "discarded":
        raise ReflectError(f"that wording is {new.reason}", f"Strike {n}, or word it differently.")
    return replace(
        plan,
        candidates=tuple(new if candidate is old else candidate for candidate in plan.candidates),
        previewed=_previewed([new], settings.wiki) | plan.previewed,
    )


def content_hash(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def _previewed(candidates: Iterable[Candidate], wiki: Path) -> dict[str, str | None]:
    pages = {candidate.route.destination for candidate in candidates if candidate.route}
    return {page: content_hash(read_if_present(wiki / page)) for page in sorted(pages)}


def _horizon(session: Session, verifier: Verifier) -> Horizon:
    lines = verifier.lines_on_disk(session.main.path, (turn.line for turn in session.turns))
    on_disk = lines is not None and Path(session.main.path).exists()
    found = {line for line, texts in (lines or {}).items() if texts}
    return horizon_of(session, found if on_disk else None)
