"""On and off task from a transcript alone, where the commitment is what the owner asked for."""

import re
from bisect import bisect_left
from itertools import pairwise
from operator import attrgetter
from pathlib import PurePosixPath

from msgspec.structs import replace

from reflect_build.accounts.attention import Attention, Segment, rule_matching
from reflect_build.accounts.calls import relative_to, steps_of
from reflect_build.accounts.timeline import gaps
from reflect_build.records.logs import Intent
from reflect_build.records.session import Call, Notice, Reply, Session, Turn
from reflect_build.text.plain import one_line, shorten

_ASKS_TO_REVERT = re.compile(r"(?i)\b(?:revert|undo|roll (?:\w+ )?back|put (?:\w+ ){1,3}back)\b")
_FORBIDS = (
    r"\b(?:don['’]?t|do not|never|leave|without|except|stop|avoid|not)\b(?! forget)[^.\n]{0,40}"
)
_RESTORING = (["git", "checkout"], ["git", "restore"])
LONGEST_TYPED = 600  # a command in a longer turn is most often part of a pasted log
SHORTEST_NAME = 4
TURNS_RECALLED = 200
_REPLYING = Segment("agent · replying", 0, "unclassified")


def attention_from_transcript(session: Session, intent: Intent) -> Attention:
    """The time up to a call and until its result belongs to that call. The rest is unclassified."""
    calls = session.main.only(Call)
    turns = [turn for turn in session.turns if turn.kind != "rejection"]
    waits, reverted = gaps(session.main), _reverted(session)
    judged = {call.key: _judge(call, session, turns, reverted, intent) for call in calls}
    segments = []
    for gap in waits:
        if gap.wait == "agent":
            segments.append(replace(judged.get(gap.event.key, _REPLYING), seconds=gap.seconds))
        else:
            segments.append(Segment("waiting", gap.seconds, "unclassified"))
    opening = session.opening
    return Attention(
        source="transcript",
        path=session.path,
        next_action=intent.text or shorten(opening.text if opening else "", 200),
        success_condition="",
        outcome=_ending(session),
        segments=tuple(segments),
        switches=sum(judged[a.key].bucket != judged[b.key].bucket for a, b in pairwise(calls)),
    )


def _judge(
    call: Call, session: Session, turns: list[Turn], reverted: dict[str, int], intent: Intent
) -> Segment:
    target = one_line(relative_to(call.target, session.project))
    bucket, names = f"{call.tool} · {shorten(target, 60)}", (call.tool, target)
    if call.outcome in ("rejected", "interrupted") and call.result and call.action != "ask":
        return Segment(bucket, 0, "off task", f"you {call.outcome} it", call.result.line)
    if call.key in reverted:
        return Segment(bucket, 0, "off task", "you had it reverted", reverted[call.key])
    if rule := rule_matching(intent.off_task, *names):
        return Segment(bucket, 0, "off task", f"matches your rule {rule}", call.line)
    if rule := rule_matching(intent.allow, *names):
        return Segment(bucket, 0, "on task", f"allowed by {rule}", call.line)
    name = _name_of(call)
    if _asks_for(intent.text, name):
        return Segment(bucket, 0, "on task", f"your intent names {name}", call.line)
    earlier = bisect_left(turns, call.line, key=attrgetter("line")) if name else 0
    recent = reversed(turns[max(0, earlier - TURNS_RECALLED) : earlier])
    asked = next((turn for turn in recent if name in turn.text), None)
    is_pasted = asked and call.action == "shell" and len(asked.text) > LONGEST_TYPED
    if asked and not is_pasted and _asks_for(asked.text, name):
        return Segment(bucket, 0, "on task", f"you named {name}", asked.line)
    return Segment(bucket, 0, "unclassified")


def _name_of(call: Call) -> str:
    """What the owner would have typed to ask for this call: a file's name, or a command."""
    if call.action == "shell":
        words = next(iter(steps_of(call.target)), [])
        length = 3 if words[1:2] in (["run"], ["exec"], ["-m"]) else 2
        return " ".join(words[:length]) if len(words) > 1 else ""
    name = PurePosixPath(call.target.replace("\\", "/")).name
    is_file = call.action in ("read", "edit") and len(name) >= SHORTEST_NAME and "." in name
    return name if is_file else ""


def _asks_for(text: str, name: str) -> bool:
    if not name or name not in text:  # which saves compiling a pattern for each call
        return False
    whole = rf"(?<![\w.-]){re.escape(name)}(?![\w-])"
    return bool(re.search(whole, text)) and not re.search(f"(?i){_FORBIDS}{whole}", text)


def _reverted(session: Session) -> dict[str, int]:
    """Edits that the agent undid after the owner asked it to, each with that request's line."""
    found: dict[str, int] = {}
    edits: list[Call] = []
    request: Turn | None = None
    committed = 0
    for event in session.main.events:
        if isinstance(event, Turn):
            request = event if _ASKS_TO_REVERT.search(event.text[:300]) else None
        elif isinstance(event, Call) and event.outcome == "ok":
            if request:
                found |= {
                    edit.key: request.line
                    for edit in edits
                    if edit.line < request.line
                    and (_undoes(event, edit) or (edit.line > committed and _discards_all(event)))
                }
            if event.action == "edit":
                edits.append(event)
            elif any(step[:2] == ["git", "commit"] for step in _steps(event)):
                committed = event.line
    return found


def _steps(call: Call) -> list[list[str]]:
    return steps_of(call.target) if call.action == "shell" else []


def _discards_all(call: Call) -> bool:
    return any(
        step[:3] == ["git", "reset", "--hard"]
        or step == ["git", "stash"]
        or (step[:2] in _RESTORING and step[-1] == ".")
        for step in _steps(call)
    )


def _undoes(call: Call, edit: Call) -> bool:
    if call.action == "shell":
        restores = (step for step in _steps(call) if step[:2] in _RESTORING or step[0] == "rm")
        name = PurePosixPath(edit.target).name
        return any(name in (PurePosixPath(word).name for word in step) for step in restores)
    old, new = (edit.arguments.get(name) for name in ("old_string", "new_string"))
    undone = call.arguments.get("new_string"), call.arguments.get("old_string")
    return (
        call.action == "edit" and call.target == edit.target and bool(old) and undone == (old, new)
    )


def _ending(session: Session) -> str:
    """A transcript shows how a session stopped, not whether it succeeded."""
    events = (e for e in reversed(session.main.events) if getattr(e, "kind", "") != "recap")
    last = next((e for e in events if not (isinstance(e, Turn) and e.kind == "command")), None)
    if isinstance(last, Reply):
        return "ended on the agent's reply; success is not recorded"
    was_stopped = isinstance(last, Notice) and last.kind == "interruption"
    return "you interrupted it" if was_stopped else "ended with no closing reply"
