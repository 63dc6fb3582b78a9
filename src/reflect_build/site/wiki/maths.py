"""Formulas as MathML, which a browser draws with no script and no font of ours."""

import re
from functools import cache

import nh3
from markupsafe import Markup
from math_core import LatexError, LatexToMathML

from reflect_build.text.patterns.lazy import regex

_LONGEST = 5_000  # characters. The converter recurses, and has no limit of its own
# A macro that expands to itself can crash the converter, and a reference would read "(??)".
_REFUSED = regex(r"\\(?:[gex]?def|let|[a-z]*command|[a-z]*environment|eqref)(?![A-Za-z])")
# Obsidian's MathJax knows these, and the converter does not.
_MACROS = {
    "mbox": r"\text{#1}",
    "hbox": r"\text{#1}",
    "pmb": r"\boldsymbol{#1}",
    "mathbbm": r"\mathbb{#1}",
    "smash": "{#1}",
    "substack": r"\begin{subarray}{c}#1\end{subarray}",
}
_ENVIRONMENTS = {
    "split": "aligned",
    "smallmatrix": "matrix",
    "eqnarray": "align*",
    **{name: f"{name}*" for name in ("align", "equation", "gather")},  # it numbers none
}
_ENVIRONMENT = regex(r"(\\(?:begin|end)\{)(\w+)\*?\}")
_TEXT = regex(r"(\\text(?:bf|it|rm|sf|tt)?\{)([^{}]*)\}")
_SIZE = regex(r"(?<!\\)\\(?:tiny|small|(?:script|footnote|normal)size|(?i:large|huge))\b")
_HEX_COLOUR = regex(r"\\color\{#(\w{6})\}")
_ELEMENTS = {
    *("math", "menclose", "mfrac", "mi", "mmultiscripts", "mn", "mo", "mover", "mpadded"),
    *("mphantom", "mprescripts", "mroot", "mrow", "mspace", "msqrt", "mstyle", "msub", "msubsup"),
    *("msup", "mtable", "mtd", "mtext", "mtr", "munder", "munderover"),
    *("b", "code", "i", "span"),  # within text
}
_ATTRIBUTES = {
    *("accent", "accentunder", "depth", "display", "displaystyle", "form", "height", "largeop"),
    *("linethickness", "lspace", "mathvariant", "maxsize", "minsize", "movablelimits", "notation"),
    *("rspace", "scriptlevel", "stretchy", "style", "symmetric", "width"),
}
_STYLES = {
    *("color", "font-family", "font-style", "font-weight", "justify-items", "text-align", "width"),
    *(f"{box}-{side}" for box in ("border", "padding") for side in ("top", "bottom")),
    *(f"{box}-{side}" for box in ("border", "padding") for side in ("left", "right")),
    "margin-left",  # a negative space
}
_UNREAD = Markup('<code class="rb-formula-source" title="Not typeset: {1}">{2}{0}{2}</code>')


def typeset(source: str, *, is_display: bool) -> Markup:
    """What cannot be read is shown as it was written."""
    marks = "$$" if is_display else "$"
    if len(source) > _LONGEST:
        return _UNREAD.format(source, "it is too long", marks)
    if command := _REFUSED.search(source):
        return _UNREAD.format(source, f"{command[0]} is not supported", marks)
    try:
        latex = _in_its_dialect(source, is_display=is_display)
        mathml = _converter().convert_with_local_state(latex, displaystyle=is_display)
    except LatexError as error:
        return _UNREAD.format(source, str(error).partition(": ")[2], marks)
    return Markup('<span class="rb-formula">{}</span>').format(Markup(_cleaner().clean(mathml)))


def _in_its_dialect(source: str, *, is_display: bool) -> str:
    source = _ENVIRONMENT.sub(_known_environment, _TEXT.sub(_plain_text, source))
    source = re.sub(r"(?<=\d)%", r"\\%", source)  # as a comment, it would hide the rest
    source = _HEX_COLOUR.sub(r"\\color[HTML]{\1}", _SIZE.sub("", source))
    has_rows = "\\\\" in source and "\\begin" not in source and "\\substack" not in source
    has_loose_tag = "\\tag" in source and not re.search(r"\\begin\{\w+\*", source)
    if has_loose_tag or (has_rows and is_display):
        return f"\\begin{{gather*}}{source}\n\\end{{gather*}}"
    return source


def _known_environment(mark: re.Match[str]) -> str:
    return f"{mark[1]}{_ENVIRONMENTS[mark[2]]}}}" if mark[2] in _ENVIRONMENTS else mark[0]


def _plain_text(text: re.Match[str]) -> str:
    """In MathJax's `\\text`, only `$` means anything."""
    parts = re.split(r"(?<!\\)\$", text[2])
    parts[::2] = (text[1] + re.sub(r"(?<!\\)[_&%#]", r"\\\g<0>", part) + "}" for part in parts[::2])
    return "{" + "".join(parts) + "}" if parts[1:] else parts[0]


@cache
def _cleaner() -> nh3.Cleaner:
    return nh3.Cleaner(
        tags=_ELEMENTS, attributes={"*": _ATTRIBUTES}, filter_style_properties=_STYLES
    )


@cache
def _converter() -> LatexToMathML:
    return LatexToMathML(macros=_MACROS, fancy_error=False, allow_unreliable_rendering=True)
