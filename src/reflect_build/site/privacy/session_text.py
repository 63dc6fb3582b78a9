"""Taking out the words of a session that we wrote into a page, line for line.

A formatter may since have changed its line breaks, bullets, quotation marks, escapes and emphasis.
"""

import re

from reflect_build.accounts.waste.text import HEADER
from reflect_build.records.findings import USAGE_CLAIM
from reflect_build.text.patterns.lazy import regex

_GAP = r"(?:[\s>*_\\]|&nbsp;|<br ?/?>)+"
_QUOTE = r"""(?:[“”"'‘’«»„]|&(?:[lr]dquo|quot|#\d+);)"""
_DATE = r"[^“”\"]{0,20}?\d{4}[^“”\"]{0,12}?"


def _phrase(words: str) -> str:
    return words.replace(" ", _GAP)


# The sentence gives the session's title, which is a prompt, and what the agent had just said.
_SETTING = regex(
    _phrase(
        rf"(?i)(?<![^\W_])(?:((?:Said|Pasted|Seen|Logged)( on {_DATE})?)[*_,]*"
        r" in the session|after the agent said|when rejecting the call):? "
    )
    + rf"(?:{_QUOTE}|(?(2)[*_`「『‹]|(?!)))"  # only the dated sentence is surely ours
)
_BLANK = r"\n[ \t>\r]*(?:\n|\Z)"
_ITEM = r"\n[ \t>]*(?:[-*+]|\d+[.)])[ \t]+"
_SETTING_END = regex(rf"(?={_BLANK}|\Z)|{_QUOTE}\.[*_ \r]*(?={_ITEM}|\n#+ )")
_TABLE = regex(rf"(?:\|[ \t]*)?{HEADER[0]}[\s*_]*\|[^|]{{0,40}}idle\s+min")
_ROW = regex(r"(?m)^[ \t>]*\|")
_NO_ROWS = "Its rows are not published."
_TABLE_END = regex(rf"(?={_BLANK}|\Z)")
_USAGE = regex(_phrase(rf"{USAGE_CLAIM} [^\s,]+, to line"))
_CITED = regex(r"(?s)Evidence[*_:]{1,4}\s.{0,500}?\sline[\s>]+\d+")
_QUOTE_END = regex(rf"(?={_BLANK}(?![ \t]*>|[ \t]{{2}})|{_ITEM}[*_]{{2}}|\Z)")
_KIND = "(?:prompt|file|command|error|correction)s?"
_CUE = rf"(?:`+{_KIND}\b|{_KIND} ?:)"
# These are cut from a session's prompts and errors, and hold a path as separate words.
_CUES = regex(rf"(?i)(?<![\w*])[*_]*(Triggers?|Prevents)[*_ ]*:[*_]*(?=(?:[\s>]+|{_ITEM}){_CUE})")
_CUES_END = regex(rf"(?i)(?={_BLANK}|(?>{_ITEM})(?!{_CUE})|\Z)")


def without_session_text(text: str) -> str:
    text = _cut(text, _SETTING, _SETTING_END, "{} in a session.")
    text = _cut(text, _CUES, _CUES_END, "**{}**: not published.")
    for claim in reversed(list(_USAGE.finditer(text))):
        # A waste table quotes commands and their output, and cites the session's first prompt.
        if cited := _CITED.search(text, claim.end()):
            end = _end_of(_QUOTE_END, text, cited.end())
            rows = _cut(text[claim.end() : cited.end()], _ROW, _TABLE_END, _NO_ROWS)
            text = text[: claim.end()] + rows + _line_ends(text[cited.end() : end]) + text[end:]
    return _cut(text, _TABLE, _TABLE_END, _NO_ROWS)


def _cut(text: str, opening: re.Pattern[str], closing: re.Pattern[str], note: str) -> str:
    kept, done = [], 0
    while found := opening.search(text, done):
        end = _end_of(closing, text, found.end())
        lead = re.sub(_GAP, " ", found[1] or "Said") if found.re.groups else ""
        kept += [
            text[done : found.start()],
            note.format(lead),
            _line_ends(text[found.start() : end]),
        ]
        done = end
    return "".join([*kept, text[done:]])


def _end_of(closing: re.Pattern[str], text: str, start: int) -> int:
    return next(closing.finditer(text, start)).end()


def _line_ends(text: str) -> str:
    return "\n" * text.count("\n")
