"""The bills of many sessions, each worked out once."""

from reflect_build.accounts.meter import Bill, bill
from reflect_build.accounts.prices import PriceList
from reflect_build.records.cards import Sessions
from reflect_build.settings.resolve import Settings
from reflect_build.sources.tariffs import table_stamp
from reflect_build.store.library import Library


def prices_for(library: Library, settings: Settings) -> PriceList:
    return PriceList(settings.prices, library.tariffs)


def prices_stamp(settings: Settings) -> object:
    return settings.prices, table_stamp()


def bills_of(sessions: Sessions, library: Library, settings: Settings) -> list[Bill]:
    prices = prices_for(library, settings)
    return library.each(
        "bill",
        Bill,
        lambda session: bill(session.requests, prices),
        sessions,
        prices_stamp(settings),
    )
