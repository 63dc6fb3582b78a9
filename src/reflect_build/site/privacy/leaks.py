"""A last look at the public site's files, as a visitor would get them.

It shares no pattern with the scrubbing, so that one fault cannot blind both.
"""

import base64
import html
import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from reflect_build.records.problems import ReflectError
from reflect_build.site.search.index import BLOCKS, documents_in
from reflect_build.text.homes import decoded
from reflect_build.text.patterns.lazy import regex

_MOST_NAMED = 5
_HOME = (
    r"(?<![\w./~-])(?:file://|[A-Za-z]:|-[IL])?/+(?:home|Users)/+\w"
    r"|(?<![\w-])-(?:home|Users)-\w"
)
_EMAIL = (
    r"(?<![\w.+%-])(?!git@)[a-z0-9][\w.+-]{0,63}@(?:[a-z0-9][\w-]*\.)+"
    r"(?!(?:png|jpe?g|gif|webp|svg|service|js|ts|json|md)\b)[a-z]{2,}\b"
)
_SESSION_TEXT = regex(
    r"""(?:\b(?:said|pasted|seen)(?: on [\d-]+)? in the session|after the agent said"""
    r"""|when rejecting the call) “|\bitem\W+or idle min\W+kind\b"""
)
_NAMED_SESSION = regex(r"""\b(?:session:? ?[“"'‘]|in the session )(?=(.{12,200}))""")
_IN_BYTES = regex(rb"(?<![\w./-])(?:file://|[A-Z]:)?[/\\]+(?:home|Users)[/\\]+\w[\w. -]+[/\\]")
_TEXT_FILES = (".html", ".svg", ".csv", ".xml", ".txt", ".md")
_INLINE_TAG = regex(
    r"</?(?:a|span|code|em|strong|mark|del|[biusq]|su[bp]|kbd|wbr"
    r"|abbr|bdi|big|cite|dfn|font|ins|samp|small|strike|time|tt|var)\b[^<>]*>"
)
_TAG = regex(r"<[^<>]*>")
# A link within the site is judged by the name of the file that it leads to.
_ATTRIBUTE = regex(r"""\s(?!(?:href|src)="(?![a-z]+:|/))[\w:-]+=(?:"([^"]*)"|'([^']*)')""")
_DRAWING = regex(r"data:image/svg\+xml;base64,([\w+/]*={0,2})")
_WORD = regex(r"""[^\s"'`<>|()\[\],;“”‘’]+""")
_THEMES_OWN = regex(r"[./]*assets/")


class Scanner:
    def __init__(self, home: Path, users: Iterable[str], titles: Iterable[str], chosen: str):
        """`chosen` is `mkdocs.yml`: an address that the owner put there is meant to be seen."""
        names = "|".join(map(re.escape, users)) or "(?!)"
        own = rf"|(?<![\w./-]){re.escape(home.as_posix())}(?![\w-])" if home.parts[2:] else ""
        self._home = re.compile(_HOME + own)
        self._own_folder = os.fsencode(f"{home.as_posix()}/") if own else None
        self._user = re.compile(rf"(?i)(?<![^\W_])(?:{names})(?![^\W_])")
        self._titles = tuple(letters for t in titles if len(letters := _letters(t)[:40]) >= 12)
        self._chosen = set(_WORD.findall(chosen))
        self._in_word = lru_cache(1 << 16)(self._judged)

    def check(self, files: Iterable[tuple[str, bytes]], out: Path) -> None:
        """The caller must empty the folder if this raises."""
        leaks = {name: what for name, content in files if (what := self._in_file(name, content))}
        if leaks:
            # The search index and the overviews only repeat what a page says.
            names = sorted(leaks, key=lambda name: (not name.startswith("wiki/"), name))
            listed = "; ".join(f"{name} holds {leaks[name]}" for name in names[:_MOST_NAMED])
            more = f"; and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
            advice = (
                "Nothing was published, and the site's files were removed. Take that out of the"
                " page, attachment or template that it comes from, or give the page"
                " `publish: false`. Then build again."
            )
            raise ReflectError(f"the site is not fit to publish: {listed}{more}", advice, out)

    def _in_file(self, name: str, content: bytes) -> str | None:
        if not name.startswith("assets/") and self._user.search(name.partition("/")[2]):
            return "a user name in its own name"
        if name.startswith(BLOCKS):  # the rest of the index is single words from these
            return self._in_text("\n".join(_texts_in_block(content)))
        if name.endswith(_TEXT_FILES):
            text = content.decode(errors="replace")
            return self._in_text(text if name.endswith(".csv") else "\n".join(_texts_of(text)))
        if self._own_folder and self._own_folder in content.replace(os.sep.encode(), b"/"):
            return "the path of your home folder"
        # A picture's notes may be in UTF-16.
        found = _IN_BYTES.search(content) or _IN_BYTES.search(
            re.sub(rb"(?<=[^\0])\0", b"", content)
        )
        return found and f"a home path, “{found[0].decode()}”"

    def _in_text(self, text: str) -> str | None:
        text = " ".join(text.split())
        if _SESSION_TEXT.search(lower := text.lower()) or any(
            _letters(named).startswith(self._titles) for named in _NAMED_SESSION.findall(lower)
        ):
            return "the words of a session"
        return next(filter(None, map(self._in_word, dict.fromkeys(_WORD.findall(text)))), None)

    def _judged(self, word: str) -> str | None:
        if word.isalnum() or len(word) >= 4_000 or _THEMES_OWN.match(word):
            return None
        plain = decoded(word)
        if self._home.search(plain):
            return f"a home path, “{word}”"
        if word in self._chosen:
            return None
        if "@" in plain and re.search(_EMAIL, plain, re.IGNORECASE):
            return f"an e-mail address, “{word}”"
        is_named = re.search("[/@~]", plain) and self._user.search(plain)
        return f"a user name, “{word}”" if is_named else None


def _texts_of(markup: str) -> Iterator[str]:
    for drawing in _DRAWING.findall(markup):
        yield from _texts_of(base64.b64decode(f"{drawing}==").decode(errors="replace"))
    for tag in _TAG.findall(markup):
        values = ("".join(value) for value in _ATTRIBUTE.findall(tag))
        yield from map(html.unescape, [tag] if tag.startswith("<!--") else values)
    yield html.unescape(_TAG.sub("\n", _INLINE_TAG.sub("", markup)))


def _texts_in_block(content: bytes) -> Iterator[str]:
    for document in documents_in(content):
        yield document.title
        yield from (f"{passage.heading}\n{passage.text}" for passage in document.passages)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()
