"""Proposals to change how a lesson reaches the agent. They come after all that a sweep found."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from reflect_build.outcomes.analysis import Outcomes
from reflect_build.outcomes.gathering import session_marks, under_the_wiki
from reflect_build.outcomes.ladder.climbing import next_way
from reflect_build.outcomes.ladder.descending import descents
from reflect_build.outcomes.recurrence.marks import Marks
from reflect_build.outcomes.recurrence.reach import Reaches
from reflect_build.records.findings import Candidate, Citation, Draft
from reflect_build.records.fixes import Fix, Signature
from reflect_build.records.problems import ReflectError
from reflect_build.sessions.library import Library
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.gate.admission import Gate
from reflect_build.sweep.gate.assess import discarded
from reflect_build.sweep.reflectors.outcomes import descent_draft, step_draft, steps_up
from reflect_build.sweep.review.moves import tried
from reflect_build.sweep.review.ways import agents_in
from reflect_build.wiki.rules import with_rule_files
from reflect_build.wiki.vault import Wiki


def with_moves(
    candidates: Sequence[Candidate],
    outcomes: Outcomes,
    gate: Gate,
    settings: Settings,
    library: Library,
    wiki: Wiki,
) -> list[Candidate]:
    """A recurrence takes its lesson's step up with it, so that one fault is one item."""
    found, agents = list(candidates), agents_in(library)
    whole, pages = replace(settings, sessions=(), since=None), with_rule_files(wiki, settings)
    sessions = cache(lambda: under_the_wiki(session_marks(library, whole), whole))
    reaches, fixes = Reaches(settings, library, wiki, pages), [r.fix for r in outcomes.fixes]
    drafts = (
        *steps_up(outcomes.fixes),
        *(draft for each in found for draft in _said_again(each, sessions, reaches)),
        *(
            descent_draft(each, pages[each.rule.page].file)
            for each in descents(settings, pages, fixes, sessions, reaches)
        ),
    )
    # The first for each lesson, however many signatures it has.
    distinct = {d.move.lesson or (d.move.page, d.move.line): d for d in drafts[::-1] if d.move}
    for move in gate.admit_each([draft for draft in drafts if draft in distinct.values()]):
        move = move if move.discard else _checked(move, wiki, settings, agents)
        same = (n for n, c in enumerate(found) if _is_its_recurrence(c, move))
        if move.status == "proposed" and (n := next(same, None)) is not None:
            twins, delivery = (*found[n].twins, move.id), move.delivery
            found[n] = replace(found[n], move=move.move, twins=twins, delivery=delivery)
            found[n] = replace(found[n], reason=move.reason)
            move = discarded(move, "merged", "into the recurrence that calls for it")
        found.append(move)
    return found


def _said_again(
    candidate: Candidate, sessions: Callable[[], list[Marks]], reaches: Reaches
) -> Iterator[Draft]:
    """For a recurrence that the search found, where no signature was watching."""
    dedup = candidate.dedup
    if not (dedup and dedup.since and _can_carry_one(candidate)) or dedup.is_known:
        return
    hit, cited = dedup.hits[0], {each.session for each in candidate.evidence}
    if candidate.issue or candidate.delivery.guards or hit.is_doc:
        return
    signature = Signature.parse(candidate.prevents) if candidate.prevents else None
    fix = Fix(
        page=hit.page,
        line=hit.line,
        claim=hit.text,
        signature=signature or Signature("correction", hit.text),
        since=dedup.since,
        dated_by="",
        is_private=hit.is_private,
    )
    if step := next_way(fix, reaches.of(fix), [m for m in sessions() if m.session in cited]):
        quotes = (Citation(path=e.path, line=e.line, quote=e.quote) for e in candidate.evidence)
        yield step_draft(fix, step, tuple(quotes))


def _can_carry_one(candidate: Candidate) -> bool:
    """A defect goes in with any answer, and a change of way never may."""
    is_free = candidate.status == "proposed" and not (candidate.move or candidate.is_preselected)
    return is_free and bool(candidate.dedup and candidate.dedup.verdict == "recurred")


def _checked(move: Candidate, wiki: Wiki, settings: Settings, agents: Sequence[str]) -> Candidate:
    if move.move is None:
        return move
    try:
        worked_out = tried(move.move, move.delivery, wiki, settings, agents)
    except ReflectError as error:
        return discarded(move, "cannot be moved", error.message)
    if move.evidence[0].holder == "rule" and not worked_out.diff:
        return discarded(move, "cannot be moved", f"{worked_out.why}, but it is no item on its own")
    return replace(move, move=worked_out)


def _is_its_recurrence(candidate: Candidate, move: Candidate) -> bool:
    if not (move.move and candidate.dedup and _can_carry_one(candidate)):
        return False
    hit, cited = candidate.dedup.hits[0], {(each.path, each.line) for each in move.evidence}
    is_cited = any((each.path, each.line) in cited for each in candidate.evidence)
    is_same = hit.page == move.move.page and (hit.line == move.move.line or is_cited)
    return is_same and move.evidence[0].holder != "rule"
