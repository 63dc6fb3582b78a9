"""How far the owner's patterns reach into history, where what they take may be lost for good."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from reflect_build.cache.results import Cache
from reflect_build.records.problems import ReflectError
from reflect_build.records.session import Call, Session
from reflect_build.sessions.history import History
from reflect_build.sessions.holdings import Holdings
from reflect_build.sessions.recaps import SUFFIX as RECAP_SUFFIX
from reflect_build.settings.resolve import Settings
from reflect_build.system.set_aside import redact_set_aside
from reflect_build.system.unchanged import stamp_of
from reflect_build.text.redact import use_patterns
from reflect_build.text.secrets.own import matches

MOST_WORDS = 20  # different ones, that a pattern may take from all the only copies together


@contextmanager
def rules_for(settings: Settings, *, is_foreign: bool) -> Iterator[None]:
    """A project's patterns come with any clone, so they never rewrite another's history."""
    use_patterns(settings.redact_everywhere if is_foreign else settings.redact)
    try:
        yield
    finally:
        use_patterns(settings.redact)


def refuse_greedy_patterns(settings: Settings, holdings: Holdings, cache: Cache) -> None:
    """Once for each set of rules, which the cache follows, and before they rewrite anything."""
    reach = settings.redact_everywhere, settings.exclude, tuple(map(str, settings.transcripts))
    if not settings.redact or cache.get("patterns", "tried", reach, bool):
        return
    history, own = History(settings.history, []), _own_digests(holdings)
    taken: dict[str, set[str]] = defaultdict(set)
    for name in sorted(holdings.digests):
        patterns = settings.redact if name in own else settings.redact_everywhere
        if patterns and (session := history.only_copy(name)):
            for pattern in patterns:
                taken[pattern].update(_words_taken(pattern, session))
                if len(taken[pattern]) > MOST_WORDS:
                    raise ReflectError(
                        f"the `redact` pattern '{pattern}' would take more than {MOST_WORDS}"
                        f" words from sessions that only history holds, such as {session.id}",
                        "Nothing was changed. Narrow the pattern, or `forget` those sessions.",
                    )
    cache.put("patterns", "tried", reach, True)


def redact_history(settings: Settings, holdings: Holdings, cache: Cache) -> None:
    """What is not in scope, and so is not redacted again by being read."""
    history, own = History(settings.history, []), _own_digests(holdings)
    in_scope = {holding.digest for holding in holdings.found}
    with rules_for(settings, is_foreign=True):
        history.redact_again(name for name in holdings.digests if name not in in_scope)
    with cache.by_file("set aside", bool, str(history.folder)) as known, suppress(OSError):
        for file in (*history.set_aside(), *history.folder.glob(f"*{RECAP_SUFFIX}")):
            with rules_for(settings, is_foreign=file.stem not in own):
                known.derive(str(file), stamp_of(file), lambda name: redact_set_aside(Path(name)))


def _own_digests(holdings: Holdings) -> set[str]:
    return {holding.digest for holding in holdings.found if not holding.is_foreign}


def _words_taken(pattern: str, session: Session) -> Iterator[str]:
    """Not those that the pattern spells out, which are meant."""
    for event in (event for thread in session.threads for event in thread.events):
        text = getattr(event, "text", "")
        if isinstance(event, Call):
            text = "\n".join([*event.arguments.values(), event.result.text if event.result else ""])
        for start, end in matches(pattern, text):
            words = text[start:end].casefold().split()
            yield from (w for w in words if w.isalpha() and w not in pattern.casefold())
