"""Proposing each point once, with every occasion as its evidence."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from reflect_build.llm.embedder import Embedder
from reflect_build.records.findings import OFFERED, OUTCOME, RECURRENCE, Candidate
from reflect_build.text.compare import could_be_one_point, relation
from reflect_build.text.plain import one_line
from reflect_build.text.words import overlap

VARIATION_BY_WORDS = 0.7
VARIATION_BY_MEANING = 0.78


def without_repeats(candidates: Iterable[Candidate]) -> list[Candidate]:
    """The same claim again is discarded, since nothing is lost with it."""
    kept, repeats = _merged(candidates, _is_repeat)
    return kept + [
        replace(repeat, status="discarded", discard="merged", reason=f"merged with “{host.title}”")
        for repeat, host in repeats
    ]


def with_variations_merged(candidates: Iterable[Candidate], embedder: Embedder) -> list[Candidate]:
    """Similarity can be wrong, so a variation stays among the seen, where it can be chosen."""
    kept, variations = _merged(candidates, lambda a, b: _is_variation(a, b, embedder))
    return kept + [_as_a_variation(variation, host) for variation, host in variations]


def merged_into(host: Candidate, variation: Candidate) -> tuple[Candidate, Candidate]:
    return _absorb(host, variation), _as_a_variation(variation, host)


def _as_a_variation(variation: Candidate, host: Candidate) -> Candidate:
    return replace(variation, status="seen", advice=None, reason=f"a variation of “{host.title}”")


def is_one_remark(one: tuple[str, str], other: tuple[str, str]) -> bool:
    """Whether two pairs of a claim and its quote, from one line, are two wordings of one thing."""
    quote, other_quote = (one_line(pair[1]).strip("…") for pair in (one, other))
    is_nested = bool(quote and other_quote) and (quote in other_quote or other_quote in quote)
    return is_nested and (overlap(one[0], other[0]) >= 0.3 or overlap(quote, other_quote) >= 0.8)


def _merged(
    candidates: Iterable[Candidate], belongs: Callable[[Candidate, Candidate], bool]
) -> tuple[list[Candidate], list[tuple[Candidate, Candidate]]]:
    kept: list[Candidate] = []
    absorbed = []
    for candidate in sorted(
        candidates, key=lambda c: (c.status != "proposed", c.is_lead, not c.convention, -c.score)
    ):
        index = next((i for i, host in enumerate(kept) if belongs(host, candidate)), None)
        if index is None:
            kept.append(candidate)
        else:
            kept[index] = _absorb(kept[index], candidate)
            absorbed.append((candidate, kept[index]))
    return kept, absorbed


def _absorb(host: Candidate, twin: Candidate) -> Candidate:
    cited = {(evidence.path, evidence.line) for evidence in host.evidence}
    more = tuple(e for e in twin.evidence if (e.path, e.line) not in cited)
    twins = tuple(dict.fromkeys(i for i in (*host.twins, twin.id, *twin.twins) if i != host.id))
    # Offered claims all score 1, so the sum is allowed to pass it.
    score = host.score + twin.score / 4 * bool(more)
    return replace(host, evidence=host.evidence + more, score=score, twins=twins)


def _is_repeat(host: Candidate, other: Candidate) -> bool:
    if host.id == other.id or relation(host.claim, other.claim) == "same":
        return True
    # An offered or written claim is a better wording of what a detector made of the same remark.
    first = other.evidence[0]
    return (
        host.origin in (OFFERED, RECURRENCE)
        and other.origin not in (OFFERED, RECURRENCE)
        and not other.table
        and any(
            (e.path, e.line) == (first.path, first.line)
            and is_one_remark((host.claim, e.quote), (other.claim, first.quote))
            and relation(host.claim, other.claim) is None
            for e in host.evidence
        )
    )


def _is_variation(host: Candidate, other: Candidate, embedder: Embedder) -> bool:
    one, two = host.gist or host.claim, other.gist or other.claim
    is_plain = all(
        c.route and c.route.edit in ("create", "append") and not c.table for c in (host, other)
    )
    if OUTCOME in (host.origin, other.origin) and host.gist and other.gist:
        return False  # two outcomes, or two things to say about one
    shared = overlap(one, two)
    if not (is_plain and shared and relation(one, two) is None and could_be_one_point(one, two)):
        return False
    return shared >= VARIATION_BY_WORDS or (
        embedder.available and embedder.similarity(one, two) >= VARIATION_BY_MEANING
    )
