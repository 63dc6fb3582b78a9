"""Everything that the overview and wiki pages show. It holds no `Session`."""

from collections.abc import Sequence
from datetime import date

from reflect_build.accounts.meter import total_of
from reflect_build.accounts.runs import RunAccount
from reflect_build.accounts.spending.groups import Spending
from reflect_build.accounts.waste.rows import dearest_first
from reflect_build.cache.stamps import digest_of
from reflect_build.outcomes.analysis import Outcomes
from reflect_build.outcomes.recurrence.fixes import FixResult
from reflect_build.records import clock
from reflect_build.records.problems import Diagnostic
from reflect_build.site.addresses import HYPOTHESES, hypothesis_page
from reflect_build.site.overviews.last_sweep import LastSweep
from reflect_build.site.overviews.learned import Learned
from reflect_build.site.overviews.session_rows import Keeping, SessionRows
from reflect_build.site.sessions.summary import Summary
from reflect_build.site.wiki.wiki_links import LinkedWiki


class Contents:
    """Templates know it as `site`. A public site's is made from public parts alone."""

    def __init__(
        self,
        linked: LinkedWiki,
        learned: Sequence[Learned],
        summaries: Sequence[Summary],
        *,
        public: bool,
        runs: Sequence[RunAccount] = (),
        sweep: LastSweep | None = None,
        outcomes: Outcomes | None = None,
        fixes: Sequence[FixResult] = (),
        skipped: Sequence[Diagnostic] = (),
        spending: Spending | None = None,
        keeping: Keeping | None = None,
    ) -> None:
        self.public = public
        self.today: date = clock.now().date()
        self.wiki = wiki = linked.wiki
        self.linked = linked
        self.learned = learned
        self.findings = [each.finding for each in learned]
        self.register = wiki.page(wiki.layout.register)
        self.issues = wiki.issues
        self.summaries = summaries
        self.sessions = {summary.id: summary for summary in summaries}
        self.bill = total_of([summary.bill for summary in summaries])
        pairs = ((summary, row) for summary in summaries for row in summary.waste)
        self.waste = sorted(pairs, key=lambda pair: dearest_first(pair[1]))
        self.waste_rows = [row for _, row in self.waste]
        self.runs = {run.id: run for run in runs}
        self.sweep = sweep
        self.outcomes = outcomes
        self.fixes = outcomes.fixes if outcomes else fixes
        self.hypotheses = {  # the page that shows each
            each.id: HYPOTHESES if each.horizon == "micro" else hypothesis_page(each.id)
            for each in (outcomes.learning.hypotheses if outcomes else ())
        }
        self.skipped = skipped
        self.spending = spending
        self.branches = spending.branches if spending else {}
        self.rows = SessionRows(summaries, self.branches, keeping or Keeping())

    @property
    def spending_stamp(self) -> bytes:
        """Of what the pages in `OF_SESSIONS` show, but the summaries, which are slow to digest."""
        spending = self.spending and self.spending.stamp
        return digest_of(list(self.runs.values()), self.public, self.today, spending)

    @property
    def stamp(self) -> bytes:
        """Of the rest that it was given."""
        wiki, survey = self.wiki, self.linked.survey
        return digest_of(
            (wiki.stamp, wiki.layout, wiki.skipped, self.issues),
            (survey.looks, survey.answers, survey.dead_links, survey.problems),
            (self.learned, self.sweep, self.outcomes, self.fixes, self.skipped),
        )
