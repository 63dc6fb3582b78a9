"""One rule's verdict, from its signatures or from what the owner had to say again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from reflect_build.outcomes.recurrence.corrections import (
    command_ruled_out,
    key_terms,
    point_of,
    say_the_same,
)
from reflect_build.outcomes.recurrence.hits import finder, job_at_risk
from reflect_build.outcomes.recurrence.marks import GLUE, Mark, Marks
from reflect_build.outcomes.recurrence.patterns import Occurrence, occurrence
from reflect_build.outcomes.replay import Guarded, Replay, replay
from reflect_build.outcomes.rules.calls import Calls
from reflect_build.outcomes.rules.review import Rule
from reflect_build.outcomes.stated import offered_in
from reflect_build.records.fixes import Signature
from reflect_build.text.commands import name_of
from reflect_build.text.plain import count_of
from reflect_build.text.words import sentences_in

# Programs that are also plain words, so a rule that has one need not be about it.
_PLAIN_WORDS = "make find test type which set time read edit write shell other file task plan go"
_DID = {"command": "ran", "edit": "edited", "error": "hit", "correction": "went against"}


class _Check(NamedTuple):
    signature: Signature
    broken: Sequence[Occurrence]
    kept: Sequence[Occurrence]
    relevant: set[str]  # sessions
    occasion: str  # what made them so
    calls: int  # that a `before` signature is about


class Span(NamedTuple):
    """What counts for a rule."""

    sessions: Sequence[Marks]  # oldest first
    known_after: Mapping[str, int] | None = None  # only in these threads, and after these lines

    def holds(self, turn: Occurrence) -> bool:
        return self.known_after is None or turn.line > self.known_after.get(turn.path, turn.line)


def judged(rule: Rule, span: Span, calls: Calls) -> Rule:
    """What only the owner's repeating it could break stays open."""
    signatures = map(Signature.parse, rule.signatures or rule.guessed)
    checks = [_check(signature, rule.words, span, calls) for signature in signatures]
    broken = {(t.path, t.line): t for check in checks for t in check.broken}
    kept = {(t.path, t.line): t for c in checks for t in c.kept if (t.path, t.line) not in broken}
    relevant = {session for check in checks for session in check.relevant}
    telling = [check for check in checks if check.occasion]
    rule = replace(
        rule,
        broken=newest_first([*broken.values()]),
        followed=newest_first([*kept.values()]),
        relevant=len(relevant) if telling else None,
        heuristic=bool(rule.guessed),
    )
    counted = count_of(len(span.sessions), "session")
    if failed := [check for check in checks if check.broken]:
        is_a_guess = rule.heuristic or all(check.signature.kind == "correction" for check in failed)
        where = f"in {len({turn.session for turn in rule.broken}):,} of {counted}"
        why = f"{'; '.join(_how_often(failed))}, {where}"
        return replace(rule, verdict="broken", why=why, heuristic=is_a_guess)
    if not telling:
        return replace(rule, why=f"you did not repeat it in {counted}, which proves nothing")
    best = max(telling, key=lambda check: len(check.relevant))
    if not best.relevant:
        return replace(rule, verdict="never-relevant", why=f"0 of {counted} {best.occasion}")
    why = f"0 hits in {count_of(len(best.relevant), 'session')} that {best.occasion}"
    if best.signature.kind == "before":
        why = "; ".join(_how_kept(c) for c in telling if c.signature.kind == "before")
    return replace(rule, verdict="followed", why=why)


def newest_first(turns: Sequence[Occurrence]) -> tuple[Occurrence, ...]:
    return tuple(sorted(turns, key=lambda t: t.started.timestamp() if t.started else 0))[::-1]


def _how_kept(check: _Check) -> str:
    """It names every check that counted, since one may only be like the rule's own."""
    command, wanted = check.signature.text.split(": ", 1)
    calls = count_of(check.calls, f"`{command}` call")
    rest = ", and the rest followed no edit" * (len(check.kept) < check.calls)
    return (
        f"`{wanted.replace(' or ', '` or `')}` came first in {len(check.kept):,} of {calls}{rest}"
    )


def _how_often(failed: Sequence[_Check]) -> Iterator[str]:
    skipped = defaultdict(list)
    for signature, broken, *_, total in failed:
        if signature.kind == "before":
            command, wanted = signature.text.split(": ", 1)
            calls = count_of(total, f"`{command}` call")
            skipped[calls].append(f"{len(broken):,} skipped `{wanted.partition(' or ')[0]}`")
        else:
            times = "at least " * (signature.text.split()[0] in GLUE) + count_of(
                len(broken), "time"
            )
            yield f"{_DID[signature.kind]} `{signature.text}` {times}"
    yield from (f"of {calls}, {', '.join(each)}" for calls, each in skipped.items())


def _replayed(
    signatures: Iterable[Signature], span: Span, calls: Calls, owes: bool = False
) -> Replay:
    def calls_in(signature: str, marks: Marks) -> Iterator[Guarded]:
        return (each for each in calls.of(signature, marks, owes) if span.holds(each[0]))

    return replay(signatures, span.sessions, calls_in)


def _check(signature: Signature, words: str, span: Span, calls: Calls) -> _Check:
    sessions, about = span.sessions, _replayed([signature] * signature.can_guard, span, calls)
    broken = about.stopped[::-1]
    kept: Sequence[Occurrence] = ()
    if not signature.can_guard:
        find = finder(signature)
        hits = (occurrence(m, mark, quote) for m in sessions for mark, quote in find(m))
        broken = tuple(filter(span.holds, hits))
    if signature.kind == "correction" and (command := command_ruled_out(point_of(signature.text))):
        as_a_command = _check(Signature("command", command), words, span, calls)
        return as_a_command._replace(signature=signature, broken=broken)
    if signature.kind == "before":
        # A guard also passes a call that follows no edit, though no check has run.
        kept = _replayed([signature], span, calls, owes=True).passed[::-1]
        relevant = {turn.session for turn in kept}
        occasion = f"ran `{job_at_risk(signature)}`{' after an edit' * bool(about.passed)}"
    elif signature.kind == "command":
        job, instead = job_at_risk(signature), _instead(signature, words, sessions)
        near = [Signature("command", each) for each in (job, *instead)]
        runs = _replayed(near, span, calls).stopped
        relevant = {turn.session for turn in runs}
        if " " not in job:  # `git status` is no example of keeping off `git stash`
            runs = _replayed(near[1:], span, calls).stopped
        kept = list({turn.session: turn for turn in reversed(runs)}.values())
        occasion = f"ran `{'` or `'.join((job, *instead))}`"
    elif signature.kind == "correction":
        relevant, occasion = set(), ""
    else:
        scopes = ("edit",) if signature.kind == "edit" else signature.scopes or ("",)
        relevant = {marks.session for marks in sessions if not marks.used.isdisjoint(scopes)}
        used = " or ".join(scopes)
        occasion = {"edit": "edited files", "": "did any work"}.get(used, f"used {used}")
    relevant |= {turn.session for turn in broken}
    return _Check(signature, broken, kept, relevant, occasion, len(broken) + len(about.passed))


def _instead(signature: Signature, words: str, sessions: Sequence[Marks]) -> list[str]:
    """The programs that the rule offers in its place."""
    named = offered_in(words) - set(_PLAIN_WORDS.split())
    others = {name for marks in sessions for name in named & marks.used}
    return sorted(others.union(signature.scopes) - {name_of(signature.text.split()[0])})


class Corrections:
    """What the owner corrected, once the work had begun."""

    def __init__(self, sessions: Sequence[Marks]) -> None:
        self._sessions = sessions

    @cached_property
    def _by_term(self) -> dict[str, list[tuple[Marks, Mark, frozenset[str]]]]:
        found = defaultdict(list)
        for marks in self._sessions:
            for mark in marks.remarks:
                for term in (terms := key_terms(mark.text * (not mark.is_opening))):
                    found[term].append((marks, mark, terms))
        return found

    def repeating(self, words: str, span: Span) -> tuple[Occurrence, ...]:
        found = {}
        for point in map(point_of, sentences_in(words)):
            terms = key_terms(point)
            sharing = {id(e[1]): e for term in sorted(terms) for e in self._by_term.get(term, ())}
            for marks, mark, theirs in sharing.values():
                if len(terms & theirs) > 1 and say_the_same(point, mark.text, terms, theirs):
                    found[mark.path, mark.line] = occurrence(marks, mark)
        counted = {marks.session for marks in span.sessions} if found else ()
        return newest_first([t for t in found.values() if t.session in counted and span.holds(t)])
