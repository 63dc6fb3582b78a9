"""Ordering candidates, and cutting at the cap."""

from collections.abc import Iterable

from msgspec.structs import replace

from reflect_build.records.findings import MOVE, Candidate

CAP = 5
MOST_LEADS = 3
MOST_MOVES = 2
CUT = "outside the top"


def by_importance(candidates: Iterable[Candidate]) -> list[Candidate]:
    """What came back goes first, and leads last. Ties keep their order: newest session first."""
    return sorted(
        candidates,
        key=lambda c: (not (c.dedup and c.dedup.verdict == "recurred"), c.is_lead, -c.score),
    )


def ranked(candidates: Iterable[Candidate], cap: int | None) -> list[Candidate]:
    """Proposals, then the seen, both numbered, then the discards."""
    ordered = by_importance(candidates)
    survivors = [candidate for candidate in ordered if candidate.status == "proposed"]
    survivors.sort(key=lambda c: c.is_lead or bool(c.objection) or c.advice == "strike")
    survivors.sort(key=lambda c: c.origin == MOVE)  # they take only the room that is left
    # A defect must be registered, so the best one is never crowded out.
    duty = [candidate for candidate in survivors if candidate.is_preselected][:1]
    spare = [candidate for candidate in survivors if candidate.is_lead][MOST_LEADS:] if cap else []
    waiting = [c for c in survivors if c.origin == MOVE][MOST_MOVES:] if cap else []
    chosen = [*duty, *(c for c in survivors if c not in (*duty, *spare, *waiting))][:cap]
    proposed = [candidate for candidate in survivors if candidate in chosen]
    seen = [
        _cut(
            c,
            f"{MOST_LEADS} leads"
            if c in spare
            else f"{MOST_MOVES} moves"
            if c in waiting
            else str(cap),
        )
        for c in survivors
        if c not in chosen
    ]
    seen += (candidate for candidate in ordered if candidate.status == "seen")
    numbered = [replace(candidate, n=n) for n, candidate in enumerate(proposed + seen, 1)]
    return numbered + [candidate for candidate in ordered if candidate.status == "discarded"]


def _cut(candidate: Candidate, top: str) -> Candidate:
    return replace(
        candidate, status="seen", advice=None, reason=f"{CUT} {top}; --all lifts the cap"
    )
