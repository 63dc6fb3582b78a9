"""Checking that a quote was really said, by whom, and where."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from msgspec.structs import replace

from reflect_build.accounts.pastes import is_pasted
from reflect_build.agents.jsonl import strings_in
from reflect_build.outcomes.recurrence.marks import marks_of
from reflect_build.outcomes.recurrence.noise import is_noise
from reflect_build.outcomes.recurrence.signatures import signature_at
from reflect_build.records.cards import Card, Sessions
from reflect_build.records.findings import Citation, Evidence, Holder, Speaker
from reflect_build.records.hypotheses import Hypothesis
from reflect_build.records.runs import Run
from reflect_build.records.session import Call, Event, Notice, Reply, Session, Thread, Turn
from reflect_build.sessions.library import Library
from reflect_build.sessions.lines import text_of_lines
from reflect_build.sweep.gate.setting import setting_of
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import clipped_parts, one_line, shorten
from reflect_build.text.redact import redact
from reflect_build.wiki.page import Page
from reflect_build.wiki.passages import passages_of

QUOTE_LIMIT = 400
SHORT_QUOTE = 12
# An agent that passes us an invented quote puts it in its own transcript by doing so.
_OUR_OWN_RUN = regex(r'\breflect[-_]build (?:sweep|reflect|apply|show|why|--)|"claim\\?"\s*:')


_HOLDERS: dict[type, Holder] = {Session: "session", Run: "run", Hypothesis: "hypothesis"}


class _Spoken(NamedTuple):
    """Text on one line, from one speaker."""

    path: str
    line: int
    speaker: Speaker
    texts: Sequence[str]
    at: datetime | None
    holder: Session | Run | Hypothesis
    event: Event | None = None


class _About(NamedTuple):
    """What holds a quote."""

    started: datetime | None
    pages_read: tuple[str, ...]


class Verifier:
    def __init__(
        self,
        swept: Sessions,
        library: Library,
        wiki_name: str = "wiki",
        hypotheses: Sequence[Hypothesis] = (),
    ) -> None:
        self._hypotheses = hypotheses
        self._known: dict[str, _About] = {}
        self._wiki_page = re.compile(rf"(?:^|[/\s'\"]){re.escape(wiki_name)}/([^\n'\"]+?\.md)")
        self._swept = swept
        self._cited: dict[str | None, tuple[Sessions, Sessions]] = {}
        self._library = library
        self._lines: dict[str, dict[int, list[str]] | None] = {}

    def _lines_on_disk(self, path: str, wanted: Iterable[int]) -> dict[int, list[str]] | None:
        """The source's own text for these lines, or None if the file has gone."""
        known = self._lines.setdefault(path, {})
        if known is not None and (missing := set(wanted) - known.keys()):
            found = text_of_lines(Path(path), missing)
            known = self._lines[path] = None if found is None else known | found
        return known

    def expect(self, citations: Iterable[Citation]) -> None:
        """Fetch their lines in one pass over each file, which may be a gigabyte long."""
        wanted = defaultdict(set)
        for citation in citations:
            if citation.path and citation.line:
                wanted[citation.path].add(citation.line)
        for path in wanted.keys() & {path for card in self._swept.cards for path in card.paths}:
            self._lines_on_disk(path, wanted[path])

    def check(self, citation: Citation) -> Evidence | str:
        """The evidence, or the reason why the citation is none."""
        found = self._check(citation)
        if isinstance(found, Evidence):
            return found
        whole = self._library.sessions.where(lambda card: card.id in self._swept.by_id)
        if whole.cards != self._swept.cards:
            beyond = Verifier(whole, self._library)._check(citation)
            if isinstance(beyond, Evidence):
                return (
                    f"line {beyond.line} is outside the visible span;"
                    " --full reads compacted-out turns"
                )
        return found

    def _check(self, citation: Citation) -> Evidence | str:
        quote = one_line(redact(citation.quote or "")).strip("… ")
        # An accent may be one character in the quote and two in the transcript.
        forms = dict.fromkeys((quote, normalize("NFC", quote), normalize("NFD", quote)))
        if not quote and citation.line is None:
            return "it gives neither a line nor a quote"
        if not quote and not citation.path and len(self._swept) != 1:
            return f"line {citation.line} alone is ambiguous: give a quote, a path or --session"
        places = [
            s for s in self._spoken(citation.path, citation.line) if citation.line in (None, s.line)
        ]
        if citation.line_is_a_guess and quote:
            places += (
                spoken for spoken in self._spoken(citation.path) if spoken.line != citation.line
            )
        if not places:
            where = "" if citation.line is None else f" on line {citation.line}"
            return f"no event was read{where} in {citation.path or 'the swept sessions'}"
        # The owner first: the agent and its tools often repeat what the owner said.
        for spoken in sorted(places, key=lambda spoken: spoken.speaker != "owner"):
            tries = (self._quote_in(spoken, q, is_cited=citation.line is not None) for q in forms)
            if found := next(filter(None, tries), None):
                return _evidence(spoken, found, self._about(spoken), _signature(spoken, found))
        where = "in the swept sessions" if citation.line is None else f"on line {citation.line}"
        return f"the quote “{shorten(quote, 60)}” is not {where}"

    def _about(self, spoken: _Spoken) -> _About:
        session = spoken.holder
        if not isinstance(session, Session):
            return _About(spoken.at, ())
        if session.id not in self._known:
            self._known[session.id] = _About(session.started, self._pages_read(session))
        return self._known[session.id]

    def _pages_read(self, session: Session) -> tuple[str, ...]:
        calls = session.main.only(Call)
        targets = (c.target.replace("\\", "/") for c in calls if c.action in ("read", "shell"))
        return tuple(
            dict.fromkeys(page for target in targets for page in self._wiki_page.findall(target))
        )

    def _quote_in(self, spoken: _Spoken, quote: str, *, is_cited: bool) -> str | None:
        parts = [part for text in spoken.texts for part in clipped_parts(text)]
        was_clipped = len(parts) > len(spoken.texts)
        if not quote:
            options = [one_line(text) for text in (*parts, *"\n".join(parts).split("\n"))]
        elif _holds(parts, quote) or (was_clipped and (is_cited or spoken.speaker == "owner")):
            options = [quote]
        else:
            return None
        # A hypothesis was read from its file by this very run, and never from a digest.
        is_fresh = isinstance(spoken.holder, Hypothesis)
        on_disk = None if is_fresh else self._lines_on_disk(spoken.path, [spoken.line])
        source = parts if on_disk is None else on_disk.get(spoken.line, [])
        return next((option for option in options if option and _holds(source, option)), None)

    def _spoken(self, path: str | None, line: int | None = None) -> Iterator[_Spoken]:
        """Only files that were read can be cited: a citation never opens one of its own."""
        if path not in self._cited:
            self._cited[path] = self._sessions_with(path)
        for session in chain(*self._cited[path]):
            for thread in session.threads:
                if not path or _same_file(path, thread.path):
                    yield from _spoken_in(thread, session, line)
        if path:
            yield from self._logged(path)

    def _sessions_with(self, path: str | None) -> tuple[Sessions, Sessions]:
        """Those that were swept, and the others."""
        name = Path(path or "").name

        def is_cited(card: Card) -> bool:
            return not path or any(each.endswith(name) for each in card.paths)

        others = self._library.sessions.where(
            lambda card: path and card.id not in self._swept.by_id and is_cited(card)
        )
        return self._swept.where(is_cited), others

    def _has_guidance_in(self, path: str) -> Callable[[Card], bool]:
        guidance = self._library.guidance
        logs = {fired.path for events in guidance.values() for fired in events}
        is_a_log = any(_same_file(path, log) for log in logs)
        return lambda card: is_a_log and card.id in guidance

    def _logged(self, path: str) -> Iterator[_Spoken]:
        for each in self._hypotheses:
            if _same_file(path, each.path):
                speaker: Speaker = "owner" if each.page else "log"
                texts = [each.detail, each.claim, each.lesson, each.rationale]
                yield _Spoken(each.path, each.line, speaker, texts, each.settled, each)
        for session in self._library.sessions.where(self._has_guidance_in(path)):
            for fired in self._library.guidance[session.id]:
                if _same_file(path, fired.path):
                    texts = [fired.way, fired.matched_span or "", fired.trigger]
                    yield _Spoken(fired.path, fired.line, "log", texts, fired.at, session)
        for run in self._library.runs:
            if _same_file(path, run.path):
                for event in run.events:
                    texts = sorted(strings_in(event.fields), key=len, reverse=True)
                    yield _Spoken(run.path, event.line, "log", texts, event.at, run)


def rule_as_evidence(citation: Citation) -> Evidence | str:
    """A rule that should go is its own evidence. Only our own code cites one."""
    file, quote = Path(citation.path or ""), citation.quote or ""
    passages = passages_of(Page(file, file.name, []), redact)
    if not any((each.line, each.text) == (citation.line, quote) for each in passages):
        return f"the quote “{shorten(quote, 60)}” is not on line {citation.line} of {file.name}"
    return Evidence(
        session=file.name,
        holder="rule",
        path=str(file),
        line=citation.line or 1,
        speaker="owner",
        quote=shorten(quote, QUOTE_LIMIT),
    )


def _spoken_in(thread: Thread, session: Session, line: int | None) -> Iterator[_Spoken]:
    for event in thread.events if line is None else _on_line(thread, line):
        speaker: Speaker = "tool"
        texts: list[str] = []
        if isinstance(event, Turn) and not event.taken_back:
            speaker, texts = (
                ("tool" if event.kind == "headless" else "owner"),
                [event.words or event.text.lstrip("/")],
            )
        elif isinstance(event, Reply):
            speaker, texts = "agent", [event.text]
        elif isinstance(event, Notice):
            is_agents = event.kind in ("brief", "recap", "summary")
            speaker, texts = ("agent" if is_agents else "tool"), [event.text]
        elif isinstance(event, Call):
            if _OUR_OWN_RUN.search(" ".join((event.target, *event.arguments.values()))):
                continue
            speaker, texts = "agent", [event.target, *event.arguments.values()]
            if result := event.result:
                yield _Spoken(
                    thread.path, result.line, "tool", [result.text], result.at, session, event
                )
        yield _Spoken(thread.path, event.line, speaker, texts, event.at, session, event)


def _on_line(thread: Thread, line: int) -> list[Event]:
    return [
        event
        for event in thread.up_to(line)
        if event.line == line
        or (isinstance(event, Call) and event.result and event.result.line == line)
    ]


def _signature(spoken: _Spoken, quote: str) -> str:
    session = spoken.holder
    if not isinstance(session, Session) or spoken.speaker == "agent":
        return ""
    threads = []
    for thread in session.threads:
        if thread.path == spoken.path and (events := _on_line(thread, spoken.line)):
            # A hook's error takes its scope from the first call of the tool that it watches.
            calls = thread.only(Call) if isinstance(spoken.event, Notice) else []
            firsts = {call.tool: call for call in reversed(calls)}.values()
            threads.append(replace(thread, events=(*firsts, *events), requests=()))
    marks = marks_of(replace(session, threads=tuple(threads)))
    place = (spoken.path, spoken.line)
    return str(signature_at(marks, place, quote, spoken.speaker == "owner") or "")


def _same_file(cited: str, actual: str) -> bool:
    if cited in (actual, Path(actual).name):
        return True
    return Path(cited).name == Path(actual).name and str(Path(cited).resolve()) == actual


def _holds(texts: Iterable[str], quote: str) -> bool:
    """A short quote must be whole words, or a single letter would verify anything."""
    if len(quote) >= SHORT_QUOTE:
        return any(quote in one_line(text) for text in texts)
    whole_words = re.compile(rf"(?<![A-Za-z0-9]){re.escape(quote)}(?![A-Za-z0-9])")
    return any(whole_words.search(one_line(text)) for text in texts)


def _evidence(spoken: _Spoken, quote: str, about: _About, signature: str) -> Evidence:
    turn = spoken.event if isinstance(spoken.event, Turn) else None
    pasted = turn is not None and spoken.speaker == "owner" and is_pasted(quote, turn.words)
    return Evidence(
        session=spoken.holder.id,
        path=spoken.path,
        line=spoken.line,
        speaker=spoken.speaker,
        quote=shorten(quote, QUOTE_LIMIT),
        session_started=about.started,
        heuristic=pasted or (turn is not None and turn.heuristic),
        is_pasted=pasted,
        is_noise=spoken.speaker == "tool" and is_noise(spoken.event),
        pages_read=about.pages_read,
        signature=signature,
        holder=_HOLDERS[type(spoken.holder)],
        agent=spoken.holder.harness if isinstance(spoken.holder, Session) else "",
        setting=setting_of(spoken.holder, spoken.event, spoken.at, is_pasted=pasted),
    )
