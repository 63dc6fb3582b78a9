"""Findings from how things turned out: fixes that failed, patterns and settled hypotheses."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from msgspec.structs import replace

from reflect_build.outcomes.analysis import Outcomes
from reflect_build.outcomes.hypotheses.learning import Learning
from reflect_build.outcomes.hypotheses.lessons import quoted, what_happened
from reflect_build.outcomes.hypotheses.micro import Batch
from reflect_build.outcomes.hypotheses.reflection import Reflection
from reflect_build.outcomes.ladder.climbing import NextWay
from reflect_build.outcomes.ladder.descending import Descent
from reflect_build.outcomes.recurrence.corrections import key_terms
from reflect_build.outcomes.recurrence.fixes import FixResult
from reflect_build.outcomes.recurrence.patterns import Occurrence, Pattern
from reflect_build.records import clock
from reflect_build.records.figures import local_time
from reflect_build.records.findings import (
    MOVE,
    OUTCOME,
    PATTERN,
    RECURRENCE,
    Citation,
    Dedup,
    Delivery,
    Draft,
    Hit,
    Move,
)
from reflect_build.records.fixes import Fix, Signature
from reflect_build.records.hypotheses import Hypothesis
from reflect_build.sweep.gate.noise import NOISE
from reflect_build.text.claims import claim_from, title_for
from reflect_build.text.plain import count_of, shorten
from reflect_build.wiki.entries.provenance import MOST_EVIDENCE

Places = Collection[tuple[str, int]]
PROPOSED_FROM_SESSIONS = 3
MOST_PATTERNS = 3


def recurrences(fixes: Iterable[FixResult], swept: Places, cited: Places) -> Iterator[Draft]:
    """`swept` holds paths and lines; `cited` holds the sessions and lines that the wiki quotes."""
    for result in fixes:
        fix = result.fix
        news = takewhile(lambda turn: (turn.session, turn.line) not in cited, result.turns)
        turns = [turn for turn in news if (turn.path, turn.line) in swept]
        if turns and not fix.is_open:
            since = local_time(fix.since, "%Y-%m-%d")
            control = f"{result.before} sessions hit it before {since}, and {result.after} since"
            hit = Hit(
                page=fix.page, line=fix.line, text=fix.claim, closeness=1, is_private=fix.is_private
            )
            control += f"; {result.delivery}" if result.deliver_with else ""
            yield Draft(
                kind="defect" if fix.issue else "method",
                claim=f"A private rule of {since} was broken." if fix.is_private else fix.claim,
                citations=_cited(turns),
                origin=RECURRENCE,
                score=1.0,
                why=f"{control}: {result.deliver_with}" if result.deliver_with else control,
                known=Dedup(
                    verdict="recurred",
                    probed_at=clock.now(),
                    hits=(hit,),
                    control=control,
                    since=fix.since,
                    is_known=True,
                ),
            )


def steps_up(fixes: Iterable[FixResult]) -> Iterator[Draft]:
    for result in fixes:
        if step := result.next_way:
            turns = (turn for turn in result.turns if turn.session in step.sessions)
            yield step_draft(result.fix, step, _cited(turns))


def step_draft(fix: Fix, step: NextWay, citations: tuple[Citation, ...]) -> Draft:
    move = Move(page=fix.page, line=fix.line, lesson=step.lesson or "", was=step.was, why=step.why)
    return _move_draft(fix.claim, move, Delivery(way=step.way, guards=step.guards), citations)


def descent_draft(descent: Descent, file: Path) -> Draft:
    rule = descent.rule
    draft = _move_draft(
        rule.text,
        Move(page=rule.page, line=rule.line, was="rule", why=descent.why, words=rule.text),
        Delivery(way=descent.way, triggers=descent.triggers),
        (Citation(path=str(file), line=rule.line, quote=rule.text),),
    )
    return replace(draft, score=0.1, shortfall=descent.doubt and f"{descent.why}; {descent.doubt}")


def _move_draft(
    words: str, move: Move, delivery: Delivery, citations: tuple[Citation, ...]
) -> Draft:
    """Its claim has no counts, since the claim is what a strike remembers."""
    quoted, way = f"“{shorten(words, 200).rstrip('.')}”", delivery.way
    claim = f"Prune {quoted}." if way == "wiki" else f"Move {quoted} from {move.was} to {way}."
    hit = Hit(page=move.page, line=move.line, text=words, closeness=1)
    return Draft(
        kind="method",
        claim=claim,
        title=claim,
        citations=citations,
        origin=MOVE,
        score=0.2,
        why=move.why,
        move=move,
        delivery=replace(delivery, why=move.why, is_chosen=True),
        known=Dedup(
            verdict="new", probed_at=clock.now(), hits=(hit,), control=move.why, is_known=True
        ),
    )


def pattern_drafts(outcomes: Outcomes, swept: Places, drafts: Sequence[Draft]) -> list[Draft]:
    """Only those that the swept sessions hit, and that no fix or other draft has taken up."""
    taken = {(citation.path, citation.line) for draft in drafts for citation in draft.citations}
    watched = [key_terms(result.fix.signature.text) for result in outcomes.fixes]
    found = []
    for pattern in outcomes.patterns:
        here = [each for each in pattern.occurrences if (each.path, each.line) in swept]
        is_taken = any((each.path, each.line) in taken for each in here)
        terms = key_terms(pattern.signature)
        if here and not is_taken and not any(each <= terms or terms <= each for each in watched):
            sessions = {each.session for each in here}
            elsewhere = [each for each in pattern.occurrences if each.session not in sessions]
            found.append(_pattern_draft(pattern, [*here, *elsewhere]))
    return sorted(found, key=lambda draft: bool(draft.shortfall))[:MOST_PATTERNS]


def _pattern_draft(pattern: Pattern, occurrences: Sequence[Occurrence]) -> Draft:
    sessions, shortfall = pattern.sessions or 0, ""
    why = f"a pattern: {pattern.count} times in {count_of(sessions, 'session')}"
    if pattern.kind == "correction":
        claim, title = claim_from(occurrences[0].quote), ""
    else:
        title = f"Avoiding {pattern.signature.replace('<path>', 'a file').replace('<n>', 'some')}"
        remedy = f" It usually works after using `{pattern.remedy}`." if pattern.remedy else ""
        claim = f"Sessions here keep running into `{pattern.signature.replace('`', '')}`.{remedy}"
        shortfall = "" if pattern.remedy else f"{why}, with no one way past it"
        shortfall = NOISE if pattern.is_noise else shortfall
    return Draft(
        kind="method",
        claim=claim,
        title=title,
        gist=f"{pattern.signature} {pattern.remedy}".strip(),
        citations=_cited(occurrences),
        origin=PATTERN,
        prevents=str(Signature("error", pattern.signature, pattern.scopes))
        if pattern.kind == "error"
        else "",
        score=min(0.49, 0.4 + sessions / 100),
        why=why,
        doubt=f"{why}; reword it to say what to do about it",
        shortfall=shortfall or (why if sessions < PROPOSED_FROM_SESSIONS else ""),
    )


def _cited(occurrences: Iterable[Occurrence]) -> tuple[Citation, ...]:
    one_each: dict[str, Citation] = {}
    for each in occurrences:
        one_each.setdefault(
            each.session, Citation(path=each.path, line=each.line, quote=each.quote)
        )
    return tuple(one_each.values())[:MOST_EVIDENCE]


def hypothesis_drafts(learning: Learning, wanted: Collection[str]) -> Iterator[Draft]:
    """Each carries its encoding score, which is what ranks it."""
    for reflection in (learning.reflections[name] for name in wanted):
        yield from _from_reflection(reflection)
    for pair in learning.pairs:
        if pair.differences and (pair.confirmed.id in wanted or pair.corrected.id in wanted):
            both = (learning.reflections[each.id] for each in (pair.confirmed, pair.corrected))
            yield replace(
                _draft(min(both, key=lambda r: r.encoding.score), pair.text, "a contrastive pair"),
                title=f"What set success apart in {pair.confirmed.category}",
                citations=(_citation(pair.corrected), _citation(pair.confirmed)),
                shortfall="a contrastive pair: two cases do not show what made the difference",
            )


def promoted_drafts(batch: Batch | None) -> Iterator[Draft]:
    for promotion in batch.promoted if batch else ():
        hypothesis = promotion.hypothesis
        why = f"a micro-hypothesis with surprise {promotion.surprise}; score {promotion.score:.2f}"
        yield Draft(
            kind="knowledge",
            claim=what_happened(hypothesis),
            title=_outcome_title(hypothesis),
            citations=(_citation(hypothesis),),
            gist=hypothesis.claim,
            origin=OUTCOME,
            score=promotion.score,
            why=why,
        )


def _outcome_title(hypothesis: Hypothesis) -> str:
    return f"{(hypothesis.outcome or '').capitalize()}: {hypothesis.title}"


def _from_reflection(reflection: Reflection) -> Iterator[Draft]:
    hypothesis, lesson, routing = reflection.hypothesis, reflection.lesson, reflection.routing
    record = replace(_draft(reflection, what_happened(hypothesis), "an outcome"), kind="knowledge")
    stale = next((page for page in reflection.stale if page.is_contradicted), None)
    if stale:
        hit = Hit(page=stale.said.page, line=stale.said.line, text=stale.said.text, closeness=1)
        known = Dedup(
            verdict="conflict", probed_at=clock.now(), hits=(hit,), control=stale.why, is_known=True
        )
        yield replace(record, known=known)
    if lesson is None:
        yield replace(record, dismissal="a session-long hypothesis that surprised little")
    elif lesson.kind != "record":
        draft = _draft(reflection, lesson.text, lesson.why)
        title = hypothesis.lesson or f"{lesson.kind.capitalize()}: {hypothesis.title}"
        draft = replace(draft, title=title_for(title) if hypothesis.lesson else title)
        if routing and routing.route == "promote":
            why = f"a step of every task, since {routing.why}"
            draft = replace(draft, convention=routing.slot, why=why, shortfall="", dismissal="")
        yield draft
    elif not stale:
        record = replace(
            record, why=f"{lesson.why}; encoding score {reflection.encoding.score:.2f}"
        )
        yield replace(record, shortfall=lesson.why) if hypothesis.outcome == "confirmed" else record
    for imagined in reflection.simulation.counterfactuals if reflection.simulation else ():
        if imagined.lesson:
            claim = f"Simulated, not observed, from {quoted(hypothesis)}: {imagined.lesson}"
            yield replace(
                _draft(reflection, claim, "a counterfactual"),
                title=f"Simulated: {title_for(imagined.lesson)}",
                shortfall="a counterfactual, simulated and not observed",
                is_simulated=True,
            )


def _draft(reflection: Reflection, claim: str, why: str) -> Draft:
    hypothesis, encoding = reflection.hypothesis, reflection.encoding
    scored = f"{why}; encoding score {encoding.score:.2f}"
    return Draft(
        kind="method",
        claim=claim,
        title=_outcome_title(hypothesis),
        citations=(_citation(hypothesis),),
        gist=""
        if claim == hypothesis.lesson
        else f"{hypothesis.claim} {hypothesis.detail}".strip(),
        origin=OUTCOME,
        score=encoding.score,
        why=scored,
        sources=(hypothesis.page,) if hypothesis.page else (),
        shortfall=f"{scored}, in the band for review" if encoding.band == "review" else "",
        dismissal=scored if encoding.band == "skip" else "",
    )


def _citation(hypothesis: Hypothesis) -> Citation:
    return Citation(
        path=hypothesis.path, line=hypothesis.line, quote=hypothesis.detail or hypothesis.claim
    )
