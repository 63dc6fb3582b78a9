"""The parts of a public site. What is left out here cannot reach any page, table or index."""

import re
from pathlib import Path

from msgspec.structs import replace

from reflect_build.accounts.waste.rows import WasteRow
from reflect_build.outcomes.gathering import judged_fixes, session_marks
from reflect_build.outcomes.recurrence.fixes import FixResult
from reflect_build.records.figures import local_time
from reflect_build.records.findings import SETTING_OPENS
from reflect_build.records.fixes import Signature
from reflect_build.sessions.library import Library
from reflect_build.settings.resolve import Settings
from reflect_build.site.scrubbing import (
    LocalPaths,
    PrivateNames,
    without_hidden_text,
    without_waste_tables,
)
from reflect_build.site.sessions.summary import Summary
from reflect_build.wiki.entries.provenance import without_authors
from reflect_build.wiki.outside import known_to_git
from reflect_build.wiki.rules import with_rule_files
from reflect_build.wiki.vault import Wiki

# The sentence that a finding is written with. It gives the session's title, which is a prompt.
_SETTING = re.compile(rf"\b({SETTING_OPENS}) in the session “[^\r\n]*")


def public_summary(summary: Summary) -> Summary:
    """Each field is named, so that a new one stays private until it is added here."""
    return Summary(
        id=summary.id,
        title=f"Session {summary.short_id} of {local_time(summary.started, '%d %b %Y')}"
        if summary.started
        else f"Session {summary.short_id}",
        agent=summary.agent,
        project="",
        file="",
        started=summary.started,
        ended=summary.ended,
        turns=summary.turns,
        calls=summary.calls,
        failed=summary.failed,
        agent_s=summary.agent_s,
        # A local model's name can be its path.
        bill=replace(summary.bill, unpriced=("an unlisted model",) * bool(summary.bill.unpriced)),
        waste=tuple(map(_figures_only, summary.waste)),
        has_transcript=False,
        is_stray=summary.is_stray,
        gone=False,
    )


def public_fixes(settings: Settings, library: Library) -> list[FixResult]:
    """The counts for each known issue. The whole wiki is judged, as a signature may hold a path."""
    sessions, wiki = session_marks(library, settings), Wiki.of(settings)
    return [
        FixResult(
            fix=replace(result.fix, claim="", signature=Signature(result.fix.signature.kind, "")),
            verdict=result.verdict,
            before=result.before,
            after=result.after,
            needed=result.needed,
            rule=result.rule,
            exposure="",
            turns=(),
        )
        for result in judged_fixes(settings, sessions, wiki, with_rule_files(wiki, settings), [])
        if result.fix.issue
    ]


def public_wiki(settings: Settings, library: Library) -> Wiki:
    """Each page's text is replaced before anything reads it."""
    whole = Wiki.of(settings)
    wiki = whole.without(settings.layout.user, *_ignored_pages(whole, settings))
    projects = {str(settings.root), *(s.project for s in library.sessions.cards if s.project)}
    others = (Path.home(), settings.wiki, *settings.transcripts, *settings.events)
    paths = LocalPaths(projects, map(str, others))
    names = PrivateNames(whole, wiki)
    for page in wiki.pages.values():
        text = _SETTING.sub(r"\1 in a session.", without_waste_tables(without_hidden_text(page)))
        text = without_authors(text)
        page.text = names.removed_from(paths.removed_from(text), page.name)
    return wiki


def _ignored_pages(wiki: Wiki, settings: Settings) -> list[str]:
    """Not those that git only cannot see, such as a submodule's."""
    private = {name for name, page in with_rule_files(wiki, settings).items() if page.is_private}
    ignored = known_to_git(wiki.folder, "-oi", "--exclude-standard") if wiki.pages else None
    return [name for name in ignored or () if name in private]


def _figures_only(row: WasteRow) -> WasteRow:
    """A fix is our own wording. The item and its derivation can quote the transcript."""
    return WasteRow(
        cause=row.cause,
        what=row.cause[0].upper() + row.cause[1:],
        kind=row.kind,
        usd=row.usd,
        minutes=row.minutes,
        agent_minutes=row.agent_minutes,
        derivation="Its details are not published",
        fix=row.fix,
        lands=row.lands,
        evidence=(),
    )
