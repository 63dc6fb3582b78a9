"""The part of the gate that depends on the wiki: dedup, route and grade."""

from itertools import count

from msgspec.structs import replace

from reflect_build.records.clock import Author, Stamp
from reflect_build.records.findings import (
    USAGE,
    Advice,
    Candidate,
    Dedup,
    Route,
)
from reflect_build.sweep.gate.dedup import Prober
from reflect_build.sweep.gate.grade import advise, grade
from reflect_build.sweep.gate.route import HANDOFF, route
from reflect_build.text.plain import fingerprint
from reflect_build.wiki.branches import OtherBranches
from reflect_build.wiki.rules import rule_addition
from reflect_build.wiki.syntax.escape import title_case_name


class Assessor:
    def __init__(self, prober: Prober, stamp: Stamp) -> None:
        self._prober = prober
        self._stamp = stamp
        self._branches = OtherBranches(prober.wiki)

    def assess(self, candidate: Candidate, judged: Dedup | None = None) -> Candidate:
        """`judged` is a verdict that takes the place of a search."""
        wiki = self._prober.wiki
        candidate = self._probed(candidate, judged)
        if candidate.discard:
            return candidate
        hits = candidate.dedup.hits if candidate.dedup else ()
        # A page counts as a source if it was named, or if it is close and the session read it.
        named = (wiki.resolve(name, "") for name in candidate.sources)
        read = (
            hit.page
            for hit in hits
            if not hit.is_private and any(hit.page in e.pages_read for e in candidate.evidence)
        )
        sources = tuple(dict.fromkeys(name for name in (*named, *read) if name in wiki.pages))
        candidate = replace(candidate, sources=sources, issue=self._issue_touched(candidate))
        usual = route(candidate, wiki)
        candidate, way = self._apart_from_teammates(candidate, self._free_route(candidate, usual))
        if way.edit == "rule":
            way = replace(
                way, added_bytes=len(rule_addition(candidate.claim, self._stamp).encode())
            )
        tier, tier_reason = grade(candidate, wiki)
        candidate = replace(candidate, route=way, tier=tier, tier_reason=tier_reason)
        if objection := self._reason_to_wait(candidate, usual):
            advice: Advice | None = "defer" if candidate.status == "proposed" else None
            return replace(candidate, objection=objection, advice=advice, reason=objection)
        if candidate.status != "proposed":
            return candidate
        advice, reason = advise(candidate)
        return replace(candidate, advice=advice, reason=reason)

    def is_personal(self, candidate: Candidate) -> bool:
        return self._prober.is_personal(candidate)

    def _reason_to_wait(self, candidate: Candidate, way: Route) -> str:
        if way.edit in ("register", "close", "reopen") and not self._prober.register_is_sound:
            return f"{way.destination} needs `## Open` and then `## Closed`, once each"
        page = way.destination
        # A teammate's same preference is theirs, and says nothing of this one.
        if candidate.id in self._branches.findings_on(page) and not self.is_personal(candidate):
            return f"a branch that is not merged yet has it in {page}"
        return ""

    def _free_route(self, candidate: Candidate, way: Route) -> Route:
        """To a page that no other branch has written on, so that the two merge."""
        wiki, is_held = self._prober.wiki, self._branches.hold
        if way.edit not in ("create", "append") or not is_held(way.destination):
            return way
        own = route(replace(candidate, as_page=True), wiki)
        stem = own.destination.removesuffix(".md")
        names = (wiki.spelling(f"{stem} ({n}).md") if n > 1 else own.destination for n in count(1))
        page = next(name for name in names if not is_held(name))
        return replace(
            own,
            destination=page,
            edit="append" if page in wiki.pages else "create",
            rule=f"a branch that is not merged yet has written on {way.destination}",
        )

    def _apart_from_teammates(self, candidate: Candidate, way: Route) -> tuple[Candidate, Route]:
        """The same preference as a teammate's has an id and a page of its own."""
        theirs, wiki = self._prober.teammates, self._prober.wiki
        me = self._prober.author or Author("another", "")
        if any(finding.id == candidate.id for finding in theirs):
            own_id = fingerprint(f"{me.key}: {candidate.id}")
            candidate = replace(candidate, id=own_id, twins=(candidate.id, *candidate.twins))
        taken = {finding.page for finding in theirs} if way.page_type == "user" else set()
        if way.destination in taken:
            stem = way.destination.removesuffix(".md")
            names = (f"{stem} ({title_case_name(me.name)}).md", f"{stem} ({me.key}).md")
            page = wiki.spelling(names[wiki.spelling(names[0]) in taken])
            way = replace(way, destination=page, edit="append" if page in wiki.pages else "create")
        return candidate, way

    def _probed(self, candidate: Candidate, judged: Dedup | None) -> Candidate:
        known = candidate.dedup
        dedup = judged or (known if known and known.is_known else self._prober.probe(candidate))
        # These are close to their own entry or to earlier tables, of course.
        if dedup.verdict in ("unresolved", "conflict") and candidate.origin in (HANDOFF, USAGE):
            dedup = replace(dedup, verdict="new", is_certain=True)
        # A step repeats guardrails, which is why it is one. The router has checked the steps.
        if candidate.convention and dedup.verdict != "conflict":
            dedup = replace(dedup, verdict="new", since=None, is_certain=True)
        candidate = replace(candidate, dedup=dedup)
        if dedup.verdict == "recorded":
            judge = f" (judged by {dedup.judged_by})" if dedup.judged_by else ""
            return discarded(
                candidate,
                "already recorded",
                f"in {dedup.hits[0].page}:{dedup.hits[0].line}{judge}",
            )
        if dedup.since:
            # Each recurrence is a finding of its own, or it would be taken for the first.
            news = self._prober.news_since(candidate, dedup.since) or list(candidate.evidence)
            occasion = fingerprint(f"{candidate.claim} {news[0].session} {news[0].line}")
            return replace(candidate, id=occasion, evidence=tuple(news), status="proposed")
        return candidate

    def _issue_touched(self, candidate: Candidate) -> str:
        dedup = candidate.dedup
        if candidate.origin == HANDOFF or dedup is None:
            return candidate.issue
        if dedup.verdict == "recurred":
            return self._prober.issue_for_recurrence(candidate, dedup.hits[0])
        issues = filter(None, map(self._prober.issue_at, dedup.hits))
        return next((issue.heading for issue in issues if issue.state == "open"), "")


def discarded(candidate: Candidate, why: str, detail: str) -> Candidate:
    reason = f"{why}: {detail}"
    return replace(candidate, status="discarded", discard=why, reason=reason, advice=None)
