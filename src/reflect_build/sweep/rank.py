"""Merging variations of one point, ordering what is left, and cutting at the cap."""

from collections.abc import Iterable

from msgspec.structs import replace

from reflect_build.models.embedder import Embedder
from reflect_build.records.findings import OFFERED, Candidate
from reflect_build.sweep.compare import differ_in_one_slot, disagree, relation, values_in
from reflect_build.sweep.retrieval import overlap

CAP = 5
SAME_POINT_BY_WORDS = 0.7
SAME_POINT_BY_MEANING = 0.78


def merged(candidates: Iterable[Candidate], embedder: Embedder) -> list[Candidate]:
    """The best wording of each point, with every occasion as its evidence; then the rest."""
    kept: list[Candidate] = []
    repeats: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        twins = (i for i, other in enumerate(kept) if _same_point(other, candidate, embedder))
        if (index := next(twins, None)) is None:
            kept.append(candidate)
            continue
        kept[index] = _absorb(kept[index], candidate)
        reason = f"merged with “{kept[index].title}”"
        repeats.append(replace(candidate, status="discarded", discard="merged", reason=reason))
    return kept + repeats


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
    cut = f"outside the top {cap}; --all lifts the cap"
    seen = [
        replace(c, status="seen", advice=None, reason=cut) for c in survivors if c not in chosen
    ]
    seen += (candidate for candidate in ordered if candidate.status == "seen")
    numbered = [replace(candidate, n=n) for n, candidate in enumerate(proposed + seen, 1)]
    return numbered + [candidate for candidate in ordered if candidate.status == "discarded"]


def _absorb(first: Candidate, repeat: Candidate) -> Candidate:
    cited = {(evidence.path, evidence.line) for evidence in first.evidence}
    more = tuple(e for e in repeat.evidence if (e.path, e.line) not in cited)
    if not more:
        return first
    # Offered claims all score 1, so the sum is allowed to pass it.
    return replace(first, evidence=first.evidence + more, score=first.score + repeat.score / 4)


def _same_point(better: Candidate, other: Candidate, embedder: Embedder) -> bool:
    one, two = better.claim, other.claim
    how = relation(one, two)
    if better.id == other.id or how == "same":
        return True
    first = other.evidence[0]
    # An offered claim is a better wording of what a detector made of the same line.
    if better.origin == OFFERED != other.origin and any(
        (e.path, e.line) == (first.path, first.line) for e in better.evidence
    ):
        return True
    if how or better.issue or other.issue or (better.kind == "defect") != (other.kind == "defect"):
        return False
    shared = overlap(one, two)
    if (
        not shared
        or values_in(one) != values_in(two)
        or differ_in_one_slot(one, two)
        or disagree(one, two)
    ):
        return False
    return shared >= SAME_POINT_BY_WORDS or (
        embedder.available and embedder.similarity(one, two) >= SAME_POINT_BY_MEANING
    )
