"""A second pass that tries to refute each proposal. It filters; it never approves."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from reflect_build.llm.embedder import Embedder
from reflect_build.records.cards import Sessions
from reflect_build.records.findings import (
    OUTCOME,
    RECURRENCE,
    RESIDUE,
    USAGE,
    Candidate,
    Citation,
    Critique,
    Draft,
    Evidence,
)
from reflect_build.records.session import Call, Compaction, Event, Turn
from reflect_build.sessions.library import Library
from reflect_build.sweep.gate.admission import Gate
from reflect_build.sweep.gate.dedup import Prober
from reflect_build.sweep.gate.rank import by_importance
from reflect_build.sweep.gate.route import HANDOFF
from reflect_build.sweep.gate.verify import Verifier
from reflect_build.text.claims import claim_from
from reflect_build.text.compare import relation, values_in
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import fingerprint, one_line
from reflect_build.text.polarity import disagree
from reflect_build.text.words import overlap, sentences_in

UPHELD = Critique("upheld")
# These are worked out from records, and are nobody's reading of a conversation.
_COMPUTED = (HANDOFF, USAGE, OUTCOME, RECURRENCE)
EVENTS_AROUND = 6
TURNS_TO_TAKE_BACK = 200
BORNE_OUT_FROM = 0.2
_TAKEN_BACK = regex(
    r"(?i)^\W*(?:(?:actually|no|oh|sorry|wait|hm+)\W+)*"
    r"(?:never ?mind(?: that)?|(?:scratch|forget|ignore|disregard) (?:that|what i \w+)"
    r"|i take that back|i was wrong)\s*(?:[,.;!—-]|$)"
)
_PASSING = regex(r"(?i)\b(?:for now|this time|just this once|for today|temporarily)\b")


class Critic:
    """Given a verifier and a prober of its own, so that it reads the disk afresh."""

    def __init__(
        self,
        library: Library,
        verifier: Verifier,
        prober: Prober,
        embedder: Embedder,
        theirs: Mapping[str, Critique],
    ) -> None:
        """`theirs` holds a model's critiques, by candidate."""
        self._sessions = library.sessions
        self._verifier = verifier
        self._prober = prober
        self._embedder = embedder
        self._theirs = theirs

    def review(self, candidates: Sequence[Candidate], gate: Gate) -> list[Candidate]:
        waiting, done = by_importance(candidates), []
        known = {candidate.id for candidate in candidates}
        self._verifier.expect(next(_citations(c)) for c in waiting if c.status == "proposed")
        while waiting:
            candidate = waiting.pop(0)
            if candidate.status == "proposed" and candidate.origin not in _COMPUTED:
                critique = self._critique(candidate)
                residue = critique.residue if critique.verdict == "refuted" else ""
                if residue and fingerprint(residue) not in known and candidate.origin != RESIDUE:
                    known.add(fingerprint(residue))
                    waiting = gate.admit([_residue(candidate, residue)]) + waiting
                candidate = _with_critique(candidate, critique)
            done.append(candidate)
        return done

    def _critique(self, candidate: Candidate) -> Critique:
        checks: tuple[Callable[[Candidate], Critique | None], ...] = (
            self._evidence_gone,
            self._taken_back,
            self._contradicts_its_quote,
            self._recorded_after_all,
        )
        theirs = self._theirs.get(candidate.id)
        # These only guess from the words, where a model has read the conversation.
        checks += () if theirs else (self._not_borne_out, self._only_for_now)
        own = next(filter(None, (check(candidate) for check in checks)), UPHELD)
        return theirs if theirs and own.verdict != "refuted" and theirs.verdict != "upheld" else own

    def _evidence_gone(self, candidate: Candidate) -> Critique | None:
        found = self._verifier.check(next(_citations(candidate)))
        return (
            Critique("refuted", f"on a second reading, {found}") if isinstance(found, str) else None
        )

    def _taken_back(self, candidate: Candidate) -> Critique | None:
        first = candidate.evidence[0]
        last_said = max(e.line for e in candidate.evidence if e.path == first.path)
        events = _events(first, self._sessions)
        later = [
            e for e in events if isinstance(e, Turn) and e.line > last_said and not e.taken_back
        ]
        for turn in later[:TURNS_TO_TAKE_BACK]:
            is_next = (
                turn is later[0] and first.speaker == "owner" and _TAKEN_BACK.match(turn.words)
            )
            said = (claim_from(sentence) for sentence in sentences_in(turn.words[:2_000]))
            if is_next or any(relation(candidate.claim, text) == "opposite" for text in said):
                return Critique("refuted", f"you took it back on line {turn.line}")
        return None

    def _contradicts_its_quote(self, candidate: Candidate) -> Critique | None:
        """Read in its whole sentence, since a quote can start just after "never"."""
        first = candidate.evidence[0]
        line = (
            _text(event)
            for event in events_around(candidate, self._sessions)
            if event.line == first.line
        )
        sentences = (one_line(s) for text in line for s in sentences_in(text))
        whole = next((s for s in sentences if first.quote in s and len(s) < 300), first.quote)
        said = claim_from(whole)
        if relation(candidate.claim, said) == "opposite":
            return Critique("refuted", "its own quote says otherwise", residue=said)
        if (
            whole != first.quote
            and disagree(candidate.claim, whole)
            and not disagree(candidate.claim, first.quote)
        ):
            return Critique("arguable", f"the whole sentence is “{whole}”")
        return None

    def _recorded_after_all(self, candidate: Candidate) -> Critique | None:
        """Sentence by sentence, since half of a claim may be there, or all of it by now."""
        if candidate.dedup and candidate.dedup.verdict == "recurred":
            return None
        sentences = sentences_in(candidate.claim)
        probes = {s: self._prober.probe(replace(candidate, id="", claim=s)) for s in sentences}
        known = [dedup for dedup in probes.values() if dedup.verdict in ("recorded", "recurred")]
        if not known:
            return None
        rest = " ".join(sentence for sentence, dedup in probes.items() if dedup not in known)
        place = f"{known[0].hits[0].page}:{known[0].hits[0].line}"
        return Critique("refuted", f"{place} already says {'part of ' * bool(rest)}it", rest)

    def _not_borne_out(self, candidate: Candidate) -> Critique | None:
        quotes = " ".join(evidence.quote for evidence in candidate.evidence)
        context = (
            f"{quotes} {' '.join(map(_text, events_around(candidate, self._sessions)))}".replace(
                ",", ""
            )
        )
        figures = (value for value in sorted(values_in(candidate.claim)) if value[0].isdigit())
        if figure := next((value for value in figures if not _mentions(context, value)), None):
            return Critique("arguable", f"the figure {figure} is not in or near its evidence")
        if overlap(candidate.claim, quotes) or candidate.evidence[0].quote in candidate.claim:
            return None
        if (
            self._embedder.available
            and self._embedder.similarity(candidate.claim, quotes) >= BORNE_OUT_FROM
        ):
            return None
        return Critique("arguable", "its quote does not mention what it claims")

    def _only_for_now(self, candidate: Candidate) -> Critique | None:
        passing = _PASSING.search(candidate.evidence[0].quote)
        return Critique("arguable", f"it was said to hold “{passing[0]}”") if passing else None


def events_around(candidate: Candidate, sessions: Sessions) -> Sequence[Event]:
    first = candidate.evidence[0]
    events = _events(first, sessions)
    index = sum(event.line < first.line for event in events)
    return events[max(0, index - EVENTS_AROUND) : index + EVENTS_AROUND]


def _events(evidence: Evidence, sessions: Sessions) -> Sequence[Event]:
    card = sessions.by_id.get(evidence.session)
    threads = sessions.open(card).threads if card else ()
    return next((thread.events for thread in threads if thread.path == evidence.path), ())


def _with_critique(candidate: Candidate, critique: Critique) -> Candidate:
    if critique.verdict == "upheld":
        return candidate
    candidate = replace(candidate, objection=critique.objection)
    if critique.verdict == "refuted":
        return replace(
            candidate, status="seen", advice=None, reason=f"refuted: {critique.objection}"
        )
    advice = "strike" if candidate.advice == "strike" else "defer"
    return replace(candidate, advice=advice, reason=f"the critic objects: {critique.objection}")


def _residue(candidate: Candidate, claim: str) -> Draft:
    return Draft(
        kind=candidate.kind,
        claim=claim,
        citations=tuple(_citations(candidate)),
        origin=RESIDUE,
        score=candidate.score * 0.95,
        why="the part of a refuted candidate that stands",
        applies=candidate.applies,
        defect=candidate.defect,
        hypothesis=candidate.hypothesis,
    )


def _citations(candidate: Candidate) -> Iterator[Citation]:
    return (Citation(path=e.path, line=e.line, quote=e.quote) for e in candidate.evidence)


def _text(event: Event) -> str:
    if isinstance(event, Call):
        return f"{event.target} {event.result.text if event.result else ''}"
    return "" if isinstance(event, Compaction) else event.text


def _mentions(context: str, figure: str) -> bool:
    return figure in context or re.sub("000$", "k", figure) in context.lower()
