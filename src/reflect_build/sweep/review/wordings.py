"""The owner's wordings, kept out of git so that a later sweep can use them."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from reflect_build.records.findings import Candidate, Plan
from reflect_build.records.problems import ReflectError
from reflect_build.records.stored import DamagedError, decode_stored
from reflect_build.sessions.redaction.stored import redacted_again
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import private_folder, replace_file
from reflect_build.system.set_aside import redact_set_aside
from reflect_build.text.compare import differ_in_substance
from reflect_build.text.redact import redact
from reflect_build.text.words import overlap
from reflect_build.wiki.writing.writer import read_if_present

FORMAT = 1
ALIKE_FROM = 0.4
SAME_QUOTE_FROM = 0.8


class Wording(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    id: str
    claim: str
    proposed_as: str
    origin: str = ""  # empty if unknown
    as_page: bool = False
    quotes: tuple[tuple[str, int, str], ...]  # each with its session and line
    others: tuple[str, ...] = ()  # the ids of the items beside it, which are not this one

    @classmethod
    def of(cls, item: Candidate, plan: Plan) -> "Wording":
        return cls(
            id=item.id,
            claim=item.claim,
            proposed_as=item.reworded_from or item.claim,
            origin=item.origin,
            as_page=item.as_page,
            quotes=tuple((e.session, e.line, e.quote) for e in item.evidence),
            others=tuple(
                c.id for c in plan.numbered.values() if c.id not in (item.id, *item.twins)
            ),
        )

    def item_among(self, candidates: Sequence[Candidate]) -> Candidate | None:
        """By its id or, as another reflector words it otherwise, by the remark that it cites."""
        same = (c for c in candidates if c.id == self.id)
        alike = (c for c in candidates if c.id not in self.others and self._is_alike(c))
        return next(same, None) or max(alike, key=self._likeness, default=None)

    def _likeness(self, candidate: Candidate) -> float:
        return max(overlap(candidate.claim, claim) for claim in (self.claim, self.proposed_as))

    def _is_alike(self, candidate: Candidate) -> bool:
        # One reflector may draw several claims from one quote, so there the claims must agree.
        is_anothers = self.origin not in ("", candidate.origin)
        is_of_the_remark = any(
            self._likeness(candidate) >= ALIKE_FROM
            or (is_anothers and overlap(quote, e.quote) >= SAME_QUOTE_FROM)
            for session, line, quote in self.quotes
            for e in candidate.evidence
            if (e.session, e.line) == (session, line)
        )
        return is_of_the_remark and not differ_in_substance(candidate.claim, self.proposed_as)


def keep_wording(settings: Settings, wording: Wording, *, replacing: bool = True) -> None:
    private_folder(settings.state)
    _folder(settings).mkdir(exist_ok=True)
    file = _folder(settings) / f"{wording.id}.json"
    if replacing or not file.exists():
        replace_file(file, msgspec.json.encode(wording), durable=True)


def kept_wordings(settings: Settings) -> Iterator[Wording | ReflectError]:
    for file in sorted(_folder(settings).glob("*.json")):
        try:
            yield _redacted(_read(file))
        except DamagedError as error:
            yield ReflectError(f"this wording {error}", "Reword it again, or delete this.", file)
        except ReflectError as error:
            yield error


def forget_wordings(settings: Settings, sessions: Collection[str]) -> None:
    """One that cannot be read may quote anything, so it goes too."""
    for file in _folder(settings).glob("*"):
        wording = _readable(file)
        if wording is None or any(session in sessions for session, _, _ in wording.quotes):
            file.unlink()


def sessions_worded(settings: Settings) -> set[str]:
    wordings = filter(None, map(_readable, _folder(settings).glob("*")))
    return {session for wording in wordings for session, _, _ in wording.quotes}


def redact_wordings(settings: Settings) -> None:
    for file in _folder(settings).glob("*"):
        if (wording := _readable(file)) is None:
            redact_set_aside(file)
        elif (clean := _redacted(wording)) != wording:
            replace_file(file, msgspec.json.encode(clean), durable=True)


def _redacted(wording: Wording) -> Wording:
    quotes = tuple((session, line, redact(quote)) for session, line, quote in wording.quotes)
    return replace(redacted_again(wording), quotes=quotes)


def _read(file: Path) -> Wording:
    wording: Wording = decode_stored(read_if_present(file) or b"", Wording, FORMAT, file)
    return wording


def _readable(file: Path) -> Wording | None:
    try:
        return _read(file)
    except (DamagedError, ReflectError):
        return None


def _folder(settings: Settings) -> Path:
    return settings.state / "wordings"
