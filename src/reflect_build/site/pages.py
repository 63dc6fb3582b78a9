"""The site as one list of pages, and the files that they become."""

from collections.abc import Callable, Iterator

from reflect_build.accounts.account import account_for
from reflect_build.accounts.runs import account_for_run
from reflect_build.records.problems import Diagnostic, reason_of
from reflect_build.settings.resolve import Settings
from reflect_build.site import overview_pages
from reflect_build.site.addresses import SESSIONS, table_file
from reflect_build.site.contents import Contents
from reflect_build.site.last_sweep import last_sweep
from reflect_build.site.learned import learned_in
from reflect_build.site.linker import Linker
from reflect_build.site.mentions import Mentions, mentions_by_session
from reflect_build.site.outcome_pages import outcomes_section
from reflect_build.site.page import SitePage
from reflect_build.site.public import public_fixes, public_summary, public_wiki
from reflect_build.site.search_index import Entry, SearchIndex, entries_of
from reflect_build.site.session_pages import public_session_page, session_pages
from reflect_build.site.shells import Shell, Shells, shell_of
from reflect_build.site.summary import summarise
from reflect_build.site.tables import as_csv
from reflect_build.site.templates import Templates
from reflect_build.site.unread import with_unread_sources_traced
from reflect_build.site.wiki_links import LinkedWiki
from reflect_build.site.wiki_section import wiki_section
from reflect_build.store.library import Library, chosen_sessions
from reflect_build.sweep.outcomes import gather
from reflect_build.wiki.vault import Wiki

# In the order of the tabs. A section that yields no page has no tab.
SECTIONS: tuple[Callable[[Contents], Iterator[SitePage]], ...] = (
    overview_pages.home_page,
    overview_pages.findings_page,
    overview_pages.sessions_page,
    overview_pages.waste_page,
    overview_pages.issues_page,
    outcomes_section,
    wiki_section,
    overview_pages.sweep_page,
)


class Site:
    def __init__(self, settings: Settings, library: Library, *, public: bool) -> None:
        sessions = chosen_sessions(library, settings)
        accounts = [account_for(session, library, settings) for session in sessions]
        summaries = [summarise(account) for account in accounts]
        wiki = LinkedWiki(public_wiki(settings, library) if public else Wiki.of(settings))
        learned = learned_in(wiki)
        if public:
            shown, fixes = [*map(public_summary, summaries)], public_fixes(settings, library)
            self.contents = Contents(wiki, learned, shown, public=True, fixes=fixes)
        else:
            self.contents = Contents(
                wiki,
                with_unread_sources_traced(learned, {s.id for s in summaries}, settings),
                summaries,
                public=False,
                runs=[account_for_run(run) for run in library.runs],
                sweep=last_sweep(settings, {each.finding.id for each in learned}),
                outcomes=gather(settings, library, wiki.wiki),
                skipped=library.diagnostics,
            )
        self._accounts = {} if public else {account.session.id: account for account in accounts}
        self._pages = [page for section in SECTIONS for page in section(self.contents)]
        self.problems: list[Diagnostic] = []

    @property
    def tabs(self) -> dict[str, str]:
        return {page.section: page.title for page in self._pages if page.is_tab}

    @property
    def shells(self) -> set[Shell]:
        return {Shell(SESSIONS, 1), *map(shell_of, self._pages)}

    def files(self, templates: Templates, shells: Shells) -> Iterator[tuple[str, bytes]]:
        """One page's HTML at a time."""
        index, contents = SearchIndex(), self.contents

        def files_of(page: SitePage, **shared: object) -> Iterator[tuple[str, bytes]]:
            body = templates.render(page.template, title=page.title, **page.context, **shared)
            index.add(_entries(page, body))
            yield page.path, shells.stamp(page, body)
            yield from ((table_file(table.name), as_csv(table)) for table in page.tables)

        for page in self._pages:
            yield from files_of(page, site=contents, link=Linker(page.path, contents.linked))
        for page in self._session_pages():
            yield from files_of(page, link=Linker(page.path))
        yield from index.files()
        yield from self._attachments()

    def _session_pages(self) -> Iterator[SitePage]:
        by_session = mentions_by_session(self.contents)
        for summary in self.contents.summaries:
            mentions = by_session.get(summary.id, Mentions())
            if account := self._accounts.get(summary.id):
                yield from session_pages(account, summary, mentions)
            else:
                yield public_session_page(summary, mentions)

    def _attachments(self) -> Iterator[tuple[str, bytes]]:
        for name, source in self.contents.linked.attachments.items():
            try:
                yield name, source.read_bytes()
            except OSError as error:
                cause = f"cannot be read: {reason_of(error)}"
                self.problems.append(Diagnostic(str(source), None, cause))


def _entries(page: SitePage, body: str) -> tuple[Entry, ...]:
    """Every page can be found by its title."""
    if page.entries is None:
        return entries_of(page.path, page.title, body, "overviews")
    return page.entries or (Entry(page.path, "", page.title, "", "overviews"),)
