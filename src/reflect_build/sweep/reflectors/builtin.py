"""The built-in reflector: detectors over a conversation, with no key and no spend."""

from msgspec.structs import replace

from reflect_build.records.findings import Draft
from reflect_build.records.session import Session, Turn
from reflect_build.sweep.reflectors.environment import machine_limits
from reflect_build.sweep.reflectors.fixes import failure_then_fix
from reflect_build.sweep.reflectors.hooks import failing_hooks
from reflect_build.sweep.reflectors.owner import owner_lessons
from reflect_build.sweep.reflectors.refusals import known_refusals
from reflect_build.sweep.reflectors.scripts import broken_scripts


def reflect(session: Session) -> list[Draft]:
    # The owner speaks in a sub-agent's thread too, when refusing one of its calls.
    voiced = (
        replace(session, threads=(replace(t, kind="main"),))
        for t in session.threads
        if t.only(Turn)
    )
    limits = [*machine_limits(session), *known_refusals(session)]
    explained = {(draft.citations[0].path, draft.citations[0].line) for draft in limits}
    fixes = failure_then_fix(session)
    return [
        *(draft for each in voiced for draft in owner_lessons(each)),
        *limits,
        *(d for d in fixes if (d.citations[0].path, d.citations[0].line) not in explained),
        *failing_hooks(session),
        *broken_scripts(session),
    ]
