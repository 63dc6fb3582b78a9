"""Merging repeats, ordering what is left, and cutting at the cap."""

from collections.abc import Iterable

from msgspec.structs import replace

from reflect_build.records.findings import Candidate
from reflect_build.sweep.compare import relation

CAP = 5


def merged(candidates: Iterable[Candidate]) -> list[Candidate]:
    """One candidate for each point, with every occasion as its evidence."""
    kept: list[Candidate] = []
    repeats: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        index = next((i for i, other in enumerate(kept) if _same_point(other, candidate)), None)
        if index is None:
            kept.append(candidate)
            continue
        first = kept[index]
        cited = {(evidence.path, evidence.line) for evidence in first.evidence}
        more = tuple(e for e in candidate.evidence if (e.path, e.line) not in cited)
        score = 1 - (1 - first.score) * (1 - candidate.score / 2) if more else first.score
        kept[index] = replace(first, evidence=first.evidence + more, score=score)
        reason = f"merged with “{first.title}”"
        repeats.append(replace(candidate, status="discarded", discard="merged", reason=reason))
    return kept + repeats


def ranked(candidates: Iterable[Candidate], cap: int | None) -> list[Candidate]:
    """Proposals, then the seen, both numbered, then the discards. Ties keep their order."""
    ordered = sorted(candidates, key=lambda candidate: -candidate.score)
    survivors = [candidate for candidate in ordered if candidate.status == "proposed"]
    proposed = survivors[:cap]
    cut = f"outside the top {cap}; --all lifts the cap"
    seen = [replace(c, status="seen", advice=None, reason=cut) for c in survivors[len(proposed) :]]
    seen += (candidate for candidate in ordered if candidate.status == "seen")
    numbered = [replace(candidate, n=n) for n, candidate in enumerate(proposed + seen, 1)]
    return numbered + [candidate for candidate in ordered if candidate.status == "discarded"]


def _same_point(one: Candidate, other: Candidate) -> bool:
    return one.id == other.id or relation(one.claim, other.claim) == "same"
