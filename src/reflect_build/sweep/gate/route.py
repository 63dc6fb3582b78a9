"""Where a finding belongs. Only this table chooses: no reflector can name a destination."""

from collections.abc import Callable
from typing import NamedTuple

from reflect_build.records.findings import MOVE, Candidate, Edit, Hit, PageType, Route, Verdict
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.words import terms_in
from reflect_build.wiki.entries.provenance import is_personal
from reflect_build.wiki.rules import can_sharpen, takes_no_notes
from reflect_build.wiki.syntax.escape import kebab_name, title_case_name
from reflect_build.wiki.vault import Wiki

HANDOFF = "refused hand-off"
MOST_RELATED = 3
SHARPENS_FROM = 0.6
_IS_FIXED = regex(
    r"(?i)\b(?:is|are|was|were|ha(?:s|ve) been)(?: now"
    r"| finally)? (?:fixed|resolved)\b|^(?:(?:i|we) )?fixed\b"
    r"|\bnow works\b|\bworks now\b|\bno longer (?:fails|crashes|hangs|skips|drops|loses|breaks)"
)
_NOT_QUITE = regex(r"(?i)\b(?:not|never|still|yet|if|until|once|unless|cannot)\b|n['’]t\b|\?")


class _Rule(NamedTuple):
    name: str
    destination: Callable[[Candidate, Wiki], str | None]  # None: the rule does not apply
    edit: Edit | None = None  # None: create the page, or append if it exists
    page_type: PageType | None = None  # if set, the destination is a name in that type's folder


def _hit(candidate: Candidate, verdict: Verdict) -> Hit | None:
    dedup = candidate.dedup
    applies = dedup and dedup.hits and dedup.verdict == verdict
    return (
        dedup.hits[0]
        if dedup and applies and (verdict == "recurred" or not candidate.as_page)
        else None
    )


def _page_with(verdict: Verdict) -> Callable[[Candidate, Wiki], str | None]:
    def page(candidate: Candidate, wiki: Wiki) -> str | None:
        hit = _hit(candidate, verdict)
        lists = _catalogues(wiki, wiki.layout.register)
        is_note = hit and not takes_no_notes(hit) and hit.page not in lists
        return hit.page if hit and is_note else None

    return page


def _register_if(applies: Callable[[Candidate], object]) -> Callable[[Candidate, Wiki], str | None]:
    return lambda candidate, wiki: wiki.layout.register if applies(candidate) else None


def _reports_a_fix(candidate: Candidate) -> bool:
    is_fixed = _IS_FIXED.search(candidate.claim) and not _NOT_QUITE.search(candidate.claim)
    return bool(candidate.issue and not candidate.as_page and is_fixed)


def _rule_to_sharpen(candidate: Candidate, wiki: Wiki) -> str | None:
    hit = _hit(candidate, "unresolved")
    is_lesson = candidate.kind in ("context", "method") and not candidate.hypothesis
    is_rule = hit and can_sharpen(hit.page) and hit.closeness >= SHARPENS_FROM
    is_lesson = is_lesson and not is_personal(candidate.claim, "", wiki.layout)
    # The log and the decisions name the rule that was sharpened.
    is_rule = is_rule and hit and not (hit.is_doc or hit.is_private)
    # An addition to a lead-in would come between it and what it introduces.
    is_rule = is_rule and hit and hit.is_prose and hit.asserts and not hit.text.endswith(":")
    return hit.page if hit and is_lesson and is_rule else None


def _subject_page(candidate: Candidate, wiki: Wiki) -> str | None:
    """A close page whose whole title is in the claim."""
    terms = set(terms_in(candidate.claim))
    applies = candidate.dedup and candidate.kind == "knowledge" and not candidate.as_page
    for hit in candidate.dedup.hits if candidate.dedup and applies else ():
        page = wiki.pages.get(hit.page)
        if (
            page
            and not hit.is_private
            and wiki.layout.is_about_a_subject(hit.page)
            and set() < set(terms_in(page.title)) <= terms
        ):
            return hit.page
    return None


RULES = (
    _Rule(
        "a lesson changes its way where it is",
        lambda c, _: c.move.page if c.move and c.origin == MOVE else None,
        "move",
    ),
    _Rule("a waste table goes on its run's page", lambda c, _: c.run_page or None),
    _Rule(
        "a refused hand-off reopens its issue",
        _register_if(lambda c: c.origin == HANDOFF),
        "reopen",
    ),
    _Rule("a recurrence is noted where it was written", _page_with("recurred"), "recurrence"),
    _Rule(
        "a fault that came back reopens its issue",
        _register_if(lambda c: c.issue and _hit(c, "recurred")),
        "reopen",
    ),
    _Rule(
        "a rule that did not hold is a known issue",
        _register_if(lambda c: _hit(c, "recurred")),
        "register",
    ),
    _Rule(
        "a repeated guardrail is a step of a convention",
        lambda c, wiki: (
            wiki.layout.convention(c.convention) if c.convention and not c.as_page else None
        ),
        "step",
    ),
    _Rule("a reported fix closes its issue", _register_if(_reports_a_fix), "close"),
    _Rule("a contradiction stands beside the old claim", _page_with("conflict"), "conflict"),
    _Rule("a lesson sharpens the rule that it is closest to", _rule_to_sharpen, "rule"),
    _Rule("a fault goes in the register", _register_if(lambda c: c.kind == "defect"), "register"),
    _Rule(
        "a hunch is kept as a hypothesis",
        lambda c, _: f"notes-hypothesis-{kebab_name(c.title)}.md" if c.hypothesis else None,
        page_type="synthesis",
    ),
    _Rule(
        "knowledge of a program goes on its page",
        lambda c, _: f"{kebab_name(c.tool)}.md" if c.tool else None,
        page_type="tool",
    ),
    _Rule("knowledge extends its subject's page", _subject_page),
    _Rule(
        "working context goes in user/",
        lambda c, _: f"{title_case_name(c.title)}.md" if c.kind == "context" else None,
        page_type="user",
    ),
    _Rule(
        "a method or conclusion is a synthesis",
        lambda c, _: (
            f"notes-{kebab_name(c.title)}.md" if c.kind == "method" or len(c.sources) > 1 else None
        ),
        page_type="synthesis",
    ),
    _Rule(
        "other knowledge is a concept",
        lambda c, _: f"{title_case_name(c.title)}.md",
        page_type="concept",
    ),
)


def route(candidate: Candidate, wiki: Wiki) -> Route:
    rule, name = next((rule, name) for rule in RULES if (name := rule.destination(candidate, wiki)))
    destination = wiki.spelling(wiki.layout.place(rule.page_type, name) if rule.page_type else name)
    hits = candidate.dedup.hits if candidate.dedup else ()
    named = (hit.page for hit in hits if not hit.is_private)
    linkable = (page for page in named if page in wiki.pages and not set(page) & set("[]|#^"))
    related = [page for page in linkable if page not in _catalogues(wiki, destination)]
    return Route(
        destination=destination,
        edit=rule.edit or ("append" if destination in wiki.pages else "create"),
        rule=rule.name,
        page_type=rule.page_type,
        related=tuple(related[:MOST_RELATED]),
        line=hits[0].line if rule.edit == "rule" else None,
        always_on=rule.edit == "rule" and hits[0].always_on,
    )


def _catalogues(wiki: Wiki, also: str) -> set[str]:
    return {wiki.spelling(name) for name in (wiki.layout.index, wiki.layout.log, also)}
