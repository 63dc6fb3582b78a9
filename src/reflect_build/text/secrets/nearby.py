"""A word that is plainly a key or a password, near talk of one, whatever the syntax between."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from string import ascii_letters, digits
from typing import NamedTuple

from reflect_build.text.secrets.names import ABOUT, PASSWORDS, Sign, parts_of, sign_of
from reflect_build.text.secrets.reading import Found, line_before
from reflect_build.text.secrets.values import (
    has_words,
    is_hex,
    is_password_like,
    is_random,
    stands_in,
)

_LOGS_IN = (
    rf"{PASSWORDS}|pwd?\b|log[io]n|\blog in|logged in|sign[ -]?in|ssh in|authenticate|cred[es]"
    r"|sudo|unlock|superuser|wi-?fi|\bssid|\.pfx|keystore|ftp|smtp|\bimap|ldap|vpn"
)
CUES = (
    *_LOGS_IN.split("|"),
    *(
        "key",
        "token",
        "secret",
        "auth(?:[^o]|oriz)",
        "bearer",
        "jwt",
        "hmac",
        r"pass\b",
        "encrypt",
        "decrypt",
    ),
    *(r"user(?:name)?[^s]", "admin", r"root\b", "connect", r"ssh\b", r"sign(?:er|tool)?\b"),
)
_REACH = 160
_DIGIT_IN_A_WORD = re.compile(r"[0-9](?:(?<=[A-Za-z!@#$%^&*_].)|[A-Za-z])")
_IN_A_WORD = ascii_letters + digits + "_!@#$%^&*+/~?.-"
_WORD = re.compile(
    r"""(?a)[\w+/](?:[\w!@#$%^&+/~?-]|\*(?!\*)|\.(?=\w)){6,200}+={0,2}(?=[.:]?(?:[\s"'`),;<*\\]|$))"""
)
_COMMENT = re.compile(r"(?:^| )(?:#|//|--) [\w ]{0,20}$")
_NEXT = re.compile(r"(?i)\}|\bname\W+\w|value\b.*\n")  # another entry has begun
_OWN_NAME = re.compile(r"""(?:([\w.-]++)\\?["']?\]? ?[:=]+ ?|(?<!\S)(--[\w-]+) )\\?["']?$""")
_ARGUMENT = re.compile(r"""(?:,\s*|send\w*[( ]|byte\()b?["']$""")
_HANDED_OVER = re.compile(
    r"(?i)(?:\b(?:use|try|type|enter|it's|log[io]n [\w@.]+) |[\w`] / |\b(?:admin|root)[:/]|:\n\W*"
    r"|\b(?:as|with|using) \S+ (?:with|and|using) |(?:[:,]|\b(?:are|is|with)) [\w@.-]+[:/])"
    r"[`\"']?\0|\0\W? (?:as|is) (?:the|my|our|your) "
)
_SPOKEN_OF = re.compile(r"\b(?:in|on|by|of|for|from|under|via|at|and|or|the|an?|user|account) $")
_NOT_A_PASSWORD = re.compile(  # a version, an issue, a commit, an escape or an identifier
    r"@v?\d\d?$|^(?:[a-z]+|Issue)#\d+$|^[a-fA-F\d]+\^?$|%[\dA-F]{2}"
)
_PUBLIC = re.compile(
    r"(?i:(?<![a-z])(?:ids?|sha\d*(?!\d|['\"],)|md5|rev|etag|git|pub)(?![a-z])|hash|digest|sum\b"
    r"|commit|addr|pub(?:li[cs]|key)|fingerprint|thumbprint|serial|nonce|trace|contract|ssh-[red]"
    r"|branch|docker run|base64|b64|atob|site.?key|gpg|cache|cursor|page|user [\"']?\0"
    r"|(?:get|find|load)\w*\(.?\0)|I[dD]\b"
)


class _Setting(NamedTuple):
    """How a word stands to a cue."""

    sign: Sign  # of the name that the cue is part of
    logs_in: bool
    follows: bool
    before: str  # on the word's line
    around: str  # with a NUL in place of the word
    is_argument: bool
    is_handed_over: bool
    is_set_off: bool  # by quotes, or on a line of its own


def nearby(text: str, start: int, end: int) -> Iterator[Found]:
    """It never looks past a marker, so that a second pass reaches no further."""
    first = max(0, start - _REACH)
    if not _DIGIT_IN_A_WORD.search(text, first, end + _REACH):
        return
    _, marker, above = text[first:start].rpartition("[redacted ")
    if marker and "]" not in above:
        return
    first = start - len("\n".join(above.split("\n")[-2:]))
    last = end + len(text[end : end + _REACH].partition("[redacted ")[0])
    for digit in _DIGIT_IN_A_WORD.finditer(text, first, last):
        if digit.start() >= first and (word := _word_at(text, digit.start())):
            first, said = word.end(), word[0]
            if (word.end() <= start or end <= word.start()) and (is_secret := _test_for(said)):
                setting = _setting(text, word, start, end)
                if setting and is_secret(said, setting):
                    yield Found(*word.span())


def _word_at(text: str, place: int) -> re.Match[str] | None:
    before = text[max(0, place - 200) : place]
    outside = before.rstrip(_IN_A_WORD)
    inside = re.sub(r"^\*+|^[a-z]+/(?=[A-Za-z]{3,12}.?$)", "", before[len(outside) :])  # or a user
    return None if outside.endswith("\\") else _WORD.match(text, place - len(inside))


@lru_cache(maxsize=1_000)
def _test_for(said: str) -> Callable[[str, _Setting], bool] | None:
    if is_random(said, 20):
        return None if has_words(said) or stands_in(said) else _is_a_key
    return _is_a_password if not _NOT_A_PASSWORD.search(said) and is_password_like(said) else None


def _setting(text: str, word: re.Match[str], start: int, end: int) -> _Setting | None:
    """None if the cue from `start` to `end` does not speak of this word."""
    lead, before = line_before(text, start)[-80:], line_before(text, word.start())[-60:]
    between = text[min(end, word.end()) : max(start, word.start())]
    after = text[word.end() : word.end() + 30].partition("\n")[0]
    follows, lines = start < word.start(), len(re.findall(r"\n(?!\n|```)", between))
    cue = re.split(r"[^\w.-]", lead)[-1] + re.split(r"\W", text[start : end + 40])[0]
    name = own[1] or own[2] if (own := _OWN_NAME.search(before)) else ""
    sign = max(sign_of(cue), sign_of("_".join([*lead.split()[-1:], cue])))
    is_beside_a_user = lines < 2 and cue.lower() in ("user", "username") and sign_of(name) > 0
    sign = Sign.PASSWORD if is_beside_a_user else sign
    logs_in = sign == Sign.PASSWORD or bool(re.match(_LOGS_IN, text[start : end + 1].lower()))
    is_quoted = before.endswith(("'", '"'))
    is_argument = bool(_ARGUMENT.search(before)) and after[1:2] != ":"
    is_alone = follows and lines == 1 and not (before + after).strip(" \t\"'`,%")
    is_its_value = follows and name.lower() in ("value", "default") and not _NEXT.search(between)
    is_commented = is_quoted and lines == follows and _COMMENT.search(lead if follows else between)
    is_tied = is_alone or is_beside_a_user or (sign and (is_its_value or is_commented))
    is_otherwise_named = name and not sign_of(name) and name not in ("admin", "root")
    is_apart = lines > (is_argument and logs_in) or re.search(r"\S/$", lead) or is_otherwise_named
    if (is_apart and not is_tied) or not ABOUT.isdisjoint(parts_of(name)[-1:]):
        return None
    around = f"{lead} {between} {before}\0{after}"
    is_handed_over = bool(_HANDED_OVER.search(f"{between if is_alone else before}\0{after}"))
    is_set_off = is_quoted or bool(is_tied)
    return _Setting(sign, logs_in, follows, before, around, is_argument, is_handed_over, is_set_off)


def _is_a_key(said: str, it: _Setting) -> bool:
    if _PUBLIC.search(it.around):
        return False
    if is_hex(said):  # as hashes are
        is_told = it.sign > Sign.FAINT or (it.logs_in and it.follows) or "mac(" in it.around
        if it.is_handed_over:
            return is_told or (it.sign > Sign.NONE and "-" not in said)
        return is_told and it.is_set_off and "-" not in said and len(said) >= 32
    is_led_to = it.follows or " as the " in it.around or it.is_handed_over
    is_an_id = re.match("[A-Za-z]{2,8}_", said) and it.sign < Sign.CLEAR
    is_a_name = re.search(r"^[a-z\d]+-[a-z\d-]+$|^[a-z]{3,}/|/[a-z]{4,}/|\.[a-z]{2,5}$", said)
    is_told = it.sign > Sign.FAINT or (is_led_to and (it.logs_in or it.sign > Sign.NONE))
    return is_told and not is_an_id and not is_a_name


def _is_a_password(said: str, it: _Setting) -> bool:
    """The less the cue and the place say, the more the word must."""
    if _PUBLIC.search(it.before[-12:]):
        return False
    if re.search("[A-Za-z].*[!@#$%^&*]", said):
        return not said.isupper()
    if it.is_handed_over and (it.logs_in or it.before.endswith(" / ")):
        return True
    has_a_number = bool(re.search(r"[A-Za-z]{3}_?\d{2,}$", said))
    if it.sign == Sign.PASSWORD:
        is_spoken_of = _SPOKEN_OF.search(it.before) or re.search("(?:[A-Z][a-z]+){3}", said)
        is_numbered = re.fullmatch(r"[a-z_]+\d", said)  # as a form's fields are
        is_bare = has_a_number and not said.islower() and not is_spoken_of
        return is_bare or (it.is_set_off and not is_numbered)
    is_plain = has_a_number and said[-3:].isdigit() and not said.islower()
    if it.is_argument:
        return (it.logs_in and has_a_number) or (it.follows and is_plain)
    return it.is_set_off and is_plain and (it.logs_in or it.sign > Sign.NONE)


def in_kubernetes_secret(text: str, start: int, end: int) -> Iterator[Found]:
    """Whatever their names, since the document's kind says what they are."""
    above = text[max(0, start - 1_000) : start].rpartition("---")[2]
    if re.search(r"kind: Secret\b", above + text[end : end + 4_000].partition("---")[0]):
        entries = re.compile(r"""  +[\w.-]+: (?:["']?([\w+/!@#%^&*]{8,}=*)["']?(?:\n|$)|.*\n)""")
        while entry := entries.match(text, end):
            if entry[1] and not stands_in(entry[1]) and not entry[1].islower():
                yield Found(*entry.span(1))
            end = entry.end()
