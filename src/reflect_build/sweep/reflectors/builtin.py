"""The built-in reflector: detectors over a conversation, with no key and no spend."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from reflect_build.records.findings import Draft
from reflect_build.records.session import Session, Turn
from reflect_build.sweep.reflectors.environment import machine_limits
from reflect_build.sweep.reflectors.fixes import failure_then_fix
from reflect_build.sweep.reflectors.hooks import failing_hooks
from reflect_build.sweep.reflectors.owner import owner_lessons
from reflect_build.sweep.reflectors.refusals import known_refusals
from reflect_build.sweep.reflectors.scripts import broken_scripts

# Of two that explain one line, the earlier stands.
DETECTORS: tuple[Callable[[Session], Iterator[Draft]], ...] = (
    machine_limits,
    known_refusals,
    failure_then_fix,
    failing_hooks,
    broken_scripts,
)


def reflect(session: Session) -> list[Draft]:
    # The owner speaks in a sub-agent's thread too, when refusing one of its calls.
    voiced = (
        replace(session, threads=(replace(t, kind="main"),))
        for t in session.threads
        if t.only(Turn)
    )
    drafts = [draft for each in voiced for draft in owner_lessons(each)]
    for detect in DETECTORS:
        explained = set(map(_place, drafts))
        drafts += (draft for draft in detect(session) if _place(draft) not in explained)
    return drafts


def _place(draft: Draft) -> object:
    return draft.citations[0].path, draft.citations[0].line
