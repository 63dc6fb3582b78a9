"""Work that the outcomes call for. It is only recommended: the owner queues it, or does not."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from reflect_build.outcomes.hypotheses.learning import Learning
from reflect_build.outcomes.recurrence.capabilities import Gap
from reflect_build.outcomes.recurrence.fixes import FixResult
from reflect_build.outcomes.recurrence.patterns import Pattern
from reflect_build.text.plain import fingerprint, shorten
from reflect_build.text.words import terms_in

INVESTIGATED_FROM = 3
UNBLOCKED_FROM = 2
TESTED_FROM = 0.4
LISTED_FROM = 0.8
_ORDER = ("unblock", "investigate", "idea")


class FollowUp(Struct, frozen=True):
    kind: Literal["unblock", "investigate", "idea"]
    subject: str  # there is one follow-up for each
    action: str
    why: str
    command: str = ""  # that `action` ends with, if any

    @property
    def id(self) -> str:
        return fingerprint(self.subject)[:6]

    @property
    def priority(self) -> str:
        return "high" if self.kind == "unblock" else "medium"


def follow_ups(
    fixes: Sequence[FixResult],
    patterns: Sequence[Pattern],
    gaps: Sequence[Gap],
    learning: Learning,
    listed: Sequence[str],
) -> list[FollowUp]:
    """`listed` is each to-do, done or not, and each open issue. What they cover is left out."""
    watched = [frozenset(terms_in(result.fix.signature.text)) for result in fixes]
    unwatched = (
        *(FollowUp("idea", g.what, g.remedy, f"met {g.encounters} times") for g in gaps),
        *_from_patterns(patterns),
    )
    wanted = (
        *_from_fixes(fixes),
        *(each for each in unwatched if not _is_among(each.subject, watched)),
        *_from_hypotheses(learning),
        *_from_micro(learning),
    )
    by_subject: dict[str, FollowUp] = {}
    for each in sorted(wanted, key=lambda each: _ORDER.index(each.kind)):
        by_subject.setdefault(each.id, each)
    known, text = [frozenset(terms_in(line)) for line in listed], "\n".join(listed)
    about_fixes = {each.id for each in _from_fixes(fixes)}
    return [
        each
        for each in by_subject.values()
        if f"`{each.id}`" not in text
        # An issue's own entry names its fix, and is no answer to it.
        and (each.id in about_fixes or not _is_among(each.subject, known))
    ]


def _is_among(subject: str, others: Sequence[frozenset[str]]) -> bool:
    terms = set(terms_in(subject)) - {"path", "n"}
    return bool(terms) and any(len(terms & other) >= LISTED_FROM * len(terms) for other in others)


def _from_fixes(fixes: Sequence[FixResult]) -> Iterator[FollowUp]:
    for result in fixes:
        fix, title = result.fix, f"“{shorten(result.fix.claim, 80).rstrip('.')}”"
        subject, counts = f"{fix.page} {fix.signature}", f"{result.after} sessions since hit it"
        if result.verdict == "recurred" and not fix.is_open:
            action = f"Reopen {title}" if fix.issue else f"Enforce {title} with a test or a hook"
            if result.deliver_with:
                action = f"Deliver {title}: {result.deliver_with}"
                counts += f", and it was {result.delivery}"
            yield FollowUp("unblock", subject, action, counts, result.deliver_with or "")
        elif result.is_quiet and fix.is_open:
            yield FollowUp("idea", subject, f"Close {title}, if it was fixed", counts)


def _from_patterns(patterns: Sequence[Pattern]) -> Iterator[FollowUp]:
    for pattern in (pattern for pattern in patterns if not pattern.is_noise):
        name = f"“{shorten(pattern.signature, 90)}”"
        if pattern.kind == "stored":
            if pattern.status == "contradicted" != pattern.stored_status:
                why = f"it held {pattern.confirmed} times in {pattern.count}"
                yield FollowUp("investigate", pattern.signature, f"Stop relying on {name}", why)
        elif pattern.kind == "error" and pattern.corrected >= UNBLOCKED_FROM:
            why = f"{pattern.spread}, and {pattern.corrected} were not got past"
            yield FollowUp("unblock", pattern.signature, f"Remove the cause of {name}", why)
        elif pattern.count >= INVESTIGATED_FROM:
            action = f"Find out why {name} keeps coming back"
            yield FollowUp("investigate", pattern.signature, action, pattern.spread)


def _from_hypotheses(learning: Learning) -> Iterator[FollowUp]:
    for reflection in learning.reflections.values():
        name = reflection.hypothesis.id
        for stale in reflection.stale:
            place = f"{stale.said.page}:{stale.said.line}"
            subject = f"{stale.said.page} {name}"
            yield FollowUp("investigate", subject, f"Review {place}", f"it {stale.why} ({name})")
        for other in reflection.simulation.alternatives if reflection.simulation else ():
            if other.test and other.plausibility >= TESTED_FROM:
                action = f"Test “{other.explanation.rstrip('.')}”: {other.test.rstrip('.')}"
                yield FollowUp("investigate", other.explanation, action, f"simulated, for {name}")
    for page, lines in learning.outgrown.items():
        why = f"at {lines} lines it has probably outgrown one topic"
        yield FollowUp("idea", f"split {page}", f"Split {page}", why)
    for entry in (entry for entry in learning.utilisation if entry.retire):
        yield FollowUp("idea", f"retire {entry.id}", f"Retire {entry.id}", entry.retire)


def _from_micro(learning: Learning) -> Iterator[FollowUp]:
    if (batch := learning.micro) is None:
        return
    promoted = Counter(promotion.hypothesis.category for promotion in batch.promoted)
    for category, counts in batch.by_category.items():
        subject = f"quick predictions about {category}"
        if counts.overconfident_misses >= UNBLOCKED_FROM:
            why = f"{counts.overconfident_misses} were wrong at 80% or more"
            yield FollowUp("unblock", subject, f"Find what misleads {subject}", why)
        elif promoted[category] >= INVESTIGATED_FROM:
            why = f"{promoted[category]} were great surprises"
            yield FollowUp("investigate", subject, f"Look into {subject}", why)
