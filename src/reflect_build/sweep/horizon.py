"""How much of a session a sweep could see, and the control that shows it."""

import re
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from reflect_build.agents.stores import transcript_stamp
from reflect_build.agents.threads import IMAGE_ONLY
from reflect_build.records.cards import Sessions
from reflect_build.records.findings import Horizon
from reflect_build.records.session import Compaction, Event, Reply, Session, Turn
from reflect_build.sessions.lines import line_with_output, mentions, strings_on, unread_user_lines
from reflect_build.text.plain import count_of, one_line, shorten

SHORTEST_NONCE = 8


class Span(NamedTuple):
    """What gets swept."""

    sessions: Sessions
    horizon: list[Horizon]
    notes: list[str]
    reviewed: Mapping[str, int] = {}  # a model is sent only what came after these lines
    in_context: tuple[str, str] | None = None  # the calling agent's own session, and its nonce


def fresh_nonce() -> str:
    return f"reflect-nonce-{secrets.token_hex(8)}"


def by_file(sessions: Sessions) -> Span:
    """The file control: each turn that was extracted is looked for again in the transcript."""
    return Span(sessions, list(map(_file_horizon, sessions)), [])


def by_nonce(nonce: str, everything: Sessions, fallback: Sequence[Session], *, full: bool) -> Span:
    """The session in which a tool printed the nonce, as far back as its agent can still see."""
    if len(nonce) < SHORTEST_NONCE:
        return _unmeasured(fallback, "the nonce is too short to identify a session")
    holders = everything.where(
        lambda card: card.last_line and any(mentions(Path(p), nonce) for p in card.paths)
    )
    matches = [(s, line) for s in holders if (line := line_with_output(s, nonce))]
    if len(matches) != 1:
        held = f"{len(matches)} transcripts hold" if matches else "no transcript holds"
        cause = f"{held} the nonce in a tool result"
        return _unmeasured([session for session, _ in matches] or fallback, cause)
    ((session, line),) = matches
    if line_with_output(session, fresh_nonce()):
        return _unmeasured([session], "a nonce that was never printed matched as well")
    if doubtful := [*_unconfirmed(session), *unread_user_lines(session)]:
        return _unmeasured([session], f"the turn filter failed its check on line {min(doubtful)}")
    # What the agent does after taking the nonce is drafting, which is evidence of nothing.
    events = [e for e in session.main.events if e.line < line or isinstance(e, Turn | Compaction)]
    visible = _in_context(events)
    turns = session.owner_turns
    seen = [turn for turn in turns if turn in visible]
    horizon = Horizon(
        session=session.id,
        control="nonce",
        visible=len(seen),
        recorded=len(turns),
        first_visible=turns.index(seen[0]) + 1 if seen else 0,
        opening=shorten(seen[0].text, 48) if seen else "",
        last_line=session.main.last_line if full or len(seen) == len(turns) else 0,
    )
    main = replace(session.main, events=tuple(events if full else visible))
    notes = _on_the_remainder([event for event in events if event not in visible], full=full)
    return Span(
        Sessions.held([replace(session, threads=(main, *session.threads[1:]))]),
        [horizon],
        notes,
        in_context=None if full else (session.id, nonce),
    )


def _in_context(events: Sequence[Event]) -> list[Event]:
    """Everything after the last compaction, and what it preserved of what was then in context."""
    visible: list[Event] = []
    for event in events:
        if isinstance(event, Compaction):
            kept = set(event.kept_lines)
            visible = [earlier for earlier in visible if earlier.line in kept]
        else:
            visible.append(event)
    return visible


def _on_the_remainder(hidden: Sequence[Event], *, full: bool) -> list[str]:
    turns = sum(isinstance(event, Turn) for event in hidden)
    tokens = sum(len(event.text) for event in hidden if isinstance(event, Turn | Reply)) // 4
    if not turns:
        return []
    size = (
        f"{count_of(turns, 'compacted-out turn')}, about"
        f" {count_of(tokens, 'token')} with the replies"
    )
    return [f"--full also reads {size}." if full else f"Not read: {size}. --full reads them."]


def _unmeasured(sessions: Sequence[Session], cause: str) -> Span:
    horizon = (
        replace(_file_horizon(s), control="none", visible=None, caveat=cause) for s in sessions
    )
    return Span(
        Sessions.held(sessions), list(horizon), [] if sessions else [f"No control: {cause}."]
    )


def _file_horizon(session: Session) -> Horizon:
    turns, on_disk = session.owner_turns, transcript_stamp(session.main.path)
    unread = unread_user_lines(session)
    caveat = f"{count_of(len(unread), 'unreadable line')} may have held more" if unread else ""
    return Horizon(
        session=session.id,
        control="file" if on_disk else "none",
        visible=len(turns) - len(_unconfirmed(session)),
        recorded=len(turns),
        opening=shorten(turns[0].text, 48) if turns else "",
        caveat=caveat if on_disk else "a deleted transcript was read from its digest, unchecked",
        last_line=session.main.last_line,
    )


def _unconfirmed(session: Session) -> list[int]:
    """Lines that do not hold the turn that was extracted from them."""
    doubted: dict[int, list[Turn]] = {}
    for turn in (turn for turn in session.owner_turns if turn.stands):  # its line may have gone
        doubted.setdefault(turn.line, []).append(turn)
    try:
        for line, texts in strings_on(Path(session.main.path), set(doubted)):
            doubted[line] = [turn for turn in doubted[line] if not _opens(turn, texts)]
    except OSError:
        return []
    return [turn.line for turns in doubted.values() for turn in turns]


def _opens(turn: Turn, texts: list[str]) -> bool:
    first_word = re.search(r"\w{1,20}", turn.text)
    if first_word is None or turn.text == IMAGE_ONLY:
        return bool(texts)
    return any(first_word[0] in one_line(text) for text in texts)
