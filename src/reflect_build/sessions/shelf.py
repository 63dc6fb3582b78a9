"""A card for every session in scope, and each session itself when it is asked for."""

import zlib
from array import array
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.agents.stores import transcript_stamp
from reflect_build.cache.results import Cache
from reflect_build.cache.stamps import digest_of
from reflect_build.records.cards import Card
from reflect_build.records.problems import Diagnostic, ReflectError
from reflect_build.records.session import OWN_PROMPT, Session
from reflect_build.sessions.discovery import outline_session, unreadable
from reflect_build.sessions.history import History
from reflect_build.sessions.holdings import Holding
from reflect_build.sessions.redaction.patterns import rules_for
from reflect_build.sessions.redaction.stored import redacted_again
from reflect_build.sessions.replay import without_replays
from reflect_build.settings.resolve import Settings
from reflect_build.system.parallel import worked_apart, worked_through
from reflect_build.system.unchanged import stamp_of

SKIMMED_FROM_BYTES = 20_000_000
READ_ALONE_FROM_BYTES = 200_000_000
EVENTS_HELD = 10_000
_ENTRIES, _SHARED = "session:entry", "session:shared"


class _Entry(Struct, frozen=True, array_like=True, gc=False):
    card: Card  # as if no other session shared its history
    diagnostics: tuple[Diagnostic, ...]
    keys: bytes  # a 32-bit hash of each event and request
    is_our_own_run: bool


class Shelf:
    """With `skim`, a large backlog is read only as far as a listing needs, and gets no digests."""

    def __init__(self, settings: Settings, problems: list[Diagnostic], *, skim: bool) -> None:
        self._settings = settings
        self._problems = problems
        self._skim = skim
        self.skimmed = 0
        self._groups: dict[bytes, Sequence[tuple[Holding, bytes]]] = {}  # by a card's stamp
        self._outlines: dict[str, Session | None] = {}
        self._fileless: dict[bytes, Session] = {}
        self._held: OrderedDict[bytes, Session] = OrderedDict()
        self._weight = 0

    def __getstate__(self) -> dict[str, object]:
        """A spawned worker opens the sessions that it needs, and is sent none."""
        return vars(self) | {"_held": OrderedDict(), "_weight": 0}

    def cards(self, holdings: Sequence[Holding], cache: Cache) -> list[Card]:
        """Each with only its own part of any history that it shares."""
        is_named = bool(self._settings.transcripts)
        read = [
            (holding, entry)
            for holding, entry in zip(holdings, self._entries(holdings, cache), strict=True)
            if entry and (is_named or not entry.is_our_own_run)
        ]
        self._problems += (problem for _, entry in read for problem in entry.diagnostics)
        cards = []
        for indices in _groups([entry for _, entry in read], cache):
            cards += self._cards_of([read[index] for index in indices], cache)
        return [card for card in cards if not card.is_empty]

    def hold(self, session: Session) -> Card:
        """For a session that has no file of its own."""
        card = replace(Card.of(session), stamp=digest_of(session))
        self._fileless[card.stamp] = session
        return card

    def open(self, card: Card) -> Session:
        if card.stamp not in self._groups:
            return self._fileless[card.stamp]
        group = self._groups[card.stamp]
        if len(group) == 1 and (outline := self._outlines.get(group[0][0].digest)):
            return outline
        if card.stamp not in self._held:
            self._open_group(group)
        self._held.move_to_end(card.stamp)
        session = self._held[card.stamp]
        # A group is opened whole, so dropping part of it would only have it opened again.
        while self._weight > EVENTS_HELD and len(self._held) > len(group):
            self._weight -= _weight_of(self._held.popitem(last=False)[1])
        return session

    def _entries(self, holdings: Sequence[Holding], cache: Cache) -> list[_Entry | None]:
        known = cache.table(_ENTRIES, _Entry)
        entries = [known(holding.digest, self._stamp(holding)) for holding in holdings]
        unread = [n for n, entry in enumerate(entries) if entry is None]
        new = [n for n in unread if holdings[n].digest_stamp is None]
        if self._skim and sum(holdings[n].size for n in new) >= SKIMMED_FROM_BYTES:
            self.skimmed = len(new)
            outlined = self._outlined([holdings[n] for n in new], known, cache)
            for n in new:
                entries[n] = outlined.get(holdings[n].digest)
            unread = [n for n in unread if entries[n] is None]
        huge = [n for n in unread if holdings[n].size >= READ_ALONE_FROM_BYTES]
        unread = [n for n in unread if n not in huge]
        results = chain(
            (worked_apart(self._read, holdings[n]) for n in huge),
            worked_through("Reading sessions", self._read, [holdings[n] for n in unread]),
        )
        for n, (holding, entry, problems) in zip(huge + unread, results, strict=True):
            entries[n] = entry
            self._problems += problems
            if entry and not problems:  # so that a warning is given again while it holds
                cache.put(_ENTRIES, holding.digest, self._stamp(holding), entry)
        return entries

    def _outlined(
        self, holdings: list[Holding], known: Callable[[str, object], _Entry | None], cache: Cache
    ) -> dict[str, _Entry]:
        """By digest. Every file is skimmed first, as taking turns with other work is slower."""
        stamps = {holding.digest: (self._stamp(holding), "outline") for holding in holdings}
        entries = {name: entry for name, stamp in stamps.items() if (entry := known(name, stamp))}
        self._outlines |= dict.fromkeys(entries)
        fresh = {}
        for holding in holdings:
            if holding.files and holding.digest not in entries:
                with suppress(OSError, ReflectError):  # reading it in full says why
                    fresh[holding.digest] = outline_session(holding.files, keyed=False)
        for name, session in fresh.items():
            entry, self._outlines[name] = _entry(session, stamps[name])
            entries[name] = cache.put(_ENTRIES, name, stamps[name], entry)
        return entries

    def _read(self, holding: Holding) -> tuple[Holding, _Entry | None, list[Diagnostic]]:
        problems: list[Diagnostic] = []
        session = self._session(holding, problems)
        holding = holding._replace(digest_stamp=stamp_of(self._settings.history / holding.digest))
        if session is None:
            return holding, None, problems
        entry, own = _entry(session, self._stamp(holding))
        if self._weight + _weight_of(own) <= EVENTS_HELD:  # it is about to be asked for
            self._held[entry.card.stamp] = own
            self._weight += _weight_of(own)
        return holding, entry, problems

    def _stamp(self, holding: Holding) -> object:
        return holding, bool(self._settings.transcripts)

    def _cards_of(self, group: Sequence[tuple[Holding, _Entry]], cache: Cache) -> list[Card]:
        stamps = [entry.card.stamp for _, entry in group]
        if len(group) == 1:
            self._groups[stamps[0]] = [(group[0][0], stamps[0])]
            return [group[0][1].card]
        members = [(holding, digest_of(entry.card.stamp, stamps)) for holding, entry in group]
        self._groups |= {stamp: members for _, stamp in members}
        cards = []
        for (holding, stamp), (_, entry) in zip(members, group, strict=True):
            if (card := cache.get(_SHARED, holding.digest, stamp, Card)) is None:
                own = Card.of(self.open(replace(entry.card, stamp=stamp)))
                card = cache.put(_SHARED, holding.digest, stamp, replace(own, stamp=stamp))
            cards.append(card)
        return cards

    def _open_group(self, group: Sequence[tuple[Holding, bytes]]) -> None:
        sessions = []
        for holding, _ in group:
            session = None
            if holding.files and holding.digest in self._outlines:
                session = outline_session(holding.files, keyed=len(group) > 1)
            sessions.append(session or self._session(holding, []) or _nothing(holding))
        own = {(each.harness, each.id): each for each in without_replays(sessions)}
        for (_, stamp), session in zip(group, sessions, strict=True):
            if stamp not in self._held:
                self._held[stamp] = own[session.harness, session.id]
                self._weight += _weight_of(self._held[stamp])

    def _session(self, holding: Holding, problems: list[Diagnostic]) -> Session | None:
        history, files = History(self._settings.history, problems), holding.files
        settings = self._settings
        with rules_for(settings, is_foreign=holding.is_foreign):
            stored, is_named = history.folder / holding.digest, bool(settings.transcripts)
            try:
                session = (
                    history.read_through(files, holding.home, named=is_named)
                    if files
                    else history.load(stored)
                )
            except (OSError, ReflectError) as error:
                problems.append(unreadable(files.names[0] if files else stored, error))
                session = history.load(stored) if stored.exists() else None
        if holding.is_foreign and settings.redact != settings.redact_everywhere:
            session = redacted_again(session)
        return session and replace(session, gone=not transcript_stamp(session.path))


def _entry(session: Session, stamp: object) -> tuple[_Entry, Session]:
    """Also the session without what its own files repeat."""
    keys = [each.key for thread in session.threads for each in (*thread.events, *thread.requests)]
    distinct = set(keys)
    own = session if len(distinct) == len(keys) else without_replays([session])[0]
    distinct |= {session.id, session.imported_from} - {""}
    hashes = array("I", {zlib.crc32(key.encode(errors="replace")) for key in distinct})
    is_ours = any(turn.text.startswith(OWN_PROMPT) for turn in session.turns[:1])
    card = replace(Card.of(own), stamp=digest_of(stamp))
    return _Entry(card, session.diagnostics, hashes.tobytes(), is_ours), own


def _groups(entries: Sequence[_Entry], cache: Cache) -> list[list[int]]:
    """As `_sharing`. One that was alone last time has to be compared only with the new ones."""
    stamps = [entry.card.stamp for entry in entries]
    was_alone = cache.get("sharing", "", (), dict[bytes, bool]) or {}
    hashes = [memoryview(entry.keys).cast("I") for entry in entries]
    new = (each for each, stamp in zip(hashes, stamps, strict=True) if stamp not in was_alone)
    arrived = set(chain.from_iterable(new)) if was_alone else set()
    alone, others = list[int](), list[int]()
    for n, stamp in enumerate(stamps):
        is_alone = was_alone.get(stamp) and (not arrived or arrived.isdisjoint(hashes[n]))
        (alone if is_alone else others).append(n)
    shared = [[others[n] for n in group] for group in _sharing([entries[n].keys for n in others])]
    groups = sorted([*shared, *([n] for n in alone)])
    if (now := {stamps[n]: len(group) == 1 for group in groups for n in group}) != was_alone:
        cache.put("sharing", "", (), now)
    return groups


def _sharing(keys: Sequence[bytes]) -> list[list[int]]:
    """The sessions in groups that may have history in common. A chance match only costs time."""
    seen: set[int] = set()
    repeated: set[int] = set()
    hashes = [memoryview(each).cast("I") for each in keys]
    for each in hashes:
        if not seen.isdisjoint(each):
            repeated.update(seen.intersection(each))
        seen.update(each)
    leader = list(range(len(keys)))

    def top(index: int) -> int:
        while leader[index] != index:
            leader[index] = leader[leader[index]]
            index = leader[index]
        return index

    first: dict[int, int] = {}
    for index, each in enumerate(hashes if repeated else ()):
        for key in repeated.intersection(each):
            leader[top(index)] = top(first.setdefault(key, index))
    groups = defaultdict(list)
    for index in range(len(keys)):
        groups[top(index)].append(index)
    return list(groups.values())


def _nothing(holding: Holding) -> Session:
    """In place of a digest that went while we worked."""
    harness, _, name = holding.digest.removesuffix(".jsonl.gz").partition("-")
    return Session(
        id=name, harness=harness, path=holding.digest, project=None, threads=(), gone=True
    )


def _weight_of(session: Session) -> int:
    return 1 + sum(len(thread.events) for thread in session.threads)
