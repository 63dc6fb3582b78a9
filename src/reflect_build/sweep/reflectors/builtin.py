"""The built-in reflector: detectors over a conversation, with no key and no spend."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from reflect_build.llm.embedder import Embedder
from reflect_build.records.findings import Draft
from reflect_build.records.session import Session, Turn
from reflect_build.sweep.reflectors.fixes import failure_then_fix
from reflect_build.sweep.reflectors.hooks import failing_hooks
from reflect_build.sweep.reflectors.owner import owner_lessons
from reflect_build.sweep.reflectors.probes import probe_findings
from reflect_build.sweep.reflectors.scripts import broken_scripts

# Each reads a session's structure. The owner's words need the model as well.
DETECTORS: tuple[Callable[[Session], Iterator[Draft]], ...] = (
    failure_then_fix,
    probe_findings,
    failing_hooks,
    broken_scripts,
)


def reflect(session: Session, embedder: Embedder) -> list[Draft]:
    detected = (draft for detect in DETECTORS for draft in detect(session))
    # The owner speaks in a sub-agent's thread too, when refusing one of its calls.
    voiced = (
        replace(session, threads=(replace(t, kind="main"),))
        for t in session.threads
        if t.only(Turn)
    )
    return [*(draft for each in voiced for draft in owner_lessons(each, embedder)), *detected]
