"""The places in a page that a link can name: its headings and its blocks."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from markdown_it.token import Token
from msgspec import Struct

from reflect_build.wiki.project_files import name_key
from reflect_build.wiki.syntax.markdown import plain_text

IN_HTML = "html:"  # before an id that a page gave itself, so that it is never one of the site's


class Section(NamedTuple):
    level: int
    text: str
    anchor: str


class Anchors(Struct, frozen=True, dict=True):
    """All that another page needs to know of this one's body."""

    sections: tuple[Section, ...] = ()
    blocks: tuple[str, ...] = ()  # each with its ^
    in_html: tuple[str, ...] = ()  # as written, without IN_HTML

    def find(self, written: str) -> str | None:
        """The anchor for what follows `#` in a link. Empty: the top. None: there is none."""
        keys = (name_key(written), _letters(written))
        if found := next(filter(None, map(self._by_key.get, keys)), None):
            return found
        if "#" in written:
            return self._nested([_letters(part) for part in written.split("#") if part.strip()])
        if written in self.in_html:
            return IN_HTML + written
        return "" if written == "top" else None

    def _nested(self, path: list[str]) -> str | None:
        for above, anchor in self._by_last_step.get(path[-1], ()) if path else ():
            remaining = iter(above)
            if all(step in remaining for step in path[:-1]):  # in order, as it is an iterator
                return anchor
        return None

    @cached_property
    def _by_last_step(self) -> dict[str, list[tuple[list[str], str]]]:
        """For each heading's letters: those of the headings above it, and its anchor."""
        found = defaultdict(list)
        above: dict[int, str] = {}
        for level, text, anchor in self.sections:
            above = {other: letters for other, letters in above.items() if other < level}
            found[_letters(text)].append((list(above.values()), anchor))
            above[level] = _letters(text)
        return found

    @cached_property
    def _by_key(self) -> dict[str, str]:
        """Exact text comes before an anchor, and that before a likeness; then the first wins."""
        sections = self.sections[::-1]
        return (
            {key: s.anchor for s in sections if (key := _letters(s.text))}
            | {s.anchor: s.anchor for s in sections}
            | {name_key(s.text): s.anchor for s in sections}
            | {block: block for block in self.blocks}
        )


def mark_anchors(tokens: Sequence[Token]) -> Anchors:
    """Give each heading an `id`, and each named block a `meta["anchor"]`."""
    sections, blocks = [], {}
    taken: set[str] = set()
    repeats: Counter[str] = Counter()
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            text = plain_text(tokens[index + 1])
            anchor = base = _slug(text)
            while anchor in taken:
                repeats[base] += 1
                anchor = f"{base}-{repeats[base]}"
            taken.add(anchor)
            token.attrSet("id", anchor)
            sections.append(Section(int(token.tag[1]), text, anchor))
        if "block" in token.meta and (name := f"^{token.meta['block'].lower()}") not in blocks:
            token.meta["anchor"] = blocks[name] = name
    return Anchors(tuple(sections), tuple(blocks), tuple(_html_anchors(tokens)))


def part_at(tokens: Sequence[Token], anchor: str) -> Sequence[Token]:
    """The section or block that has this anchor; for none, all but the footnotes."""
    end = next((n for n, t in enumerate(tokens) if t.type == "footnote_block_open"), len(tokens))
    if not anchor:
        return tokens[:end]
    named = (n for n, t in enumerate(tokens) if anchor in (t.attrs.get("id"), t.meta.get("anchor")))
    start = next(named)
    first, depth = tokens[start], 0
    is_section = first.attrs.get("id") == anchor
    for index in range(start, end):
        token = tokens[index]
        is_peer = token.type == "heading_open" and token.tag <= first.tag
        has_ended = index > start and depth == 0 and (is_peer or not is_section)
        if has_ended or (depth := depth + token.nesting) < 0:
            return tokens[start:index]
    return tokens[start:end]


def _html_anchors(tokens: Sequence[Token]) -> Iterator[str]:
    first: dict[str, Token] = {}
    for part in (part for token in tokens for part in token.children or ()):
        if part.type == "html_anchor" and first.setdefault(part.meta["name"], part) is part:
            part.meta["anchor"] = IN_HTML + part.meta["name"]
            yield part.meta["name"]


def _slug(text: str) -> str:
    return "-".join(re.sub(r"[^\w\s-]", "", name_key(text)).split()).strip("_") or "section"


def _letters(text: str) -> str:
    """Obsidian and GitHub each drop some punctuation from a link, but not the same."""
    return "" if text.startswith("^") else re.sub(r"[\W_]+", "", name_key(text))
