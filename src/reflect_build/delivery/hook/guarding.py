"""Whether a call is refused, and how the agent is kept out of a loop."""

from itertools import groupby
from typing import NamedTuple

from reflect_build.delivery.guards import Guard, Step
from reflect_build.delivery.hook.index import Index
from reflect_build.delivery.hook.memory import Facts, mark_of
from reflect_build.delivery.hook.recall import EXACT, Match
from reflect_build.delivery.hook.switches import Switches

MOST_REFUSALS = 3
# A guard's tally has an `x` for each refusal and a dot for any other call. This ends a row.
_MOVED_ON = "." * 5


class Ruling(NamedTuple):
    outcome: str = ""  # refused, asked, stood down or allowed
    breaches: tuple[Match, ...] = ()


def rule_on(
    steps: list[Step], index: Index, session: Facts, switches: Switches, *, can_ask: bool
) -> Ruling:
    breaches, debts = _breaches(steps, index, session)
    breaches = {key: match for key, match in breaches.items() if not switches.is_off(key)}
    barred = [key for key in breaches if not switches.has_pass(key)]
    barred = barred or [key for key in breaches if not switches.use_pass(key)]
    firm = [key for key in barred if session.text(f"tally-{key}").count("x") < MOST_REFUSALS]
    _tally(session, barred)
    if firm:
        return Ruling("refused", tuple(breaches[key] for key in firm))
    for (key, name), owes in debts.items():
        # After a question the call may not run, so it pays no debt.
        if owes:
            session.add(name)
        elif not (barred and can_ask) and session.drop(name):
            session.drop(f"tally-{key}")
    if barred:
        return Ruling("asked" if can_ask else "stood down", tuple(breaches[k] for k in barred))
    return Ruling("allowed" if breaches else "", tuple(breaches.values()))


def _breaches(
    steps: list[Step], index: Index, session: Facts
) -> tuple[dict[str, Match], dict[tuple[str, str], bool]]:
    """By key; and whether each guard would then be owed its check."""
    every = " ".join(word for step in steps for word in (*step.words, *step.written)).lower()
    breaches: dict[str, Match] = {}
    debts = {}
    for (needle, lesson, signature), (key, _, _) in zip(
        index.cues("guard"), index.part("guards"), strict=True
    ):
        if needle not in every:
            continue
        guard, debt = Guard(signature), f"owes-{mark_of(signature)}"
        owes = debt in session.names
        for step in steps:
            if guard.refuses(step, owes):
                breaches.setdefault(key, Match(EXACT, lesson, signature, _span(step, signature)))
            owes = guard.owes_after_step(step, owes)
        debts[key, debt] = owes
    return breaches, debts


def _span(step: Step, signature: str) -> str:
    """The step without what the signature does not name. Redacting it would double our time."""
    named = signature.replace(":", " ").split()[1:]
    runs = groupby(step.words, named.__contains__)
    span = " ".join(" ".join(words) if is_named else "…" for is_named, words in runs)
    return span if span.strip("…") else signature.partition(": ")[2]


def _tally(session: Facts, barred: list[str]) -> None:
    for name in [name for name in session.names if name.startswith("tally-")]:
        if name.removeprefix("tally-") not in barred:
            session.append(name, ".")
            if session.text(name).endswith(_MOVED_ON):
                session.drop(name)
    for key in barred:
        session.append(f"tally-{key}", "x")
