"""The Outcomes tab. It has no page that would be empty, and a public site has none at all."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime
from typing import NamedTuple

from reflect_build.outcomes.analysis import Outcomes
from reflect_build.outcomes.hypotheses.learning import Learning
from reflect_build.outcomes.hypotheses.narrative import headline, narrative
from reflect_build.outcomes.hypotheses.reflection import Reflection
from reflect_build.outcomes.notable import Notable
from reflect_build.site.addresses import (
    HYPOTHESES,
    JOURNAL,
    OUTCOMES,
    hypothesis_page,
    section_page,
)
from reflect_build.site.overviews.contents import Contents
from reflect_build.site.overviews.tables import Table
from reflect_build.site.page import SitePage

MOST_JOURNAL_DAYS = 90


class Day(NamedTuple):
    reflections: list[Reflection]
    sessions: list[Notable]


def outcomes_section(contents: Contents) -> Iterator[SitePage]:
    if (outcomes := contents.outcomes) is None:
        return
    learning, days = outcomes.learning, _journal(outcomes)
    has_hypotheses = learning.hypotheses or learning.micro
    has_learning = has_hypotheses or learning.beliefs or learning.utilisation or learning.depth
    if not (outcomes.fixes or outcomes.patterns or outcomes.follow_ups or has_learning or days):
        return
    pages = {
        section_page(OUTCOMES): "Fixes and patterns",
        **({HYPOTHESES: "Hypotheses"} if has_learning else {}),
        **({JOURNAL: "Journal"} if days else {}),
    }

    def page(path: str, title: str, template: str, *tables: Table, **context: object) -> SitePage:
        context |= {"outcomes": outcomes, "learning": learning, "pages": pages, "here": path}
        return SitePage(path, OUTCOMES, title, f"outcomes/{template}.html", context, tables)

    yield page(section_page(OUTCOMES), "Outcomes", "overview", *_recurrence_tables(outcomes))
    listed = [
        (each, headline(each, learning.reflections.get(each.id)))
        for each in reversed(learning.hypotheses)
        if each.horizon != "micro"
    ]
    if has_learning:
        yield page(
            HYPOTHESES, "Hypotheses", "hypotheses", *_learning_tables(learning), listed=listed
        )
    if days:
        shown = days[:MOST_JOURNAL_DAYS]
        earlier = len(days) - len(shown)
        yield page(JOURNAL, "Journal", "journal", days=shown, earlier=earlier, headline=headline)
    for each, summary in listed:
        parts = narrative(each, learning.reflections.get(each.id))
        context = {"hypothesis": each, "summary": summary, "story": parts}
        yield page(hypothesis_page(each.id), each.title, "hypothesis", **context)


def _journal(outcomes: Outcomes) -> list[tuple[date | None, Day]]:
    """Newest first, then whatever has no date."""
    days: dict[date | None, Day] = defaultdict(lambda: Day([], []))

    def day_of(moment: datetime | None) -> Day:
        return days[moment.astimezone().date() if moment else None]

    for reflection in outcomes.learning.reflections.values():
        day_of(reflection.hypothesis.settled).reflections.append(reflection)
    for notable in outcomes.notable.values():
        day_of(notable.started).sessions.append(notable)
    return sorted(days.items(), key=lambda pair: pair[0] or date.min, reverse=True)


def _recurrence_tables(outcomes: Outcomes) -> Iterator[Table]:
    yield Table(
        "fixes",
        (
            *("page", "claim", "signature", "since", "verdict", "before_hit", "before_exposed"),
            *("after_hit", "after_exposed", "rule"),
        ),
        [
            (
                *(r.fix.page, r.fix.claim, str(r.fix.signature), r.fix.since, r.verdict),
                *(r.before.hit, r.before.exposed, r.after.hit, r.after.exposed, r.rule),
            )
            for r in outcomes.fixes
        ],
    )
    yield Table(
        "patterns",
        (
            *("signature", "kind", "count", "sessions", "as_expected", "otherwise", "status"),
            *("lost_usd", "lost_seconds", "is_noise"),
        ),
        [
            (
                *(p.signature, p.kind, p.count, p.sessions, p.confirmed, p.corrected, p.status),
                *(p.usd, p.seconds, p.is_noise),
            )
            for p in outcomes.patterns
        ],
    )


def _learning_tables(learning: Learning) -> Iterator[Table]:
    yield Table(
        "hypotheses",
        ("id", "claim", "category", "horizon", "probability", "formed", "outcome", "settled"),
        [
            (h.id, h.claim, h.category, h.horizon, h.probability, h.formed, h.outcome, h.settled)
            for h in learning.hypotheses
        ],
    )
    yield Table(
        "calibration",
        ("category", "settled", "confirmed", "accuracy", "mean_probability", "brier"),
        [
            (name, s.settled, s.confirmed, s.accuracy, s.mean_probability, s.brier)
            for name, s in learning.calibration.by_category.items()
        ],
    )
