"""Which sessions a sweep covers."""

from datetime import datetime, timedelta

from reflect_build.records.session import Session
from reflect_build.records.text import count_of
from reflect_build.settings.resolve import Settings
from reflect_build.store.decisions import Decisions
from reflect_build.store.library import Library, chosen_sessions

RECENT_DAYS = 30


def sessions_to_sweep(
    library: Library, settings: Settings, decisions: Decisions, now: datetime
) -> tuple[list[Session], list[str]]:
    """Those asked for, else the recent ones awaiting review; and a note on any left out."""
    sessions = chosen_sessions(library, settings)
    if settings.transcripts or settings.sessions or settings.since:
        return [s for s in sessions if s.main.events or len(sessions) == 1], []
    sessions = [session for session in sessions if session.main.events]
    cutoff = now - timedelta(days=RECENT_DAYS)
    recent = [session for session in sessions if (session.ended or now) >= cutoff]
    waiting = [s for s in recent if decisions.reviewed.get(s.id, 0) < s.main.last_line]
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
