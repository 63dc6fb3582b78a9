"""What a sweep is asked to do, and the span of sessions that follows from it."""

from msgspec import Struct

from reflect_build.llm.caller import CallerChat
from reflect_build.records import clock
from reflect_build.records.cards import Sessions
from reflect_build.records.findings import Draft
from reflect_build.sessions.library import Library, chosen_sessions
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.horizon import Span, by_file, by_nonce
from reflect_build.sweep.review.decisions import Decisions
from reflect_build.sweep.scope import is_named, sessions_to_sweep
from reflect_build.text.plain import count_of

BACKLOG_AT_ONCE = 5  # it all goes into the calling agent's context


class SweepRequest(Struct, frozen=True, kw_only=True):
    offered: tuple[Draft, ...] = ()
    lift_cap: bool = False
    nonce: str | None = None
    full: bool = False
    cross: str | None = None  # another agent's session or transcript
    no_critic: bool = False
    usage: bool = False
    caller: CallerChat | None = None  # the agent that runs us answers the questions
    backlog: bool = False  # with a nonce, sweep the other waiting sessions too


def span_of(settings: Settings, library: Library, request: SweepRequest) -> Span:
    decisions = Decisions(settings)
    waiting, notes = sessions_to_sweep(library, settings, decisions, clock.now())
    reviewed = {} if is_named(settings) else {n: decisions.reviewed(n) for n in waiting.by_id}
    if request.nonce is None:
        return by_file(waiting)._replace(notes=notes, reviewed=reviewed)
    # With no match, the agent's own session is most likely the latest, reviewed or not.
    latest = chosen_sessions(library, settings).where(lambda card: card.last_line)[:1]
    own = by_nonce(request.nonce.strip(), library.sessions, latest, full=request.full)
    others = waiting.where(lambda card: card.id not in own.sessions.by_id)
    taken = by_file(others[: BACKLOG_AT_ONCE if request.backlog else 0])
    left = len(others) - len(taken.sessions) if request.caller else 0
    note = f"Not swept: {count_of(left, 'other session')}. --backlog takes up to"
    note += f" {BACKLOG_AT_ONCE}, once those swept now are answered (`none` will do)."
    return own._replace(
        sessions=Sessions.held(own.sessions + taken.sessions) if taken.sessions else own.sessions,
        horizon=own.horizon + taken.horizon,
        notes=own.notes + [note] * bool(left),
        reviewed={name: reviewed.get(name, 0) for name in taken.sessions.by_id},
    )
