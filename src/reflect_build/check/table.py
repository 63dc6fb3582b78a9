"""The checks, and the loop that runs them."""

from collections.abc import Callable, Collection, Iterator

from reflect_build.check.merges import merge_faults
from reflect_build.check.pages import (
    delivery_faults,
    front_matter_faults,
    link_faults,
    outcome_faults,
    register_faults,
)
from reflect_build.check.provenance import provenance_faults
from reflect_build.check.secrets import secret_faults
from reflect_build.check.subject import Subject
from reflect_build.records.problems import Diagnostic
from reflect_build.text.redact import redact
from reflect_build.wiki.page import Page

CHECKS: dict[str, Callable[[Subject], Iterator[Diagnostic]]] = {
    "merges": merge_faults,
    "front-matter": front_matter_faults,
    "links": link_faults,
    "register": register_faults,
    "provenance": provenance_faults,
    "secrets": secret_faults,
    "outcomes": outcome_faults,
    "delivery": delivery_faults,
}


def faults_in(subject: Subject, skip: Collection[str] = ()) -> list[Diagnostic]:
    """In order of file and line. A file that could not be read is a fault whatever is skipped."""
    subject.counts["pages"] = len(subject.pages)
    found = [*subject.skipped]
    found += (problem for page in subject.pages_where(_is_empty) for problem in page.problems)
    for name, check in CHECKS.items():
        found += () if name in skip else check(subject)
    placed = {Diagnostic(f.path, f.line or 1, redact(f.message)) for f in found}
    return sorted(placed, key=lambda fault: (fault.path, fault.line, fault.message))


def _is_empty(page: Page) -> bool:
    return not page.text
