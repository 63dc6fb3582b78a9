"""The site as one list of parts."""

from collections.abc import Callable, Iterator
from functools import partial

from reflect_build.accounts.account import account_for, account_stamps
from reflect_build.accounts.runs import account_for_run
from reflect_build.accounts.spending.groups import Spending, spent_question
from reflect_build.cache.stamps import digest_of, zone_stamp
from reflect_build.outcomes.gathering import gather, marks_question, wiki_as_gathered
from reflect_build.records.cards import Card
from reflect_build.sessions.library import Library, chosen_sessions, key_of
from reflect_build.settings.resolve import Settings
from reflect_build.site.addresses import SESSIONS, SPENDING, SWEEP, WASTE, WIKI, section_page
from reflect_build.site.commands import Commands, commands_for
from reflect_build.site.overviews import overview_pages
from reflect_build.site.overviews.contents import Contents
from reflect_build.site.overviews.last_sweep import last_sweep
from reflect_build.site.overviews.learned import learned_in, with_unread_sources_traced
from reflect_build.site.overviews.outcome_pages import outcomes_section
from reflect_build.site.overviews.rules_page import rules_page
from reflect_build.site.overviews.session_rows import Keeping
from reflect_build.site.overviews.spending_page import spending_page
from reflect_build.site.page import SitePage
from reflect_build.site.parts import Later, Part
from reflect_build.site.public import Privacy, public_fixes, public_summary
from reflect_build.site.sessions.session_pages import (
    Mentions,
    mentions_by_session,
    public_session_page,
    session_pages,
)
from reflect_build.site.sessions.summary import Summary, summaries_of
from reflect_build.site.theme.shells import Shell, shell_of
from reflect_build.site.wiki import wiki_section
from reflect_build.site.wiki.diagrams import diagrams_for
from reflect_build.site.wiki.wiki_links import LinkedWiki

# In the order of the tabs. A section that yields no page has no tab.
OVERVIEWS: tuple[Callable[[Contents], Iterator[SitePage]], ...] = (
    overview_pages.home_page,
    overview_pages.findings_page,
    overview_pages.sessions_page,
    spending_page,
    overview_pages.waste_page,
    overview_pages.issues_page,
    rules_page,
    outcomes_section,
    overview_pages.sweep_page,
)
# The slowest to lay out. They show nothing of the wiki or the sweep.
OF_SESSIONS = tuple(map(section_page, (SESSIONS, SPENDING, WASTE)))


class Site:
    def __init__(
        self,
        settings: Settings,
        library: Library,
        privacy: Privacy | None = None,
        *,
        keeps_rows: bool = False,
    ) -> None:
        """With `privacy`, it is the public site."""
        self._settings, self._library = settings, library
        self._scrubbed = privacy.scrubbed if privacy else str
        self._sessions = chosen_sessions(library, settings)
        also = [ask(library, settings) for ask in (marks_question, spent_question) if not privacy]
        summaries = summaries_of(self._sessions, library, settings, also)
        cards, zone = self._sessions.cards, zone_stamp()
        stamp_of = account_stamps(library, settings)
        self._accounts = [digest_of(stamp_of(card), zone) for card in cards]
        wiki = LinkedWiki(privacy.public_wiki() if privacy else wiki_as_gathered(settings))
        learned = learned_in(wiki)
        if privacy:
            shown, fixes = [*map(public_summary, summaries)], public_fixes(settings, library)
            self.contents = Contents(wiki, learned, shown, public=True, fixes=fixes)
        else:
            entries = list(zip(map(key_of, cards), self._accounts, strict=True))
            self.contents = Contents(
                wiki,
                with_unread_sources_traced(learned, {s.id for s in summaries}, settings),
                summaries,
                public=False,
                runs=[account_for_run(run) for run in library.runs],
                sweep=last_sweep(
                    settings, library, wiki.wiki, {each.finding.id for each in learned}
                ),
                outcomes=gather(settings, library, wiki.wiki),
                skipped=library.diagnostics,
                spending=Spending(library, settings),
                keeping=Keeping(library.cache, entries) if keeps_rows else None,
            )
        self.commands = Commands() if privacy else commands_for(settings, self._sessions.cards)
        self._overviews = [page for section in OVERVIEWS for page in section(self.contents)]

    def __getstate__(self) -> dict[str, object]:
        """A spawned worker lays out no overview, and their tables cannot be pickled."""
        return vars(self) | {"_overviews": []}

    @property
    def tabs(self) -> dict[str, str]:
        tabs = {page.section: page.title for page in self._overviews if page.is_tab}
        last = {SWEEP: tabs.pop(SWEEP)} if SWEEP in tabs else {}
        return tabs | {WIKI: wiki_section.TITLE} | last

    @property
    def shells(self) -> set[Shell]:
        depths = {0, *(name.count("/") + 1 for name in self.contents.wiki.pages)}
        wiki = (Shell(WIKI, depth) for depth in depths)
        return {Shell(SESSIONS, 1), *wiki, *map(shell_of, self._overviews)}

    def parts(self) -> list[Part]:
        overviews = (page.knowing(self.contents) for page in self._overviews)
        spent = digest_of(self._accounts, self.contents.spending_stamp)  # which cover summaries
        whole = digest_of(spent, self.contents.stamp)
        return [
            *(
                Part(page.path, spent if page.path in OF_SESSIONS else whole, partial(iter, [page]))
                for page in overviews
            ),
            *wiki_section.wiki_parts(self.contents, self._scrubbed, diagrams_for(self._settings)),
            *self._session_parts(),
        ]

    def _session_parts(self) -> Iterator[Part]:
        by_session, none = mentions_by_session(self.contents), Mentions()
        cards, summaries = self._sessions.cards, self.contents.summaries
        each = zip(cards, summaries, self._accounts, strict=True)
        # Two agents' sessions can have one id, and so one address. The last gets it.
        for card, summary, stamp in {one[0].id: one for one in each}.values():
            mentions = by_session.get(summary.id, none)
            make = partial(Later, self._session_pages, card, summary, mentions, stamp)
            cited = stamp if mentions is none else digest_of(stamp, mentions)
            yield Part(f"{SESSIONS}/{card.id}", cited, make)

    def _session_pages(
        self, card: Card, summary: Summary, mentions: Mentions, stamp: bytes
    ) -> Iterator[SitePage]:
        if self.contents.public:
            yield public_session_page(summary, mentions)
        else:
            session = self._sessions.open(card)
            account = account_for(
                session,
                self._library,
                self._settings,
                summary.waste,
                is_searched=True,
                branches=self.contents.branches.get(card.id),
            )
            yield from session_pages(account, summary, mentions, stamp)
