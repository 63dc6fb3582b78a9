"""On and off task from a transcript alone, where the commitment is what the owner asked for."""

import sys
from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from reflect_build.accounts.attention import Attention, Segment, rule_matching
from reflect_build.accounts.calls import relative_to
from reflect_build.accounts.purpose.detours import disowned
from reflect_build.accounts.purpose.requests import Request, requests_in, stated
from reflect_build.accounts.purpose.ties import Tie, ties_in
from reflect_build.accounts.timeline import OWNERS, Gap, gaps
from reflect_build.records.logs import Intent
from reflect_build.records.session import Call, Notice, Reply, Session, Turn
from reflect_build.sessions.recaps import Aside
from reflect_build.text.plain import one_line, shorten


def attention_from_transcript(
    session: Session, intent: Intent, detours: Sequence[Aside] = ()
) -> Attention:
    """The time up to a call and until its result belongs to that call. `detours` are a recap's."""
    requests = requests_in(session.main)
    asked = {each.line: shorten(each.text, 200) for each in requests if each.line}
    judged = _judged(requests, session, intent, detours)
    del requests  # in a huge session, their words are tens of megabytes
    opening, calls = session.asked, session.main.only(Call)
    return Attention(
        source="transcript",
        path=session.path,
        next_action=intent.text or shorten(opening.gist if opening else "", 200),
        success_condition="",
        outcome=_ending(session),
        segments=tuple(_timed(gap, judged[gap.event.key]) for gap in gaps(session.main)),
        switches=sum(judged[a.key].bucket != judged[b.key].bucket for a, b in pairwise(calls)),
        requests=asked,
    )


def _judged(
    requests: list[Request], session: Session, intent: Intent, detours: Sequence[Aside]
) -> dict[str, Segment]:
    """By each event's key."""
    ties = ties_in(requests, session.project, stated(intent.text, "your intent", None))
    objections = disowned(session, requests, ties)
    judged: dict[str, Segment] = {}
    for request in requests:
        latest = Segment("agent · other", 0, "unclassified", line=request.line)
        for event in request.events:
            if isinstance(event, Call | Reply):
                bucket = sys.intern(_bucket(event, session))
                blank = Segment(bucket, 0, "unclassified", line=request.line)
                latest = _judge(event, blank, session, intent, detours, ties, objections)
            # A compaction, a retry or a report is part of the work that it interrupts.
            judged[event.key] = latest
    return judged


def _bucket(event: Call | Reply, session: Session) -> str:
    if isinstance(event, Reply):
        return f"reply · {shorten(event.text[:200], 60)}"
    return f"{event.tool} · {shorten(relative_to(event.target, session.project), 60)}"


def _judge(
    event: Call | Reply,
    blank: Segment,
    session: Session,
    intent: Intent,
    detours: Sequence[Aside],
    ties: dict[str, Tie],
    objections: dict[str, Tie],
) -> Segment:
    """The owner's word comes before the recap's, and both before what we infer."""
    names: tuple[str, ...] = ()
    if isinstance(event, Call) and (intent.allow or intent.off_task):
        names = event.tool, one_line(relative_to(event.target, session.project))
    if objection := objections.get(event.key):
        return Segment(blank.bucket, 0, "off task", *objection)
    if rule := rule_matching(intent.off_task, *names):
        return Segment(blank.bucket, 0, "off task", f"matches your rule {rule}", event.line)
    if rule := rule_matching(intent.allow, *names):
        return Segment(blank.bucket, 0, "on task", f"allowed by {rule}", blank.line or event.line)
    for each in detours:
        if each.first_line <= event.line <= each.last_line:
            why = f"the model's recap says: {each.reason}"
            return Segment(blank.bucket, 0, "off task", why, each.first_line)
    if tie := ties.get(event.key):
        return Segment(blank.bucket, 0, "on task", tie.why, tie.line or event.line)
    return blank


def _timed(gap: Gap, work: Segment) -> Segment:
    if gap.wait == "agent":
        return replace(work, seconds=gap.seconds, ends=gap.line)
    if gap.wait in OWNERS:
        return Segment(_awaited(gap), gap.seconds, "waiting", line=gap.line, ends=gap.line)
    return Segment(gap.wait, gap.seconds, "idle", line=gap.line, ends=gap.line)


def _awaited(gap: Gap) -> str:
    if gap.wait == "call":
        return "at calls so slow that they were probably held for permission"
    if not isinstance(gap.event, Call):
        return "between turns"
    return "at questions and plans" if gap.event.action == "ask" else "at permission prompts"


def _ending(session: Session) -> str:
    """A transcript shows how a session stopped, not whether it succeeded."""
    events = (e for e in reversed(session.main.events) if getattr(e, "kind", "") != "recap")
    last = next((e for e in events if not (isinstance(e, Turn) and e.kind == "command")), None)
    if isinstance(last, Reply):
        return "ended on the agent's reply; success is not recorded"
    was_stopped = isinstance(last, Notice) and last.kind == "interruption"
    return "you interrupted it" if was_stopped else "ended with no closing reply"
