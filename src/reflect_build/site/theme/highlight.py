"""Colouring code."""

from functools import cache
from typing import Any

import pygments
from markupsafe import escape

# Some of Pygments' patterns take far more than linear time on text that is not really code.
MOST_CHARACTERS = 50_000
LONGEST_LINE = 1_000


def highlighted(code: str, language: str, _attributes: str = "") -> str:
    is_modest = len(code) <= MOST_CHARACTERS and max(map(len, code.split("\n"))) <= LONGEST_LINE
    lexer = _lexer(language.lower()) if language and is_modest else None
    body = pygments.highlight(code, lexer, _formatter()) if lexer else escape(code)
    return f'<pre class="highlight"><code>{body}</code></pre>'


@cache
def _formatter() -> Any:
    from pygments.formatters import HtmlFormatter

    return HtmlFormatter(nowrap=True)


@cache
def _lexer(language: str) -> Any:
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None
