"""Having the sessions read, by a model if there is one, and saying what went unread."""

from collections import Counter
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from reflect_build.llm.caller import CallerChat
from reflect_build.llm.consultant import Consultant
from reflect_build.records.findings import Draft, Horizon
from reflect_build.records.problems import ReflectError
from reflect_build.sessions.recaps import Recaps
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.horizon import Span
from reflect_build.sweep.recaps.asking import recap_from
from reflect_build.sweep.reflectors.builtin import reflect
from reflect_build.sweep.reflectors.reflection import (
    Part,
    Rider,
    from_memory,
    parts_of,
    reflect_with,
)
from reflect_build.system.parallel import report_progress
from reflect_build.text.plain import count_of


class Panel(NamedTuple):
    """Who is asked. Both are usually one."""

    reflector: Consultant | None = None
    critic: Consultant | None = None
    is_dispensable: bool = False  # it is only the default, so the sweep can go on without it
    caller: CallerChat | None = None
    absence: str = ""  # why the default agent is not on it

    @property
    def members(self) -> list[Consultant]:
        return [each for each in dict.fromkeys((self.critic, self.reflector)) if each]


class Reflected(NamedTuple):
    drafts: list[Draft]
    horizon: tuple[Horizon, ...]
    notes: list[str]


def reflected_on(span: Span, panel: Panel, settings: Settings) -> Reflected:
    consultant = panel.reflector
    if consultant is None:
        sessions = span.sessions if settings.reflector != "none" else ()
        drafts: list[Draft] = []
        for done, session in enumerate(sessions, 1):
            drafts += reflect(session)
            report_progress("Sweeping sessions", done, len(sessions))
        if panel.absence and span.horizon:
            unreviewed = tuple(replace(each, last_line=0) for each in span.horizon)
            return Reflected(
                drafts, unreviewed, [f"Left unreviewed for your agent: {panel.absence}."]
            )
        return Reflected(drafts, tuple(span.horizon), [])
    recaps = Recaps(settings.history)
    keep_recap = partial(_keep_recap, span, consultant, recaps)
    asked = _parts(span, consultant, panel.caller, recaps)
    drafts, parts = reflect_with(consultant, asked, keep_recap)
    unread: Counter[str] = Counter()
    for part in parts:
        unread[part.session] += part.turns
    horizon = tuple(_as_read(each, unread, span, consultant) for each in span.horizon)
    if not unread:
        return Reflected(drafts, horizon, [])
    failure = consultant.problems[-1].message if consultant.problems else ""
    if not consultant.answered and not failure:
        consultant.note(f"was not asked: one request would pass {consultant.cap}. Raise it.")
        failure = consultant.problems[-1].message
    if not consultant.answered and not panel.is_dispensable:
        raise ReflectError(failure, "The last preview and the wiki are unchanged.")
    left = f"Left for the next run: {count_of(len(unread), 'session')}"
    if consultant.cap and not failure:
        return Reflected(drafts, horizon, [f"{left}, past {consultant.cap}."])
    for session in span.sessions.where(lambda card: panel.is_dispensable and card.id in unread):
        drafts += reflect(session)
    return Reflected(drafts, horizon, [f"{left}. Answers so far are kept."])


def _parts(
    span: Span, consultant: Consultant, caller: CallerChat | None, recaps: Recaps
) -> list[Part]:
    own, nonce = span.in_context if span.in_context and caller else ("", "")
    remembered = span.sessions.where(lambda card: card.id == own)
    others = span.sessions.where(lambda card: card.id != own)
    size = min(consultant.limits.chunk_tokens, consultant.limits.max_tokens // 2)
    answered = {*consultant.answers.marks(), caller.mark if caller else ""}
    return [
        *(from_memory(session, nonce) for session in remembered),
        # With a nonce, a session is still going on, and only a part of it is in view.
        *parts_of(
            others, size, answered, span.reviewed, None if caller or span.in_context else recaps
        ),
    ]


def _keep_recap(
    span: Span, consultant: Consultant, recaps: Recaps, name: str, given: object, rider: Rider
) -> None:
    session = span.sessions.open(span.sessions.by_id[name])
    if recap := recap_from(given, session, rider.through, consultant, rider.earlier):
        try:
            recaps.keep(session, recap)
        except ReflectError as error:  # the findings are still good
            consultant.note(f"gave a recap that was not kept: {error}")


def _as_read(horizon: Horizon, unread: Counter[str], span: Span, consultant: Consultant) -> Horizon:
    if horizon.session in unread:
        visible = horizon.visible and max(0, horizon.visible - unread[horizon.session])
        caveat = f"{consultant.called} did not read it all"
        return replace(horizon, visible=visible, caveat=caveat, last_line=0)
    if 0 < span.reviewed.get(horizon.session, 0) < horizon.last_line and not horizon.caveat:
        return replace(horizon, caveat="turns that you had reviewed were not sent again")
    return horizon
