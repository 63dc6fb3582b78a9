"""Secrets in findings that were written before the rules knew them."""

from collections.abc import Iterator

from reflect_build.check.subject import Subject, fault
from reflect_build.records.problems import Diagnostic
from reflect_build.text.plain import printable
from reflect_build.text.redact import redact
from reflect_build.wiki.entries.provenance import findings_on
from reflect_build.wiki.syntax.escape import unescaped

_ADVICE = "Remove it from the page, and replace the secret: git's history may hold it."


def secret_faults(subject: Subject) -> Iterator[Diagnostic]:
    """Only in what we wrote. The rest of a page is the owner's business."""
    for page in subject.with_findings:
        lines = page.text.split("\n")
        for finding in findings_on(page):
            texts = {unescaped(finding.claim), *(source.quote for source in finding.sources)}
            places = {finding.line} if any(map(_has_secret, texts)) else set()
            quoted = {n for n, line in _entry_at(lines, finding.line) if _has_secret(line)}
            for number in sorted(quoted or places):
                yield fault(page, number, f"finding {finding.id} holds a secret. {_ADVICE}")


def _entry_at(lines: list[str], first: int) -> Iterator[tuple[int, str]]:
    """The lines of its list that quote a session."""
    for number, line in enumerate(lines[first - 1 :], first):
        if not line.startswith(("- ", "  ")):
            return
        if line.startswith(("  > ", "- **Symptom", "- **Status", "- **Cause")):
            yield number, unescaped(line)


def _has_secret(text: str) -> bool:
    return redact(text) != printable(text)
