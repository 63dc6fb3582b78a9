"""Whether a fix held: before against after, over the sessions that could have hit it."""

import math
from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct

from reflect_build.delivery.guards import Guard
from reflect_build.outcomes.ladder.climbing import NextWay, next_way
from reflect_build.outcomes.recurrence.corrections import key_terms
from reflect_build.outcomes.recurrence.hits import Found, finder, job_at_risk, occasions
from reflect_build.outcomes.recurrence.marks import Marks
from reflect_build.outcomes.recurrence.patterns import Occurrence, occurrence
from reflect_build.outcomes.recurrence.reach import Reach
from reflect_build.records.fixes import Fix, Signature
from reflect_build.text.commands import name_of
from reflect_build.text.plain import count_of
from reflect_build.text.words import terms_in, words_in

FEWEST_QUIET = 5
FEWEST_HITS = 2  # the one that a lesson came from is no rate
NEVER_DELIVERED = "never delivered"
BY_CHANCE = 0.05
# Nearly every session has these, as words or as programs, so they mark out no subject.
_COMMONPLACE = "run make add fix file code change fail go find set time new read edit shell other"
# Tools of the harness, whose names a correction uses as plain words.
_TOOL_WORDS = "write task agent plan web search ask skill bash test type which"
_COMMON_TERMS = frozenset(terms_in(_COMMONPLACE))


class Tally(Struct, frozen=True):
    hit: int
    exposed: int

    def __str__(self) -> str:
        return f"{self.hit} of {self.exposed}"


class FixResult(Struct, frozen=True, kw_only=True):
    fix: Fix
    verdict: Literal["held", "recurred", "too-early"]
    before: Tally
    after: Tally
    needed: int | None  # quiet sessions for `held`; None: there is no rate to go by
    rule: str
    exposure: str  # which sessions count
    turns: tuple[Occurrence, ...]  # the hits since, newest first
    delivered: bool = False  # some session since the fix got it
    reached: int = 0  # of those in `after`, the sessions that got it
    delivery: str = ""  # how they got it, or why none did
    deliver_with: str | None = None  # the command that would deliver it
    next_way: NextWay | None = None

    @property
    def how_it_arrived(self) -> str:
        is_counted = (
            self.delivered and self.after.exposed and (self.fix.is_open or not self.fix.issue)
        )
        return self.delivery + f", in {self.reached} of the {self.after.exposed}" * bool(is_counted)

    @property
    def is_quiet(self) -> bool:
        """For long enough to rule out chance, whatever the cause."""
        return not self.after.hit and self.needed is not None and self.after.exposed >= self.needed


def judge_fix(fix: Fix, sessions: Sequence[Marks], reach: Reach) -> FixResult:
    """A session that began before the fix never loaded it, so it counts as before."""
    dated = sorted((m for m in sessions if m.started), key=lambda m: (m.started, m.session))
    find = finder(fix.signature)
    hits = {marks.session: list(find(marks)) for marks in dated}
    could_hit, exposure = _exposure(fix.signature, dated, hits)
    exposed = [marks for marks in dated if hits[marks.session] or could_hit(marks)]
    later = [marks for marks in exposed if marks.started and marks.started > fix.since]
    before, after = (
        Tally(sum(bool(hits[marks.session]) for marks in group), len(group))
        for group in (exposed[: len(exposed) - len(later)], later)
    )
    needed = quiet_sessions_needed(before)
    since = [marks for marks in dated if marks.started and marks.started > fix.since]
    got = {marks.session: how for marks in since if (how := reach.got(marks))}
    reached = sum(marks.session in got for marks in later)
    obstacle = None if got else reach.obstacle([marks for marks in since if "" in marks.used])
    delivery = " and ".join(sorted(set(got.values()))) or "no session has had it yet"
    is_held = needed is not None and reached >= needed
    turns = (occurrence(m, mark, quote) for m in later for mark, quote in hits[m.session])
    return FixResult(
        fix=fix,
        verdict="recurred" if after.hit else "held" if is_held else "too-early",
        before=before,
        after=after,
        needed=needed,
        rule=_rule(before, after, needed),
        exposure=exposure,
        turns=tuple(turns)[::-1],
        delivered=bool(got),
        reached=reached,
        delivery=f"{NEVER_DELIVERED}, as {obstacle.why}" if obstacle else delivery,
        deliver_with=obstacle.command if obstacle else None,
        next_way=next_way(fix, reach, [marks for marks in later if hits[marks.session]]),
    )


def quiet_sessions_needed(before: Tally) -> int | None:
    """Enough that the old rate would rarely leave them all quiet. That rate is taken low."""
    if before.hit < FEWEST_HITS:
        return None
    rate = before.hit / (before.exposed + 1)
    return max(FEWEST_QUIET, math.ceil(math.log(BY_CHANCE) / math.log(1 - rate)))


def _rule(before: Tally, after: Tally, needed: int | None) -> str:
    if after.hit:
        return "any hit in a session that began after the fix is a recurrence"
    if before.hit == 1:
        return "only one earlier session hit it, which is no rate, so quiet ones prove nothing"
    if needed is None:
        return "no earlier session that was read hit it, so quiet ones prove nothing"
    return (
        f"at a rate of {before}, it takes {count_of(needed, 'quiet session')} that got it to rule"
        f" out chance (under {BY_CHANCE:.0%}, and never fewer than {FEWEST_QUIET})"
    )


def _exposure(
    signature: Signature, sessions: Sequence[Marks], hits: dict[str, list[Found]]
) -> tuple[Callable[[Marks], bool], str]:
    scopes = set(signature.scopes)
    if signature.kind == "edit":
        scopes.add("edit")
    elif signature.kind in ("command", "before"):
        job = job_at_risk(signature)
        scopes.discard(program := name_of(job.split()[0]))
        if " " in job:
            guard = Guard(str(signature) if signature.kind == "before" else f"command: {job}")
            which = f"sessions that ran {' or '.join((job, *sorted(scopes)))}"

            def is_at_risk(marks: Marks) -> bool:
                has_tried = job in marks.stopped or any(occasions(guard, marks))
                return has_tried or bool(scopes & marks.used)

            return is_at_risk, which
        scopes.add(program)
    elif signature.kind == "error" and not scopes:
        scopes = {mark.scope for found in hits.values() for mark, _ in found} or {""}
    elif not scopes:
        named = set(words_in(signature.text)) - set(f"{_COMMONPLACE} {_TOOL_WORDS}".split())
        scopes = {name for name in named if any(name in marks.used for marks in sessions)}
    if "" in scopes:
        return (lambda marks: "" in marks.used), "every session in which the agent worked"
    if scopes:
        which = f"sessions that used {' or '.join(sorted(scopes))}"
        return (lambda marks: not scopes.isdisjoint(marks.used)), which
    terms = key_terms(signature.text) - _COMMON_TERMS
    least = max(1, min(2, len(terms)))
    which = f"sessions that mention {least} of {', '.join(sorted(terms))} (heuristic)"
    return (lambda marks: len(terms & marks.subjects) >= least), which
