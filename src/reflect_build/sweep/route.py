"""Where a finding belongs. Only this table chooses: no reflector can name a destination."""

from collections.abc import Callable
from typing import NamedTuple

from reflect_build.records.findings import Candidate, Edit, Route
from reflect_build.wiki.escape import kebab_name, title_case_name
from reflect_build.wiki.vault import INDEX, LOG, REGISTER, Wiki

MOST_RELATED = 3
RELATED_ABOVE = 0.5


class _Rule(NamedTuple):
    name: str
    destination: Callable[[Candidate], str | None]  # None: the rule does not apply
    edit: Edit | None = None  # None: create the page, or append if it exists


def _contradicted_page(candidate: Candidate) -> str | None:
    dedup = candidate.dedup
    return dedup.hits[0].page if dedup and dedup.verdict == "conflict" else None


RULES = (
    _Rule("a contradiction stands beside the old claim", _contradicted_page, "conflict"),
    _Rule(
        "a fault goes in the register",
        lambda c: REGISTER if c.kind == "defect" else None,
        "register",
    ),
    _Rule(
        "knowledge of a program goes on its page",
        lambda c: f"tools/{kebab_name(c.tool)}.md" if c.tool else None,
    ),
    _Rule(
        "working context goes in user/",
        lambda c: f"user/{title_case_name(c.title)}.md" if c.kind == "context" else None,
    ),
    _Rule(
        "a way of working is a synthesis note",
        lambda c: f"syntheses/notes-{kebab_name(c.title)}.md" if c.kind == "method" else None,
    ),
    _Rule("subject knowledge is a concept", lambda c: f"concepts/{title_case_name(c.title)}.md"),
)


def route(candidate: Candidate, wiki: Wiki) -> Route:
    rule, name = next((rule, name) for rule in RULES if (name := rule.destination(candidate)))
    destination = wiki.spelling(name)
    unrelated = {destination, wiki.spelling(INDEX), wiki.spelling(LOG)}
    hits = candidate.dedup.hits if candidate.dedup else ()
    related = [h.page for h in hits if h.closeness >= RELATED_ABOVE and h.page not in unrelated]
    return Route(
        destination=destination,
        edit=rule.edit or ("append" if destination in wiki.pages else "create"),
        rule=rule.name,
        related=tuple(page for page in related if not set(page) & set("[]|#^"))[:MOST_RELATED],
    )
