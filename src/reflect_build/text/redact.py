"""Removing secrets from text before it is stored, shown or sent."""

import zlib
from functools import cache, lru_cache
from pathlib import Path

from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import clip, one_line, printable
from reflect_build.text.ration import limit_for
from reflect_build.text.secrets import own
from reflect_build.text.secrets.names import Sign, names_a_thing, sign_of
from reflect_build.text.secrets.reading import Found
from reflect_build.text.secrets.search import secrets_in

HIDDEN_VALUE = "[redacted value]"
_MARKER = regex(r"\[redacted ([a-z ]{1,20})\]")
_ONE_WORD = regex(r"[\w-]{16,200}")
_MOST_PASSES = 8
_LONGEST_REPEATED = 2_000

_own_patterns: tuple[str, ...] = ()


def use_patterns(patterns: tuple[str, ...]) -> None:
    """The owner's patterns, for this whole process, in place of any before."""
    global _own_patterns
    _redacted_lately.cache_clear()
    if patterns != _own_patterns:
        _own_patterns = patterns
        redacted_label.cache_clear()


def patterns_in_use() -> tuple[str, ...]:
    return _own_patterns


def rules_stamp() -> int:
    """Changes with the rules, so that what was kept under earlier ones is redacted again."""
    return zlib.crc32(repr(_own_patterns).encode(), _stamp_of_our_rules())


@cache
def _stamp_of_our_rules() -> int:
    files = sorted(Path(own.__file__).parent.glob("*.py"))
    return zlib.crc32(b"".join(file.read_bytes() for file in files))


def redact(text: str) -> str:
    """Printable text with each secret replaced by a marker such as `[redacted key]`."""
    if len(text) <= _LONGEST_REPEATED:
        return _redacted_lately(text)
    return _redacted(printable(text), keep_lines=False)


@lru_cache(maxsize=256)
def _redacted_lately(text: str) -> str:
    """A session names the same files, and sends its whole to-do list, again and again."""
    return _redacted(printable(text), keep_lines=False)


def redact_in_place(text: str) -> str:
    """As `redact`, but every line keeps its number, which a private key's would not."""
    return _redacted(printable(text), keep_lines=True)


def _redacted(text: str, keep_lines: bool) -> str:
    """A marker can bring a name and a value within reach of each other, so it looks again."""
    for _ in range(_MOST_PASSES):
        secrets = list(secrets_in(text))
        for pattern in _own_patterns:
            secrets += (Found(*span) for span in own.matches(pattern, text))
        if not secrets or (marked := _marked(text, secrets, keep_lines)) == text:
            break
        text = marked
    return text


def _marked(text: str, secrets: list[Found], keep_lines: bool) -> str:
    """Secrets that overlap each other, or an earlier marker, become one marker."""
    markers = [Found(*marker.span(), marker[1]) for marker in _MARKER.finditer(text)]
    merged: list[Found] = []
    for secret in sorted(markers + secrets, key=lambda each: each.start):
        if merged and secret.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(secret.end, merged[-1].end))
        else:
            merged.append(secret)
    pieces, done = [], 0
    for start, end, label in merged:
        lines = "\n" * text.count("\n", start, end) if keep_lines else ""
        pieces += [text[done:start], f"[redacted {label}]", lines]
        done = end
    return "".join([*pieces, text[done:]])


@lru_cache(maxsize=1_000)  # every call has the same few
def is_secret_name(name: str) -> bool:
    """An argument's name may be the only sign that it is a secret."""
    if name.lower() in ("pin", "pwd"):  # more often a page's flag, or a working folder
        return False
    return sign_of(name[-100:]) > Sign.FAINT or name.lower() == "authorization"


@lru_cache(maxsize=1_000)
def redacted_label(name: str) -> str:
    """For the few names that come again and again: a branch's, a tool's, an argument's."""
    return one_line(redact(name))


def redact_field(name: str, value: str) -> str:
    """An id that stood alone would look like a pasted key."""
    if is_secret_name(name):
        return HIDDEN_VALUE
    lead = "id: " if _ONE_WORD.fullmatch(value) and names_a_thing(name[-100:], is_own=True) else ""
    return redact(lead + value).removeprefix(lead)


def keep(text: str, limit: int) -> str:
    """Text as a record holds it."""
    return clip_redacted(text.strip(), limit).strip()


def clip_redacted(text: str, usual: int) -> str:
    """Redacting comes first, since clipping could split a secret."""
    limit = limit_for(text, usual)
    dots = "…" if limit == usual else "..."  # one wide character doubles the size of ASCII text
    head, tail = text.find("\n", limit * 3 // 4), text.rfind("\n", 0, -limit * 3 // 4)
    if 0 < head < tail and "PRIVATE KEY" not in text and "Private-Lines" not in text:
        # Whole lines from the middle will be left out, and need no redacting.
        first, last = redact(text[:head]), redact(text[tail:])
        if min(len(first), len(last)) > limit // 2:
            return clip(first + text[head:tail] + last, limit, dots)
    return clip(redact(text), limit, dots)
