"""When a guardrail has come up often enough to be a step of every task."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from reflect_build.records.stores import Convention
from reflect_build.text.polarity import disagree
from reflect_build.text.words import overlap, terms_in

PROMOTED_FROM = 2
SIMILAR_FROM = 0.5
COVERED_FROM = 0.8


def _any_of(phrases: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)\b(?:{phrases})(?:s|es|e?d|n?ing|ting)?\b")


_UNIVERSAL = _any_of("always|every (?:goal|task|time)|before any|after every")
_PROCEDURAL = _any_of("run|execute|pull|commit|push|test|scan|review|verify")
_SLOTS = {  # the most specific first
    "outcome-observation": _any_of(
        "outcome metric|measure impact|pull commits|ci pass rate|service health after"
        "|business kpi|process vs outcome|real-world effect"
    ),
    "signal-refresh": _any_of(
        "refresh before scoring|scan inbox|check board|poll for|user signal|directive count"
        "|before selection|fresh evidence before scoring"
    ),
    "post-execution": _any_of(
        "after executing|after finishing|commit|push|clean up|record|verify result"
    ),
    "pre-execution": _any_of(
        "before executing|before starting|prerequisite|check first|pull latest"
    ),
}


class Routing(Struct, frozen=True):
    route: Literal["guardrail", "pending", "promote"]
    why: str
    slot: str = ""
    subsumes: tuple[str, ...] = ()


class Router:
    """Takes guardrails oldest first, so that each sees the ones and the steps before it."""

    def __init__(
        self, guardrails: dict[str, str], conventions: Iterable[Convention], most_steps: int
    ) -> None:
        self._guardrails = dict(guardrails)
        self._most_steps = most_steps
        self._steps: dict[str, list[str]] = defaultdict(list)
        for convention in conventions:
            self._steps[convention.slot] += convention.steps

    def route(self, name: str, text: str, *, own: Sequence[str] = ()) -> Routing:
        """`own` names stored guardrails that came from the same outcome, and so repeat nothing."""
        slot = next((slot for slot, words in _SLOTS.items() if words.search(text)), "")
        earlier = dict(self._guardrails) if slot else {}
        if not own:
            self._guardrails[name] = text
        if not (slot and _UNIVERSAL.search(text) and _PROCEDURAL.search(text)):
            return Routing("guardrail", "it is not a step for every task")
        steps, terms = self._steps[slot], set(terms_in(text))
        if any(len(terms & set(terms_in(step))) >= COVERED_FROM * len(terms) for step in steps):
            return Routing("guardrail", f"a {slot} step already covers it", slot)
        if len(steps) >= self._most_steps:
            return Routing("guardrail", f"{slot} is at its cap of {self._most_steps} steps", slot)
        similar = tuple(
            other
            for other, rule in earlier.items()
            if other not in own and overlap(text, rule) >= SIMILAR_FROM and not disagree(text, rule)
        )
        if len(similar) < PROMOTED_FROM:
            why = f"{len(similar)} of the {PROMOTED_FROM} similar guardrails that a step needs"
            return Routing("pending", why, slot)
        steps.append(text)
        return Routing(
            "promote", f"{len(similar)} earlier guardrails say much the same", slot, similar
        )
