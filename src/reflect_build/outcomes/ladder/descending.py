"""The always-on rules that cost tokens in every session for nothing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from reflect_build.outcomes.dating import SHALLOW, line_written
from reflect_build.outcomes.ladder.gone import Checkout
from reflect_build.outcomes.ladder.idle import FEWEST_SESSIONS, could_be_idle, idleness
from reflect_build.outcomes.recurrence.marks import Marks
from reflect_build.outcomes.recurrence.reach import Reaches
from reflect_build.records.figures import local_time
from reflect_build.records.fixes import Fix
from reflect_build.records.lessons import Trigger, Way
from reflect_build.settings.resolve import Settings
from reflect_build.text.redact import redact
from reflect_build.wiki.outside import Outside
from reflect_build.wiki.page import Page
from reflect_build.wiki.passages import Passage, passages_of


class Descent(NamedTuple):
    rule: Passage
    way: Way
    why: str
    doubt: str = ""  # why it is only listed
    triggers: tuple[Trigger, ...] = ()


def descents(
    settings: Settings,
    pages: Mapping[str, Page],
    fixes: Sequence[Fix],
    sessions: Callable[[], Sequence[Marks]],
    reaches: Reaches,
) -> Iterator[Descent]:
    """Not those of a private file, which the log would have to quote."""
    checkout = Checkout(settings.root, settings.cache)
    for page in pages.values():
        if not isinstance(page, Outside) or page.is_private or not any(page.loaded_by.values()):
            continue
        prose = (each for each in passages_of(page, redact) if each.is_prose and each.asserts)
        for rule in (each for each in prose if not each.text.endswith(":")):  # no lead-in
            signatures = [f.signature for f in fixes if (f.page, f.line) == (page.name, rule.line)]
            if gone := checkout.gone_from(rule.text, page.file.parent):
                at, commit, *_ = gone.removal
                written, dated_by = line_written(page, rule.line, trust_the_page=False)
                is_later = written > at and dated_by != SHALLOW
                doubt = gone.doubt or "the rule was changed after that" * is_later
                why = (
                    f"`{gone.name}` is gone, since commit {commit} of {local_time(at, '%Y-%m-%d')}"
                )
                yield Descent(rule, "wiki", why, doubt)
            elif could_be_idle(rule.text, signatures) and len(sessions()) >= FEWEST_SESSIONS:
                written, _ = line_written(page, rule.line, trust_the_page=False)
                later = (
                    m for m in sessions() if m.started and m.started > written and m.used - {""}
                )
                had = [marks for marks in later if reaches.loaded(page.file, marks)]
                if idle := idleness(rule.text, signatures, had):
                    yield Descent(rule, "recall", f"never relevant: {idle.why}", "", idle.triggers)
