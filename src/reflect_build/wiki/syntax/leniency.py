"""Lists, tables and bold as people write them in Obsidian, where CommonMark is stricter."""

import re

from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline, emphasis

from reflect_build.text.patterns.lazy import regex
from reflect_build.wiki.syntax.formulas import INLINE_FORMULA
from reflect_build.wiki.syntax.markdown import WIKILINK

_ITEM = regex(r"(?:[-*+]|\d{1,9}[.)])[ \t]")
_OTHER_TASK = regex(r"\[[^\s\d\[\]\\]\][ \t]+")
_RULE = regex(r"[\s>]*\|?\s*:?-+:?\s*(?:\|\s*:?-+:?\s*)*\|?\s*")
_PIPE = regex(r"(?<!\\)\|")
_CODE = re.compile(r"`[^`]+`")
_CJK = regex(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_KEPT_PIPE = "\0"  # the parser has already replaced any that was written


def nest_by_two_spaces(state: StateBlock, first: int, end: int, _silent: bool) -> bool:
    """Under `1. `, CommonMark asks for three. This only narrows the item that has just opened."""
    least = state.listIndent + 2
    if state.blkIndent > least and state.tokens and state.tokens[-1].type == "list_item_open":
        for line in range(first + 1, end):
            if not state.isEmpty(line) and state.sCount[line] < state.blkIndent:
                start = state.bMarks[line] + state.tShift[line]
                if state.sCount[line] >= least and _ITEM.match(state.src, start):
                    state.blkIndent = state.sCount[line]
                break
    return False


def find_other_tasks(state: StateCore) -> None:
    """Any character between the brackets ticks the box: `- [-] dropped`."""
    tokens = state.tokens
    for item, opening, inline in zip(tokens, tokens[1:], tokens[2:], strict=False):
        is_item = (item.type, opening.type) == ("list_item_open", "paragraph_open")
        if is_item and "checked" not in item.meta and (box := _OTHER_TASK.match(inline.content)):
            item.meta["checked"], inline.content = True, inline.content[box.end() :]
            item.attrJoin("class", "task-list-item")


def bold_without_spaces(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space after `**注意：**`, and Chinese, Japanese and Korean have none."""
    src, start = state.src, state.pos
    if not src.startswith("**", start) or not emphasis.tokenize(state, silent):
        return False
    before, after = src[start - 1 : start].strip(), src[state.pos : state.pos + 1].strip()
    for mark in state.delimiters[start - state.pos :] if before and after else ():
        mark.open = mark.open or bool(_CJK.match(before))
        mark.close = mark.close or bool(_CJK.match(after))
    return True


def hide_inner_pipes(state: StateCore) -> None:
    """A row with too many cells would lose the last ones to a pipe in a link, code or formula."""
    if "|" not in state.src:
        return
    lines, cells = state.src.split("\n"), 0
    for number, line in enumerate(lines):
        if "|" not in line:
            cells = 0
        elif len(line) < 2_000 and _RULE.fullmatch(line):
            cells = _cells_in(line)
            if number:
                lines[number - 1] = _fitted(lines[number - 1], cells)
        elif cells:
            lines[number] = _fitted(line, cells)
    state.src = "\n".join(lines)


def restore_inner_pipes(state: StateCore) -> None:
    if _KEPT_PIPE in state.src:
        for token in state.tokens:
            token.content = token.content.replace(_KEPT_PIPE, "|")
            token.info = token.info.replace(_KEPT_PIPE, "|")


def _fitted(row: str, cells: int) -> str:
    for span in (WIKILINK, _CODE, INLINE_FORMULA):
        if _cells_in(row) > cells:
            row = span.sub(lambda found: _PIPE.sub(_KEPT_PIPE, found[0]), row)
    return row


def _cells_in(row: str) -> int:
    return len(_PIPE.split(row.strip("> \t").removeprefix("|").removesuffix("|")))
