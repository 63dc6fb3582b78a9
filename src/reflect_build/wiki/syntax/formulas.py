"""Finding `$maths$` and `$$maths$$`, and telling them from prices and shell variables."""

import re

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from reflect_build.text.patterns.lazy import regex

_MOST_LINES = 200
# Code and comments bind more tightly, so a formula neither ends in one nor reveals it.
_DISPLAY = re.compile(r"(?s)\$\$(?!\$)((?>(?:\\.|(?!\$\$|<!--)[^\\`]){1,20000}))\$\$(?!\$)")
INLINE_FORMULA = re.compile(
    r"(?s)(?<![\d$])\$(?!\s)((?>(?:\\.|(?!<!--)[^\\`$]){1,2000}))(?<!\s)\$(?!\d)"
)
_PRICE = regex(r"\d[\d,.]*[kKMB]?[,;.]?\s+[^\W\d]{2}[^\\^_={]*")
_VARIABLES = regex(
    r"""\$(?:[^\\$]*[/:,.;="'(-]\$[A-Za-z_{(]|[A-Z_]{3,}\$[A-Z_]{2}|\{[^\\$]*\$\{|\(\w+\)\$\()"""
)
_NOT_A_MARK = regex(r"`[^`]*`|\\.|\${3,}")
_OPENS = regex(r"^\$\$|\$\$\s*(?:$|\\begin)")
_ANOTHER_BLOCK = regex(r"#+ |```|~~~|- \*\*")


def formula(state: StateInline, silent: bool) -> bool:
    src, start = state.src, state.pos
    if src[start] != "$":
        return False
    match = _DISPLAY.match(src, start, state.posMax)
    if match is None:
        match = INLINE_FORMULA.match(src, start, state.posMax)
        if match is None or _PRICE.fullmatch(match[1]) or _VARIABLES.match(src, start):
            return False
    if not match[1].strip():
        return False
    if not silent:
        token = state.push("formula", "", 0)
        token.content, token.markup = match[1], "$$" if match.re is _DISPLAY else "$"
    state.pos = match.end()
    return True


def formula_lines(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A formula's lines are one paragraph, though some are blank or look like a list or a rule."""
    opening = _line(state, first)
    if "$$" not in opening or state.is_code_block(first):
        return False
    if not _is_unpaired(opening) or not _OPENS.search(opening):
        return False
    if silent and _is_unpaired(state.getLines(state.line, first, 0, False)):
        return False  # it closes one that this paragraph opened
    last = _closing_line(state, first, end, may_have_gaps=opening.startswith("$$"))
    if last is None or silent:
        return last is not None
    state.line = last + 1
    state.push("paragraph_open", "p", 1).map = [first, state.line]
    inline = state.push("inline", "", 0)
    inline.content = state.getLines(first, state.line, state.blkIndent, False).strip()
    inline.map, inline.children = [first, state.line], []
    state.push("paragraph_close", "p", -1)
    return True


def as_written(token: Token) -> str:
    return f"{token.markup}{token.content}{token.markup}"


def _closing_line(state: StateBlock, first: int, end: int, *, may_have_gaps: bool) -> int | None:
    for number in range(first + 1, min(end, first + _MOST_LINES)):
        line = _line(state, number)
        is_outside = state.sCount[number] < state.blkIndent if line else not may_have_gaps
        if is_outside or _ANOTHER_BLOCK.match(line):
            return None
        if "$$" in line:
            return number if _is_unpaired(line) else None
    return None


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]


def _is_unpaired(text: str) -> bool:
    return _NOT_A_MARK.sub("", text).count("$$") % 2 == 1
