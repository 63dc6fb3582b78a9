"""The Rules tab. It quotes private files and turns, so a public site has none."""

from collections.abc import Iterator

from reflect_build.outcomes.rules.review import TITLES
from reflect_build.site.addresses import RULES
from reflect_build.site.overviews.contents import Contents
from reflect_build.site.overviews.tables import Table
from reflect_build.site.page import SitePage, tab

_HEADER = (
    *("file", "line", "rule", "way", "verdict", "why", "heuristic", "sessions", "broken"),
    *("deliveries", "refusals", "tokens", "tokens_a_month", "usd_a_month"),
)


def rules_page(contents: Contents) -> Iterator[SitePage]:
    review = contents.outcomes.rules if contents.outcomes else None
    if review and (review.rules or review.files):
        rows = [
            (
                *(r.file, r.line, r.words, r.way, r.verdict, r.why, "yes" if r.heuristic else "no"),
                *(r.sessions, len(r.broken), len(r.deliveries), len(r.refusals)),
                *(r.cost.tokens, r.cost.tokens_a_month, r.cost.usd_a_month),
            )
            for r in review.rules
        ]
        tables = (Table(RULES, _HEADER, rows),)
        yield tab(RULES, "Rules", "rules.html", tables, review=review, titles=TITLES)
