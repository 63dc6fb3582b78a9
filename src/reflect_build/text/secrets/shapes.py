"""How much a word shows of being a secret, before anything around it is read."""

import re
from binascii import a2b_base64
from enum import Enum, auto
from functools import lru_cache

from reflect_build.text.patterns.lazy import regex
from reflect_build.text.secrets import values


class Shape(Enum):
    KEY = auto()  # plainly random, in both cases
    RANDOM = auto()  # as a hash or an id is too
    PASSWORD = auto()  # with every sort of character that password rules ask for
    OPAQUE = auto()  # as a name with a number is too


_HARMLESS = regex(  # a time, an agent's id, a tagged hash, a path or a file
    r"^(?:\d{4}-\d\d-|(?:toolu|call|msg|req)_|sha\d+-|[\da-f]{8,}-\D+$|[a-z]{3,}/)"
    r"|/[a-z]{4,}/|\.[a-z]{2,5}$"
)
_ID_OR_FILE = regex(  # by its prefix, or by how a file starts in base64
    r"(?:[A-Za-z][a-z]{1,11}_|[a-z]{3,12}-).{,32}$|pk_|cs_|[A-Z]{1,5}_kw|_Z|0x|Qm.{44}$"
    r"|MI[IG]|iVBOR|AAAA|eyJ|H4sI"
)
_NOT_A_PASSWORD = regex(  # a version, an issue, a commit, an escape, a cell or a formula
    r"@v?\d\d?$|@[\da-f]{7,}$|\.[.*]|\*$|^0x|@.*\.|^(?:[a-z-]+|Issue|PR)#\d+$|^[a-fA-F\d]+\^?$|%[\dA-F]{2}"
    r"|^[^A-Za-z\d]|^\d+%|^[A-Z]&[A-Z]|![A-Z$]+[\d$]+(?:$|\+)|\+|^[A-Za-z_.]+[*^%$&]\d\d?[a-z]?$|\$\w+\.|_.*[*&]"
)
_EMPHASIS_OR_USER = regex(r"^(?:\*+|[a-z]{3,}/(?=[^/]{7,20}$))")
_TWO_NAMES = regex(r"[A-Za-z]+\d?(?:[*$][A-Za-z]*\d?)+|\w+!(?:[A-Z][a-z]+){3,}")
_LEET = regex(r"[A-Za-z][013457][a-z]")


@lru_cache(maxsize=1_000)
def shapes_in(run: str) -> list[tuple[int, str, Shape]]:
    """Where a run of characters holds words that may be secrets."""
    if run.startswith("//"):  # an address
        segments = re.finditer(r"(?<=/)[\w-]{20,}(?=/|\.?$)", run)
        return [(each.start(), each[0], shape) for each in segments if (shape := _shape(each[0]))]
    rest = _EMPHASIS_OR_USER.sub("", run)
    said = rest.rstrip(".").removesuffix("**")
    return [(len(run) - len(rest), said, shape)] if (shape := _shape(said)) else []


def _shape(said: str) -> Shape | None:
    if values.is_hex(said):
        return Shape.RANDOM
    if len(said) < 7 or _HARMLESS.search(said) or values.is_slug(said):
        return None
    if re.fullmatch(r"[\w+/~.-]{16,200}={0,2}", said) and values.is_random(said):
        if (
            re.fullmatch(r"[a-z\d]+-[a-z\d-]+", said)
            or values.has_words(said)
            or values.stands_in(said)
        ):
            return None
        decoded = a2b_base64(re.sub("[^A-Za-z0-9+/]", "A", said[:16]))
        is_text = re.fullmatch(rb"[\s -9;-~]+", decoded)  # with a colon it may be a login
        is_key = is_dense(said) and not (is_text or _ID_OR_FILE.match(said))
        return Shape.KEY if is_key else Shape.RANDOM
    if _NOT_A_PASSWORD.search(said) or not values.is_password_like(said) or len(said) > 40:
        return None
    has_signs = re.search(r"[!@$%^&*]|#(?!\d+$)", said) or len(_LEET.findall(said)) > 1
    is_mixed = re.search("[A-Z]", said) and re.search("[a-z].*[a-z]", said)
    is_plain = has_signs and is_mixed and len(said) > 7 and not _TWO_NAMES.fullmatch(said)
    return Shape.PASSWORD if is_plain else Shape.OPAQUE


def is_dense(said: str) -> bool:
    """Capitals, small letters and digits take turns more often than in any identifier."""
    letters, pieces = re.sub("[^A-Za-z]", "", said), values.PIECE.findall(said)
    is_mixed = 0.15 < sum(map(str.isupper, letters)) / (len(letters) or 1) < 0.85
    turns = len(pieces) - len(re.findall("[-_./]", said))
    is_choppy = turns > 3 and turns > len(said) * (0.33 if len(said) < 24 else 0.29)
    return is_mixed and is_choppy and values.is_random(said, 8)
