"""Patterns among hypotheses: a store's own signatures, and causes of error that repeat."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from reflect_build.outcomes.hypotheses.reflection import UNCLASSIFIED, Reflection
from reflect_build.outcomes.hypotheses.scores import HIGH_SURPRISE
from reflect_build.outcomes.recurrence.patterns import MADE_AT, Pattern
from reflect_build.records.stores import StoredSignature


def hypothesis_patterns(
    stored: Sequence[StoredSignature], reflections: Sequence[Reflection]
) -> Iterator[Pattern]:
    in_full = [reflection for reflection in reflections if reflection.depth == "full"]
    for signature in {signature.id: signature for signature in stored}.values():
        names = (signature.id, signature.name)
        new = [r for r in in_full if r.hypothesis.matched in names and not r.hypothesis.reflected]
        confirmed = signature.confirmed + sum(r.violation is None for r in new)
        yield Pattern(
            signature=signature.name,
            kind="stored",
            count=signature.total + len(new),
            expected=signature.expected,
            confirmed=confirmed,
            corrected=signature.total + len(new) - confirmed,
            stored_status=signature.status,
            markers=(*signature.markers, *_markers(new)),
            confused_with=signature.confused_with,
        )
    repeats = defaultdict(list)
    for reflection in in_full:
        if reflection.violation and reflection.violation.cause != UNCLASSIFIED:
            repeats[reflection.violation.cause, reflection.hypothesis.category].append(reflection)
    for (cause, category), group in sorted(repeats.items()):
        if len(group) >= MADE_AT:
            # From its first occurrence on, every outcome in the category tests the pattern.
            later = in_full[in_full.index(group[0]) :]
            tests = sum(reflection.hypothesis.category == category for reflection in later)
            yield Pattern(
                signature=f"{cause} in {category}",
                kind="violation",
                count=len(group),
                expected=f"a prediction about {category} fails through {cause}",
                confirmed=len(group),
                corrected=tests - len(group),
                markers=_markers(group),
            )


def _markers(reflections: Sequence[Reflection]) -> tuple[str, ...]:
    surprising = (r.hypothesis for r in reflections if (r.surprise or 0) >= HIGH_SURPRISE)
    return tuple(f"in {each.id}: {each.detail}" for each in surprising if each.detail)
