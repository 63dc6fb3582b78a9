"""Giving a claim its verdict against all that is written down: wiki, rules, memory and docs."""

import os
import re
from datetime import datetime
from functools import cached_property

from msgspec.structs import replace

from reflect_build.llm.embedder import Embedder
from reflect_build.outcomes.dating import SHALLOW, line_written
from reflect_build.records import clock
from reflect_build.records.findings import (
    OFFERED,
    OUTCOME,
    RESIDUE,
    USAGE,
    Candidate,
    Dedup,
    Evidence,
    Hit,
    Verdict,
)
from reflect_build.sessions.project import Project
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.gate.merge import is_one_remark
from reflect_build.sweep.gate.retrieval import Found, Retriever
from reflect_build.system.identity import git_author
from reflect_build.text.compare import relation
from reflect_build.text.polarity import disagree
from reflect_build.text.words import overlap, sentences_in
from reflect_build.wiki.docs import docs_of
from reflect_build.wiki.entries.provenance import Written, is_personal, written_findings
from reflect_build.wiki.entries.register import Issue, has_both_sections, read_issues
from reflect_build.wiki.outside import Outside, real
from reflect_build.wiki.own_files import own_files
from reflect_build.wiki.page import Page
from reflect_build.wiki.rules import with_rule_files
from reflect_build.wiki.syntax.markdown import headings, parse
from reflect_build.wiki.vault import Wiki

MOST_HITS = 5
DISAGREEMENT_COUNTS_FROM = 0.85


class Prober:
    """A threshold only ever shows a passage to the owner. It never discards."""

    def __init__(self, wiki: Wiki, settings: Settings, embedder: Embedder) -> None:
        self.wiki = wiki
        self._settings, self._embedder = settings, embedder
        self._installed = {name for name, home in settings.homes.items() if os.path.isdir(home)}  # noqa: PTH112
        self.author = git_author(settings.root)
        findings = written_findings(wiki)
        # A teammate's preference neither records nor contradicts anything of this person's.
        self.teammates = [f for f in findings if f.is_personal_to_another(self.author)]
        self._written = [f for f in findings if not f.is_personal_to_another(self.author)]
        self._register = wiki.spelling(wiki.layout.register)
        self._issues = read_issues(page) if (page := wiki.page(wiki.layout.register)) else []
        self.register_is_sound = page is None or has_both_sections(headings(parse(page.text)))
        # These only mention pages, and go on doing so after a page is deleted.
        self._catalogues = {wiki.spelling(wiki.layout.index), wiki.spelling(wiki.layout.log)}

    def close(self) -> None:
        if "_retriever" in vars(self):
            self._retriever.close()

    @cached_property
    def _retriever(self) -> Retriever:
        """Most sessions teach nothing, and need no search."""
        return Retriever(self._pages, self._settings, self._embedder, self._catalogues)

    @cached_property
    def _pages(self) -> dict[str, Page]:
        """A file that is reached in two ways is searched once."""
        wiki, settings = self.wiki, self._settings
        pages = with_rule_files(wiki, settings)
        pages |= {name: doc for name, doc in docs_of(wiki, settings).items() if name not in pages}
        known = {page.file for page in pages.values() if isinstance(page, Outside)}
        own = own_files(settings, Project(settings.root).folders, wiki.problems)
        return pages | {name: page for name, page in own.items() if real(page.file) not in known}

    def probe(self, candidate: Candidate) -> Dedup:
        probed_at = clock.now()
        found = self._found(candidate)
        verdict, decisive = self._judge(candidate, found)
        if verdict == "new" and not found.is_sound:
            verdict = "unresolved"
        since = self.recurred_since(candidate, decisive[0]) if verdict == "recorded" else None
        best_of_page: dict[str, Hit] = {}
        for hit in (*decisive, *found.related):
            best_of_page.setdefault(hit.page, hit)
        return Dedup(
            verdict="recurred" if since else verdict,
            probed_at=probed_at,
            hits=tuple(best_of_page.values())[:MOST_HITS],
            control=found.control,
            since=since,
            is_certain=verdict != "conflict" or bool(relation(candidate.claim, decisive[0].text)),
        )

    def is_personal(self, candidate: Candidate) -> bool:
        page = candidate.route.destination if candidate.route else ""
        return is_personal(candidate.claim, page, self.wiki.layout)

    def _is_a_teammates(self, hit: Hit) -> bool:
        """A finding runs from its heading, or the top of a page that it made, to its stamp."""
        theirs = {f.line for f in self.teammates if f.page == hit.page and f.line >= hit.line}
        if not theirs:
            return False
        stamp, lines = min(theirs), self.wiki.pages[hit.page].body.split("\n")
        if any(f.page == hit.page and hit.line <= f.line < stamp for f in self._written):
            return False
        between = [line.strip() for line in lines[hit.line : stamp] if re.match("#+ ", line)]
        return between[-1:] in ([], ["## Provenance"])

    def closest(self, candidate: Candidate, most: int) -> list[Hit]:
        """The passages to show to a judge, closest first, whatever the thresholds say."""
        return sorted(self._found(candidate).hits, key=lambda hit: -hit.closeness)[:most]

    def recurred_since(self, candidate: Candidate, hit: Hit) -> datetime | None:
        """When the hit was written, if the candidate's evidence is news that came after it."""
        issue = self.issue_at(hit)
        if issue and issue.state == "open":
            return None  # an open issue is expected to recur until it is fixed
        page = self._pages[hit.page]
        is_ours = any(finding.page == hit.page for finding in self._written)
        since, dated_by = line_written(page, hit.line, trust_the_page=not is_ours)
        if dated_by == SHALLOW:
            return None
        news = self.news_since(candidate, since)
        return since if any(_could_fail(page, evidence) for evidence in news) else None

    def news_since(self, candidate: Candidate, since: datetime) -> list[Evidence]:
        """Evidence from sessions that began later, and that no page cites yet."""
        cited = {(s.session, s.line) for finding in self._written for s in finding.sources}
        return [
            evidence
            for evidence in candidate.evidence
            if evidence.session_started
            and evidence.session_started > since
            and evidence.speaker != "agent"
            and (evidence.session, evidence.line) not in cited
        ]

    def issue_for_recurrence(self, candidate: Candidate, hit: Hit) -> str:
        """The closed issue that came back, or the entry already opened for this rule."""
        earlier = (i for i in self._issues if f"did not hold: {candidate.title}" in i.heading)
        issue = self.issue_at(hit) or next(earlier, None)
        return issue.heading if issue else ""

    def issue_at(self, hit: Hit) -> Issue | None:
        if hit.page != self._register:
            return None
        return next((i for i in self._issues if i.line <= hit.line <= i.last_line), None)

    def _found(self, candidate: Candidate) -> Found:
        # A hypothesis's page is no record of what it taught.
        own = {evidence.path for evidence in candidate.evidence}
        agents = self._installed | {evidence.agent for evidence in candidate.evidence}

        def described(hits: list[Hit]) -> list[Hit]:
            pages = ((hit, self._pages[hit.page]) for hit in hits)
            return [
                _described(hit, page, agents)
                for hit, page in pages
                if str(page.file) not in own
                and hit.page not in self._catalogues
                and not self._is_a_teammates(hit)
            ]

        found = self._retriever.find(candidate.gist or candidate.claim)
        return found._replace(
            hits=described(found.hits),
            close=described(found.close),
            related=described(found.related),
        )

    def _judge(self, candidate: Candidate, found: Found) -> tuple[Verdict, list[Hit]]:
        claim = candidate.claim
        hits = [hit for hit in found.hits if hit.asserts]
        relations = [(relation(claim, self._stated(hit)), hit) for hit in hits]
        if same := [hit for how, hit in relations if how == "same"]:
            return "recorded", sorted(same, key=lambda hit: self._remoteness(hit, candidate))
        if ours := [finding for finding in self._written if _is_this(finding, candidate)]:
            return "recorded", [
                Hit(page=f.page, line=f.line, text=f.claim, closeness=1) for f in ours
            ]
        opposed = [
            hit
            for how, hit in relations
            if hit.is_prose and hit.page != self._register and (how or _disagrees(claim, hit))
        ]
        if opposed:
            return "conflict", opposed
        return ("unresolved", found.close[:1]) if found.close else ("new", [])

    def _remoteness(self, hit: Hit, candidate: Candidate) -> tuple[bool, bool]:
        """A copy in a doc must not hide that a rule did not hold."""
        page = self._pages[hit.page]
        return not any(_could_fail(page, each) for each in candidate.evidence), hit.is_private

    def _stated(self, hit: Hit) -> str:
        """A register bullet's text follows its label."""
        return hit.text.partition(": ")[2] or hit.text if self.issue_at(hit) else hit.text


def _described(hit: Hit, page: Page, agents: set[str]) -> Hit:
    if not isinstance(page, Outside):
        return replace(hit, is_private=page.is_private)
    always_on = any(map(page.loaded_by.get, agents))
    return replace(
        hit, is_private=page.is_private, is_doc=page.shelf == "docs", always_on=always_on
    )


def _could_fail(page: Page, evidence: Evidence) -> bool:
    """What an agent is never given cannot have failed to hold. A log names no agent."""
    if not isinstance(page, Outside):
        return True
    return evidence.agent in page.loaded_by if evidence.agent else bool(page.loaded_by)


def _disagrees(claim: str, hit: Hit) -> bool:
    if hit.closeness < DISAGREEMENT_COUNTS_FROM:
        return False
    sentence = max(
        sentences_in(hit.text), key=lambda sentence: overlap(claim, sentence), default=""
    )
    return disagree(claim, sentence)


def _is_this(finding: Written, candidate: Candidate) -> bool:
    """By its id; or, for a detector's finding, because the page already quotes that remark."""
    if finding.id == candidate.id:
        return True
    said = (
        candidate.evidence[:1] if candidate.origin not in (OFFERED, RESIDUE, USAGE, OUTCOME) else ()
    )
    return any(
        (source.session, source.line) == (evidence.session, evidence.line)
        and is_one_remark((finding.claim, source.quote), (candidate.claim, evidence.quote))
        for source in finding.sources
        for evidence in said
    )
