"""Holding a model's recap to the record, when it is made and again whenever it is shown."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from reflect_build.records.session import Call, Compaction, Event, Notice, Reply, Session, Turn
from reflect_build.sessions.recaps import Aside, Cited, Recap, Recaps, Sentence
from reflect_build.text.asks import is_a_control
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import one_line

SHORTEST_QUOTE = 8  # unless it is all that the line says
# What a reader would take for copied: code, a commit's hash, and the number of an issue.
_LITERAL = regex(r"`([^`]+)`|\b((?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40})\b|#(\d+)\b")
_AS_AN_ISSUE = r"(?:[#!]|\b(?:prs?|mr|pulls?|issues?|(?:merge_)?requests?)\W{0,2}(?:\w+ )?)%s\b"


def last_work(events: Iterable[Event]) -> int:
    """Its line. Leaving the program, or a note from it, adds nothing to recap."""
    lines = [0]
    for event in events:
        if isinstance(event, Call):
            lines.append(event.result.line if event.result else event.line)
        elif isinstance(event, Reply) or (isinstance(event, Turn) and not is_a_control(event.text)):
            lines.append(event.line)
    return max(lines)


def standing_recap(session: Session, recaps: Recaps) -> Recap | None:
    stored = recaps.of(session)
    return stored and checked(stored, session)


def checked(recap: Recap, session: Session) -> Recap | None:
    """What holds of it now. None if no sentence does."""
    record = _Record(session)
    is_outgrown = last_work(session.main.events) != recap.through
    current = (each for each in recap.sentences if not (is_outgrown and each.about == "ended"))
    sentences = tuple(filter(None, map(record.borne_out, current)))
    if not sentences:
        return None
    # If quotes have moved, the transcript was rewritten, and a range has nothing to be found by.
    has_moved = is_outgrown and not set(sentences) <= set(recap.sentences)
    return replace(
        recap,
        title=recap.title if record.has_literals_of(recap.title) else "",
        sentences=sentences,
        detours=() if has_moved else tuple(_detours(recap, session)),
        is_outgrown=is_outgrown,
    )


class _Record:
    def __init__(self, session: Session) -> None:
        self._lines: dict[int, list[str]] = defaultdict(list)
        for event in session.main.events:
            for line, text in _texts_of(event):
                self._lines[line].append(_plain(text))

    def borne_out(self, sentence: Sentence) -> Sentence | None:
        """One quote that is not there costs the whole sentence."""
        found = [self._placed(each) for each in sentence.evidence]
        if not (found and all(found) and self.has_literals_of(sentence.text)):
            return None
        return replace(sentence, evidence=tuple(filter(None, found)))

    def has_literals_of(self, text: str) -> bool:
        patterns = (
            re.compile(_AS_AN_ISSUE % number if number else re.escape(_plain(code or commit)))
            for code, commit, number in _LITERAL.findall(text)
        )
        return all(
            any(pattern.search(each) for texts in self._lines.values() for each in texts)
            for pattern in patterns
        )

    def _placed(self, cited: Cited) -> Cited | None:
        """Models miscount, so a quote that only one other line holds is moved to it."""
        quote = _plain(cited.quote).strip("…. ")
        if len(quote) < SHORTEST_QUOTE:
            is_whole = any(quote == text.strip("…. ") for text in self._lines.get(cited.line, ()))
            return cited if quote and is_whole else None
        if any(quote in text for text in self._lines.get(cited.line, ())):
            return cited
        holders = [n for n, texts in self._lines.items() if any(quote in text for text in texts)]
        return Cited(holders[0], cited.quote) if len(holders) == 1 else None


def _texts_of(event: Event) -> Iterator[tuple[int, str]]:
    if isinstance(event, Call):
        yield event.line, f"{event.tool}: {event.target}"
        yield from ((event.line, text) for text in event.arguments.values())
        if event.result:
            yield event.result.line, event.result.text
    elif isinstance(event, Notice):
        yield event.line, event.text or event.kind
    elif not isinstance(event, Compaction):
        yield event.line, event.text
        if isinstance(event, Turn) and event.question:
            yield event.line, event.question


def _plain(text: str) -> str:
    return one_line(text.replace("*", "").replace("`", "")).casefold()


def _detours(recap: Recap, session: Session) -> Iterator[Aside]:
    """Each holds some of the agent's work but not all, and lies within what the model read."""
    work = [event.line for event in session.main.events if isinstance(event, Call | Reply)]
    end = 0
    for each in sorted(recap.detours, key=lambda detour: detour.first_line):
        inside = sum(each.first_line <= line <= each.last_line for line in work)
        is_placed = end < each.first_line <= each.last_line <= recap.through
        if is_placed and each.reason and 0 < inside < len(work):
            end = each.last_line
            yield each
