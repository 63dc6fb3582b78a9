"""Making untrusted text safe to keep, and short enough to show."""

import hashlib
import re
import unicodedata

from reflect_build.text.patterns.lazy import regex

_ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_UNPRINTABLE = regex(f"{_ESCAPE_SEQUENCE}|{_CONTROL}")
_USUAL = b"\t\n" + bytes(range(0x20, 0x7F))
_SURROGATE = regex(r"[\ud800-\udfff]")
_CLIP_MARK = regex(r"\n\[(?:…|\.{3}) [\d,]+ characters left out (?:…|\.{3})\]\n")


def printable(text: str) -> str:
    """Drop terminal escapes, control characters and direction overrides; mend lone surrogates."""
    if text.isprintable():
        return text
    # Only these few characters need a closer look.
    unusual = text.encode(errors="surrogatepass").translate(None, _USUAL)
    if unusual.decode(errors="surrogatepass").isprintable():
        return text
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _SURROGATE.sub("\ufffd", _UNPRINTABLE.sub("", text))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters, cut between words where there are any."""
    text = one_line(text)
    if len(text) <= limit:
        return text
    cut = text[: limit - 1]
    if text[limit - 1] != " " and " " in cut[limit // 2 :]:
        cut = cut.rsplit(" ", 1)[0]
    return cut.rstrip(" ,;:") + "…"


def clip(text: str, limit: int, dots: str = "…") -> str:
    """Keep the head and tail of long text, since output tends to end with its point."""
    if len(text) <= limit:
        return text
    half = limit // 2
    mark = f"[{dots} {len(text) - 2 * half:,} characters left out {dots}]"
    return f"{text[:half]}\n{mark}\n{text[-half:]}"


def clipped_parts(text: str) -> list[str]:
    """The unbroken pieces of text that went through `clip`: one if it was kept whole."""
    return _CLIP_MARK.split(text) if " characters left out " in text else [text]


def unclipped_length(text: str) -> int:
    marks = _CLIP_MARK.findall(text)
    return len(text) + sum(int(re.sub(r"\D", "", mark) or 0) - len(mark) for mark in marks)


def with_clip_marks(text: str) -> list[str]:
    """Those pieces, with the mark between each two."""
    return re.split(f"({_CLIP_MARK.pattern})", text)


def count_of(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def fingerprint(text: str) -> str:
    """Identify text regardless of case, spacing and closing punctuation."""
    plain = unicodedata.normalize("NFKC", one_line(text)).casefold().rstrip(".!… ")
    return hashlib.sha256(plain.encode()).hexdigest()[:12]
