"""A development run's waste table, as a candidate for that run's page."""

import re
from collections.abc import Sequence

from reflect_build.accounts.prices import PriceList
from reflect_build.accounts.runs import account_for_run
from reflect_build.accounts.waste.rows import total_usd
from reflect_build.accounts.waste.table import waste_table
from reflect_build.accounts.waste.text import run_rows, session_rows
from reflect_build.records.figures import dollars
from reflect_build.records.findings import USAGE, Citation, Draft
from reflect_build.records.session import Session
from reflect_build.settings.resolve import Settings
from reflect_build.store.library import Library
from reflect_build.wiki.escape import as_table, kebab_name
from reflect_build.wiki.vault import REGISTER, Wiki

_PLAN_OF_RECORD = re.compile(r"developments/([\w-]+)")
_IDEAS_TODO = re.compile(r"\bIDEAS(?:\.md)?\b")
_TEST = "no IDEAS to-do or developments/ page was named, and none of {} run records names it"


def usage_drafts(
    sessions: Sequence[Session],
    library: Library,
    wiki: Wiki,
    settings: Settings,
    *,
    requested: bool,
) -> tuple[list[Draft], str]:
    """The drafts, and the preview's line about them."""
    drafts = []
    for session in (session for session in sessions if session.main.events):
        page = _page_for(session, library, wiki)
        if page or requested:
            drafts.append(_draft(session, page or f"session-{session.short_id}", library, settings))
    if drafts:
        return drafts, f"usage: a waste table for {len(drafts)} of {len(sessions)} swept"
    return [], f"usage: n/a (not a development run — {_TEST.format(len(library.runs))})"


def _page_for(session: Session, library: Library, wiki: Wiki) -> str | None:
    """The plan that the owner named, else the run. None: it is not a development run."""
    said = "\n".join(turn.text for turn in session.owner_turns)
    plans = (
        name
        for name in _PLAN_OF_RECORD.findall(said)
        if f"developments/{name}.md".casefold() != REGISTER
    )
    linked = (wiki.resolve(name, "") or "" for name in re.findall(r"\[\[([^\]|#]+)", said))
    plans_linked = (
        name[13:-3] for name in linked if name.startswith("developments/") and name != REGISTER
    )
    runs = (run.id for run in library.runs if session.id in run.sessions)
    todo = [f"session-{session.short_id}"] if _IDEAS_TODO.search(said) else []
    return next((name for names in (plans, plans_linked, runs, todo) for name in names), None)


def _draft(session: Session, page: str, library: Library, settings: Settings) -> Draft:
    prices = PriceList(settings.prices)
    waste = waste_table(session, prices)
    runs = (account_for_run(run) for run in library.runs if session.id in run.sessions)
    tables = [as_table(session_rows(waste)), *(as_table(run_rows(run)) for run in runs)]
    said = [Citation(path=session.main.path, line=event.line) for event in session.main.events[:1]]
    return Draft(
        kind="knowledge",
        claim=f"Usage and waste of session {session.id}, to line {session.main.last_line}:"
        f" {dollars(total_usd(waste), 'nothing')} in waste rows.",
        citations=tuple(said),
        origin=USAGE,
        score=0.5,
        why="the record of a development run",
        title=f"Usage and waste of session {session.short_id}",
        table="\n\n".join(tables),
        run_page=f"developments/{kebab_name(page)}.md",
    )
