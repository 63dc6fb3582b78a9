"""Whether each finding still says where it came from, and whether its source agrees."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from reflect_build.check.subject import Subject, fault
from reflect_build.records.problems import Diagnostic
from reflect_build.sessions.cited_files import SourceFiles
from reflect_build.sessions.lines import text_of_lines
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import one_line, shorten
from reflect_build.text.redact import redact
from reflect_build.wiki.entries.provenance import Source, Written, findings_on
from reflect_build.wiki.page import Page
from reflect_build.wiki.syntax.markdown import parse

_TIERS = ("authoritative", "high", "medium", "low", "very-low")
_STAMPED = regex(r"- \*\*(?:Written|Where observed)\*\*: .*\bfinding `")
_EVIDENCE = "- **Evidence**"
_RESTORE = "Restore it from git."


class _Cited(NamedTuple):
    page: Page
    line: int  # in the page
    source: Source


def provenance_faults(subject: Subject) -> Iterator[Diagnostic]:
    subject.counts.update(findings=0, evidence_checked=0, evidence_without_source=0)
    cited: list[_Cited] = []
    for page in subject.with_findings:
        lines = _without_code(page)
        findings = [finding for finding in findings_on(page) if lines[finding.line - 1]]
        subject.counts["findings"] += len(findings)
        read = {finding.line for finding in findings}
        for number, line in enumerate(lines, 1):
            if number not in read and _STAMPED.match(line):
                message = f"this finding's time, run, id or tier cannot be read. {_RESTORE}"
                yield fault(page, number, message)
        for finding in findings:
            yield from _own_faults(page, lines, finding)
            cited += _citations(page, lines, finding)
    yield from _source_faults(cited, subject)


def _without_code(page: Page) -> list[str]:
    """A page may show the format in a code block."""
    lines = page.text.split("\n")
    for token in parse(page.text):
        if token.type == "fence" and token.map:
            first, end = token.map
            lines[first:end] = [""] * (end - first)
    return lines


def _list_from(lines: list[str], first: int) -> Iterator[tuple[int, str]]:
    for number in range(first, len(lines) + 1):
        if not lines[number - 1].startswith(("- ", "  ")):
            return
        yield number, lines[number - 1]


def _own_faults(page: Page, lines: list[str], finding: Written) -> Iterator[Diagnostic]:
    if finding.tier not in _TIERS:
        message = f"“{finding.tier}” is not a tier. Choose from {', '.join(_TIERS)}."
        yield fault(page, finding.line, message)
    if finding.is_note:
        return
    evidence = [pair for pair in _list_from(lines, finding.line) if pair[1].startswith(_EVIDENCE)]
    if not finding.sources and not evidence:
        yield fault(page, finding.line, f"finding {finding.id} cites no evidence. {_RESTORE}")
    for number, line in evidence if lines[finding.line - 1].startswith("- **Written") else ():
        if not any(_place(source) in line for source in finding.sources):
            yield fault(page, number, f"this evidence names no session, file and line. {_RESTORE}")
        elif not "".join(lines[number : number + 1]).startswith("  > "):
            yield fault(page, number, f"this evidence has lost its quote. {_RESTORE}")


def _place(source: Source) -> str:
    return f"`{source.file}` line {source.line}"


def _citations(page: Page, lines: list[str], finding: Written) -> Iterator[_Cited]:
    rows = list(_list_from(lines, finding.line))
    for source in finding.sources:
        place = re.compile(rf"{re.escape(_place(source))}\b")
        number, line = next((row for row in rows if place.search(row[1])), rows[0])
        if not source.quote:  # the register has it in a note, or at the end of the symptom
            symptom = next((text for _, text in rows if text.startswith("- **Symptom")), "")
            noted = line.partition(f"{_place(source)}: “")[2].partition("”; ")[0]
            stated = symptom.rstrip().partition(" Evidence: “")[2].removesuffix("”")
            quote = noted if line.startswith("- **Status") else stated
            source = Source(source.session, source.file, source.line, quote.strip("` "))
        yield _Cited(page, number, source)


def _source_faults(cited: list[_Cited], subject: Subject) -> Iterator[Diagnostic]:
    """Each source file is read once, and only as far as it is cited."""
    by_file = defaultdict(list)
    for citation in cited:
        by_file[citation.source.session, citation.source.file].append(citation)
    files = SourceFiles(subject.settings, subject.warnings)
    for (session, name), citations in by_file.items():
        wanted = {citation.source.line for citation in citations}
        read = {path: text_of_lines(path, wanted) for path in files.named(name, session)}
        copies = {path: lines for path, lines in read.items() if lines is not None}
        own = next((path for path in copies if files.is_of(path, session)), None)
        for page, line, source in citations:
            agrees = any(_holds(copy.get(source.line), source.quote) for copy in copies.values())
            subject.counts["evidence_checked" if agrees or own else "evidence_without_source"] += 1
            if own and not agrees:
                yield fault(page, line, _disagreement(source, own, source.line in copies[own]))


def _holds(texts: list[str] | None, quote: str) -> bool:
    quote = one_line(quote).strip("… ")
    # Redaction may have learned more since it was written, and a list's code may be in parts.
    forms = {quote, redact(quote), re.sub("`+ `+", " ", quote)}
    return texts is not None and (
        not quote or any(form in text for text in map(one_line, texts) for form in forms)
    )


def _disagreement(source: Source, path: Path, has_line: bool) -> str:
    if not has_line:
        return f"{path} has no line {source.line}. Correct the line's number."
    return (
        f"the quote “{shorten(redact(source.quote), 60)}” is not on line {source.line} of {path}."
        " Restore the quote, or correct the line's number."
    )
