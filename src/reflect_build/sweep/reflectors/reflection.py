"""The first round: a model says what was learned and where. The gate decides the rest."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import msgspec
from msgspec import Struct

from reflect_build.accounts.recap.checking import last_work, standing_recap
from reflect_build.delivery.placing.choices import hints_from
from reflect_build.llm.answers import key_of
from reflect_build.llm.chat import BYTES_PER_TOKEN, Question, as_material, schema_of
from reflect_build.llm.consultant import Consultant
from reflect_build.records.findings import Citation, Draft, Kind
from reflect_build.records.problems import reason_of
from reflect_build.records.session import Session, Thread, Turn
from reflect_build.sessions.recaps import Recap, Recaps
from reflect_build.sweep.recaps import asking
from reflect_build.sweep.reflectors.excerpts import Row, chunks_of, rows_of
from reflect_build.text.plain import shorten

_SHARE_OF_THE_CAPS = 0.9  # the rest is for the second round
_RECAPS_FROM = 8_000  # tokens in a part; a smaller request has no room for an outline
_EARLIER_ROWS, _EARLIER_TEXT = 4, 600
_HINTS = {"triggers": list[str], "always": bool, "paths": list[str], "guard": str}
_FROM_MEMORY = "Reflect on your own conversation, up to this nonce. Give each line as null."


class _Quote(Struct):
    quote: str
    line: int | None = None


class _Finding(Struct, kw_only=True):
    kind: Kind
    title: str = ""
    claim: str
    rationale: str = ""
    applies: str = ""
    importance: int = 2
    hypothesis: bool = False
    triggers: list[str] = []
    always: bool = False
    paths: list[str] = []
    guard: str = ""
    evidence: list[_Quote]


class _Findings(Struct):
    candidates: list[_Finding]


class _FindingsAndRecap(_Findings):
    recap: asking.Wanted


class Unchecked(Struct):
    """Its items are checked one by one, so that a bad one does not cost a whole paid answer."""

    candidates: list[object]


class _Reflected(Unchecked):
    recap: object = None

    def __post_init__(self) -> None:
        """If none will do, the session has not been read."""
        checked = list(map(_checked, self.candidates))
        if checked and all(isinstance(each, str) for each in checked):
            raise ValueError(checked[0])


class Rider(NamedTuple):
    """The request for a recap that goes with a session's last part."""

    through: int
    earlier: Recap | None


class Part(NamedTuple):
    """As much of a session as one question holds."""

    session: str
    path: str
    turns: int  # of the owner's, in the main thread
    question: Question
    lines: frozenset[int] = frozenset()  # of the events that it shows
    rider: Rider | None = None


@cache
def instructions() -> str:
    return files(__package__).joinpath("reflection.md").read_text("utf-8").strip()


def parts_of(
    sessions: Iterable[Session],
    chunk_tokens: int,
    answered: Iterable[str] = (),
    reviewed: Mapping[str, int] = {},
    recaps: Recaps | None = None,
) -> Iterator[Part]:
    """`answered` holds the marks of earlier questions, and `reviewed` the lines to start after.

    With `recaps`, each session's last part asks for one too.
    """
    ends: dict[str, set[int]] = defaultdict(set)
    for name, _, line in (mark.rpartition("@") for mark in answered):
        ends[name].update([int(line)] if line.isdecimal() else [])
    for session in sessions:
        # The owner also speaks in a sub-agent's thread, when refusing one of its calls.
        for n, thread in enumerate(session.threads):
            if any(turn.stands for turn in thread.only(Turn)):
                name = f"{session.id}+{n}"
                after = reviewed.get(session.id, 0) if thread.kind == "main" else 0
                parts = list(_parts(session.id, thread, name, chunk_tokens, ends[name], after))
                if parts and recaps and thread.kind == "main" and chunk_tokens >= _RECAPS_FROM:
                    # A part that a cap left for this run starts where it would have anyway.
                    uncut = _parts(session.id, thread, name, chunk_tokens, set(), after)
                    has_grown = ends[name] and parts[-1].lines not in (each.lines for each in uncut)
                    starts = min(parts[-1].lines)
                    sent = max((n for n in ends[name] if has_grown and n < starts), default=after)
                    parts[-1] = _with_rider(parts[-1], session, sent, chunk_tokens, recaps)
                yield from parts


def from_memory(session: Session, nonce: str) -> Part:
    """The agent that is running us has its own session in context already."""
    material = as_material({"note": _FROM_MEMORY, "nonce": nonce})
    question = Question(instructions(), material, schema_of(_Findings), (session.id,))
    return Part(session.id, session.main.path, len(session.owner_turns), question)


def reflect_with(
    consultant: Consultant,
    parts: Sequence[Part],
    take_recap: Callable[[str, object, Rider], None] = lambda *_: None,
) -> tuple[list[Draft], list[Part]]:
    """The drafts, and the parts that went unread."""
    questions = [part.question for part in parts]
    # An answer from an earlier run may be about less of the session than there is now.
    is_fresh = [part.rider and not consultant.answers.to(part.question) for part in parts]
    answers = consultant.ask("reflect", questions, _Reflected, _SHARE_OF_THE_CAPS)
    for part, answer, fresh in zip(parts, answers, is_fresh, strict=True):
        if part.rider and answer and fresh:
            take_recap(part.session, answer.recap, part.rider)
    drafts = [
        _draft(finding, rank, part.path, consultant)
        for part, answer in zip(parts, answers, strict=True)
        for rank, finding in enumerate(_usable(answer.candidates if answer else (), consultant))
    ]
    return drafts, [part for part, answer in zip(parts, answers, strict=True) if answer is None]


def _parts(
    session: str, thread: Thread, name: str, chunk_tokens: int, ends: set[int], after: int
) -> Iterator[Part]:
    rows = list(rows_of(thread.events))
    before = [row for row in rows if row.event_line <= after]
    for chunk in chunks_of(rows[len(before) :], chunk_tokens * BYTES_PER_TOKEN, ends):
        if any(row.speaker != "agent" for row in chunk):
            material = as_material(*_earlier(before), *(row.shown() for row in chunk))
            mark = f"{name}@{chunk[-1].event_line}"
            question = Question(instructions(), material, schema_of(_Findings), (session,), mark)
            turns = sum(row.speaker == "owner" and thread.kind == "main" for row in chunk)
            lines = frozenset(row.event_line for row in chunk)
            yield Part(session, thread.path, turns, question, lines)
        before += chunk


def _with_rider(part: Part, session: Session, after: int, tokens: int, recaps: Recaps) -> Part:
    """Under the same key, so that the lessons are not paid for again as the session grows."""
    # What an earlier sweep read is not sent again, so its recap must stand for it.
    earlier, events = standing_recap(session, recaps) if after else None, session.main.events
    read_to = last_work(event for event in events if event.line <= after)
    if read_to > (earlier.through if earlier else 0) or (earlier and not earlier.is_outgrown):
        return part
    asked = part.question
    outline = asking.recap_material(session, tokens, part.lines, earlier)  # a third of a part
    question = asked._replace(
        instructions=f"{asked.instructions}\n\n{asking.RIDER}\n\n{asking.instructions()}",
        material=f"{asked.material}\n{outline}",
        schema=schema_of(_FindingsAndRecap),
        key=key_of(asked),
    )
    return part._replace(question=question, rider=Rider(last_work(events), earlier))


def _earlier(before: Sequence[Row]) -> list[object]:
    """What was first asked for, and what has just been said."""
    opening = next((row for row in before if row.speaker == "owner" and " " in row.text), None)
    rows = dict.fromkeys(filter(None, (opening, *before[-_EARLIER_ROWS:])))
    return [{"earlier": [row.shown(_EARLIER_TEXT) for row in rows]}] if rows else []


def _usable(candidates: Iterable[object], consultant: Consultant) -> Iterator[_Finding]:
    for each in map(_checked, candidates):
        if isinstance(each, str):
            consultant.note(f"gave a candidate that was left out: {each}")
        else:
            yield each


def _checked(candidate: object) -> _Finding | str:
    if isinstance(candidate, dict):
        # A hint of the wrong shape must not cost the finding.
        candidate = {
            key: value
            for key, value in candidate.items()
            if value is not None and (key not in _HINTS or _is_a(value, _HINTS[key]))
        }
    try:
        finding = msgspec.convert(candidate, _Finding, strict=False)
    except msgspec.ValidationError as error:
        return shorten(reason_of(error), 100)
    return finding if re.search(r"\w", finding.claim) else "its claim has no words"


def _is_a(value: object, shape: object) -> bool:
    try:
        msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError:
        return False
    return True


def _draft(finding: _Finding, rank: int, path: str, consultant: Consultant) -> Draft:
    return Draft(
        kind=finding.kind,
        claim=shorten(finding.claim, 600),
        title=finding.title,
        rationale=shorten(finding.rationale, 400),
        applies=shorten(finding.applies, 200),
        citations=tuple(
            Citation(path=path, line=each.line, quote=each.quote, line_is_a_guess=True)
            for each in finding.evidence
        ),
        origin=consultant.name,
        score=0.6 + 0.1 * min(3, max(1, finding.importance)) - 0.01 * min(rank, 9),
        why=f"found by {consultant.called}, and its quote checks out",
        hypothesis=finding.hypothesis,
        delivery=hints_from(
            finding.triggers,
            [finding.guard],
            finding.paths,
            finding.always,
            skip=lambda why: consultant.note(f"gave a hint on delivery that was left out: {why}"),
        ),
    )
