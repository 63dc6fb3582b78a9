"""What a value's shape says: that it stands in for a secret, is made of words, or is random."""

import re

from reflect_build.text.patterns.lazy import regex
from reflect_build.text.secrets.names import NAMES_A_SECRET, Sign, sign_of, words

GPG_ID = "[0-9A-F]{16}|[0-9A-F]{40}"
_STAND_IN = regex(
    r"""
    \$[{(] | \{\{ | \{% | \#\{ | <% | \\\( | \(\( | \[redacted | ENC\[  # an expression or a mark
    | (?:\\?\$\$?(?:env:)?|@)(?:[A-Z_][A-Z0-9_]*|[A-Za-z_]+\d?|\d)(?:$|[.\[:/\\@]|->)
    | %\w+%$ | %(?:\(\w+\))?[svqd](?:$|\\) | \{[\w.\[\]'"()!: ]*\}$ | <.*>$ | \[.*\]$ | __\w+__$
    | [:!][a-z_]+$ | \*[a-z_-]+$ | --?[a-z][a-z-]*(?:$|=)  # a symbol or a flag
    | (?:~|\.\.?)/ | /(?:[a-z_.][\w.-]*|Users|Volumes)(?:/[\w.@-]*)*$ | [A-Za-z]:\\
    | [a-z][a-z0-9+.-]*:// | (?:arn|npm|env|file|vault|secret|ref|sha\d+|SHA256): | projects/ | //
    | [\w./-]+\.(?:json|ya?ml|toml|txt|pem|key|crt|p12|jks|pub|env|md|py|[jt]sx?|go|rs|rb|sh|java)
      (?:[:-]\d+)*$
    | \W*$ | (.)\1+$
    """,
    re.VERBOSE,
)
_BLANKED = regex(r"(?i)x{5}|(?<![a-z\d])xxx|\*{3}|•|\.{3}|…|\$\{|\{\{|<[a-z_ -]{3,}>|0{12}|example")
_PLACEHOLDER = regex(
    r"(?i)(?<![a-z])(?:your|(?:change|replace)[ _-]?(?:me|this|with|it)|placeholder|redacted|dummy"
    r"|fake|sample|todo|tbd|insert|paste|here|mock)(?![a-z\d])|^your"
)
_KEYWORDS = words(
    "disabled enabled unused ignored true false yes no on off null nil none undefined empty"
    " blank unset set string str text bytes int integer number bool boolean any object varchar"
    " char secret password passwd pass pwd pw token key value var name user username email"
    " hidden optional required default auto include omit same-origin inherit read write prompt"
    " ask await return new not n/a ok test foo bar buffer symbol unicode function callable"
)
# What people say of a secret. Most such words are known by their ending instead.
_PREDICATES = words(
    "wrong correct incorrect invalid valid weak strong short long secure insecure unknown"
    " absent present different identical mandatory necessary unnecessary plaintext cleartext"
    " elsewhere somewhere anywhere nowhere forgotten written private public obsolete temporary"
    " permanent mismatch failure success error random unique enough important irrelevant"
    " redundant complex standard readonly unsafe bcrypt scrypt argon keychain keyring external"
    " manual stale whatever whichever available tomorrow yesterday anything already inside"
    " outside disk"
)
_ENDING = regex(
    r"^non|(?:[^e]ed|ing|[ts]ion|[ai]ble|less|[^f]ly|ive|ous|ful|ment|ercase|lich|oire|orio)$"
)
_MESSAGE = regex(
    r"(?i)\b(?:must|please|should|cannot|enter|your|see|requir\w+|optional|invalid|missing|least"
    r"|char\w+|only|leave|ask|same|set|stored|from|used|none|value|again|not (?!so|a))\b|[.:?)]$|, "
)
# Terms of the trade that have digits in them.
_TERM = regex(
    r"(?:(?<![A-Za-z\d])|(?<=[a-z])(?=[A-Z]))"
    r"(?i:(?:sha|aes|rsa|base|utf|o?auth|argon|pbkdf|fido|u?int|float"
    r"|iso|rfc|tls|ssl|ipv|chacha|poly|pkcs|cve|http|python|gpt|blake|uuid|latin|ntlmv|wpa"
    r"|windows|ubuntu|office|server|postgres)"
    r"-?\d{1,5}(?:id|[idb]\b)?(?:[.-]\d+)*|k8s|i18n|e2e|2fa|1password|md5|s3|ec2|v\d|(?:[hre]s|p)-?256"
    r"|(?:ed|x)25519|x\.?509|[uifbx](?:32|64)|x86)(?![a-z\d])"
    r"|^\d+(?:-?[a-z]{1,2}|\+?-[a-z-]+)$|^[A-Z]{2,6}-\d{1,5}$"
)
PIECE = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_SPEAKABLE = regex(r"(?i)(?=.{3})[^aeiouy\d]{0,3}(?>(?:[aeiouy]{1,3}[^aeiouy\d]{0,4}+)+)")
_SNAKE = regex(r"[A-Za-z]{0,12}(?:[-_.]+[A-Za-z]{1,12}){2,}")
_SLUG = regex(r"[a-z]+\d{0,2}(?:[-_:./@]+(?:[a-z]+\d{0,2}|\d{1,8}))+")
_NUMERIC = regex(r"[v^~]?[\d.,_:/+%TZ-]+(?:[kKMGsmhd]|ms)?")
_HEX = regex(r"(?:0x)?[0-9a-fA-F-]{16,}")
_DOTTED_WORDS = regex(r"(?:[A-Z][a-z\d]+\.)+[A-Za-z\d]+!?|(?:[a-z]+\.)+[A-Za-z]+\d{2,}!?")
_CODE = regex(r"[&*!]{0,2}[A-Za-z_$@][\w$]*(?:(?:[?!]?\.|::|->)[A-Za-z_$][\w$]*)*[!?]?")


def stands_in(value: str) -> bool:
    """A reference, a placeholder, a keyword or a place: where a secret might be, but is not."""
    return bool(
        value.lower().rstrip("?") in _KEYWORDS
        or _STAND_IN.match(value)
        or _BLANKED.search(value)
        or (_PLACEHOLDER.search(value) and not is_random(value))
    )


def is_random(value: str, least: int = 16) -> bool:
    """As a machine would make it: much of it cannot be read aloud."""
    if len(value) < least or " " in value or not value.isascii() or _SNAKE.fullmatch(value):
        return False
    if is_hex(value):
        return True
    pieces = PIECE.findall(value)
    odd = [piece for piece in pieces if not _SPEAKABLE.fullmatch(piece)]
    share = sum(map(len, odd)) / (sum(map(len, pieces)) or 1)
    longest = max(map(len, re.split(r"[-_./: ]", value)))
    is_broken_up = longest < 7 and not value.isupper()
    least_share = 0.7 if is_broken_up else 0.25 if longest >= 24 and not value.isalpha() else 0.35
    return share > least_share and not _NUMERIC.fullmatch(value)


def has_words(value: str) -> bool:
    """As the name of a cached thing has, beside its hash."""
    return len(re.findall(r"(?<![^-_:/=])[A-Za-z][a-z]{3,}(?![^-_:/=])", value)) > 1


def is_hex(value: str) -> bool:
    """As hashes and UUIDs are too."""
    return bool(_HEX.fullmatch(value)) and value.count("-") in (0, 4)


def is_opaque(value: str) -> bool:
    """As a person might make a password: with digits or signs among its letters."""
    if len(value) < 6 or " " in value or (_NUMERIC.fullmatch(value) and not is_hex(value)):
        return False
    rest = _TERM.sub("", value)
    if re.search("[A-Za-z]", rest) and re.search(r"\d|[A-Za-z][!@#$%^&*]+[A-Za-z]", rest):
        return not re.fullmatch(r"[\w.+-]+@[\w-]+(?:\.[a-z]+)+|[\w.-]+\.(?:com|org|net|io)", value)
    return is_random(rest, 12)


def is_password_like(value: str) -> bool:
    """Opaque, and not a path, an address, a version, a hash or a name with a number."""
    is_other = re.search(r"[/(\[{]|=.|\w\.[a-z\d]|^\d+[:-]|^[a-f\d]+$", value) or is_slug(value)
    return is_opaque(value) and not (is_other or stands_in(value) or is_code(value))


def is_slug(value: str) -> bool:
    """As `gray-100` or `user:12:cart`."""
    return bool(_SLUG.fullmatch(value)) and not is_hex(value)


def is_code(value: str) -> bool:
    """An identifier, or a chain of them, that reads as a programmer's words."""
    if not _CODE.fullmatch(value) or any(is_random(part, 16) for part in value.split(".")):
        return False
    if _DOTTED_WORDS.fullmatch(value) and is_opaque(value) and not NAMES_A_SECRET.search(value):
        return False
    is_chain = re.search(r"\.[A-Za-z_]{2}|::|->|^_|^[a-z]+\d?_[a-z_]+\d?$", value)
    return bool(is_chain) or not is_opaque(value) or bool(re.search("[a-z](?:Token|Key)", value))


def is_a_name(value: str) -> bool:
    """Such as `db-password` or `API_KEY`, which names a secret that is kept elsewhere."""
    is_compound = re.search(r"[-_./: ]|[a-z][A-Z]", value)
    return bool(is_compound and NAMES_A_SECRET.search(value)) and not is_opaque(value)


def is_a_remark(value: str) -> bool:
    """A message or a label, or a word such as `expired`."""
    if len(said := value.split()) > 1:
        is_short = len(said) < 12  # the length of a recovery phrase
        is_judged = said[-1].isalpha() and said[-1].lower() in _PREDICATES
        return is_short and bool(is_judged or _MESSAGE.search(value))
    if is_opaque(value) or value.count("-") > 1:
        return False
    last = value.lower().rstrip(".!").rpartition("-")[2]
    if value.isalpha() and sign_of(value) > Sign.FAINT and value.istitle():  # in translation
        return True
    return last in _PREDICATES or last in _KEYWORDS or bool(_ENDING.search(last))
