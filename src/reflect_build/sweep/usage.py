"""A development run's waste table, as a candidate for that run's page."""

import re
from collections.abc import Sequence

from reflect_build.accounts.billing import prices_for
from reflect_build.accounts.runs import accounts_of_runs_led_by
from reflect_build.accounts.waste.rows import total_usd
from reflect_build.accounts.waste.table import waste_table
from reflect_build.accounts.waste.text import run_rows, session_rows
from reflect_build.records.figures import dollars
from reflect_build.records.findings import USAGE, USAGE_CLAIM, Citation, Draft
from reflect_build.records.session import Session
from reflect_build.sessions.library import Library
from reflect_build.settings.layout import Layout
from reflect_build.settings.resolve import Settings
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import count_of
from reflect_build.wiki.syntax.escape import as_table, kebab_name
from reflect_build.wiki.vault import Wiki

_IDEAS_TODO = regex(r"\bIDEAS(?:\.md\b| (?i:to-?do|item|#?\d))|(?i:to-?do|item)\b.{0,30}\bIDEAS\b")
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
    written = [name for name in wiki.files if _is_a_plan(name, wiki.layout)] if sessions else []
    for session in (session for session in sessions if session.main.events):
        page = _page_for(session, library, wiki, written)
        if page or requested:
            drafts.append(
                _draft(session, page or _own_page(session, wiki.layout), library, settings)
            )
    if drafts:
        return drafts, f"usage: a waste table for {len(drafts)} of {len(sessions)} swept"
    return [], f"usage: n/a (not a development run — {_TEST.format(len(library.runs))})"


def _page_for(session: Session, library: Library, wiki: Wiki, written: list[str]) -> str | None:
    """The plan that the owner named, else the run. None: it is not a development run."""
    said = "\n".join(turn.text for turn in session.owner_turns)
    existing = (name for name in written if name.removesuffix(".md") in said)
    linked = (wiki.resolve(name, "") or "" for name in re.findall(r"\[\[([^\]|#]+)", said))
    layout = wiki.layout
    plans = re.findall(rf"{re.escape(layout.developments)}/\w+(?:[.-]\w+)*", said)
    named = (f"{name.removesuffix('.md')}.md" for name in plans)
    runs = (_page_named(run.id, layout) for run in library.runs if session.id in run.sessions)
    todo = [_own_page(session, layout)] if _IDEAS_TODO.search(said) else []
    pages = (*sorted(existing, key=len, reverse=True), *linked, *named, *runs, *todo)
    return next((page for page in pages if _is_a_plan(page, layout)), None)


def _is_a_plan(page: str, layout: Layout) -> bool:
    is_register = page.casefold() == layout.register.casefold()
    return layout.holds("development", page) and page.endswith(".md") and not is_register


def _page_named(name: str, layout: Layout) -> str:
    return layout.place("development", f"{kebab_name(name)}.md")


def _own_page(session: Session, layout: Layout) -> str:
    return _page_named(f"session-{session.short_id}", layout)


def _draft(session: Session, page: str, library: Library, settings: Settings) -> Draft:
    prices = prices_for(library, settings)
    runs = accounts_of_runs_led_by(session.id, library.runs)
    waste = waste_table(session, prices, has_runs=bool(runs))
    recorded = sum(len(run.waste) for run in runs)
    in_runs = f", and {count_of(recorded, 'waste figure')} in its run records" if runs else ""
    tables = [as_table(session_rows(waste)), *(as_table(run_rows(run)) for run in runs)]
    said = [Citation(path=session.main.path, line=event.line) for event in session.main.events[:1]]
    return Draft(
        kind="knowledge",
        claim=f"{USAGE_CLAIM} {session.id}, to line {session.main.last_line}:"
        f" {dollars(total_usd(waste), 'nothing')} in the transcript's waste rows{in_runs}.",
        citations=tuple(said),
        origin=USAGE,
        score=0.5,
        why="the record of a development run",
        title=f"{USAGE_CLAIM} {session.short_id}",
        table="\n\n".join(tables),
        run_page=page,
    )
