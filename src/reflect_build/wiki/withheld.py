"""What else must go when a page is withheld: its entries in the index and log, and its name."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from markdown_it.token import Token

from reflect_build.wiki.syntax.obsidian import page_parser
from reflect_build.wiki.syntax.references import Reference, in_tokens

KindOf = Callable[[Reference], str]  # of a link's target
_ENTRIES = ("list_item_open", "tr_open")


def veil_headings(tokens: Sequence[Token], name: str, kind_of: KindOf) -> None:
    """A link in a heading would put the page's name into the heading's anchor."""
    for opening, inline in pairwise(tokens):
        links = in_tokens([inline], name) if opening.type == "heading_open" else ()
        if any(kind_of(reference) == "withheld" for reference, _ in links):
            inline.children = [Token("text", "", 0, content="About a private page")]


def without_entries(text: str, name: str, kind_of: KindOf, *, by_section: bool) -> str:
    """Blank each bullet, row or paragraph with such a link; in the log, its whole section.

    An entry whose page is gone goes too, since nothing says that the page was not private.
    """
    lines, tokens = text.split("\n"), page_parser().parse(text)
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
