"""A page as Obsidian reads it, with footnotes, callouts, highlights, tags, maths and comments."""

from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.rules_inline.state_inline import Delimiter
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.footnote.index import footnote_def
from mdit_py_plugins.gfm_autolink import gfm_autolink_plugin

from reflect_build.text.patterns.lazy import regex
from reflect_build.wiki.syntax import leniency
from reflect_build.wiki.syntax.blocks import find_block_ids, find_callouts
from reflect_build.wiki.syntax.formulas import formula, formula_lines
from reflect_build.wiki.syntax.markdown import new_parser

_TAG = regex(r"(?<!\S)#(?!\d+(?![\w/-]))(\w[\w/-]{0,200})")
_COMMENT_OR_NOT = regex(r"%%|\\.|(?<!`)(`{1,20}+)(?!`)[^\n]{1,1000}?(?<!`)\1(?!`)")
_EQUALS = ord("=")


def new_page_parser() -> MarkdownIt:
    parser = new_parser().use(footnote_plugin)
    parser.options["tasklists"] = True
    parser.block.ruler.at("footnote_def", _outer_footnote, {"alt": ["paragraph", "reference"]})
    parser.core.ruler.before("block", "hide_pipes", leniency.hide_inner_pipes)
    parser.core.ruler.after("block", "restore_pipes", leniency.restore_inner_pipes)
    parser.block.ruler.before("table", "two_spaces", leniency.nest_by_two_spaces)
    parser.block.ruler.before("lheading", "formula", formula_lines, {"alt": ["paragraph"]})
    parser.inline.ruler.before("escape", "formula", formula)
    parser.core.ruler.before("inline", "other_tasks", leniency.find_other_tasks)
    parser.core.ruler.before("inline", "block_ids", find_block_ids)
    parser.core.ruler.before("inline", "callouts", find_callouts)
    parser.core.ruler.after("footnote_tail", "footnote_lines", _place_inline_footnotes)
    parser.inline.ruler.before("emphasis", "highlight", _highlight_mark)
    parser.inline.ruler.before("emphasis", "cjk_bold", leniency.bold_without_spaces)
    parser.inline.ruler2.before("emphasis", "highlight", _pair_highlights)
    parser.inline.ruler.push("tag", _tag)
    # Only addresses that name their protocol: looking for `www.` stops the parser at every w.
    stops = parser.inline.terminator_re
    parser.use(gfm_autolink_plugin).disable(["gfm_autolink_www", "gfm_autolink_email"])
    parser.inline.terminator_re = stops
    return parser


page_parser = cache(new_page_parser)


def without_comments(text: str) -> tuple[str, int | None]:
    """The text less its `%%comments%%`, line for line, and the line of one that never ends."""
    if "%%" not in text:
        return text, None
    lines, code = text.split("\n"), _lines_of_code(text)
    opened: int | None = None
    for index, line in enumerate(lines):
        if opened is None and (index in code or "%%" not in line):
            continue
        kept, start = "", 0
        while mark := _next_mark(line, start, is_open=opened is not None):
            kept += line[start : mark[0]] if opened is None else ""
            opened, start = index + 1 if opened is None else None, mark[1]
        lines[index] = kept + (line[start:] if opened is None else "")
    return "\n".join(lines), opened


def _next_mark(line: str, start: int, *, is_open: bool) -> tuple[int, int] | None:
    if is_open:
        return (at, at + 2) if (at := line.find("%%", start)) >= 0 else None
    marks = _COMMENT_OR_NOT.finditer(line, start)
    return next((mark.span() for mark in marks if mark[0] == "%%"), None)


def blocks_of(text: str) -> list[Token]:
    """Without their inline text, which is most of the cost of parsing."""
    parser = page_parser()
    blocks: list[Token] = []
    parser.block.parse(text, parser, {}, blocks)
    return blocks


def _lines_of_code(text: str) -> set[int]:
    spans = (t.map for t in blocks_of(text) if t.map and t.type in ("fence", "code_block"))
    return {line for first, end in spans for line in range(first, end)}


def _outer_footnote(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A footnote defined within another would leave its closing tags behind in the page."""
    if state.env.get("in_footnote") and not silent:
        return False
    was, state.env["in_footnote"] = state.env.get("in_footnote"), True
    is_found = footnote_def(state, first, end, silent)
    state.env["in_footnote"] = was
    return is_found


def _place_inline_footnotes(state: StateCore) -> None:
    """The plugin moves `^[a note]` to the end, and forgets its line."""
    places: dict[int, list[int] | None] = {}
    for index, token in enumerate(state.tokens if "footnotes" in state.env else ()):
        notes = (child for child in token.children or () if child.type == "footnote_ref")
        places |= {note.meta["id"]: token.map for note in notes}
        if token.type == "footnote_open" and token.meta["label"] is None:
            state.tokens[index + 2].map = places.get(token.meta["id"])


def _tag(state: StateInline, silent: bool) -> bool:
    match = state.src[state.pos] == "#" and _TAG.match(state.src, state.pos, state.posMax)
    if not match or state.linkLevel:
        return False
    if not silent:
        state.push("tag", "", 0).content = match[0]
    state.pos = match.end()
    return True


def _highlight_mark(state: StateInline, silent: bool) -> bool:
    if silent or not state.src.startswith("==", state.pos, state.posMax):
        return False
    run = state.scanDelims(state.pos, True)
    state.push("text", "", 0).content = "=" * run.length
    if run.length == 2:
        last = len(state.tokens) - 1
        state.delimiters.append(Delimiter(_EQUALS, 0, last, -1, run.can_open, run.can_close))
    state.pos += run.length
    return True


def _pair_highlights(state: StateInline) -> None:
    nested = (meta["delimiters"] for meta in state.tokens_meta if meta and "delimiters" in meta)
    for marks in (state.delimiters, *nested):
        for first in (mark for mark in marks if mark.marker == _EQUALS and mark.end >= 0):
            state.tokens[first.token] = Token("mark_open", "mark", 1)
            state.tokens[marks[first.end].token] = Token("mark_close", "mark", -1)
