"""Putting the leading candidates to a model, and giving its opinions their effect."""

from collections.abc import Sequence

from msgspec.structs import replace

from reflect_build.llm.consultant import Consultant
from reflect_build.records.cards import Sessions
from reflect_build.records.findings import Candidate, Critique
from reflect_build.sweep.gate.admission import Gate
from reflect_build.sweep.gate.critic import events_around
from reflect_build.sweep.gate.dedup import MOST_HITS, Prober
from reflect_build.sweep.gate.merge import merged_into
from reflect_build.sweep.gate.opinions import PASSAGES_SHOWN, Case, Opinion, opinions_on
from reflect_build.sweep.gate.rank import by_importance
from reflect_build.sweep.gate.route import HANDOFF

_ASKED_PER_PLACE = 3  # since some turn out to be recorded, repeats or wrong


class Judge:
    def __init__(
        self, consultant: Consultant, gate: Gate, prober: Prober, sessions: Sessions
    ) -> None:
        self._consultant = consultant
        self._gate = gate
        self._prober = prober
        self._sessions = sessions
        self.critiques: dict[str, Critique] = {}  # by candidate, for the critic
        self._unchecked = 0

    @property
    def name(self) -> str:
        missed = f" (unavailable for {self._unchecked})" if self._unchecked else ""
        return self._consultant.name + missed

    def judged(self, candidates: Sequence[Candidate], cap: int | None) -> list[Candidate]:
        """Only as many are asked about as it takes to fill the cap."""
        waiting = [c for c in by_importance(candidates) if _is_open_to_opinion(c)]
        done = [c for c in candidates if not _is_open_to_opinion(c)]
        standing = 0
        while waiting and (cap is None or standing < cap):
            size = _ASKED_PER_PLACE * cap if cap else len(waiting)
            batch, waiting = self._judged(waiting[:size]), waiting[size:]
            standing += sum(map(self._stands, batch))
            done += batch
        if self._unchecked and (limit := self._consultant.cap):
            self._consultant.note(f"did not check what was found, which would pass {limit}.")
        return done + waiting

    def _stands(self, candidate: Candidate) -> bool:
        critique = self.critiques.get(candidate.id)
        return candidate.status == "proposed" and not (critique and critique.verdict == "refuted")

    def _judged(self, batch: Sequence[Candidate]) -> list[Candidate]:
        cases = [
            Case(c, self._prober.closest(c, PASSAGES_SHOWN), events_around(c, self._sessions))
            for c in batch
        ]
        opinions = opinions_on(cases, self._consultant)
        self._unchecked += sum(not opinions.get(candidate.id) for candidate in batch)
        results: dict[str, Candidate] = {}
        for candidate in batch:
            name = candidate.id
            if opinion := opinions.get(name):
                candidate = self._with_verdict(candidate, opinion)
                self.critiques[candidate.id] = opinion.critique
                host = results.get(opinion.repeats or "")
                if opinion.repeats and host and self._stands(host) and self._stands(candidate):
                    results[opinion.repeats], candidate = merged_into(host, candidate)
            elif name not in opinions and self._consultant.answered:
                self.critiques[name] = Critique("arguable", "the second round did not reach it")
            results[name] = candidate
        return list(results.values())

    def _with_verdict(self, candidate: Candidate, opinion: Opinion) -> Candidate:
        dedup, decisive = candidate.dedup, opinion.decisive
        if dedup is None or opinion.verdict is None:
            return candidate
        # What the words prove stands, and so does a search that failed its controls.
        is_proven = dedup.verdict in ("conflict", "recurred") and dedup.is_certain
        if is_proven or (dedup.verdict == "unresolved" and not dedup.hits):
            return candidate
        others = (hit for hit in dedup.hits if not decisive or hit.page != decisive.page)
        hits = tuple(filter(None, (decisive, *others)))[:MOST_HITS]
        is_recorded = decisive and opinion.verdict == "recorded"
        since = self._prober.recurred_since(candidate, hits[0]) if is_recorded else None
        return self._gate.reassessed(
            candidate,
            replace(
                dedup,
                verdict="recurred" if since else opinion.verdict,
                hits=hits,
                since=since,
                is_certain=True,
                judged_by=self._consultant.name,
            ),
        )


def _is_open_to_opinion(candidate: Candidate) -> bool:
    """Tables, steps and verdicts that come from records are nobody's reading of a conversation."""
    is_known = candidate.dedup and candidate.dedup.is_known
    is_computed = is_known or candidate.table or candidate.convention or candidate.origin == HANDOFF
    return candidate.status == "proposed" and not is_computed
