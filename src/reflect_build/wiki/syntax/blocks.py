"""Obsidian's two marks on whole blocks: `> [!callouts]` and `^block-ids`."""

from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from reflect_build.text.patterns.lazy import regex

_CALLOUT = regex(r"\[!([^\[\]\n|]{1,50})(?:\|[^\[\]\n]{0,100})?\]([+-]?)(?!\()")
_BLOCK_ID = regex(r"(?:(?<!\S)|(?<=\]\]))\^([A-Za-z0-9-]{1,100})\Z")
# Material's styles, with the other names that Obsidian knows for each.
_STYLES = {
    "note": (),
    "abstract": ("summary", "tldr"),
    "info": ("todo",),
    "tip": ("hint", "important"),
    "success": ("check", "done"),
    "question": ("help", "faq"),
    "warning": ("caution", "attention"),
    "failure": ("fail", "missing"),
    "danger": ("error",),
    "bug": (),
    "example": (),
    "quote": ("cite",),
}
_STYLE_OF = {name: style for style, others in _STYLES.items() for name in (style, *others)}


def find_block_ids(state: StateCore) -> None:
    """Move each id out of the text, into `meta["block"]` of the token that opens its block."""
    tokens = state.tokens
    opened: list[Token] = []
    finished: dict[int, Token] = {}  # by depth, the block before the one that is open
    for index, token in enumerate(tokens):
        if token.nesting > 0:
            opened.append(token)
            finished.pop(len(opened), None)
        elif token.type != "inline":
            block = opened.pop() if token.nesting else token
            finished[len(opened)] = block
        elif mark := _BLOCK_ID.search(token.content, max(0, len(token.content) - 110)):
            token.content = token.content[: mark.start()].rstrip()
            if not opened:  # an excerpt of one line has no blocks
                continue
            before = finished.get(len(opened) - 1)
            if not token.content and before and opened[-1].type == "paragraph_open":
                opened[-1].hidden = tokens[index + 1].hidden = True
                before.meta["block"] = mark[1]
            else:
                _owner(opened).meta["block"] = mark[1]


def _owner(opened: list[Token]) -> Token:
    if opened[-1].type in ("td_open", "th_open"):
        return next(token for token in reversed(opened) if token.type == "table_open")
    is_part = len(opened) > 1 and opened[-2].type in ("list_item_open", "blockquote_open")
    return opened[-2 if is_part and "block" not in opened[-2].meta else -1]


def find_callouts(state: StateCore) -> None:
    tokens, result = state.tokens, []
    quotes: list[Token] = []
    for index, token in enumerate(tokens):
        result.append(token)
        if token.type == "blockquote_open":
            quotes.append(token)
            if tokens[index + 1].type == "paragraph_open":
                result += _title_taken(token, *tokens[index + 1 : index + 4])
        elif token.type == "blockquote_close":
            token.tag = quotes.pop().tag
    state.tokens = result


def _title_taken(quote: Token, opening: Token, inline: Token, closing: Token) -> list[Token]:
    """If the quote is a callout, make it one, and return its title's tokens."""
    mark = _CALLOUT.match(inline.content)
    if mark is None or inline.map is None:
        return []
    title, _, inline.content = inline.content[mark.end() :].partition("\n")
    first, end = inline.map
    inline.map = [first + 1, end]
    opening.hidden = closing.hidden = not inline.content
    style = _STYLE_OF.get(mark[1].strip().lower(), "note")
    quote.tag, tag = ("details", "summary") if mark[2] else ("div", "p")
    quote.attrSet("class", f"admonition {style}")
    if mark[2] == "+":
        quote.attrSet("open", "")
    text = title.strip() or mark[1].strip().capitalize()
    level = opening.level
    return [
        Token("title_open", tag, 1, {"class": "admonition-title"}, level=level, block=True),
        Token("inline", "", 0, map=[first, first + 1], level=level + 1, children=[], content=text),
        Token("title_close", tag, -1, level=level, block=True),
    ]
