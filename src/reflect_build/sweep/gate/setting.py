"""A sentence on what was going on, so that a page reads well without its transcript."""

from datetime import datetime

from reflect_build.accounts.calls import label
from reflect_build.records.figures import local_time
from reflect_build.records.hypotheses import Hypothesis
from reflect_build.records.runs import Run
from reflect_build.records.session import Call, Event, Reply, Session, Turn
from reflect_build.text.plain import shorten


def setting_of(
    holder: Session | Run | Hypothesis, event: Event | None, at: datetime | None, *, is_pasted: bool
) -> str:
    when = f" on {local_time(at, '%Y-%m-%d')}" if at else ""
    if isinstance(holder, Hypothesis):
        odds = "" if holder.probability is None else f", given {holder.probability:.0%},"
        return (
            f"Seen{when} when the hypothesis “{holder.title}”{odds} was {holder.outcome or 'open'}."
        )
    if isinstance(holder, Run):
        return f"Logged{when} by the run {holder.id}."
    if not isinstance(event, Turn):
        return f"Seen{when} in the session “{holder.title}”."
    verb = "Pasted" if is_pasted else "Said"
    return f"{verb}{when} in the session “{holder.title}”{_occasion(event, holder)}."


def _occasion(turn: Turn, session: Session) -> str:
    if turn.question:
        return f", in answer to “{shorten(turn.question, 160)}”"
    recent = session.main.up_to(turn.line)
    for call in recent:
        if isinstance(call, Call) and call.result and call.result.line == turn.line:
            return f", when rejecting the call “{label(call, session.project)}”"
    earlier = [e for e in recent if e.line < turn.line and isinstance(e, Reply | Turn)]
    if not earlier or not isinstance(earlier[-1], Reply):
        return ""
    # How a reply ends is usually what the owner is answering.
    ending = earlier[-1].text.rpartition("\n\n")[2].replace("**", "")
    is_prose = len(ending.split()) >= 5 and "```" not in ending
    return f", after the agent said “{shorten(ending, 220)}”" if is_prose else ""
