"""Which sessions a sweep covers."""

from datetime import datetime, timedelta

from reflect_build.records.cards import Sessions
from reflect_build.records.figures import local_time
from reflect_build.records.findings import Scope
from reflect_build.sessions.library import Library, chosen_sessions
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.review.decisions import Decisions
from reflect_build.text.plain import count_of

RECENT_DAYS = 30


def is_named(settings: Settings) -> bool:
    return bool(settings.transcripts or settings.sessions or settings.since)


def sessions_to_sweep(
    library: Library, settings: Settings, decisions: Decisions, now: datetime
) -> tuple[Sessions, list[str]]:
    """Those asked for, else the recent ones awaiting review; and a note on any left out."""
    sessions = chosen_sessions(library, settings)
    if is_named(settings):
        return sessions.where(lambda card: card.last_line or len(sessions) == 1), []
    sessions = sessions.where(lambda card: card.last_line)
    cutoff = now - timedelta(days=RECENT_DAYS)
    recent = sessions.where(lambda card: (card.ended or now) >= cutoff)
    waiting = recent.where(lambda card: decisions.reviewed(card.id) < card.last_line)
    left_out = [
        f"{count_of(count, 'session')} {why}"
        for count, why in (
            (len(recent) - len(waiting), "already reviewed"),
            (len(sessions) - len(recent), f"older than {RECENT_DAYS} days"),
        )
        if count
    ]
    if not left_out:
        return waiting, []
    first = local_time(min(card.ended or now for card in sessions.cards), "%Y-%m-%d")
    return waiting, [f"Not swept: {', '.join(left_out)}. `--since {first}` includes them."]


def scope_of(settings: Settings) -> Scope:
    return Scope(
        transcripts=tuple(map(str, settings.transcripts)),
        events=tuple(map(str, settings.events)),
        all_projects=settings.all_projects,
        out=str(settings.out),
    )
