"""All that other pages know of a session. It is small, and can be stored."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property, partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.accounts.activity import activity_of
from reflect_build.accounts.billing import prices_for, prices_stamp
from reflect_build.accounts.meter import Bill, bill
from reflect_build.accounts.tariffs import PriceList
from reflect_build.accounts.timeline import time_spent
from reflect_build.accounts.waste.rows import Place, WasteRow, total_usd
from reflect_build.accounts.waste.table import waste_table
from reflect_build.agents.table import AGENTS
from reflect_build.records.cards import Sessions
from reflect_build.records.session import Session, short_id
from reflect_build.sessions.library import Library
from reflect_build.sessions.recaps import Recaps
from reflect_build.sessions.results import Question, answers_to
from reflect_build.settings.resolve import Settings
from reflect_build.site.addresses import file_name
from reflect_build.text.redact import redact


class Summary(Struct, frozen=True, kw_only=True, dict=True):
    id: str
    title: str
    agent: str
    project: str  # the folder's name
    file: str  # the main transcript's name
    started: datetime | None
    ended: datetime | None
    turns: int
    calls: int
    failed: int
    agent_s: float | None
    bill: Bill
    waste: tuple[WasteRow, ...]  # without the control; evidence names files, not paths
    has_transcript: bool  # as a page of this site
    is_stray: bool  # only its sub-agents' files were found
    gone: bool
    own_title: str = ""  # the record's, if `title` is a model's
    is_resumed: bool = False  # and its earlier part has no times

    @property
    def short_id(self) -> str:
        return short_id(self.id)

    @cached_property
    def waste_usd(self) -> float | None:
        """Zero only if a priced session was searched."""
        return total_usd(self.waste) or (None if self.bill.usd is None else 0.0)


def summaries_of(
    sessions: Sessions, library: Library, settings: Settings, also: Sequence[Question[Any]] = ()
) -> list[Summary]:
    summarise = partial(_summarise, prices=prices_for(library, settings))
    question = Question("summary", Summary, summarise, prices_stamp(settings))
    summaries = answers_to(question, sessions, library, also)
    titles = Recaps(settings.history).titles(sessions.cards)
    return [
        replace(each, title=titles[each.id], own_title=each.title) if each.id in titles else each
        for each in summaries
    ]


def _summarise(session: Session, prices: PriceList) -> Summary:
    activity, time = activity_of(session), time_spent(session.main)
    waste = waste_table(session, prices)
    return Summary(
        id=session.id,
        title=session.title,
        agent=row.label if (row := AGENTS.get(session.harness)) else f"{session.harness} log",
        project=redact(file_name(session.in_main or "")),
        file=file_name(session.main.path),
        started=session.started,
        ended=session.ended,
        turns=len(session.owner_turns),
        calls=activity.calls,
        failed=activity.failed,
        agent_s=time.agent_s if time else None,
        bill=bill(session.requests, prices),
        waste=tuple(_by_file_name(row) for row in waste if row.kind != "control"),
        has_transcript=not session.logged,
        is_stray=not (session.main.events or session.logged),
        gone=session.gone,
        is_resumed=bool(time and time.untimed_to),
    )


def _by_file_name(row: WasteRow) -> WasteRow:
    places = tuple(Place(file_name(place.path), place.line) for place in row.evidence)
    return replace(row, evidence=places)
