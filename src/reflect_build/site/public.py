"""The parts of a public site. What is left out here cannot reach any page, table or index."""

import os
import posixpath
from pathlib import Path

from msgspec.structs import replace

from reflect_build.accounts.waste.rows import WasteRow
from reflect_build.outcomes.gathering import judged_fixes, session_marks
from reflect_build.outcomes.recurrence.fixes import FixResult
from reflect_build.records.figures import local_time
from reflect_build.records.fixes import Signature
from reflect_build.sessions.library import Library
from reflect_build.settings.resolve import Settings
from reflect_build.site.privacy.drafts import is_draft
from reflect_build.site.privacy.leaks import Scanner
from reflect_build.site.privacy.scrubbing import LocalPaths, PrivateNames, without_hidden_text
from reflect_build.site.privacy.session_text import without_session_text
from reflect_build.site.privacy.users import Users
from reflect_build.site.sessions.summary import Summary
from reflect_build.site.theme.appearance import Appearance
from reflect_build.site.theme.project_files import read_text
from reflect_build.text.homes import users_in, without_homes
from reflect_build.wiki.entries.provenance import without_authors
from reflect_build.wiki.outside import known_to_git
from reflect_build.wiki.rules import with_rule_files
from reflect_build.wiki.vault import Wiki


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
        bill=replace(
            summary.bill,
            unpriced=("an unlisted model",) * bool(summary.bill.unpriced),
            recorded=("an unlisted model",) * bool(summary.bill.recorded),
        ),
        waste=tuple(map(_figures_only, summary.waste)),
        has_transcript=False,
        is_stray=summary.is_stray,
        gone=False,
    )


def public_fixes(settings: Settings, library: Library) -> list[FixResult]:
    """The counts for each known issue. The whole wiki is judged, as a signature may hold a path."""
    sessions, wiki = session_marks(library, settings), Wiki.of(settings)
    pages = with_rule_files(wiki, settings)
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
        for result in judged_fixes(settings, library, sessions, wiki, pages, [])
        if result.fix.issue
    ]


class Privacy:
    """Who and what is private here: for taking it out of the wiki, and for checking the result."""

    def __init__(self, settings: Settings, library: Library, appearance: Appearance) -> None:
        self._settings, self._appearance = settings, appearance
        self._whole = Wiki.of(settings)
        cards, home = library.sessions.cards, Path.home()
        projects = {str(settings.root), *(card.project for card in cards if card.project)}
        others = (home, settings.wiki, *settings.transcripts, *settings.events)
        self._paths = LocalPaths(projects, map(str, others))
        logins = (os.environ.get(name, "") for name in ("USER", "LOGNAME", "USERNAME"))
        own = {home.name, *logins, *users_in("\n".join(projects))}
        met = (user for page in self._whole.pages.values() for user in users_in(page.text))
        self._users = Users(own, met)
        chosen = read_text(appearance.config_file) if appearance.config_file else ""
        self.scanner = Scanner(home, self._users.own, (card.title for card in cards), chosen)

    def scrubbed(self, text: str) -> str:
        return self._users.removed_from(self._paths.removed_from(text))

    def public_wiki(self) -> Wiki:
        """Each page's text and name are replaced before anything reads them."""
        whole, settings = self._whole, self._settings
        drafts = (name for name, page in whole.pages.items() if is_draft(page))
        excluded = self._appearance.excluded(whole.folder, whole.files)
        left_out = (*_ignored_pages(whole, settings), *drafts, *excluded)
        wiki = whole.without(settings.layout.user, *left_out)
        names = PrivateNames(whole, wiki)
        for page in wiki.pages.values():
            text = without_authors(without_session_text(without_hidden_text(page)))
            page.text = self.scrubbed(names.removed_from(text, page.name))
        wiki.rename(self._public_name)
        return wiki

    def _public_name(self, name: str) -> str:
        stem, suffix = posixpath.splitext(name)
        return self._users.removed_from_name("/".join(map(without_homes, stem.split("/")))) + suffix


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
        remedy_usd=row.remedy_usd,
        minutes=row.minutes,
        agent_minutes=row.agent_minutes,
        derivation="Its details are not published",
        fix=row.fix,
        lands=row.lands,
        evidence=(),
    )
