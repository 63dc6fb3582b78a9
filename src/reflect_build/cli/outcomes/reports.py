"""Outcomes as text. A section with nothing in it is left out."""

from collections import Counter
from collections.abc import Iterator, Sequence

from reflect_build.cli.output import Output
from reflect_build.outcomes.analysis import Outcomes
from reflect_build.outcomes.attaching import Target
from reflect_build.outcomes.hypotheses.calibration import Score
from reflect_build.outcomes.hypotheses.learning import Learning
from reflect_build.outcomes.hypotheses.micro import Batch
from reflect_build.outcomes.hypotheses.narrative import headline, narrative
from reflect_build.outcomes.hypotheses.reflection import Reflection
from reflect_build.outcomes.recurrence.fixes import FixResult
from reflect_build.outcomes.recurrence.patterns import Pattern
from reflect_build.records.figures import local_time
from reflect_build.records.hypotheses import Hypothesis
from reflect_build.records.session import short_id
from reflect_build.text.plain import count_of, shorten

FIRST_FEW = 6
_COLOURS = {"held": "green", "recurred": "red", "too-early": None}


def show_outcomes(outcomes: Outcomes, output: Output, *, in_full: bool) -> None:
    def section(title: str, entries: Sequence[str]) -> None:
        if entries:
            output.tell(f"\n{title}", bold=True)
        for entry in entries if in_full else entries[:FIRST_FEW]:
            output.tell("  " + entry.replace("\n", "\n    "))
        if not in_full and len(entries) > FIRST_FEW:
            output.tell(f"  … and {len(entries) - FIRST_FEW:,} more; --all lists them.")

    learning = outcomes.learning
    output.tell(_coverage(outcomes), bold=True)
    output.tell("\nDid the fixes hold?", bold=True)
    for result in outcomes.fixes:
        if in_full or result.verdict == "recurred" or result in outcomes.fixes[: 2 * FIRST_FEW]:
            show_fix(result, output)
        elif result is outcomes.fixes[-1]:
            output.tell("  … --all lists the rest, none of which recurred.")
    if not outcomes.fixes:
        output.tell("  Nothing has a signature yet. `reflect-build prevents PAGE` suggests one.")
    section("Patterns", list(map(_pattern, outcomes.own_patterns)))
    if outcomes.noise:
        if not outcomes.own_patterns:
            output.tell("\nPatterns", bold=True)
        output.tell(f"  {outcomes.noise}. --json lists each.")
    listed = [each for each in reversed(learning.hypotheses) if each.horizon != "micro"]
    section(
        "Hypotheses (`reflect-build outcomes ID` prints a reflection)",
        [f"{h.title}\n{headline(h, learning.reflections.get(h.id))} · {h.id}" for h in listed],
    )
    section("Calibration", list(_calibration(learning)))
    section("Micro-hypotheses", list(_micro(learning.micro)) if learning.micro else [])
    for title, entries in _lessons(outcomes).items():
        section(title, entries)
    section(
        "Recommended next (`reflect-build outcomes --queue ID` adds one to IDEAS.md)",
        [f"{f.id}  {f.kind}: {f.action}\n{f.why}" for f in outcomes.follow_ups],
    )


def show_fix(result: FixResult, output: Output) -> None:
    fix = result.fix
    state = ", still open" if fix.is_open else ""
    output.tell(
        f"  {result.verdict}: {shorten(fix.claim, 100)} ({fix.page}:{fix.line}{state})",
        colour=_COLOURS[result.verdict],
    )
    output.tell(f"    {fix.signature}")
    output.tell(
        f"    Hit in {result.before} before {local_time(fix.since, '%Y-%m-%d')} and"
        f" {result.after} since, counting {result.exposure}."
    )
    remedy = f" To deliver it: {result.deliver_with}" if result.deliver_with else ""
    output.tell(f"    Delivery: {result.how_it_arrived}.{remedy}")
    output.tell(f"    Rule: {result.rule}.")
    for turn in result.turns[:3]:
        output.tell(f"    {short_id(turn.session)} line {turn.line}: “{shorten(turn.quote, 90)}”")


def show_suggestions(
    place: str, target: Target, results: Sequence[FixResult], output: Output
) -> None:
    title = target.rule or target.page.title
    output.tell(f"“{title}”, dated {local_time(target.since)} by {target.dated_by}.", bold=True)
    for n, result in enumerate(results, 1):
        output.tell(f"  {n}. {result.fix.signature}")
        output.tell(f"     hit in {result.before} sessions before, and {result.after} since")
    example = "1" if results else '"error: WORDS"'
    output.tell(f'Nothing was written. To attach one: reflect-build prevents "{place}" {example}')


def show_hypothesis(hypothesis: Hypothesis, reflection: Reflection | None, output: Output) -> None:
    output.tell(f"{hypothesis.title} ({hypothesis.id})", bold=True)
    output.tell(headline(hypothesis, reflection))
    for part in narrative(hypothesis, reflection):
        output.tell(f"\n{part.heading}", bold=True)
        for line in part.lines:
            place = f" ({line.page}:{line.line})" if line.page else ""
            output.tell(f"  {line.label}: {line.text}{place}")
    output.tell()


def _coverage(outcomes: Outcomes) -> str:
    kinds = Counter(s.kind for notable in outcomes.notable.values() for s in notable.signals)
    signals = ", ".join(f"{kind.replace('_', ' ')} {n:,}" for kind, n in kinds.most_common())
    return (
        f"Searched {count_of(outcomes.sessions, 'session')} and their"
        f" {count_of(outcomes.errors, 'error')}: {count_of(len(outcomes.own_patterns), 'pattern')},"
        f" {outcomes.sessions - len(outcomes.notable):,} routine,"
        f" {len(outcomes.notable):,} notable{f' ({signals})' if signals else ''}."
    )


def _pattern(pattern: Pattern) -> str:
    status = "" if pattern.status == "active" else f" ({pattern.status})"
    lines = [f"{pattern.signature}{status}", f"{pattern.toll}.", f"{pattern.record}."]
    lines += [f"It usually worked after using {pattern.remedy}."] if pattern.remedy else []
    return "\n".join((*lines, *(f"Set apart {shorten(m, 140)}" for m in pattern.markers[:1])))


def _calibration(learning: Learning) -> Iterator[str]:
    def scored(name: str, score: Score) -> str:
        return (
            f"{name}: {score.confirmed} of {score.settled} right ({score.accuracy:.0%}) at a mean"
            f" of {score.mean_probability:.0%}, Brier {score.brier:.3f} ({score.standing})"
        )

    calibration = learning.calibration
    if calibration.overall.settled:
        yield scored("Overall", calibration.overall)
    if calibration.without_probability:
        yield f"{calibration.without_probability} settled with no probability, and left out"
    yield from (scored(name, score) for name, score in calibration.by_category.items())


def _micro(batch: Batch) -> Iterator[str]:
    now, ever = batch.counts, batch.all_time
    yield (
        f"{now.confirmed} confirmed, {now.corrected} corrected, {now.unresolved} unresolved"
        f" ({batch.without_signal} with nothing to resolve them); {ever.confirmed} of"
        f" {ever.confirmed + ever.corrected} right over all time"
    )
    yield from (f"Surprise {p.surprise}: {p.hypothesis.title}" for p in batch.promoted)


def _lessons(outcomes: Outcomes) -> dict[str, list[str]]:
    learning = outcomes.learning
    return {
        "Violations by cause": [f"{cause}: {n}" for cause, n in learning.violations.items()],
        "Contrastive pairs": [pair.text for pair in learning.pairs],
        "Beliefs": [
            f"{belief.claim}: {belief.confidence:.2f}, {belief.status}"
            + " (projected)" * any(step.is_projected for step in belief.trajectory)
            for belief in learning.beliefs
        ],
        "Contradictions": [
            f"{each.subject}: {each.before} → {each.after}" for each in learning.transitions
        ],
        "Least used advice": [
            f"{each.id}: {each.score:.2f} after {count_of(each.usage.retrievals, 'retrieval')}"
            for each in learning.utilisation
            if each.usage.retrievals
        ],
        "Sources": [f"{s.source}: right {s.correct} of {s.signals}" for s in learning.sources],
        "Depth of work": [
            f"{d.category}: {d.under} deeper than expected, {d.over} lighter;"
            f" {d.advisory or 'no advice yet'}"
            for d in learning.depth
        ],
    }
