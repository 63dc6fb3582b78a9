"""Home paths and e-mail addresses, however they are spelt."""

import html
import re
from collections.abc import Callable
from urllib.parse import unquote

from reflect_build.text.patterns.lazy import regex

LOCAL_PATH, ADDRESS = "(local path)", "(address)"
WORD = regex(r"(?:&#?\w+;|\\ |[^\s`'\"<>|()\[\]“”‘’,;])+")
_LONGEST_WORD = 4_000  # anything longer is data, such as a picture
_MARKS = regex(r"[/\\@~%&]|-(?:home|[Uu]sers)-")
_CODED = regex(r"\\+(?:u00|x)([2-7][0-9a-fA-F])")
_EDGES = regex(r"(?s)([*_]*).*?([*_.:!?\\]*)")
_HOME = regex(
    r"(?:(?<![\w./~-])(?:-[A-Za-z]+|[/.]*\.\./\.\.|/?[A-Za-z]:|/(?:mnt/|cygdrive/)?[a-z]"
    r"|/(?:var|usr|export|nfs)|(?:(?!https?:)[\w-]+:|(?<!:))//[^/]*|//localhost[:\d]*)?|/@fs)"
    r"/+(?:home|Users)/+(?P<name>\w[\w.-]*)"
    r"|(?i:(?<![a-z])(?:[a-z]:|/mnt/[a-z]|wsl[$.][^:]*)/+(?:users|home)/+(?P<drive>\w[\w.-]*))"
    r"|(?<![\w-])(?:-home|(?:[A-Za-z]-|-mnt-[a-z])?-Users)-(?P<slug>\w+)"
    r"|(?<![\w~/])~(?P<tilde>[a-z_][\w.-]*)/"
    # With no root, or a strange one, a project's own folder looks alike, so more must show.
    r"|(?<![\w./~-])(?:[.ab]/|[A-Z]:)?Users/(?P<rootless>[a-z][\w.-]*)/"
    r"|(?<![\w-])(?i:homes?|users)/(?P<lived_in>[a-z][\w.-]*)/"
    r"(?:\.[a-z]|(?:Desktop|Documents|Downloads|Library|AppData)\b|(?:[Cc]ode|src|git|work)/)"
    r"|(?<![\w-])--(?:home|Users)-(?P<fenced>\w+)[\w.-]*--"
    r"|(?<![\w.-])(?!git@)(?P<login>\w[\w.-]*)@[\w-]+:[~/]"
)
_SPACED_NAME = regex(
    r"((?:\bUsers|\bDocuments and Settings)[\\/]+\w[\w.'-]*)(?:\\? [A-Z][\w.'-]*)+(?=[\\/])"
)
# Alone, these might be a package's version or an estimate, so the command must show what they are.
_LOGIN = regex(
    r"(\b(?:ssh|sftp|mosh|ssh-copy-id)(?: +-\w+(?: +[^\s@-][^\s@]*)?){0,8} +)"
    r"(?!git\\?@)\w[\w.-]*\\?@\w[\w-]*(?:\.[\w-]+)*"
)
_TILDE = regex(r"(\b(?:cd|pushd|ls)(?: +-\w+){0,8} +)\\?~[a-z_][\w-]*+(?!/|\.\w)")
_EMAIL = regex(
    r"(?<![\w.+%-])(?!git@)[^\W_][\w.+%-]{0,63}@(?:[^\W_][\w-]*\.)+"
    r"(?!(?:png|jpe?g|gif|webp|svg|service|js|ts|json|md)\b)[^\W\d_]{2,}\b"
)


def decoded(word: str) -> str:
    """Without the escapes of URLs, HTML, JSON, shells and Markdown, and with forward slashes."""
    for _ in range(3):
        word = _CODED.sub(lambda code: chr(int(code[1], 16)), unquote(html.unescape(word)))
    word = re.sub(r"\\([_@~ *-])|\\[nt](?=\\*/)", lambda escape: escape[1] or " ", word)
    return re.sub(r"\\+/?", "/", word.replace("\\\\", "//", word.startswith("\\\\")))


def users_in(text: str) -> set[str]:
    """Those whose home folders it names."""
    words = {word for word in WORD.findall(text) if _is_marked(word)}
    found = (home for word in words for home in _HOME.finditer(decoded(word)))
    return {home[home.lastgroup or 0].rstrip(".") for home in found}


def without_homes(text: str) -> str:
    """The whole word goes, since an encoded path has no clear start or end."""

    def shown(word: str) -> str:
        if _HOME.search(decoded(word)):
            return _in_place_of(word, LOCAL_PATH)
        word = _EMAIL.sub(ADDRESS, word) if "@" in word else word
        plain = decoded(word)
        return _in_place_of(word, ADDRESS) if "@" in plain and _EMAIL.search(plain) else word

    text = for_words(with_first_names(text), shown, _is_marked)
    return _TILDE.sub(rf"\1{LOCAL_PATH}", _LOGIN.sub(rf"\1{ADDRESS}", text))


def with_first_names(text: str) -> str:
    """So that a path is one word, though its user's name has spaces."""
    return _SPACED_NAME.sub(r"\1", text)


def for_words(text: str, shown: Callable[[str], str], applies: Callable[[str], object]) -> str:
    return WORD.sub(lambda word: shown(word[0]) if applies(word[0]) else word[0], text)


def _is_marked(word: str) -> bool:
    return len(word) < _LONGEST_WORD and bool(_MARKS.search(word))


def _in_place_of(word: str, stand_in: str) -> str:
    """Emphasis and punctuation around it stay."""
    edges = _EDGES.fullmatch(word)
    return f"{edges[1]}{stand_in}{edges[2]}" if edges else stand_in
