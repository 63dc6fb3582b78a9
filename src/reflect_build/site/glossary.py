"""What the site's badges and terms mean, and which of them a page uses."""

import tomllib
from functools import cache
from html import unescape
from importlib.resources import files

from reflect_build.text.patterns.lazy import regex

_MARKED = regex(r' data-term="([^"]+)"')


@cache
def glossary() -> dict[str, str]:
    return tomllib.loads(files(__package__).joinpath("glossary.toml").read_text("utf-8"))


def terms_on(body: str) -> dict[str, str]:
    """In alphabetical order, each with its meaning."""
    marked = {unescape(term) for term in set(_MARKED.findall(body))}
    return {term: glossary()[term] for term in sorted(marked & glossary().keys())}
