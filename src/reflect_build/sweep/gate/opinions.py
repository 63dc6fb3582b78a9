"""The second round: a model merges, looks for and criticises the candidates, in a batch."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from reflect_build.llm.chat import BYTES_PER_TOKEN, Question, as_material, schema_of
from reflect_build.llm.consultant import Consultant
from reflect_build.records.findings import Candidate, Critique, Hit, Verdict
from reflect_build.records.session import Event
from reflect_build.sweep.reflectors.excerpts import rows_of
from reflect_build.sweep.reflectors.reflection import Unchecked
from reflect_build.text.plain import clip, shorten
from reflect_build.text.redact import redact

PASSAGES_SHOWN = 5
_QUOTES_SHOWN = 3
_LONGEST_TEXT = 600
_NOT_ASSERTED = {"caution": "Its page strikes it out, only quotes it, or lists it as forbidden."}
_VERDICTS: dict[str, Verdict] = {"same": "recorded", "contradicts": "conflict", "new": "new"}


class Case(NamedTuple):
    candidate: Candidate
    passages: Sequence[Hit]
    around: Sequence[Event]


class Opinion(NamedTuple):
    verdict: Verdict | None  # None: it could not tell
    decisive: Hit | None
    repeats: str | None  # another candidate's id
    critique: Critique


class _Reply(Struct):
    id: int
    relation: Literal["same", "contradicts", "new", "unsure"] = "unsure"
    passage: int | None = 0
    repeats: int | None = 0
    verdict: Literal["upheld", "arguable", "refuted"] = "upheld"
    objection: str | None = ""
    residue: str | None = ""


class _Replies(Struct):
    candidates: list[_Reply]


def opinions_on(cases: Sequence[Case], consultant: Consultant) -> dict[str, Opinion | None]:
    """By candidate. None: it was passed over. One whose request failed is missing."""
    most_bytes = consultant.limits.chunk_tokens * BYTES_PER_TOKEN
    batches = list(_batches(cases, most_bytes))
    questions = [_question(batch, most_bytes) for batch in batches]
    answers = consultant.ask("check findings", questions, Unchecked)
    found: dict[str, Opinion | None] = {}
    for batch, answer in zip(batches, answers, strict=True):
        found |= {case.candidate.id: None for case in batch if answer}
        for item in answer.candidates if answer else ():
            with contextlib.suppress(msgspec.ValidationError):  # it is then reported as unchecked
                reply = msgspec.convert(item, _Reply, strict=False)
                if 0 < reply.id <= len(batch):
                    found[batch[reply.id - 1].candidate.id] = _opinion(reply, batch)
    return found


@cache
def _instructions() -> str:
    return files(__package__).joinpath("opinions.md").read_text("utf-8").strip()


def _batches(cases: Sequence[Case], most_bytes: int) -> Iterator[list[Case]]:
    batch: list[Case] = []
    size = 0
    for case in cases:
        length = len(as_material(_shown(0, case, most_bytes)).encode())
        if batch and size + length > most_bytes:
            yield batch
            batch, size = [], 0
        batch.append(case)
        size += length
    if batch:
        yield batch


def _question(batch: Sequence[Case], most_bytes: int) -> Question:
    material = as_material(*(_shown(n, case, most_bytes) for n, case in enumerate(batch, 1)))
    sessions = {evidence.session for case in batch for evidence in case.candidate.evidence}
    return Question(_instructions(), material, schema_of(_Replies), tuple(sorted(sessions)))


def _shown(number: int, case: Case, most_bytes: int) -> dict[str, object]:
    longest = min(_LONGEST_TEXT, most_bytes // 100)  # so that a small batch still holds several
    quotes = case.candidate.evidence[:_QUOTES_SHOWN]
    return {
        "id": number,
        "note": case.candidate.claim,
        "evidence": [{"line": e.line, "speaker": e.speaker, "quote": e.quote} for e in quotes],
        "around": [row.shown(longest) for row in rows_of(case.around)],
        "passages": [
            {"passage": n, "text": clip(redact(hit.text), _LONGEST_TEXT)}
            | ({} if hit.asserts else _NOT_ASSERTED)
            for n, hit in enumerate(case.passages, 1)
        ],
    }


def _opinion(reply: _Reply, batch: Sequence[Case]) -> Opinion:
    passages = dict(enumerate(batch[reply.id - 1].passages, 1))
    earlier = dict(enumerate((case.candidate.id for case in batch[: reply.id - 1]), 1))
    decisive = None if reply.relation == "new" else passages.get(reply.passage or 0)
    objection = shorten(reply.objection or "", 240) or "no reason given"
    # A residue may be written to the wiki, and could repeat any passage of its batch.
    saw_private = any(hit.is_private for case in batch for hit in case.passages)
    residue = "" if saw_private else shorten(reply.residue or "", 600)
    return Opinion(
        # A verdict against a passage counts only if it names one that was shown.
        verdict=_VERDICTS.get(reply.relation) if decisive or reply.relation == "new" else None,
        decisive=decisive,
        repeats=earlier.get(reply.repeats or 0),
        critique=Critique(reply.verdict, objection, residue),
    )
