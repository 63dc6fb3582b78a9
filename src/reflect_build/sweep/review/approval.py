"""Carrying out the owner's answer, as one transaction."""

import difflib
from collections.abc import Iterable, Mapping
from functools import cache

from reflect_build.cache.results import derive
from reflect_build.cache.stamps import zone_stamp
from reflect_build.delivery.placing.deliverer import Deliverer
from reflect_build.records import clock
from reflect_build.records.clock import Stamp
from reflect_build.records.findings import MOVE, Applied, Candidate, Plan, Route, Ruling
from reflect_build.records.problems import ReflectError
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.gate.admission import evidence_hash
from reflect_build.sweep.gate.rank import CUT
from reflect_build.sweep.review.commit import Committed, write_and_commit
from reflect_build.sweep.review.decisions import FORMAT, Decision, Decisions, Review
from reflect_build.sweep.review.moves import carried_out
from reflect_build.sweep.review.next_steps import next_step, next_steps
from reflect_build.sweep.review.plans import content_hash
from reflect_build.sweep.review.selection import Answer
from reflect_build.sweep.review.ways import delivered
from reflect_build.system.disk import real_path
from reflect_build.text.encoding import text_of
from reflect_build.text.redact import redact_in_place
from reflect_build.wiki.entries.provenance import written_findings
from reflect_build.wiki.vault import Wiki
from reflect_build.wiki.writing.attributes import patterns_for
from reflect_build.wiki.writing.edits import Edits
from reflect_build.wiki.writing.writer import Change, Writer, open_writer, read_if_present


def apply_rulings(
    settings: Settings,
    plan: Plan,
    rulings: Mapping[int, Ruling],
    *,
    is_review: bool = True,
    is_by_id: bool = False,
    commit: bool = False,
) -> Applied:
    """`is_review` is False for a standing approval, which says nothing about the rest.

    Nor does an answer by id, but it reviews each session that has nothing left to decide.
    """
    covers_all = is_review and not is_by_id
    _check_wiki(settings, plan)
    with open_writer(settings) as writer:
        decisions = Decisions(settings)
        stamp = Stamp(clock.now(), plan.run, decisions.author)
        wiki = Wiki.of(settings)
        on_disk = _done(plan, wiki, decisions)
        if covers_all:
            rulings = _with_preselected(plan, rulings, decisions)
        approved = [c for n, c in plan.numbered.items() if rulings.get(n) == "approved"]
        fresh = [candidate for candidate in approved if candidate.id not in on_disk]
        for candidate in fresh:
            _check_preview(_route(candidate).destination, settings, plan, writer)
        fresh, changes = _edits(fresh, settings, plan, wiki, stamp, writer)
        # Something that is in the wiki stays approved, until `undo` or the owner removes it.
        ruled = {n: r for n, r in rulings.items() if plan.numbered[n].id not in on_disk}
        undecided = [c for c in _undecided(plan, decisions, on_disk) if c.n not in ruled]
        passed = undecided if covers_all else []
        ruled |= {c.n: "passed" for c in passed if c.n}
        lines: list[Decision | Review] = [*_decisions(plan, ruled, decisions, stamp)]
        sessions = _newly_reviewed(plan, ruled, decisions) if is_review else {}
        if is_by_id:
            sessions = _only_finished(sessions, plan, undecided)
        if sessions:
            lines.append(Review(format=FORMAT, at=stamp.at, run=stamp.run, sessions=sessions))
        if lines:
            changes.append(decisions.with_added(lines, plan.run))
        files = tuple(change.path for change in changes)
        committed = Committed()
        if changes and commit:
            committed = write_and_commit(settings, writer, changes, stamp, fresh)
        elif changes:
            writer.commit(changes, stamp)
        if lines:
            writer.problems += decisions.keep_own_copy(changes[-1])
    deferred = (plan.numbered[n] for n, ruling in ruled.items() if ruling == "deferred")
    return Applied(
        written=tuple(fresh),
        already_there=tuple(
            c for n, c in plan.numbered.items() if n in rulings and c.id in on_disk
        ),
        rulings=dict(sorted(ruled.items())),
        next_steps=tuple(next_steps(fresh, deferred)),
        files=files,
        commit=committed.name,
        commit_failure=committed.failure,
        diagnostics=tuple(writer.problems),
        passed_over=tuple(passed),
    )


def _done(plan: Plan, wiki: Wiki, decisions: Decisions) -> set[str]:
    """A change of way leaves no finding, so its approval is its record."""
    moves = ((c.id, decisions.about(c.id)) for c in plan.numbered.values() if c.origin == MOVE)
    moved = {name for name, decision in moves if decision and decision.ruling == "approved"}
    return moved | {finding.id for finding in written_findings(wiki)}


def _with_preselected(
    plan: Plan, rulings: Mapping[int, Ruling], decisions: Decisions
) -> dict[int, Ruling]:
    """Defects go in with any answer that does not mention them."""
    duties = (
        n
        for n, c in plan.numbered.items()
        if c.is_preselected and not _ruled_on(c, plan, decisions)
    )
    approved: Ruling = "approved"
    return dict.fromkeys(duties, approved) | dict(rulings)


def _ruled_on(candidate: Candidate, plan: Plan, decisions: Decisions) -> bool:
    earlier = decisions.about(candidate.id)
    return earlier is not None and (earlier.run == plan.run or candidate.id in decisions.retracted)


def rulings_of(settings: Settings, plan: Plan, answer: Answer) -> dict[int, Ruling]:
    """A retracted finding is still in the saved plan, but only naming it brings it back."""
    retracted = Decisions(settings).retracted
    return {
        n: ruling
        for n, ruling in (answer.rulings or {}).items()
        if n in answer.named or plan.numbered[n].id not in retracted
    }


def diff_of(settings: Settings, plan: Plan, answer: Answer) -> str:
    """What an answer would change, as a unified diff."""
    rulings, decisions = rulings_of(settings, plan, answer), Decisions(settings)
    if not answer.is_by_id:
        rulings = _with_preselected(plan, rulings, decisions)
    numbers = [n for n, ruling in rulings.items() if ruling == "approved"]
    _check_wiki(settings, plan)
    wiki = Wiki.of(settings)
    on_disk = _done(plan, wiki, decisions)
    fresh = [plan.numbered[n] for n in sorted(numbers) if plan.numbered[n].id not in on_disk]
    stamp = Stamp(clock.now(), plan.run, decisions.author)
    return as_diff(_edits(fresh, settings, plan, wiki, stamp)[1], settings)


class Rehearsal:
    """Approving one item, with nothing written. Dated as the plan is, so that it never varies."""

    def __init__(self, settings: Settings, plan: Plan, wiki: Wiki) -> None:
        self._settings, self._plan, self._wiki = settings, plan, wiki
        self._stamp = plan.stamp(Decisions(settings).author)
        self._hash_of = cache(lambda page: _hash_now(page, settings))

    def check(self, item: Candidate) -> None:
        """Raises what `apply` would, if its page has changed."""
        page = _route(item).destination
        if self._hash_of(page) != self._plan.previewed.get(page):
            with open_writer(self._settings) as writer:
                _check_preview(page, self._settings, self._plan, writer)

    def diff(self, item: Candidate) -> str:
        """Redacted. Kept while the pages that it can touch are the same, as an index is slow."""
        settings, wiki, delivery = self._settings, self._wiki, item.delivery

        def make() -> str:
            _, changes = _edits([item], settings, self._plan, wiki, self._stamp)
            page = settings.wiki / _route(item).destination
            lesson_first = sorted(changes, key=lambda change: change.path != page)
            return redact_in_place(as_diff(lesson_first, settings))

        if item.move or delivery.doc or delivery.way in ("rule", "personal"):
            return make()  # which file gets its line depends on much outside the wiki
        layout = wiki.layout
        pages = map(wiki.spelling, (_route(item).destination, layout.index, layout.log))
        files = (*pages, wiki.spelling(layout.register), *map(str, patterns_for(wiki)))
        inputs = (item, self._stamp, wiki.place, list(wiki.files), [*map(self._hash_of, files)])
        return derive(wiki.cache, "sweep:diff", item.id, (inputs, zone_stamp()), str, make)


def as_diff(changes: Iterable[Change], settings: Settings) -> str:
    lines: list[str] = []
    for path, before, after in changes:
        name = (
            path.relative_to(settings.root) if path.is_relative_to(settings.root) else path
        ).as_posix()
        old, new = (text_of(each or b"", "replace").splitlines() for each in (before, after))
        source = "/dev/null" if before is None else f"a/{name}"
        lines += difflib.unified_diff(old, new, source, f"b/{name}", n=1, lineterm="")
    return "\n".join(lines)


def _edits(
    candidates: Iterable[Candidate],
    settings: Settings,
    plan: Plan,
    wiki: Wiki,
    stamp: Stamp,
    writer: Writer | None = None,
) -> tuple[list[Candidate], list[Change]]:
    edits, written = Edits(wiki, stamp), []
    deliverer = Deliverer(settings, edits, stamp, plan.agents)
    for candidate in candidates:
        if candidate.origin != MOVE:
            edits.add(candidate, _route(candidate), next_step(candidate))
        written.append(
            carried_out(candidate, candidate.move, deliverer, wiki, settings)
            if candidate.move
            else delivered(candidate, deliverer, wiki, settings)
        )
    deliverer.finish(writer)
    return written, edits.changes


def _route(candidate: Candidate) -> Route:
    if candidate.route is None or not candidate.evidence:
        cause = f"item {candidate.n} of the saved plan has no destination or evidence"
        raise ReflectError(cause, "Run `reflect-build sweep` for a new preview.")
    return candidate.route


def _check_wiki(settings: Settings, plan: Plan) -> None:
    if plan.wiki != str(settings.wiki):
        cause = f"the preview was of the wiki at {plan.wiki}"
        raise ReflectError(cause, "Pass that as --wiki, or sweep again.", settings.wiki)


def _hash_now(page: str, settings: Settings) -> str | None:
    return content_hash(read_if_present(real_path(settings.wiki / page)))


def _check_preview(page: str, settings: Settings, plan: Plan, writer: Writer) -> None:
    """Our own additions since the preview, such as a note, leave it good."""
    path = real_path(settings.wiki / page)
    now, known = _hash_now(page, settings), {plan.previewed.get(page)}
    for run, write in () if now in known else writer.writes_to(path):
        has_grown = len(write.after or b"") > len(write.before or b"")
        if run == plan.run or (has_grown and content_hash(write.before) in known):
            known.add(content_hash(write.after))
    if now not in known:
        advice = "Nothing was written. Run `reflect-build sweep` to preview it as it is now."
        raise ReflectError("has changed since the preview", advice, path)


def _undecided(plan: Plan, decisions: Decisions, on_disk: set[str]) -> list[Candidate]:
    """Proposals that no earlier answer to this plan has mentioned."""
    proposed = plan.with_status("proposed")
    return [c for c in proposed if c.id not in on_disk and not _ruled_on(c, plan, decisions)]


def _only_finished(marks: dict[str, int], plan: Plan, undecided: list[Candidate]) -> dict[str, int]:
    """Until the last proposal is decided, a session that had none is not reviewed either."""
    waiting = _sessions([*undecided, *(c for c in plan.candidates if c.reason.startswith(CUT))])
    asked = _sessions(plan.with_status("proposed"))
    return {
        session: line
        for session, line in marks.items()
        if not line or (session not in waiting and (session in asked or not undecided))
    }


def _sessions(candidates: Iterable[Candidate]) -> set[str]:
    """A change of way comes back by itself, so it keeps no session waiting."""
    return {each.session for c in candidates if c.origin != MOVE for each in c.evidence}


def _decisions(
    plan: Plan, rulings: Mapping[int, Ruling], decisions: Decisions, stamp: Stamp
) -> Iterable[Decision]:
    for n, ruling in sorted(rulings.items()):
        candidate = plan.numbered[n]
        earlier = decisions.about(candidate.id)
        is_repeat = earlier and (earlier.ruling, earlier.run) == (ruling, plan.run)
        if not is_repeat or earlier in decisions.not_checked_out:
            yield Decision(
                format=FORMAT,
                at=stamp.at,
                run=stamp.run,
                ruling=ruling,
                finding=candidate.id,
                evidence=evidence_hash(candidate),
                twins=candidate.twins,
                page=_route(candidate).destination if ruling == "approved" else "",
            )


def _newly_reviewed(
    plan: Plan, rulings: Mapping[int, Ruling], decisions: Decisions
) -> dict[str, int]:
    """A session with a deferred finding stays unreviewed (line 0), so that the finding returns."""
    waiting: set[str] = set()
    for n, candidate in plan.numbered.items():
        earlier = decisions.about(candidate.id)
        if rulings.get(n, earlier and earlier.ruling) == "deferred":
            waiting |= _sessions([candidate])
    # Nor is one reviewed whose findings were all crowded out by other sessions'.
    crowded_out = _sessions(c for c in plan.candidates if c.reason.startswith(CUT))
    waiting |= crowded_out - _sessions(plan.with_status("proposed"))
    marks = {h.session: 0 if h.session in waiting else h.last_line for h in plan.horizon}
    touched = {h.session for h in plan.horizon if h.last_line} | waiting
    return {s: n for s, n in marks.items() if s in touched and decisions.reviewed(s) != n}
