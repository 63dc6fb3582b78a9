"""Ordering candidates, and cutting at the cap."""

from collections.abc import Iterable

from msgspec.structs import replace

from reflect_build.records.findings import Candidate

CAP = 5
CUT = "outside the top"


def by_importance(candidates: Iterable[Candidate]) -> list[Candidate]:
    """What came back goes first. Ties keep their order, which is newest session first."""
    return sorted(
        candidates, key=lambda c: (not (c.dedup and c.dedup.verdict == "recurred"), -c.score)
    )


def ranked(candidates: Iterable[Candidate], cap: int | None) -> list[Candidate]:
    """Proposals, then the seen, both numbered, then the discards."""
    ordered = by_importance(candidates)
    survivors = [candidate for candidate in ordered if candidate.status == "proposed"]
    # A defect must be registered, so the best one is never crowded out.
    duty = [candidate for candidate in survivors if candidate.is_preselected][:1]
    chosen = [*duty, *(candidate for candidate in survivors if candidate not in duty)][:cap]
    proposed = [candidate for candidate in survivors if candidate in chosen]
    cut = f"{CUT} {cap}; --all lifts the cap"
    seen = [
        replace(c, status="seen", advice=None, reason=cut) for c in survivors if c not in chosen
    ]
    seen += (candidate for candidate in ordered if candidate.status == "seen")
    numbered = [replace(candidate, n=n) for n, candidate in enumerate(proposed + seen, 1)]
    return numbered + [candidate for candidate in ordered if candidate.status == "discarded"]
