"""What might make a session worth a reflection, if the project's others have less of it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import PurePath
from typing import Literal

from msgspec import Struct

from reflect_build.accounts.recap.testing import untested_edit
from reflect_build.accounts.waste.owner_loops import says_it_persists
from reflect_build.records.session import Reply, Session, Turn
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.patterns.sieve import Sieved
from reflect_build.text.plain import clip, count_of, shorten

_SAYS_DONE = regex(r"(?i)\b(?:fixed|done|should (?:now )?work|now works|works now|resolved)\b")
_TAKEN_ABACK = Sieved(
    r"(?i)\b(?:that['’]?s|that is|this is) (?:unexpected|surprising|odd|strange)\b"
    r"|\bnot what i expected\b|\bi did(?: not|n['’]t) expect\b|^(?:surprisingly|unexpectedly)\b"
)


class Signal(Struct, frozen=True):
    kind: Literal["mistake", "surprise", "recurring_pattern", "verification_gap"]
    why: str
    path: str
    line: int
    size: int = 1  # how much of it there is, to compare with other sessions


def signals_in(session: Session, mistakes: Sequence[tuple[str, int]]) -> Iterator[Signal]:
    """All but a recurring pattern, which takes other sessions to see."""
    if mistakes:
        why = count_of(len(set(mistakes)), "error or correction", "errors and corrections")
        yield Signal("mistake", why, *mistakes[0], len(set(mistakes)))
    yield from filter(None, (_surprise(session), _untested_edit(session)))


def _surprise(session: Session) -> Signal | None:
    said = [event for event in session.main.events if isinstance(event, Reply | Turn)]
    for earlier, event in pairwise(said):
        if isinstance(event, Reply) and _TAKEN_ABACK.search(event.text[:300]):
            why = "the agent did not expect a result"
        elif (
            isinstance(event, Turn)
            and not event.taken_back
            and isinstance(earlier, Reply)
            and says_it_persists(event)
            and (done := _SAYS_DONE.search(clip(earlier.text, 600)))
        ):
            why = f"the agent said “{done[0]}”, and you answered “{shorten(event.text, 100)}”"
        else:
            continue
        return Signal("surprise", why, session.main.path, event.line)
    return None


def _untested_edit(session: Session) -> Signal | None:
    if not (edit := untested_edit(session)):
        return None
    why = f"{PurePath(edit.call.target).name} was edited, and no test was run afterwards"
    return Signal("verification_gap", why, edit.path, edit.call.line)
