"""All that other pages know of a session. It is small, and can be stored."""

import math
from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.accounts.account import Account
from reflect_build.accounts.meter import Bill
from reflect_build.accounts.waste.rows import Place, WasteRow, total_usd
from reflect_build.records.session import short_id
from reflect_build.records.usage import Tokens
from reflect_build.site.addresses import file_name
from reflect_build.sources.redact import redact

AGENTS = {"claude": "Claude Code", "codex": "Codex", "gemini": "Gemini CLI"}


class Summary(Struct, frozen=True, kw_only=True):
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

    @property
    def short_id(self) -> str:
        return short_id(self.id)

    @property
    def waste_usd(self) -> float | None:
        """Zero only if a priced session was searched."""
        return total_usd(self.waste) or (None if self.bill.usd is None else 0.0)


def summarise(account: Account) -> Summary:
    session = account.session
    return Summary(
        id=session.id,
        title=session.title,
        agent=AGENTS.get(session.harness, f"{session.harness} log"),
        project=redact(file_name(session.project or "")),
        file=file_name(session.main.path),
        started=session.started,
        ended=session.ended,
        turns=len(session.owner_turns),
        calls=account.activity.calls,
        failed=account.activity.failed,
        agent_s=account.time.agent_s if account.time else None,
        bill=account.bill,
        waste=tuple(_by_file_name(row) for row in account.waste if row.kind != "control"),
        has_transcript=not session.logged,
        is_stray=not (session.main.events or session.logged),
        gone=session.gone,
    )


def total_bill(summaries: Sequence[Summary]) -> Bill:
    bills = [summary.bill for summary in summaries]
    priced = [bill.usd for bill in bills if bill.usd is not None]
    return Bill(
        requests=sum(bill.requests for bill in bills),
        tokens=sum((bill.tokens for bill in bills), Tokens()),
        usd=math.fsum(priced) if priced else None,
        unpriced=tuple(sorted({model for bill in bills for model in bill.unpriced})),
        unfinished=sum(bill.unfinished for bill in bills),
    )


def _by_file_name(row: WasteRow) -> WasteRow:
    places = tuple(Place(file_name(place.path), place.line) for place in row.evidence)
    return replace(row, evidence=places)
