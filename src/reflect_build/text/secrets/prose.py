"""A secret in a sentence, in any language that `names.py` has words for."""

import re

from reflect_build.text.patterns.lazy import regex
from reflect_build.text.secrets.names import ABOUT, Sign, sign_of, words
from reflect_build.text.secrets.reading import JUDGED, Value, value_at
from reflect_build.text.secrets.values import (
    GPG_ID,
    has_words,
    is_a_name,
    is_a_remark,
    is_code,
    is_hex,
    is_opaque,
    is_password_like,
    is_random,
    is_slug,
    stands_in,
)

_MOST_WORDS = 9
_IS = words("is was 's ist lautet war est es era è é är er je là jest это 是 为 為 は 는 은")
_LEADS_TO = _IS | words(
    "0 5 7 , type enter to be now it's its use using try still just : = - – — -> → ： auf à a"
    " en para op na на maintenant jetzt ahora agora nu теперь sería sera"
)
# A run of East Asian script counts as one word.
_WORD = regex(r"'s\b|[:=：，]|[!-9;-~\xa1-\u21ff]+|[^\x00-\u21ff]+")
_ENDS_A_CLAUSE = regex(r"[.,;!]?(?:$|\n)|[.,;!] | \(| (?:and|but|if|for now) ")
_MAY_BE_RANDOM = regex(r"\d\w{2}|[A-Za-z]\d|[a-z][A-Z]\w?[A-Z]")
_OF_AN_ID = words("commit id hash sha branch version fingerprint digest checksum request address")
_OF_A_LOGIN = regex(r"(?i)\b(?:user|username|login|ftp|admin|root|db|wifi|my)\b.{0,30}$")
_NOT_PROSE = regex(r'","|[{}\[\]<>=|]|\w\(')
_INTRODUCED = regex(r"(?:with|and|try|use|the|,) password $")
_NOUN = regex(r"(?:[^su]s|ity|[eo]ry?|[ae]nce|al|ate|i[sz]e|th)$")


def said_of(text: str, name: str, sign: Sign, before: str, end: int) -> Value | None:
    """The value that the sentence gives for the name that stops at `end`."""
    is_verb = name.lower() == "pass" and not _OF_A_LOGIN.search(before)
    if is_verb or before.endswith(("/", "$", "{", "public ", "publishable ")):
        return None
    sign = Sign.PASSWORD if name.lower() in ("pass", "pw") else sign
    end += text[end : end + 2] in ("` ", "* ")
    line = text[end : end + JUDGED].partition("\n")[0]
    if (
        not line
        or (line[0] == "." and line[1:2] not in ("", " "))
        or not (line[0] in " :：,;." or line[0] > "\x7f" or line.startswith("'s "))
    ):
        return None
    if sign < Sign.CLEAR and not (line.endswith(":") or _MAY_BE_RANDOM.search(line)):
        return None  # as most mentions of a key or a token are
    return _after(text, name, sign, end, line)


def _after(text: str, name: str, sign: Sign, end: int, line: str) -> Value | None:
    last, has_ended = "", False
    for n, word in zip(range(_MOST_WORDS), _WORD.finditer(line), strict=False):
        is_ordinary = word[0].isalpha() and word[0][1:] == word[0][1:].lower()
        if is_ordinary and word[0].isascii() and sign_of(word[0]) >= sign:
            return None  # the rest is read from there
        start = end + word.start() + word[0].startswith("(")
        value = None if is_ordinary and sign < Sign.PASSWORD else value_at(text, start)
        if value and _is_told(text, value, name, sign, "." if has_ended else last):
            return value
        last = word[0].lower()
        has_ended |= last[-1] in ".!?"  # only a value that stands out counts after that
        if (last in ABOUT and not n) or last.rstrip(",") in _OF_AN_ID:
            return None
        if _NOT_PROSE.search(last) and last not in _LEADS_TO:
            return None
    return None


def _is_told(text: str, value: Value, name: str, sign: Sign, last: str) -> bool:
    """`last` is the word before, unless that is the name."""
    if last and last not in _LEADS_TO and last[0] <= "\u3000":
        return False
    return _fits(value, name, sign) or (sign == Sign.PASSWORD and _is_plain(text, value, last))


def _fits(value: Value, name: str, sign: Sign) -> bool:
    said = value.text
    if said.isdigit():
        return len(said) >= (4 if name.lower() == "pin" else 6 if sign == Sign.PASSWORD else 99)
    if (
        not is_opaque(said)
        or stands_in(said)
        or is_code(said)
        or re.search(r"[(\[{}]|=\W*\w", said)
    ):
        return False
    if sign == Sign.PASSWORD or name.lower() == "pwd":
        return not re.fullmatch(r"[a-z\d-]+(?:/[a-z\d-]+)+", said)
    if re.search(r"[a-z]{4}/[a-z]{3}", said) and not is_random(said, 30):
        return False
    if sign == Sign.FAINT:
        is_a_hash = has_words(said) or (is_hex(said) and name.lower() != "key")
        is_a_hash = is_a_hash or bool(re.fullmatch(GPG_ID, said))
        return is_random(said, 20) and not is_a_hash
    if is_slug(said) or has_words(said) or re.fullmatch(GPG_ID, said):
        return False
    is_a_product = re.fullmatch(r"[A-Za-z]+\d[A-Z][a-z]+|[a-z]+\d", said)  # as Web3Auth
    is_told = (sign == Sign.CLEAR and not is_a_product) or "code" in name
    return is_random(said, 12) or (is_password_like(said) and len(said) > 7 and is_told)


def _is_plain(text: str, value: Value, last: str) -> bool:
    """As in "the password is swordfish", where only the wording tells."""
    said = value.text
    if stands_in(said) or is_a_remark(said) or is_a_name(said):
        return False
    if value.is_quoted:
        is_words = re.fullmatch(r"[a-z][a-z -]{4,}|[A-Z][a-z]{4,}", said)
        return bool(is_words) and (last in _IS or last == "to" or not (last or " " in said))
    if not _ENDS_A_CLAUSE.match(text, value.end):
        return False
    if re.fullmatch(r"[a-z]{3,}(?:-[a-z]{3,}){2,}", said):
        return True
    if last in ("is", "was", "lautet") or text.endswith("is: ", 0, value.start):
        return bool(re.fullmatch("[a-z]{8,}", said))
    is_told = last == "to" or _INTRODUCED.search(text[max(0, value.start - 20) : value.start])
    return bool(is_told and re.fullmatch("[a-z]{10,}", said) and not _NOUN.search(said))
