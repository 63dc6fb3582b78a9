"""An owner's turn with what happened around it. Refit after any change to the signs."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from reflect_build.accounts.clauses import LONG_TURN, typed_sentences
from reflect_build.agents.table import rule_file_names
from reflect_build.records.session import Call, Event, Notice, Reply, Session, Turn
from reflect_build.sweep.reflectors.lessons.wording import CUES, wording_of
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.words import words_in

_NEARBY_EVENTS = 60
_CONCEDES = regex(
    r"(?i)\b(?:you(?:'re| are| were) (?:\w+ )?(?:right|correct)|absolutely right"
    r"|(?:good|great|fair|excellent|valid) (?:point|call|catch|push)|my (?:mistake|bad|apolog)"
    r"|i apologi|sorry|i was wrong|i should(?:n't| not)? have|i missed)"
    r"|^(?:correct|agreed|fair|true)\b|おっしゃる|申し訳|[你您]说得对|抱歉|맞습니다|죄송"
)
_ACKNOWLEDGES = regex(
    r"(?i)\b(?:understood|noted|got it|makes sense|i agree|that (?:changes|clarifies|simplifies)"
    r"|good to know|thanks for|confirmed)|承知|了解|明白|알겠습니다"
)
_PRAISES = regex(
    r"(?i)\b(?:that's|that is|this is) an? (?:\w+ )?"
    r"(?:good|great|clean|sound|smart|better|important|key|critical|crucial)"
    r"|\b(?:good|great|excellent|brilliant|smart|key) (?:idea|insight|instinct|thinking|find)"
)
_GENERALISES = regex(
    r"(?i)\b(?:from now on|going forward|(?:in|for) (?:the )?future|i won't"
    r"|i'll (?:remember|keep|avoid|stop)|constraint|convention|preference|principle|trade-?off)"
)
_OBJECTS = regex(
    r"(?i)\W*(?:(?:no(?! problem| worries)|nope|but|hm+|wait|actually|sorry|also)\b"
    r"|いや|いいえ|違う|ちがう|不对|不是|아니)"
)
_MEMORY_FILE = regex(r"memory(?:\.local)?\.md|/memory/.*\.md")


class Sentence(NamedTuple):
    text: str
    wording: dict[str, float]


class Remark(NamedTuple):
    turn: Turn
    sentences: list[Sentence]
    signs: dict[str, bool]

    @property
    def is_a_brief(self) -> bool:
        """Long briefs and scripts are full of rules that last for one task."""
        return self.signs["long"] or self.signs["scripted"]


def remarks_in(session: Session) -> Iterator[Remark]:
    """Every turn in which the owner typed a sentence of their own."""
    events = session.main.events
    for index, turn in enumerate(events):
        if not isinstance(turn, Turn) or turn.kind == "shell" or not turn.stands:
            continue
        before = events[max(0, index - _NEARBY_EVENTS) : index][::-1]
        after = events[index + 1 : index + 1 + _NEARBY_EVENTS]
        if sentences := _own_sentences(turn, before):
            signs = _signs_in(turn) | _signs_before(before) | _signs_after(after)
            yield Remark(turn, [Sentence(text, wording_of(text)) for text in sentences], signs)


def _own_sentences(turn: Turn, before: Sequence[Event]) -> list[str]:
    """Leaves out the agent's words, which people paste back to ask about them."""
    sentences = typed_sentences(turn.words)
    replies = [event.text for event in before if isinstance(event, Reply)][:3] if sentences else []
    heard = " ".join(words_in(" ".join(replies)))
    return [
        sentence
        for sentence in sentences
        if len(words := words_in(sentence)) < 6 or " ".join(words) not in heard
    ]


def _signs_in(turn: Turn) -> dict[str, bool]:
    return {
        "objects": bool(_OBJECTS.match(turn.words)),
        "scripted": bool(CUES["scripted"].search(turn.words)),
        "long": len(turn.words) > LONG_TURN,
        "many_lines": sum(bool(line.strip()) for line in turn.words.split("\n")) > 4,
    }


def _signs_before(latest_first: Sequence[Event]) -> dict[str, bool]:
    recent = _until_a_turn(latest_first)
    return {
        "opens_session": not any(isinstance(event, Reply | Call) for event in latest_first),
        "stops_agent": any(map(_is_a_stop, recent[:2])),
        "was_asked": bool(re.search("[?？]", _first_reply(recent)[-200:])),
    }


def _signs_after(events: Sequence[Event]) -> dict[str, bool]:
    """The agent understood the remark, so how it took it is the best witness there is."""
    response = _until_a_turn(events)
    reply = _first_reply(response)
    uptake = {
        "agent_concedes": bool(_CONCEDES.search(reply[:200])),
        "agent_acknowledges": bool(_ACKNOWLEDGES.search(reply[:100])),
        "agent_praises": bool(_PRAISES.search(reply[:150])),
    }
    return uptake | {
        "agent_takes_up": any(uptake.values()),
        "agent_generalises": bool(_GENERALISES.search(reply[:400])),
        "agent_memorises": any(map(_writes_memory, response[:8])),
    }


def _until_a_turn(events: Sequence[Event]) -> list[Event]:
    return list(takewhile(lambda event: not isinstance(event, Turn), events))


def _first_reply(events: Sequence[Event]) -> str:
    return next((e.text.replace("’", "'") for e in events if isinstance(e, Reply)), "")


def _is_a_stop(event: Event) -> bool:
    if isinstance(event, Notice):
        return event.kind == "interruption"
    return isinstance(event, Call) and event.outcome == "rejected"


def _writes_memory(event: Event) -> bool:
    target = event.target.lower() if isinstance(event, Call) and event.action == "edit" else ""
    return bool(_MEMORY_FILE.search(target)) or any(n.lower() in target for n in rule_file_names())
