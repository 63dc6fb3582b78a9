"""The pages that look across sessions and findings, one for each tab."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date
from functools import partial
from typing import Any, NamedTuple

from reflect_build.accounts.waste.rows import Saving, WasteRow, biggest_saving, subtotals
from reflect_build.outcomes.recurrence.fixes import FixResult
from reflect_build.records.clock import parse_time
from reflect_build.records.findings import Candidate
from reflect_build.site.addresses import FINDINGS, HOME, ISSUES, SESSIONS, SWEEP, WASTE
from reflect_build.site.overviews.charts import spending
from reflect_build.site.overviews.contents import Contents
from reflect_build.site.overviews.learned import KINDS, TIERS
from reflect_build.site.overviews.returned import returned_in
from reflect_build.site.overviews.tables import (
    Cell,
    Table,
    cited,
    csv_lines,
    runs_table,
)
from reflect_build.site.page import SitePage, tab
from reflect_build.site.sessions.summary import Summary
from reflect_build.text.redact import redact
from reflect_build.wiki.entries.provenance import Source
from reflect_build.wiki.entries.register import Issue

SEVERITIES = ("blocking", "major", "medium", "minor", None)


class IssueView(NamedTuple):
    issue: Issue
    age_days: int | None
    sources: list[Source]
    fixes: list[FixResult]  # one for each signature that it has, the worst first

    @property
    def verdict(self) -> str | None:
        return self.fixes[0].verdict if self.fixes else None


def _headline(contents: Contents) -> tuple[Saving | None, list[tuple[Summary, WasteRow]]]:
    """With its rows, the largest saving first."""
    saving = biggest_saving(contents.waste_rows)
    behind = (pair for pair in contents.waste if saving and saving.covers(pair[1]))
    return saving, sorted(behind, key=lambda pair: -(pair[1].saving_usd or 0))


def home_page(contents: Contents) -> Iterator[SitePage]:
    saving, behind = _headline(contents)
    issues = [view for view in _issue_views(contents) if view.issue.state == "open"]
    context: dict[str, Any] = {"open_issues": issues, "returned": returned_in(contents)}
    yield tab(HOME, "Home", "home.html", saving=saving, behind=behind, **context)


def findings_page(contents: Contents) -> Iterator[SitePage]:
    counts = Counter((each.finding.tier, each.kind) for each in contents.learned)
    table = partial(_findings_table, contents)
    context: dict[str, Any] = {"counts": counts, "kinds": KINDS, "tiers": TIERS}
    yield tab(
        FINDINGS, "Findings", "findings.html", (table(),), csv=lambda: csv_lines(table()), **context
    )


def _findings_table(contents: Contents) -> Table:
    header = ("finding", "claim", "kind", "tier", "page", "written", "run", "evidence")
    rows = (
        (
            *(found.id, each.claim.striptags(), each.kind, found.tier, redact(found.page)),
            *(found.written, found.run, cited((s.file, s.line) for s in found.sources)),
        )
        for each in contents.learned
        for found in (each.finding,)
    )
    return Table("findings", header, rows)


def sessions_page(contents: Contents) -> Iterator[SitePage]:
    listed = sorted(contents.summaries, key=lambda s: -s.started.timestamp() if s.started else 0)
    table = partial(contents.rows.sessions_table, listed)
    branches = sorted({name for names in contents.branches.values() for name in names})
    context: dict[str, Any] = {"listed": listed, "branches": branches}
    yield tab(
        SESSIONS, "Sessions", "sessions.html", (table(),), csv=lambda: csv_lines(table()), **context
    )


def waste_page(contents: Contents) -> Iterator[SitePage]:
    totals, chart = subtotals(contents.waste_rows), spending(contents.summaries)
    by_cause: dict[str, list[tuple[Summary, WasteRow]]] = {total.cause: [] for total in totals}
    for summary, row in contents.waste:
        by_cause[row.cause].append((summary, row))
    saving, behind = _headline(contents)
    tables = (
        contents.rows.waste_table("waste", contents.waste),
        *([contents.rows.waste_table("saving", behind)] if behind else []),
        Table(
            "waste-by-cause",
            ("cause", "class", "rows", "cost_usd", "minutes"),
            ((t.cause, t.kind, t.rows, t.usd, t.minutes) for t in totals),
        ),
        Table(
            "spending", ("period", "sessions", "cost_usd", "waste_usd"), chart.bars if chart else ()
        ),
        *([runs_table("runs", contents.runs.values())] if contents.runs else []),
    )
    context: dict[str, Any] = {"by_cause": by_cause, "totals": totals, "chart": chart}
    yield tab(WASTE, "Waste", "waste.html", tables, saving=saving, behind=behind, **context)


def issues_page(contents: Contents) -> Iterator[SitePage]:
    views = _issue_views(contents)
    header = ("state", "severity", "surface", "title", "date", "age_days", "fix")
    rows = (
        (
            *(v.issue.state, v.issue.severity),
            *(redact(text or "") for text in (v.issue.surface, v.issue.title, v.issue.date)),
            *(v.age_days, v.verdict),
        )
        for v in views
    )
    tables = (Table("known-issues", header, rows),)
    yield tab(ISSUES, "Known issues", "known_issues.html", tables, is_searched=True, views=views)


def sweep_page(contents: Contents) -> Iterator[SitePage]:
    if sweep := contents.sweep:
        header = (
            *("number", "status", "answer", "reason", "kind", "tier", "claim", "destination"),
            *("dedup", "control", "origin"),
        )
        rows = (_candidate_row(c, sweep.answers.get(c.id)) for c in sweep.plan.candidates)
        yield tab(
            SWEEP, "Last sweep", "sweep.html", (Table("sweep", header, rows),), is_searched=True
        )


def _candidate_row(c: Candidate, answer: str | None) -> tuple[Cell, ...]:
    return (
        *(c.n, c.status, answer, c.reason, c.kind, c.tier, c.claim),
        c.route.destination if c.route else None,
        *((c.dedup.verdict, c.dedup.control) if c.dedup else (None, None)),
        c.origin,
    )


def _issue_views(contents: Contents) -> list[IssueView]:
    """The most severe first, and otherwise in the register's order."""
    sources: dict[int, list[Source]] = defaultdict(list)
    for finding in contents.findings:
        if contents.register and finding.page == contents.register.name:
            sources[finding.line] += finding.sources
    fixes = defaultdict(list)
    for result in contents.fixes:
        if result.fix.issue:
            fixes[result.fix.line].append(result)
    views = [
        IssueView(
            issue,
            _age(issue.date, contents.today),
            [s for line in range(issue.line, issue.last_line + 1) for s in sources.get(line, ())],
            sorted(fixes[issue.line], key=lambda result: result.verdict == "held"),
        )
        for issue in contents.issues
    ]
    return sorted(views, key=lambda view: SEVERITIES.index(view.issue.severity))


def _age(written: str | None, today: date) -> int | None:
    seen = parse_time((written or "")[:10]) or parse_time(written)
    return max(0, (today - seen.astimezone().date()).days) if seen else None
