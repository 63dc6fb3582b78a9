"""A word that nothing names. The more its shape shows, the less the words around it must."""

import re
from collections.abc import Iterator
from itertools import pairwise
from string import ascii_letters, digits
from typing import NamedTuple

from reflect_build.text.patterns.lazy import regex
from reflect_build.text.patterns.sieve import Sieved
from reflect_build.text.secrets.names import PASSWORDS, Sign, names_a_thing, sign_of
from reflect_build.text.secrets.reading import Found
from reflect_build.text.secrets.shapes import Shape, is_dense, shapes_in
from reflect_build.text.secrets.values import is_hex

_LOGS_IN = Sieved(
    rf"{PASSWORDS}|pw|psw|log[io]n|\blog in|logged in|sign[ -]?in|ssh in|authenticate|cred[es]"
    r"|(?:\[|\w )sudo|sudo [^a-z-]|unlock|superuser|wi-?fi|\bssid|\.pfx|keystore|ftp|smtp|snmp"
    r"|\bimap|ldap|vpn|crypt\b|auth\("
)
_DIGIT_IN_A_WORD = regex(
    r"(?a)[0-9](?:(?<=[A-Za-z!@#$%^&*_].)|(?<=[a-z][.-].)|(?=[A-Za-z!]))[\w!@#$%^&*+/~.-]*+={0,2}"
)
_IN_A_WORD = ascii_letters + digits + "_!@#$%^&*+/~.-"
_OWN_NAME = regex(r"""(?:([\w.-]++)\\?["']?\]? ?[:=]+ ?|(?<!\S)(--[\w-]+) )\\?["']?$""")
_OPTION = regex(r"""(?:^|\s)(?:(-[pPwW]|/p)[ :]|--?[A-Za-z][\w-]*[ =])["']?$""")
_HAS_A_USER = regex(r"(?i) [-/]u[ :]|user|admin|root\b|connect|ssh\b|sign|key")
_ARGUMENT = regex(r"""(?:,\s*|" |(?:send\w*|byte|auth)[( ])b?["']$""")
_HANDED_OVER = Sieved(
    r"(?i)(?:\b(?:use|try|type|enter|it's|log[io]n(?: [\w@.]+)?) |[\w`] / |\b(?:admin|root)[:/]"
    r"|:\n\W*|\b(?:as|with|using) \S+ (?:with|and|using) |(?:[:,]|\b(?:are|is|with)) [\w@.-]+[:/])"
    r"[`\"']?\0|\0\W? (?:as|is) (?:the|my|our|your) "
)
_SPOKEN_OF = regex(r"\b(?:in|on|by|of|for|from|under|via|at|and|or|the|an?|account) $")
_TO_A_SERVICE = regex(r"(?:login | -[pk] |(?:Client|Api|API|Github)\()[\"']?$")
_ENDPOINT = regex(
    r"(?i)api|hook|rpc|ping|push|notif|trigger|ingest|invite|feed|/v\d/|curl|key|token|secret|pass"
    r"|reset|verify|(?<=://)[^/]+/$"
)
_PUBLIC = regex(
    r"(?i:(?<![a-z])(?:u?ids?|sha\d*(?![\d)]|['\"],)|md5|rev|etag|git|pub|h1)(?![a-z])|hash|digest"
    r"|sum\b|commit|addr(?!ess, )|pub(?:li[cs]|key)|fingerprint|thumbprint|serial|nonce|trace"
    r"|ssh-[red]|branch|docker run|base64(?! -d)|b64|atob|site.?(?:key|verif)|gpg|cache|cursor|page"
    r"|integrity|signature|boundary|websocket|wallet|ipfs|duplicate|grep|dkim|contract"
    r"|(?:get|find|fetch|doc|retrieve|delete)\w*\([^():]*\0)|I[dD]s?\b"
)


class _Setting(NamedTuple):
    before: str  # on the word's line
    around: str  # the lines that speak of it, with a NUL in its place
    sign: Sign  # of the strongest name there
    logs_in: bool
    is_set_off: bool  # by quotes, or on a line of its own


def unnamed(text: str) -> Iterator[Found]:
    for digit in _DIGIT_IN_A_WORD.finditer(text):
        start, end = digit.span()
        lead = text[max(0, start - 120) : start]
        start -= len(lead) - len(lead.rstrip(_IN_A_WORD))
        for first, said, shape in shapes_in(text[start:end]) if 7 <= end - start < 400 else ():
            word = Found(start + first, start + first + len(said))
            if (it := _setting(text, word)) and _is_secret(said, shape, it):
                yield word


def _setting(text: str, word: Found) -> _Setting | None:
    """None if the word is part of something else, or is called something else."""
    *above, before = re.split(r"\n(?:```\w*\n|\n)*", text[max(0, word.start - 160) : word.start])
    after = text[word.end : word.end + 60].partition("\n")[0]
    if not re.match(r"""[.:?]?(?:[\s"'`),;<*\\/|\]}]|[^\0-~]|$)|\?\w+=|&\w+=""", after):
        return None
    name = own[1] or own[2] if (own := _OWN_NAME.search(before[-60:])) else ""
    called = name or re.split(r"[^\w-]", before.rstrip("\"'`#").removesuffix(" "))[-1]
    if names_a_thing(called, is_own=bool(name)) or re.match(r"""["']:""", after):
        return None
    is_alone = not (before + after).strip(" \t\"'`,%")
    is_its_value = name.lower() in ("value", "default")
    last = "\n".join(above[-3 if is_its_value else -1 :])  # a block opens with its name
    is_led_to = is_alone or is_its_value or sign_of(name) or _ARGUMENT.search(before)
    if is_led_to or re.match(r"\s*(?:#|//|--) [\w ]{0,30}$", last):
        around = f"{last}\n{before}\0{after}"
    else:
        around = f"{before}\0{after}"
    # No cue counts from beyond a marker, so that a second pass reaches no further.
    talk = re.sub(r"(?s)^[^\0]*(?:\[redacted [a-z ]+|^[a-z ]*)\]|\[redacted[^\0]*$", "", around)
    if name and not (sign_of(name) or is_its_value or name in ("admin", "root")):
        talk = name if "\n" not in around and not re.search("#| //", after) else talk
    said = re.findall(r"\w+", talk)
    sign = max(map(sign_of, [*said, *map("_".join, pairwise(said)), ""]))
    sign = Sign.PASSWORD if sign_of(name) and re.search(r"(?i)user(?:name)?\b", talk) else sign
    logs_in = sign == Sign.PASSWORD or bool(_LOGS_IN.search(talk.lower()))
    return _Setting(before, around, sign, logs_in, is_alone or before.endswith(("'", '"')))


def _is_secret(said: str, shape: Shape, it: _Setting) -> bool:
    if shape in (Shape.KEY, Shape.RANDOM):
        return _is_a_key(said, shape, it) and not _PUBLIC.search(it.around)
    if shape != Shape.PASSWORD and not _is_a_password(said, it):
        return False
    is_code = re.search(r"://\S*$|[\\|]$|(?:if|while|=) \($", it.before)
    return not (is_code or _PUBLIC.search(it.before[-12:]))


def _is_a_key(said: str, shape: Shape, it: _Setting) -> bool:
    if re.search(r"://[^\s?]*/$", it.before):
        is_a_record = re.search(r"(?<!hook)(?<!token)(?<!key)(?<!service)s/$", it.before)
        is_told = shape == Shape.KEY or (re.search(r"/v\d/$", it.before) and "-" not in said)
        return bool(is_told and _ENDPOINT.search(it.before) and not is_a_record)
    is_handed_over = bool(_HANDED_OVER.search(it.around))
    if shape == Shape.KEY:
        is_in_a_block = re.search(r"[\w+/]{40}\s*\n\W*\0|-----\n|\[shortened\]\n\0", it.around)
        return not is_in_a_block and not re.search(r"[\\/]$| d=.M[^\"]*$", it.before)
    if len(said) >= 30 and said.isalnum() and _TO_A_SERVICE.search(it.before):
        return True
    if is_hex(said):  # as hashes are
        is_told = it.sign > Sign.FAINT or it.logs_in or "mac(" in it.around
        if is_handed_over:
            return is_told or (it.sign > Sign.NONE and "-" not in said)
        return is_told and it.is_set_off and "-" not in said and len(said) >= 32
    is_an_id = re.match("[A-Za-z]{2,8}[_-]", said) and it.sign < Sign.CLEAR
    return (it.logs_in or it.sign > Sign.NONE) and not is_an_id and len(said) >= 20


def _is_a_password(said: str, it: _Setting) -> bool:
    has_a_number = bool(re.search(r"[A-Za-z]{3}[_#-]?\d{2,}$", said))
    is_plain = has_a_number and said[-3:].isdigit() and not said.islower()
    is_odd = is_dense(said) or bool(re.search(r"[A-Za-z].*[!@#$%^&*]|[a-z][.-][A-Z].*\d\d$", said))
    has_a_cue = it.logs_in or it.sign > Sign.NONE or bool(_HAS_A_USER.search(it.before))
    if is_odd and has_a_cue:
        return True
    if option := _OPTION.search(it.before):
        is_a_folder = re.search(r"(?:mkdir|\bcp\b|compose|gradle)[^|;&]*$", it.before)
        if option[1] and not is_a_folder and (has_a_cue or not said.islower()):
            return True
        if is_odd or sign_of(option[0]) or (it.logs_in and has_a_number):
            return True
    if _HANDED_OVER.search(it.around) and (it.logs_in or re.search("[a-z`] / $", it.before)):
        return True
    if it.sign == Sign.PASSWORD:
        is_spoken_of = _SPOKEN_OF.search(it.before) or re.search("(?:[A-Z][a-z]+){3}", said)
        is_numbered = re.fullmatch(r"[a-z_]+\d", said)  # as a form's fields are
        is_bare = has_a_number and (not said.islower() or said[-3:].isdigit())
        return (is_bare and not is_spoken_of) or (it.is_set_off and not is_numbered)
    if _ARGUMENT.search(it.before):
        return (it.logs_in and has_a_number) or (has_a_cue and is_plain)
    return it.is_set_off and has_a_number and has_a_cue and (it.sign > Sign.NONE or is_plain)
