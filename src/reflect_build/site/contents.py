"""Everything that the pages show, worked out once."""

from collections import defaultdict
from functools import cached_property

from reflect_build.accounts.account import Account, account_for
from reflect_build.accounts.meter import bill
from reflect_build.accounts.prices import PriceList
from reflect_build.accounts.runs import account_for_run
from reflect_build.records.findings import Candidate
from reflect_build.records.problems import ReflectError
from reflect_build.records.session import Session
from reflect_build.settings.resolve import Settings
from reflect_build.site.addresses import TurnAnchors
from reflect_build.site.wiki_links import LinkedWiki
from reflect_build.store.decisions import Decisions
from reflect_build.store.library import Library, chosen_sessions
from reflect_build.store.plans import load_plan
from reflect_build.wiki.provenance import Written, written_findings
from reflect_build.wiki.register import read_issues
from reflect_build.wiki.vault import Wiki


class Contents:
    def __init__(self, settings: Settings, library: Library) -> None:
        prices = PriceList(settings.prices)
        sessions = chosen_sessions(library, settings)
        self.project = settings.root.name
        self.accounts = [account_for(session, library, settings) for session in sessions]
        self.bill = bill((request for session in sessions for request in session.requests), prices)
        self.runs = [account_for_run(run) for run in library.runs]
        self.skipped = library.diagnostics
        self.wiki = Wiki.of(settings)
        self.linked = LinkedWiki(self.wiki)
        self.findings = written_findings(self.wiki)
        self.register = self.wiki.page(self.wiki.layout.register)
        self.issues = read_issues(self.register) if self.register else []
        self.sessions: dict[str, Session] = {session.id: session for session in sessions}
        self.anchors = {session.id: TurnAnchors(session) for session in sessions}
        self.waiting = _waiting(settings, {finding.id for finding in self.findings})

    @cached_property
    def conversations(self) -> list[Account]:
        """Sessions with a transcript or log of their own, as opposed to stray sub-agent files."""
        return [
            account
            for account in self.accounts
            if account.session.main.events or account.session.logged
        ]

    @cached_property
    def findings_by_session(self) -> dict[str, list[Written]]:
        found = defaultdict(list)
        for finding in self.findings:
            for session in dict.fromkeys(source.session for source in finding.sources):
                found[session].append(finding)
        return dict(found)


def _waiting(settings: Settings, on_disk: set[str]) -> list[Candidate]:
    """Proposals of the saved plan that are unanswered or deferred."""
    try:
        plan, decisions = load_plan(settings), Decisions(settings.decisions)
    except ReflectError:
        return []  # there is nothing that `apply` could write, and it will say why
    return [
        candidate
        for candidate in plan.with_status("proposed")
        if candidate.id not in on_disk
        and not (
            (d := decisions.about(candidate.id)) and d.run == plan.run and d.ruling != "deferred"
        )
    ]
