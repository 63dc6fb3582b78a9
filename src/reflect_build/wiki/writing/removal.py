"""Taking one finding's lines out of a page. Whatever else is there stays, byte for byte.

A line is ours if it has a shape that `compose` gives it and, where the record of the write
survives, if it is still as it was written.
"""

import re
from collections.abc import Callable, Collection, Iterator
from itertools import takewhile
from pathlib import Path

from reflect_build.records.clock import Stamp
from reflect_build.records.findings import SETTING_OPENS, USAGE_CLAIM
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import fingerprint
from reflect_build.text.words import overlap
from reflect_build.wiki.entries import register
from reflect_build.wiki.entries.provenance import Written
from reflect_build.wiki.syntax.document import Document
from reflect_build.wiki.syntax.escape import unescaped
from reflect_build.wiki.syntax.markdown import Heading
from reflect_build.wiki.writing.compose import CAME_BACK, CONFLICTS, OPEN_AGAIN

_PROVENANCE = ("- **Written**: ", "- **Evidence**: ", "  > ", "- **Prevents**: ")
_AROUND_A_CLAIM = regex(
    r"- \*\*(?:Why|When|Personal to)\*\*: .*|Sources used: \[\[.*\]\]|Not yet stated\."
    rf"|(?:- )?{SETTING_OPENS} (?:in the session|when the hyp|by the run).*\."
    r"|(?:- )?Against that, .* Both stand until one is settled\.|- Recommended: .* This matters .*"
)
_DATED = regex(r"\d{4}-\d\d-\d\d ")
OUR_SECTIONS = ("Definition", "Key Points", "Hypothesis", "What Would Settle It", "Provenance")
_UNTOUCHED_ENTRY = regex(
    r"- \*\*Status\*\*: open — no fix chosen yet|- \*\*Entry\*\*: \w{12}"
    r"|- \*\*Suspected cause\*\*: (?:not yet established|nothing enforces what is written)"
)


class Removal:
    def __init__(self, finding: Written, page: Document, as_written: Collection[str]) -> None:
        """`as_written` is the page's lines just after the write, or empty if they are unknown."""
        self._finding = finding
        self._page = page
        self._as_written = as_written
        self._lines = lines = page.lines
        stamps = [n for n, text in lines.items() if ", finding `" in text]
        self._at = min(stamps, key=lambda n: abs(n - finding.line))
        above = [h for h in reversed(page.headings) if h.line < self._at]
        self.made_the_page = [h.text for h in above[:1]] == ["Provenance"]
        floor = max((n for n in stamps if n < self._at), default=0)
        self._above = above if self.made_the_page else [h for h in above if h.line > floor]
        self._own = None if self.made_the_page else next(filter(self._opens_it, self._above), None)

    def from_page(self, is_linked_to: Callable[[str], bool]) -> bool:
        """A page of its own, a block, a conflict block or a step. False if its claim is lost."""
        span = self._span()
        later = (h for h in self._page.headings if h.line > self._at and h.text == "Next")
        step = [heading for heading in later if self._is_its_next_step(heading)][:1]
        doomed = self._provenance() | {
            n
            for n in (*span, *(heading.line + 1 for heading in step))
            if _AROUND_A_CLAIM.fullmatch(self._lines[n]) and self._is_unchanged(n)
        }
        rest = [n for n in span if n not in doomed and not self._lines[n].startswith("#")]
        doomed |= set(self._payload_among(rest))
        if claim := self._claim_among(rest):
            if (words := self._words_of_ours(claim)) in ("", self._lines[claim]):
                doomed.add(claim)
            else:  # the owner has gone on, on the same line
                self._page.cut_from_line(claim, words)
        if self._own and not is_linked_to(self._own.text):
            doomed.add(self._own.line)
        for heading in (*step, *filter(self._is_our_section, self._page.headings)):
            last = self._page.last_line_of(heading, until_level=heading.level)
            is_empty = all(n in doomed for n in self._lines if heading.line < n <= last)
            if is_empty and not is_linked_to(heading.text):
                doomed.add(heading.line)
        self._page.drop_lines(doomed)
        return bool(claim)

    def from_log(self) -> None:
        """The entry still says that a rule was sharpened, since it was."""
        rule = self._lines.get(self._at - 1, "").startswith("- **Rule**: ")
        self._page.drop_lines(self._provenance() | ({self._at - 1} if rule else set()))

    def from_register(self, stamp: Stamp, path: Path, is_linked_to: Callable[[str], bool]) -> None:
        entry = next(h for h in reversed(self._page.headings) if h.line < self._at)
        if not self._lines[self._at].startswith("- **Where observed**"):
            self._note_from(entry, path)
            return
        last = self._page.last_line_of(entry, until_level=3)
        body = {n: text for n, text in self._lines.items() if entry.line < n <= last}
        doomed = {
            n
            for n, text in body.items()
            if text.startswith(("- **Where observed**", "- **Prevents**"))
            or (
                text.startswith(("- **Symptom**", "- **Why**", "- **When**", "- **Personal to**"))
                and self._is_unchanged(n)
            )
        }
        is_all_ours = all(
            n in doomed or text in self._as_written or _UNTOUCHED_ENTRY.fullmatch(text)
            for n, text in body.items()
            if not re.fullmatch("<!--.*-->", text)
        )
        if is_all_ours and not is_linked_to(entry.text):
            fields = (n for n, text in body.items() if text.startswith("- **"))
            self._page.drop_lines([entry.line, *fields])
            return
        self._page.drop_lines(doomed)
        register.add_note(self._page, entry.text, f"{stamp.date}: retracted", path)
        register.move_issue(self._page, entry.text, "closed", path)

    def _note_from(self, entry: Heading, path: Path) -> None:
        """The entry goes back to where it was, unless a later note has spoken of it."""
        line = self._lines[self._at]
        place = line.index(f", finding `{self._finding.id}`")
        start = [m.start() for m in re.finditer(r" ?\*\(\d{4}-\d\d-\d\d: ", line[:place])] or [
            place
        ]
        before, end = line[: start[-1]], line.find(")*", place) + 2 or len(line)
        note, after = line[len(before) : end], line[end:]
        if before + after == "- **Status**:":
            self._page.drop_lines([self._at])
        else:
            self._page.cut_from_line(self._at, note)
        if "*(" in after or OPEN_AGAIN in note:
            return
        if CAME_BACK not in note:
            register.move_issue(self._page, entry.text, "open", path)
        elif "did not hold: " not in entry.text:
            register.move_issue(self._page, entry.text, "closed", path)

    def _opens_it(self, heading: Heading) -> bool:
        stamp = f"{self._finding.written}, {self._finding.run} — "
        return heading.text.startswith(stamp) or bool(re.match(r"Step \d+: ", heading.text))

    def _is_unchanged(self, n: int) -> bool:
        return not self._as_written or self._lines[n] in self._as_written

    def _span(self) -> list[int]:
        """The lines above its provenance that may be its own."""
        if self.made_the_page:  # up to any conflict block that a later finding put there
            start = front_matter_end(self._lines)
            end = min((h.line for h in self._above if _DATED.match(h.text)), default=self._at)
        else:  # the owner may have renamed its heading
            heading = self._own or next(iter(self._above), None)
            start, end = heading.line if heading else 0, self._at
        return [n for n in self._lines if start < n < end]

    def _is_its_next_step(self, heading: Heading) -> bool:
        between = (self._lines.get(n, "") for n in range(self._at + 1, heading.line))
        is_ours = _AROUND_A_CLAIM.fullmatch(self._lines.get(heading.line + 1, ""))
        return bool(is_ours) and not any(", finding `" in text for text in between)

    def _is_our_section(self, heading: Heading) -> bool:
        if self.made_the_page:
            return heading.text in (*OUR_SECTIONS, CONFLICTS) and heading.line < self._at
        # We add one for conflicts at the end, so one that the owner's sections follow is theirs.
        later = (h for h in self._page.headings if h.line > heading.line and h.level <= 2)
        is_over_it = heading.text == CONFLICTS and heading.line < self._at
        return is_over_it and all(_DATED.match(h.text) for h in later)

    def _provenance(self) -> set[int]:
        listed = takewhile(
            lambda n: self._lines.get(n, "").startswith(("- ", "  ")),
            range(self._at, max(self._lines) + 1),
        )
        return {
            n
            for n in listed
            if self._lines[n].startswith(_PROVENANCE)
            and (self._lines[n][0] == "-" or self._lines[n - 1].startswith("- **Evidence"))
        }

    def _claim_among(self, numbers: list[int]) -> int | None:
        for n in numbers:
            if fingerprint(unescaped(self._words_of_ours(n))) == self._finding.id:
                return n
        # It was reworded, before or after it was written.
        title = self._own.text if self._own else self._lines.get(2, "")
        known = " ".join((title, *(source.quote for source in self._finding.sources)))
        prose = (
            n
            for n in numbers
            if not self._lines[n].startswith(("|", "- "))
            and (self._words_of_ours(n) if self._as_written else overlap(self._lines[n], known))
        )
        return min(
            prose if self._own or self.made_the_page else (),
            key=lambda n: (not self._words_of_ours(n), -overlap(self._lines[n], known)),
            default=None,
        )

    def _words_of_ours(self, n: int) -> str:
        """As much of the start of a line as we are known to have written."""
        line = self._lines[n]
        for end in (len(line), *reversed([gap.end() for gap in re.finditer(" +", line[:5_000])])):
            words = line[:end].rstrip()
            if words in self._as_written or fingerprint(unescaped(words)) == self._finding.id:
                return line[:end]
        return ""

    def _payload_among(self, numbers: list[int]) -> Iterator[int]:
        """A waste table, or what would settle a hunch: our lines that have no fixed shape."""
        is_table = self._finding.claim.startswith(USAGE_CLAIM)
        for n in numbers:
            is_test = self._lines.get(n - 1) == "## What Would Settle It"
            if (is_test or (is_table and self._lines[n].startswith("|"))) and self._is_unchanged(n):
                yield n


def without_rule_addition(finding: Written, rules: Document) -> bool:
    """Whether the words that it added were still there to take out."""
    # The rule may have been wrapped since, and the first release put imports in code marks.
    words = (
        "[`\\\\]*".join(map(re.escape, word))
        for word in re.sub(r"[`\\]", "", finding.claim).split()
    )
    claim = r"[`\\]*\s+[`\\]*".join(words)
    stamp = r"\s+".join(map(re.escape, f"({finding.written}, {finding.run})".split()))
    if found := re.search(rf"\s+[`\\]*{claim}`*\s+{stamp}", rules.text):
        rules.cut(*found.span())
    return bool(found)


def front_matter_end(lines: dict[int, str]) -> int:
    fences = [n for n, text in lines.items() if text == "---"]
    return fences[1] if fences[1:] and fences[0] == 1 else 0
