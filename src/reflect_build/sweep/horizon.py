"""Which sessions a sweep covers, and how much of each it could see."""

from datetime import datetime, timedelta

from reflect_build.records.findings import Horizon
from reflect_build.records.session import Session
from reflect_build.records.text import count_of, shorten
from reflect_build.settings.resolve import Settings
from reflect_build.store.decisions import Decisions
from reflect_build.store.library import Library, chosen_sessions

RECENT_DAYS = 30


def sessions_to_sweep(
    library: Library, settings: Settings, decisions: Decisions, now: datetime
) -> tuple[list[Session], list[str]]:
    """Those asked for, else the recent ones awaiting review; and a note on any left out."""
    sessions = [session for session in chosen_sessions(library, settings) if session.main.events]
    if settings.transcripts or settings.sessions or settings.since:
        return sessions, []
    cutoff = now - timedelta(days=RECENT_DAYS)
    recent = [session for session in sessions if (session.ended or now) >= cutoff]
    waiting = [s for s in recent if decisions.reviewed.get(s.id, 0) < _last_line(s)]
    left_out = [
        f"{count_of(count, 'session')} {why}"
        for count, why in (
            (len(recent) - len(waiting), "already reviewed"),
            (len(sessions) - len(recent), f"older than {RECENT_DAYS} days"),
        )
        if count
    ]
    note = f"Not swept: {', '.join(left_out)}. --session ID or --since WHEN includes them."
    return waiting, [note] if left_out else []


def horizon_of(session: Session, lines_found: set[int] | None) -> Horizon:
    """The file control: each turn that was extracted is looked for again in the transcript."""
    turns = session.owner_turns
    confirmed = [turn for turn in turns if lines_found is None or turn.line in lines_found]
    return Horizon(
        session=session.id,
        control="none" if lines_found is None else "file",
        visible=len(confirmed),
        recorded=len(turns),
        opening=shorten(turns[0].text, 48) if turns else "",
        last_line=_last_line(session),
    )


def _last_line(session: Session) -> int:
    return max((event.line for event in session.main.events), default=0)
