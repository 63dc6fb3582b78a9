"""Pages as tokens, a few at a time, with what must not be shown already taken out."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from markdown_it.token import Token

from reflect_build.text.patterns.lazy import regex
from reflect_build.text.redact import redact_in_place
from reflect_build.wiki.page import Page
from reflect_build.wiki.syntax.anchors import Anchors, mark_anchors
from reflect_build.wiki.syntax.escape import unescaped
from reflect_build.wiki.syntax.formulas import as_written
from reflect_build.wiki.syntax.markdown import MOST_NESTING, TOO_DENSE, with_our_line_ends
from reflect_build.wiki.syntax.obsidian import page_parser, without_comments
from reflect_build.wiki.syntax.raw_html import read_html
from reflect_build.wiki.syntax.references import Reference, in_tokens
from reflect_build.wiki.vault import Wiki

_PAGES_HELD = 4
_MARKED_UP = regex(r"[*\\&<]|__")
_WORDS = ("text", "code_inline", "softbreak", "hardbreak", "html_break", "formula")
_QUOTED = "quoted"
_CITING = regex(r"Evidence: (?:“|\w+ `)")  # in the register
_LONGEST_NAME = 100  # of a secret
KindOf = Callable[[Reference], str]  # of a link's target
_ENTRIES = ("list_item_open", "tr_open")


class Reader:
    """Its `tokens` of a page are shared between callers: copy a token to change it."""

    def __init__(self, wiki: Wiki, kind_of: KindOf) -> None:
        self._wiki = wiki
        self._kind_of = kind_of
        self.known_anchors: dict[str, Anchors] = {}
        self.tokens = lru_cache(_PAGES_HELD)(self._parse)

    def anchors(self, page: Page) -> Anchors:
        if page.name not in self.known_anchors:
            self.tokens(page)
        return self.known_anchors[page.name]

    def _parse(self, page: Page) -> Sequence[Token]:
        text, unclosed = without_comments(with_our_line_ends(page.body))
        if unclosed:
            page.report(unclosed, "this `%%` comment hides the rest of the page. Close it.")
        wiki = self._wiki
        if wiki.withheld_folders and page.name in (wiki.index, wiki.log):
            is_log = page.name == wiki.log
            text = _without_entries(text, page.name, self._kind_of, by_section=is_log)
        tokens = _parsed(redact_in_place(text))
        redact_as_read(tokens, redact_in_place)
        if wiki.withheld_folders:
            _veil_headings(tokens, page.name, self._kind_of)
        for line in _too_deep(tokens):
            cause = f"lists or quotes are nested over {MOST_NESTING // 2 - 1} deep"
            page.report(line, f"{cause}, and what follows is not shown. Flatten them.")
        for line in [t.map[0] + 1 for t in tokens if t.map and TOO_DENSE in t.meta][:1]:
            page.report(line, "too many brackets to read, so this is not shown. Fence it as code.")
        self.known_anchors[page.name] = mark_anchors(tokens)
        return tokens


def _parsed(text: str) -> list[Token]:
    tokens = page_parser().parse(text)
    keep_quotes_as_text(tokens)
    read_html(token for token in tokens if _QUOTED not in token.meta)
    return tokens


def keep_quotes_as_text(tokens: Sequence[Token]) -> None:
    """A finding's evidence is a session's words, so it holds neither maths nor HTML."""
    level = None
    for token in tokens:
        if level is not None and token.level < level:
            level = None
        if token.type == "inline" and token.content.startswith("**Evidence**: "):
            level = token.level - 1  # of its paragraph, and of the quote that follows
        if level is not None or _CITING.search(token.content):
            token.meta[_QUOTED] = True
            for part in (part for part in token.children or () if part.type == "formula"):
                part.type, part.content = "text", as_written(part)


def redact_as_read(tokens: Sequence[Token], redact: Callable[[str], str]) -> None:
    """Redacting the source misses `**Password**: …` and `API\\_KEY=…`, which only read as such."""
    for inline in (t for t in tokens if t.children and _MARKED_UP.search(t.content)):
        parts = [t for t in inline.children or () if t.type in _WORDS]
        text = "".join(_written(part) for part in parts)
        before = ""
        for part in parts if redact(text) != text else ():
            clean = redact(before + _written(part))
            if part.type == "formula" and clean == before + _written(part):
                before = clean[-_LONGEST_NAME:]
                continue
            part.type = "text" if part.type == "formula" else part.type
            part.content = clean[len(before) :] if clean.startswith(before) else "[redacted value]"
            before = (before + part.content)[-_LONGEST_NAME:]


def _written(part: Token) -> str:
    if part.type == "formula":
        return unescaped(as_written(part))
    return "\n" if part.type.endswith("break") else part.content


def _too_deep(tokens: Sequence[Token]) -> Iterator[int]:
    for token in tokens:
        is_container = token.type in ("blockquote_open", "list_item_open")
        if is_container and token.level >= MOST_NESTING - 1 and token.map:
            yield token.map[0] + 1
            return


def _veil_headings(tokens: Sequence[Token], name: str, kind_of: KindOf) -> None:
    """A link in a heading would put the page's name into the heading's anchor."""
    for opening, inline in pairwise(tokens):
        links = in_tokens([inline], name) if opening.type == "heading_open" else ()
        if any(kind_of(reference) == "withheld" for reference, _ in links):
            inline.children = [Token("text", "", 0, content="About a private page")]


def _without_entries(text: str, name: str, kind_of: KindOf, *, by_section: bool) -> str:
    """Blank each bullet, row or paragraph with such a link; in the log, its whole section.

    An entry whose page is gone goes too, since nothing says that the page was not private.
    """
    lines, tokens = text.split("\n"), _parsed(text)
    starts = [t.map[0] for t in tokens if t.map and t.type == "heading_open" and t.tag != "h1"]
    ends = dict(zip(starts, [*starts[1:], len(lines)], strict=False))
    section: list[int] | None = None
    opened: list[Token] = []
    for token in tokens:
        if token.nesting > 0:
            opened.append(token)
        elif token.nesting < 0:
            opened.pop()
        if by_section and token.map and token.type == "heading_open" and token.map[0] in ends:
            section = [token.map[0], ends[token.map[0]]]
        kinds = {kind_of(reference) for reference, _ in in_tokens([token], name)}
        entry = next((t for t in reversed(opened) if t.type in _ENTRIES), token)
        if "withheld" in kinds or ("dead" in kinds and (by_section or entry is not token)):
            first, end = section or entry.map or (0, 0)
            is_row = entry.type == "tr_open" and not section  # a blank line would end its table
            lines[first:end] = ["| |" if is_row else ""] * (end - first)
    return "\n".join(lines)
