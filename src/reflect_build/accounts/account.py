"""One analysis of a session, which the terminal, JSON and the site only format."""

from msgspec import Struct

from reflect_build.accounts.activity import Activity, activity_of
from reflect_build.accounts.meter import Bill, bill, bills_by_model
from reflect_build.accounts.prices import PriceList
from reflect_build.accounts.timeline import TimeSpent, time_spent
from reflect_build.accounts.waste.rows import WasteRow
from reflect_build.accounts.waste.table import waste_table
from reflect_build.records.session import Session


class Account(Struct, frozen=True):
    session: Session
    bill: Bill
    by_model: dict[str, Bill]
    time: TimeSpent | None
    activity: Activity
    waste: tuple[WasteRow, ...]


def account_for(session: Session, prices: PriceList) -> Account:
    return Account(
        session=session,
        bill=bill(session.requests, prices),
        by_model=bills_by_model(session.requests, prices),
        time=time_spent(session.main),
        activity=activity_of(session),
        waste=waste_table(session, prices),
    )
