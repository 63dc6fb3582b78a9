"""Errors and corrections that come back from one session to another."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.outcomes.recurrence.corrections import key_terms, say_the_same
from reflect_build.outcomes.recurrence.errors import identity
from reflect_build.outcomes.recurrence.losses import Loss, summed
from reflect_build.outcomes.recurrence.marks import Mark, Marks
from reflect_build.text.plain import count_of, fingerprint
from reflect_build.text.words import overlap_of

MADE_AT = 2
CONTRADICTED_BELOW, CONTRADICTED_FROM = 0.30, 10
MARKER_SHARE = 0.75
LOOK_ALIKE_FROM = 0.5
MOST_COMPARED = 200
_EXPECTED = {
    "error": "the agent gets past it",
    "correction": "once in a session is enough",
}


class Occurrence(Struct, frozen=True):
    session: str
    path: str
    line: int
    quote: str
    started: datetime | None


class Pattern(Struct, frozen=True, kw_only=True):
    signature: str
    kind: Literal["error", "correction", "violation", "stored"]
    count: int
    sessions: int | None = None  # None: it does not come from sessions
    projects: int | None = None
    scopes: tuple[str, ...] = ()
    expected: str
    confirmed: int  # occurrences that went as expected
    corrected: int  # and that did not. The rest have no known outcome
    stored_status: str = ""
    markers: tuple[str, ...] = ()  # what sets apart those that did not go as expected
    confused_with: tuple[str, ...] = ()
    remedy: str = ""
    occurrences: tuple[Occurrence, ...] = ()  # newest first
    usd: float | None = None  # lost to all of them
    seconds: float | None = None
    is_noise: bool = False

    @property
    def id(self) -> str:
        return fingerprint(f"{self.kind} {self.signature}")

    @property
    def status(self) -> str:
        total = self.confirmed + self.corrected
        is_refuted = total >= CONTRADICTED_FROM and self.confirmed / total < CONTRADICTED_BELOW
        if is_refuted and self.stored_status != "retired":
            return "contradicted"
        return self.stored_status or "active"

    @property
    def spread(self) -> str:
        sessions = f" in {count_of(self.sessions, 'session')}" if self.sessions else ""
        projects = f" of {self.projects} projects" if (self.projects or 0) > 1 else ""
        return f"{count_of(self.count, 'time')}{sessions}{projects}"

    @property
    def toll(self) -> str:
        is_known = self.usd is not None or self.seconds is not None
        return self.spread + f", costing {Loss(self.usd, self.seconds)}" * is_known

    @property
    def record(self) -> str:
        if not (known := self.confirmed + self.corrected):
            return "No outcome is known"
        return f"Expected: {self.expected.rstrip('.')}, as in {self.confirmed} of {known}"


Seen = list[tuple[Marks, Mark]]


def occurrence(marks: Marks, mark: Mark, quote: str = "") -> Occurrence:
    return Occurrence(marks.session, mark.path, mark.line, quote or mark.quote, marks.started)


def patterns_in(sessions: Iterable[Marks]) -> list[Pattern]:
    """The dearest first and the noise last. Twice in one session is only a retry."""
    oldest_first = sorted(
        sessions, key=lambda m: (m.started.timestamp() if m.started else 0, m.session)
    )
    found = [_pattern("error", seen) for seen in _errors(oldest_first) if _recurs(seen)]
    found += (_pattern("correction", s) for s in _corrections(oldest_first) if _recurs(s))
    found.sort(key=lambda p: (-(p.sessions or 0), -p.count, p.signature))
    # Shares of each, since no rate turns the owner's minutes into dollars.
    usd, seconds = summed([Loss(p.usd, p.seconds) for p in found])
    found.sort(
        key=lambda p: (p.is_noise, -(p.usd or 0) / (usd or 1) - (p.seconds or 0) / (seconds or 1))
    )
    return [*_with_look_alikes(found[:MOST_COMPARED]), *found[MOST_COMPARED:]]


def _recurs(seen: Seen) -> bool:
    return len({marks.session for marks, _ in seen}) >= MADE_AT


def _errors(sessions: Sequence[Marks]) -> Iterable[Seen]:
    """A file that several sessions miss is the project's fault. Any other was a wrong guess."""
    failures = [(marks, mark) for marks in sessions for mark in marks.errors if mark.text]
    missed_in = defaultdict(set)
    for marks, mark in failures:
        missed_in[mark.missing, marks.project].add(marks.session)
    errors: dict[str, Seen] = defaultdict(list)
    for marks, mark in failures:
        if (name := mark.missing) and len(missed_in[name, marks.project]) >= MADE_AT:
            mark = replace(mark, text=name)
        elif name is not None:
            mark = replace(mark, is_noise=True)
        errors[identity(mark.text)].append((marks, mark))
    return errors.values()


def _corrections(sessions: Sequence[Marks]) -> Iterator[Seen]:
    """Each joins the first earlier one that says the same."""
    groups: list[tuple[frozenset[str], Seen]] = []
    by_term: dict[str, list[int]] = defaultdict(list)
    by_text: dict[str, Seen] = {}
    for marks, mark in ((each, said) for each in sessions for said in each.remarks):
        if mark.is_opening or not (terms := key_terms(mark.text)):
            continue
        if (seen := by_text.get(mark.text)) is None:
            near = Counter(index for term in terms for index in by_term[term][-MOST_COMPARED:])
            options = (groups[index] for index, _ in near.most_common(10))
            same = (s for t, s in options if say_the_same(mark.text, s[0][1].text, terms, t))
            seen = by_text[mark.text] = next(same, [])
        if not seen:
            for term in terms:
                by_term[term].append(len(groups))
            groups.append((terms, seen))
        if not seen or (seen[-1][1].path, seen[-1][1].line) != (mark.path, mark.line):
            seen.append((marks, mark))
    for _, seen in groups:
        last = {marks.session: mark for marks, mark in seen}
        yield [(m, replace(mark, got_past=last[m.session] is mark)) for m, mark in seen]


def _pattern(kind: Literal["error", "correction"], seen: Seen) -> Pattern:
    marks = [mark for _, mark in seen]
    usual, unusual = ([m for m in marks if m.got_past is went] for went in (True, False))
    remedy, times = next(iter(Counter(mark.remedy for mark in usual).most_common(1)), ("", 0))
    usd, seconds = summed([mark.loss for mark in marks if mark.loss])
    return Pattern(
        signature=marks[0].text,
        kind=kind,
        count=len(seen),
        sessions=len({each.session for each, _ in seen}),
        projects=len({each.project for each, _ in seen}),
        scopes=tuple(s for s, _ in Counter(mark.scope for mark in marks).most_common() if s),
        expected=_EXPECTED[kind],
        confirmed=len(usual),
        corrected=len(unusual),
        markers=_markers(unusual, usual),
        remedy=remedy if times >= 2 and 2 * times > len(usual) else "",
        occurrences=tuple(occurrence(*pair) for pair in reversed(seen)),
        usd=usd,
        seconds=seconds,
        is_noise=not _recurs([(each, mark) for each, mark in seen if not mark.is_noise]),
    )


def _markers(unusual: Sequence[Mark], usual: Sequence[Mark]) -> tuple[str, ...]:
    if min(len(usual), len(unusual)) < MADE_AT:
        return ()
    here, there = (Counter(t for mark in marks for t in mark.traits) for marks in (unusual, usual))
    return tuple(
        f"{trait}: {n} of {len(unusual)} that went otherwise,"
        f" against {there[trait]} of {len(usual)}"
        for trait, n in here.most_common()
        if n / len(unusual) >= MARKER_SHARE and there[trait] / len(usual) <= 1 - MARKER_SHARE
    )


def _with_look_alikes(patterns: Sequence[Pattern]) -> Iterator[Pattern]:
    terms = [key_terms(pattern.signature) - {"path", "n", "id", "url"} for pattern in patterns]
    for pattern, ours in zip(patterns, terms, strict=True):
        alike = (
            other.signature
            for other, theirs in zip(patterns, terms, strict=True)
            if other is not pattern and overlap_of(ours, theirs) >= LOOK_ALIKE_FROM
        )
        yield replace(pattern, confused_with=tuple(alike)[:3])
