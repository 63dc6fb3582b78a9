"""Adding, rating and settling a hypothesis, on the owner's word."""

from collections.abc import Sequence

from msgspec.structs import replace

from reflect_build.outcomes.gathering import wiki_hypotheses
from reflect_build.records.hypotheses import Hypothesis
from reflect_build.records.problems import Diagnostic, ReflectError, UsageError
from reflect_build.settings.resolve import Settings
from reflect_build.text.claims import title_for
from reflect_build.wiki.entries.hypotheses import Settlement, new_page, settle
from reflect_build.wiki.syntax.escape import as_prose, kebab_name
from reflect_build.wiki.vault import Wiki
from reflect_build.wiki.writing.catalogue import LogEntry
from reflect_build.wiki.writing.edits import Edits, editing


def add_hypothesis(settings: Settings, hypothesis: Hypothesis) -> str:
    """Returns its page. Its id, title and place are worked out here."""
    hypothesis = replace(hypothesis, title=title_for(hypothesis.claim))
    with editing(settings) as (wiki, edits, stamp):
        for earlier in wiki_hypotheses(wiki, []):
            if earlier.claim == hypothesis.claim and earlier.outcome is None:
                raise ReflectError(
                    "already holds that hypothesis", "Settle it first.", earlier.path
                )
        stem = f"notes-hypothesis-{kebab_name(hypothesis.title)}"
        names = (f"{stem}{f'-{n}' if n > 1 else ''}.md" for n in range(1, len(wiki.files) + 2))
        places = (wiki.spelling(wiki.layout.place("synthesis", name)) for name in names)
        page = next(place for place in places if place not in wiki.files)
        found = ((s.name, wiki.resolve(s.name, "")) for s in hypothesis.sources)
        links = [wiki.link_to(known) if known else as_prose(name) for name, known in found]
        changed = edits.create(
            page, new_page(hypothesis, stamp, links, edits.index_link), hypothesis.claim
        )
        edits.log(LogEntry("synthesis", f"Hypothesis: {hypothesis.title}", changed))
    return page


def rate_hypothesis(settings: Settings, words: str, probability: float) -> Hypothesis:
    with editing(settings) as (wiki, edits, _):
        hypothesis = _one_open(wiki, words)
        edits.open(hypothesis.page).set_field("probability", str(probability))
        _log(f"Rated at {probability:.0%}", hypothesis, wiki, edits)
    return hypothesis


def settle_hypothesis(settings: Settings, words: str, settlement: Settlement) -> Hypothesis:
    with editing(settings) as (wiki, edits, stamp):
        hypothesis = _one_open(wiki, words)
        settle(edits.open(hypothesis.page), wiki.pages[hypothesis.page], settlement, stamp)
        _log(settlement.outcome.capitalize(), hypothesis, wiki, edits)
    return replace(hypothesis, outcome=settlement.outcome)


def _log(what: str, hypothesis: Hypothesis, wiki: Wiki, edits: Edits) -> None:
    changed = f"updated {wiki.link_to(hypothesis.page)}"
    edits.log(LogEntry("synthesis", f"{what}: {hypothesis.title}", changed))


def find_hypothesis(hypotheses: Sequence[Hypothesis], words: str) -> list[Hypothesis]:
    """By its id or page, or else by words from its id or claim."""
    wanted = words.casefold()
    named = [h for h in hypotheses if words in (h.id, h.page) or h.path.endswith(f"/{words}")]
    return named or [h for h in hypotheses if wanted and wanted in f"{h.id} {h.claim}".casefold()]


def _one_open(wiki: Wiki, words: str) -> Hypothesis:
    """A settled one is closed to change, or its probability could be given with hindsight."""
    problems: list[Diagnostic] = []
    matches = find_hypothesis(wiki_hypotheses(wiki, problems), words)
    still_open = [each for each in matches if each.outcome is None]
    if len(still_open) == 1:
        return still_open[0]
    if still_open:
        names = ", ".join(each.id for each in still_open[:5])
        raise UsageError(f"{len(still_open)} open hypotheses match {words!r}", f"Name one: {names}")
    if matches:
        advice = "`reflect-build undo` reverses the last write."
        raise ReflectError(f"is already {matches[0].outcome}", advice, matches[0].path)
    unread = "".join(f" {problem}" for problem in problems[:3])
    raise ReflectError(
        f"no hypothesis page matches {words!r}",
        "`reflect-build outcomes` lists them. One in another system's store is settled there."
        + unread,
        wiki.folder,
    )
