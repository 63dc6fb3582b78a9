"""The read step: every session and run record in scope, with what was skipped."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache as remembered
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import force_setattr, replace

from reflect_build.agents.files import safe_id
from reflect_build.cache.results import Cache
from reflect_build.records.cards import Card, Sessions
from reflect_build.records.logs import FocusLog, GuidanceEvent, Way
from reflect_build.records.problems import Diagnostic, ReflectError, UsageError
from reflect_build.records.runs import Run
from reflect_build.records.session import Session
from reflect_build.records.stores import Stores
from reflect_build.sessions.discovery import nothing_found
from reflect_build.sessions.history import digest_name
from reflect_build.sessions.holdings import holdings_of, is_excluded
from reflect_build.sessions.logs.events import discovered_logs, named_logs
from reflect_build.sessions.logs.guidance import firing_logs, read_way
from reflect_build.sessions.project import Project, in_main_checkout
from reflect_build.sessions.readers import note_reader
from reflect_build.sessions.redaction.patterns import redact_history, refuse_greedy_patterns
from reflect_build.sessions.shelf import Shelf
from reflect_build.settings.resolve import Settings, looks_like_a_project

_UNDATED = datetime.min.replace(tzinfo=UTC)


class Library(Struct, frozen=True):
    """What was read. Sessions come newest first."""

    sessions: Sessions
    runs: tuple[Run, ...]
    diagnostics: tuple[Diagnostic, ...]
    focus: dict[str, FocusLog]  # by session
    guidance: dict[str, list[GuidanceEvent]]
    ways: dict[str, Way]
    stores: Stores = field(default_factory=Stores)
    cache: Path | None = None  # the folder for results about these sessions
    skimmed: int = 0  # sessions that are only outlines
    elsewhere: dict[str, int] = {}  # other projects' sessions, by agent

    def __post_init__(self) -> None:
        if not isinstance(self.sessions, Sessions):  # a program may put in a tuple of its own
            force_setattr(self, "sessions", Sessions.held(self.sessions))


def key_of(card: Card) -> str:
    return digest_name(card.harness, card.id)


def read_library(settings: Settings, *, skim: bool = False, outlines: bool = True) -> Library:
    """Read the project's sessions, or exactly the named transcripts, keeping a digest of each."""
    problems: list[Diagnostic] = []
    shelf = Shelf(settings, problems, skim=skim and outlines)
    # A listing in a folder that is no project should leave nothing there.
    folder = None if skim and not looks_like_a_project(settings.root) else settings.cache
    with Cache(folder) as cache:
        holdings = holdings_of(settings, cache, problems)
        refuse_greedy_patterns(settings, holdings, cache)
        cards = shelf.cards(holdings.found, cache)
        redact_history(settings, holdings, cache)
        problems += _sharing_an_id(cards)
        known = {card.id for card in cards}
        logs = named_logs(settings.events)
        if not settings.transcripts and not settings.events:
            logs = discovered_logs(settings, None if settings.all_projects else known)
        elif not settings.events:
            logs = named_logs(log for log in firing_logs(settings) if log.stem in known)
        focus = _focus_by_session(logs.focus)
        guidance = _guidance_by_session(logs.guidance, known, settings)
        logged = (focus.keys() | guidance.keys()) - known
        cards += (shelf.hold(_from_logs(name, focus, guidance)) for name in logged)
        held = (holding.digest for holding in holdings.found)
        cache.keep_only("session:", {*holdings.digests, *held, *map(key_of, cards)})
    if folder:
        note_reader(settings)
    if folder and holdings.project:
        holdings.project.note_sighting(settings.history)
    if not cards:
        folders = holdings.project.folders if holdings.project else []
        problems.append(nothing_found(settings, folders, holdings.elsewhere.total()))
    in_main = remembered(in_main_checkout)
    cards = [replace(c, in_main=in_main(c.project, holdings.homes.get(key_of(c)))) for c in cards]
    cards.sort(key=lambda card: (card.ended or _UNDATED, card.id), reverse=True)
    named = {event.way for events in guidance.values() for event in events if not event.lesson}
    return Library(
        sessions=Sessions(cards, lambda card: replace(shelf.open(card), in_main=card.in_main)),
        runs=tuple(logs.runs),
        diagnostics=tuple(dict.fromkeys(problems + logs.problems)),
        focus=focus,
        guidance=guidance,
        ways={name: way for name in named if (way := read_way(name, settings))},
        stores=logs.stores,
        cache=folder,
        skimmed=shelf.skimmed,
        elsewhere=dict(holdings.elsewhere),
    )


def chosen_sessions(library: Library, settings: Settings) -> Sessions:
    """The sessions that --session and --since ask for; all of them if neither is given."""
    named = {one_id(prefix, list(library.sessions.by_id)) for prefix in settings.sessions}
    return library.sessions.where(
        lambda card: (
            (not named or card.id in named)
            and (settings.since is None or (card.ended or _UNDATED) >= settings.since)
        )
    )


def find_session(library: Library, prefix: str) -> Session:
    cards = library.sessions.by_id
    return library.sessions.open(cards[one_id(prefix, list(cards))])


def one_id(prefix: str, ids: list[str]) -> str:
    matches = [prefix] if prefix in ids else [i for i in ids if prefix and i.startswith(prefix)]
    if not matches:
        advice = "`reflect-build sessions` lists them; --all-projects widens the search."
        raise ReflectError(f"no session's id starts with {prefix!r}", advice)
    if len(matches) > 1:
        cause = f"{len(matches)} sessions start with {prefix!r}: {', '.join(sorted(matches)[:5])}"
        raise UsageError(cause, "Give more of the id.")
    return matches[0]


def _sharing_an_id(cards: list[Card]) -> Iterator[Diagnostic]:
    """One agent's copies get a suffix. Agents draw their ids at random, so two seldom meet."""
    first: dict[str, Card] = {}
    for card in cards:
        if (other := first.setdefault(card.id, card)) is not card:
            message = (
                f"has the same session id as {other.path}. Both are counted, but only one has a"
                " page. To see either alone, pass it to --transcripts."
            )
            yield Diagnostic(card.path, None, message)


def _focus_by_session(logs: list[FocusLog]) -> dict[str, FocusLog]:
    """A second start under one id is another commitment, so it gets a numbered id."""
    starts: Counter[str] = Counter()
    found = {}
    for log in logs:
        starts[name := safe_id(log.session)] += 1
        found[name if starts[name] == 1 else f"{name}-{starts[name]}"] = log
    return found


def _guidance_by_session(
    events: list[GuidanceEvent], known: set[str], settings: Settings
) -> dict[str, list[GuidanceEvent]]:
    """One log holds every project's events. Ours are those of our sessions, read or missing."""
    takes_all = (settings.all_projects or settings.events) and not settings.transcripts
    project = (
        Project(settings.root, settings.moved) if events and not settings.transcripts else None
    )
    found = defaultdict(list)
    for event in events:
        is_wanted = takes_all or (project and project.holds(event.project))
        if event.session in known or (is_wanted and not is_excluded(event.project, settings)):
            found[safe_id(event.session)].append(event)
    return dict(found)


def _from_logs(
    name: str, focus: dict[str, FocusLog], guidance: dict[str, list[GuidanceEvent]]
) -> Session:
    """A log is a session in its own right when no transcript has its id."""
    log, fired = focus.get(name), guidance.get(name, [])
    times = [event.at for event in log.events] if log else [event.at for event in fired]
    return Session(
        id=name,
        harness="focus" if log else "guidance",
        path=log.path if log else fired[0].path,
        project=None,
        threads=(),
        name=log.next_action if log else "",
        logged=(min(times), max(times)),
    )
