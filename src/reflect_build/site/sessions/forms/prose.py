"""An agent's Markdown."""

from html import escape

from markupsafe import Markup

from reflect_build.site.theme.markup import render_fragment
from reflect_build.text.patterns.lazy import regex

_WORDS = r"(?:[^`*_\\&<\[~$\n]|(?<=[^\W_])_(?=[^\W_]))*+"
_PLAIN = regex(rf"(?=[^\W\d_]){_WORDS}(?:`[^`*\\&\s](?:[^`*\\&\n]*+(?<! ))`(?!`){_WORDS})*+")
_CODE = regex("`([^`]+)`")


def prose(markdown: str) -> Markup:
    """Most replies are sentences with a little code, and parsing them is most of a page's time."""
    paragraphs = markdown.split("\n\n")
    if "__" in markdown or not all(map(_PLAIN.fullmatch, paragraphs)):
        return render_fragment(markdown)
    escaped = (escape(each.strip(), quote=False).replace('"', "&quot;") for each in paragraphs)
    return Markup(
        "".join("<p>" + _CODE.sub(r"<code>\1</code>", each) + "</p>\n" for each in escaped)
    )
