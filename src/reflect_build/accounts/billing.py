"""The bills of many sessions, each worked out once."""

import functools
from pathlib import Path

from reflect_build.accounts.meter import Bill, bill
from reflect_build.accounts.tariffs import PriceList, listed_tariffs, table_stamp
from reflect_build.cache.results import derive
from reflect_build.records import clock
from reflect_build.records.cards import Sessions
from reflect_build.records.problems import ReflectError
from reflect_build.records.usage import Rates, Request, Tariffs, Tokens
from reflect_build.sessions.library import Library
from reflect_build.sessions.results import derive_each
from reflect_build.settings.resolve import Settings


def prices_for(library: Library, settings: Settings) -> PriceList:
    return PriceList(settings.prices, _tariffs(library.cache))


def prices_stamp(settings: Settings) -> object:
    return settings.prices, table_stamp()


def bills_of(sessions: Sessions, library: Library, settings: Settings) -> list[Bill]:
    prices, stamp = prices_for(library, settings), prices_stamp(settings)
    return derive_each(library, "bill", Bill, lambda s: bill(s.requests, prices), sessions, stamp)


@functools.cache
def _tariffs(folder: Path | None) -> Tariffs:
    return derive(folder, "tariffs", "", table_stamp(), Tariffs, listed_tariffs)


def model_rates(settings: Settings) -> Rates | None:
    """A project's own prices are left out, since a price of zero would lift the cap."""
    model = settings.model
    request = Request(
        key="", line=0, at=clock.now(), model=model.name or "", tokens=Tokens(model.chunk_tokens)
    )
    rates = PriceList(settings.own_prices).rates(request)
    if rates is None and not model.is_local:
        advice = "Add one under [prices] in your own settings; 0 will do if it is free."
        raise ReflectError(f"{model.name} has no list price, so spending cannot be capped", advice)
    return rates
