"""One analysis of a session, which the terminal, JSON and the site only format."""

from collections import defaultdict
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.accounts.activity import Activity, activity_of
from reflect_build.accounts.attention import Attention, attention_from_log
from reflect_build.accounts.billing import prices_for, prices_stamp
from reflect_build.accounts.guidance import Firing, firings_in
from reflect_build.accounts.intent import attention_from_transcript
from reflect_build.accounts.meter import Bill, bill, bills_by_model
from reflect_build.accounts.recap.checking import standing_recap
from reflect_build.accounts.recap.facts import Facts, facts_of
from reflect_build.accounts.runs import RunAccount, accounts_of_runs_led_by
from reflect_build.accounts.spending.shares import spent_in
from reflect_build.accounts.timeline import TimeSpent, time_spent
from reflect_build.accounts.waste.rows import WasteRow
from reflect_build.accounts.waste.table import nothing_found, waste_table
from reflect_build.cache.stamps import digest_of
from reflect_build.records.cards import Card
from reflect_build.records.session import Session
from reflect_build.sessions.library import Library
from reflect_build.sessions.recaps import Recap, Recaps
from reflect_build.settings.resolve import Settings
from reflect_build.system.unchanged import stamp_of


class Account(Struct, frozen=True):
    session: Session
    bill: Bill
    by_model: dict[str, Bill]
    time: TimeSpent | None
    attention: Attention | None  # None: nothing was timed
    activity: Activity
    waste: tuple[WasteRow, ...]
    guidance: tuple[Firing, ...]
    runs: tuple[RunAccount, ...]
    recap: Recap | None = None  # a model's, as far as it holds
    branches: tuple[str, ...] = ()  # that it worked on, the dearest first

    @property
    def facts(self) -> Facts:
        return facts_of(self.session)


def account_for(
    session: Session,
    library: Library,
    settings: Settings,
    waste: tuple[WasteRow, ...] = (),
    *,
    is_searched: bool = False,
    branches: tuple[str, ...] | None = None,
) -> Account:
    """Give its `waste` and `branches` if they are known. `is_searched`: even with no waste."""
    prices = prices_for(library, settings)
    runs = accounts_of_runs_led_by(session.id, library.runs)
    if not (waste or is_searched):  # first, as it needs most memory
        waste = waste_table(session, prices, has_runs=bool(runs))
    time = time_spent(session.main)
    attention, recap = None, standing_recap(session, recaps := Recaps(settings.history))
    session = replace(session, diagnostics=(*session.diagnostics, *recaps.problems))
    if focus := library.focus.get(session.id):
        attention = attention_from_log(focus, settings.intent)
    elif time:
        detours = recap.detours if recap else ()
        attention = attention_from_transcript(session, settings.intent, detours)
    return Account(
        session=session,
        bill=bill(session.requests, prices),
        by_model=bills_by_model(session.requests, prices),
        time=time,
        attention=attention,
        activity=activity_of(session),
        waste=waste or (nothing_found(session, bool(runs)),),
        guidance=tuple(firings_in(session, library.guidance.get(session.id, ()), library.ways)),
        runs=runs,
        recap=recap,
        branches=spent_in(session, prices).branches if branches is None else branches,
    )


def account_stamps(library: Library, settings: Settings) -> Callable[[Card], object]:
    """For each session, all that `account_for` reads."""
    common, runs = digest_of(prices_stamp(settings), settings.intent), defaultdict(list)
    recaps = Recaps(settings.history)
    held = recaps.held_for(library.sessions.cards)
    recapped = {card.stamp: stamp_of(recaps.file_of(card)) for card in held}
    for run in library.runs:
        for session in run.sessions:
            runs[session].append(run)

    def stamp(card: Card) -> object:
        guidance = library.guidance.get(card.id, ())
        ways = [library.ways.get(event.way) for event in guidance]
        focus, recap = library.focus.get(card.id), recapped.get(card.stamp)
        return card.stamp, card.in_main, common, focus, guidance, ways, runs.get(card.id), recap

    return stamp
