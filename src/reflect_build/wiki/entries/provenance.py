"""The lines that say where a finding came from: writing them, and reading them back."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePath

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.records.clock import Author, Stamp
from reflect_build.records.findings import Candidate, Evidence
from reflect_build.settings.layout import Layout
from reflect_build.text.patterns.lazy import regex
from reflect_build.wiki.page import Page
from reflect_build.wiki.syntax.escape import as_code, as_prose, as_quote
from reflect_build.wiki.vault import Wiki

MOST_EVIDENCE = 5
REWORDED = ", reworded by the "
WHOSE = "Personal to"
_AUTHOR = r", by (?P<name>[^,()`\n]{1,120}) \(id (?P<key>[0-9a-f]{8})\)"
OWN_NOTE = "a note typed with `reflect-build add`, which is its own evidence"
_STAMP = regex(
    r"(?P<written>\d{4}-\d\d-\d\d \d\d:\d\d \S+), (?P<run>[\w.-]+),"
    r" finding `(?P<id>[0-9a-f]{12})`, confidence (?P<tier>[a-z-]+)"
    f"(?:{_AUTHOR})?"
)
_OWN_TASTE = regex(
    r"(?i)\b(?:I(?:['’]d)?|^the (?:owner|user))(?: (?:\w+ly|would|always|never|do(?:es)?|not"
    r"|do(?:es)?n['’]t))* (?:prefer|like|dislike|love|hate|favou?r|want|rather)s?\b"
    r"|\bmy (?:own |personal )?(?:preference|taste|style|habit|machine|laptop)"
)
# A formatter may have wrapped these.
_BY = regex(r",[\s>]+by\s[^,()`]{1,160}\(id[\s>]+[0-9a-f]{8}\)")
_TO = WHOSE.replace(" ", r"[\s>]+")
_WHOSE = regex(rf"((?<![^\W_]){_TO}[*_]*:[*_]*|—\s+{_TO})(\s[^,:]{{1,160}})(?=,[\s>]+who\s|:\s)")
_SOURCE = regex(
    r"(?P<holder>session|run|hypothesis) `(?P<session>[^`]+)`, `(?P<file>[^`]+)` line (?P<line>\d+)"
)
_NOTE = regex(r"\*\(\d{4}-\d\d-\d\d: ")
_OURS = ("- **Written**: ", "- **Where observed**: ", "- **Status**", "- **Severity**")


class Source(Struct, frozen=True):
    session: str
    file: str
    line: int
    quote: str  # empty in the register, where it is not on a line of its own
    holder: str = "session"
    exists: bool | None = None  # its file, if that has been looked for


class Written(Struct, frozen=True, kw_only=True):
    """A finding as it stands in the wiki."""

    id: str
    page: str
    line: int
    claim: str  # Markdown
    tier: str
    written: str
    run: str
    sources: tuple[Source, ...]
    is_reworded: bool = False
    is_note: bool = False  # so it has no sources
    author: Author | None = None  # None: git had no identity, or the first release wrote it
    is_personal: bool = False  # set by `written_findings`, which knows the layout

    def is_personal_to_another(self, me: Author | None) -> bool:
        """`me` comes from `git_author`. A finding that names nobody counts as everyone's."""
        return self.is_personal and bool(self.author and self.author.key != (me and me.key))


def is_personal(claim: str, page: str, layout: Layout) -> bool:
    """Whether it says how one person likes to work, and not what holds for the project."""
    return layout.holds("user", page) or bool(_OWN_TASTE.search(claim))


def stamp_text(candidate: Candidate, stamp: Stamp) -> str:
    by = f", by {stamp.by.name} (id {stamp.by.key})" if stamp.by else ""
    reworded = _of_the_author(f"{REWORDED}owner", stamp) if candidate.reworded_from else ""
    return f"{stamp}, finding `{candidate.id}`, confidence {candidate.tier}{by}{reworded}"


def without_authors(text: str) -> str:
    """For the public site. A name in git is often a login too."""
    text = _BY.sub(lambda by: "\n" * by[0].count("\n"), text)
    text = re.sub(r"(only[\s>]+to[\s>]+)`[0-9a-f]{8}`", r"\1`author`", text)
    return _WHOSE.sub(
        lambda to: f"{to[1]} its" + ("\n" * to[2].count("\n") or " ") + "author", text
    )


def _of_the_author(wording: str, stamp: Stamp) -> str:
    """Each reader of a shared wiki would take "the owner" for themselves."""
    return wording.replace("the owner", "the author") if stamp.by else wording


def source_text(evidence: Evidence) -> str:
    """Only the file's name: its folder would put the owner's home path into git."""
    if evidence.holder == "note":
        return OWN_NOTE
    file = as_code(PurePath(evidence.path).name)
    holder = "run" if evidence.setting.startswith("Logged") else evidence.holder
    return f"{holder} {as_code(evidence.session)}, {file} line {evidence.line}"


def provenance_lines(candidate: Candidate, stamp: Stamp) -> str:
    grounds = as_prose(_of_the_author(candidate.tier_reason, stamp))
    lines = [f"- **Written**: {stamp_text(candidate, stamp)} ({grounds})"]
    for evidence in candidate.evidence[:MOST_EVIDENCE]:
        speaker = f"{evidence.speaker} (heuristic)" if evidence.heuristic else evidence.speaker
        lines.append(f"- **Evidence**: {speaker}, {source_text(evidence)}")
        lines += [] if evidence.holder == "note" else [f"  > {as_quote(evidence.quote)}"]
    return "\n".join(lines)


def written_findings(wiki: Wiki) -> list[Written]:
    """Newest first."""
    by_page = wiki.found_by(_findings_if_any, list[Written])
    found = [
        replace(finding, is_personal=is_personal(finding.claim, finding.page, wiki.layout))
        for findings in by_page.values()
        for finding in findings
    ]
    return sorted(found, key=lambda finding: finding.written, reverse=True)


def may_hold_findings(page: Page) -> bool:
    return ", finding `" in page.text


def _findings_if_any(page: Page) -> list[Written]:
    return list(findings_on(page)) if may_hold_findings(page) else []


def findings_on(page: Page) -> Iterator[Written]:
    lines = [line.rstrip() for line in page.body.split("\n")]
    claim = ""
    for index, line in enumerate(lines):
        if re.match(r"#+ (?:\[?\d{4}-\d\d-\d\d|Step \d+: )", line):
            claim = ""  # a block, a step, or an entry in the register or the log, starts here
        elif not claim and line and not line.startswith(("#", "- **", "  >")):
            claim = line
        claim = line.partition(": ")[2] if line.startswith("- **Rule**") else claim
        for stamp in _STAMP.finditer(line) if line.startswith(_OURS) else ():
            rest = list(_rest_of_list(lines[index + 1 :]))
            stated = [row.partition(": ")[2] for row in rest if row.startswith("- **Symptom")]
            # A Status line gathers notes, and a stamp belongs only to the one that it ends.
            *earlier, own = _NOTE.split(line[: stamp.start()])
            stated += [own] if earlier else []
            yield Written(
                id=stamp["id"],
                page=page.name,
                line=index + 1,
                claim=(stated[-1] if stated else claim).partition(" Evidence: ")[0],
                tier=stamp["tier"],
                written=stamp["written"],
                run=stamp["run"],
                sources=tuple(_sources([own if earlier else line, *rest])),
                is_reworded=line.startswith(REWORDED, stamp.end()),
                author=Author(stamp["name"], stamp["key"]) if stamp["key"] else None,
                is_note=OWN_NOTE in own or f"- **Evidence**: owner, {OWN_NOTE}" in rest,
            )


def _sources(lines: list[str]) -> Iterator[Source]:
    for index, (line, following) in enumerate(pairwise([*lines, ""])):
        cited = _SOURCE.search(line) if index == 0 or line.startswith("- **Evidence") else None
        if cited:
            quote = following[4:].strip("` ") if following.startswith("  > ") else ""
            yield Source(
                cited["session"], cited["file"], int(cited["line"]), quote, cited["holder"]
            )


def _rest_of_list(lines: list[str]) -> Iterator[str]:
    for line in lines:
        if not line.startswith(("- ", "  ")):
            return
        yield line
