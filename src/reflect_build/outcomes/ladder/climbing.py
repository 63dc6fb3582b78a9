"""The next way up for a lesson that came back."""

from collections.abc import Sequence

from msgspec import Struct

from reflect_build.delivery.placing.choices import guards_among
from reflect_build.outcomes.recurrence.corrections import command_ruled_out, point_of
from reflect_build.outcomes.recurrence.marks import Marks
from reflect_build.outcomes.recurrence.reach import BY_RECALL, LOADED, Reach
from reflect_build.records.fixes import Fix, Signature
from reflect_build.records.lessons import Way
from reflect_build.text.plain import count_of


class NextWay(Struct, frozen=True):
    was: Way
    way: Way
    why: str
    sessions: tuple[str, ...]  # that call for it
    lesson: str | None = None  # its key
    guards: tuple[str, ...] = ()


def next_way(fix: Fix, reach: Reach, hit: Sequence[Marks]) -> NextWay | None:
    """`hit` are the sessions since the fix. Those from before its present way say nothing of it."""
    lesson = reach.lesson
    was = lesson.way if lesson else "wiki"
    hit = [m for m in hit if not reach.since or (m.started and m.started > reach.since)]
    if fix.issue or fix.is_private or was == "guard" or not hit:
        return None

    def step(was: Way, way: Way, why: str, where: Sequence[Marks], *guards: str) -> NextWay:
        why = why.replace("SESSIONS", count_of(len(where), "session"), 1)
        key = lesson.key if lesson else None
        return NextWay(was, way, why, tuple(marks.session for marks in where), key, guards)

    if loaded := [marks for marks in hit if reach.got(marks).startswith(LOADED)]:
        guards = (lesson.guards if lesson else ()) or _guards_from(fix.signature)
        why = f"broken in SESSIONS, though {reach.got(loaded[0])}"
        was = "personal" if was == "personal" else "rule"
        return step(was, "guard", why, loaded, *guards) if guards else None
    had = [marks for marks in hit if reach.got(marks)]
    if was == "recall" and (recalled := [m for m in had if reach.got(m) == BY_RECALL]):
        always: Way = "personal" if lesson and lesson.personal_to else "rule"
        return step(was, always, "broken in SESSIONS that recall brought it to", recalled)
    obstacle = reach.obstacle(hit)
    if not (obstacle and obstacle.way):
        return None
    if had and was == "wiki":
        return step(was, obstacle.way, "broken in SESSIONS that opened its page", had)
    why = f"it came back in SESSIONS where it was never delivered, as {obstacle.why}"
    return step(was, obstacle.way, why, hit)


def _guards_from(signature: Signature) -> tuple[str, ...]:
    if signature.kind == "correction" and (command := command_ruled_out(point_of(signature.text))):
        signature = Signature("command", command)
    return guards_among([str(Signature(signature.kind, signature.text))])
