"""Whether the work in a category is usually deeper, or lighter, than was expected."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct

from reflect_build.records.stores import DepthEstimate

FEWEST_MISSES, LATEST_MISSES = 10, 30
DOMINANT_FROM = 0.6


class DepthBias(Struct, frozen=True):
    category: str
    on_target: int
    under: int  # estimated as lighter than it was
    over: int
    advisory: str


def depth_biases(estimates: Sequence[DepthEstimate]) -> list[DepthBias]:
    misses = [estimate for estimate in estimates if estimate.too_shallow_by]
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    hits = (estimate for estimate in estimates if not estimate.too_shallow_by)
    for estimate in (*hits, *misses[-LATEST_MISSES:]):
        by = estimate.too_shallow_by
        tallies[estimate.category]["under" if by > 0 else "over" if by else "on"] += 1
    return [
        DepthBias(category, n["on"], n["under"], n["over"], _advisory(n, len(misses)))
        for category, n in sorted(tallies.items())
    ]


def _advisory(tally: Counter[str], all_misses: int) -> str:
    missed = tally["under"] + tally["over"]
    if all_misses < FEWEST_MISSES or missed < 2:
        return ""
    if tally["under"] / missed >= DOMINANT_FROM:
        return "expect it to go deeper"
    return "expect it to be lighter" if tally["over"] / missed >= DOMINANT_FROM else ""
