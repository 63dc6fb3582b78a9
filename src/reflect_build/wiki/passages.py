"""A page as the pieces of plain text that can be searched and compared."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from reflect_build.records.findings import SETTING_OPENS
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import one_line
from reflect_build.wiki.page import Page
from reflect_build.wiki.syntax.conflicts import IN_CONFLICT
from reflect_build.wiki.syntax.markdown import parse, plain_text, with_our_line_ends

# "Force-push to main" under "Never do this" says the opposite of its words.
INVERTS = regex(
    r"(?i)\b(?:never|don['’]?ts?|do not|not to|avoid|forbidden|deprecated"
    r"|obsolete|rejected|anti-?patterns?)\b"
)
# What we write around a finding. It may quote something, but says nothing of the project.
_STOCK = regex(
    rf"{SETTING_OPENS} (?:in the session|when the hypothesis) “"
    r"|Logged(?: on [\d-]{10})? by the run |(?:Written|Clock): \d|Run: run-"
    r"|Evidence: (?:owner|agent|tool|log)\b|Where observed: |Sources used: |Personal to: "
    r"|Recommended: .* This matters |Against that, .* Both stand until one is settled"
    r"|“.*” came up again, though |The \S+ steps of every task\. Each was"
    r"|(?:No earlier page: this rests on the evidence above\.|Not yet stated\."
    r"|Each step names its own\.|Status: open — no fix chosen yet|Entry: \w{12}"
    r"|Suspected cause: (?:not yet established|nothing enforces what is written)"
    r"|Definition|Key Points|Provenance|Sources Used|Related|Next|Hypothesis|What Would Settle It"
    f"|{IN_CONFLICT}"
    r"|Conflicts / Open Questions|Open|Closed|[\d-]{10} .* — Came up again)$"
)
_LABEL = regex(r"(Why|When): ")
# What to watch for and how to deliver it, which are no statements at all.
_SIGNATURE = regex(
    r"Prevents: |Deliver: (?:wiki|recall|rule|personal|guard)\b|(?:Triggers|Guard): `\w+[: ]"
)


class Passage(NamedTuple):
    page: str
    line: int
    text: str
    is_prose: bool  # a paragraph or list item, as opposed to a heading, a cell or code
    asserts: bool  # the page means what these words say
    is_stock: bool = False  # our own wording around a finding, its evidence, or a bare link


def passages_of(page: Page, redact: Callable[[str], str]) -> Iterator[Passage]:
    """Each paragraph, list item, heading, table cell and line of code."""
    line, tokens = 1, parse(redact(with_our_line_ends(page.text)))
    heading = lead_in = previous = ""
    for index, token in enumerate(tokens):
        line = token.map[0] + 1 if token.map else line
        if token.type == "inline":
            text, parent = one_line(plain_text(token)), tokens[index - 1]
            if _SIGNATURE.match(text):
                continue
            if parent.level == 0:
                heading = text if parent.type == "heading_open" else heading
                lead_in = text if text.endswith(":") else ""
            is_inverted = parent.level > 0 and INVERTS.search(f"{heading} {lead_in}")
            is_struck = any(child.type == "s_open" for child in token.children or ())
            # A finding's evidence may say more than the finding, and the rest is not recorded.
            is_evidence = (
                previous.startswith("Evidence: ") and tokens[index - 2].type == "blockquote_open"
            )
            is_link = {child.type for child in token.children or () if child.content} == {
                "wikilink"
            }
            is_stock = is_evidence or is_link or bool(_STOCK.match(text))
            asserts = not (is_inverted or is_struck or is_stock)
            yield Passage(page.name, line, text, parent.type == "paragraph_open", asserts, is_stock)
            previous = text
        elif token.type in ("fence", "code_block", "html_block"):
            first = line + (token.type == "fence")
            asserts = not (
                token.content.startswith("<!--") or INVERTS.search(f"{heading} {lead_in}")
            )
            for offset, text in enumerate(token.content.split("\n")):
                yield Passage(page.name, first + offset, one_line(text), False, asserts)


def without_stock_wording(passage: Passage) -> Passage | None:
    if label := _LABEL.match(passage.text):
        # When a finding applies is only its subject.
        is_prose = passage.is_prose and label[1] == "Why"
        return passage._replace(text=passage.text[label.end() :], is_prose=is_prose)
    return None if passage.is_stock else passage
