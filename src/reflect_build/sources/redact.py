"""Removing secrets from text before it is stored, shown or sent."""

import re
from typing import NamedTuple

from reflect_build.records.text import clip, printable

_SECRET_NAME = (
    r"(?:secret|passw(?:or)?d|passphrase|token|credentials?|[_-]pass|[_-]pwd"
    r"|(?:api|access|secret|private|auth|signing|encryption|account|master|licen[cs]e)[_-]?key)"
    r"(?:[_-]?(?:key|base|value))*"
)
_NAME_CUES = ("secret", "pass", "token", "credential", "pwd", "key")
_NOT_A_REFERENCE = r"(?![$<{%(\[])"

_BARE = r"[^\s&\"'`,;()<>\[\]]"
# Letters with a digit, a long number, or case that changes more often than in a name.
_LOOKS_RANDOM = (
    rf"(?:(?={_BARE}{{0,200}}\d)(?={_BARE}{{0,200}}[A-Za-z])|(?=\d{{12}})"
    r"|(?=(?:[a-z/+]{0,20}[A-Z]){8}))"
)


class _Rule(NamedTuple):
    label: str
    cues: tuple[str, ...]  # lower-case; most text has none, and skips the pattern
    pattern: re.Pattern[str]  # replaces its `secret` group


def _rule(label: str, cues: tuple[str, ...], pattern: str) -> _Rule:
    return _Rule(label, cues, re.compile(pattern))


def _token(label: str, prefixes: tuple[str, ...], rest: str) -> _Rule:
    start = "|".join(map(re.escape, prefixes))
    cues = tuple(prefix.lower() for prefix in prefixes)
    return _rule(label, cues, rf"(?:(?<![A-Za-z0-9])|(?<=\\n))(?P<secret>(?:{start}){rest})")


_RULES = (
    _rule(
        "private key",
        ("private key",),
        r"(?s)(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----"
        r"(?:.{0,16000}?-----END [A-Z ]*-----|[\w+/=\s\\→]*))",  # → follows a line's number
    ),
    _rule(
        "private key",
        ("private key",),
        r"(?m)^(?P<secret>(?:[ \d→\t]{0,12}[A-Za-z0-9+/=]{4,80}\n){1,120}+"
        r"[ \d→\t]{0,12}-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----)",
    ),
    _rule("private key", ("private-lines",), r"Private-Lines: \d+\s(?P<secret>[\w+/=\s]{20,})"),
    _token("private key", ("AGE-SECRET-KEY-1",), r"[A-Z0-9]{30,}"),
    _token("key", ("sk-",), r"(?=[\w-]{0,200}[A-Z0-9])[\w-]{20,}|sk-(?:ant|proj)-[\w-]{16,}"),
    _token("key", ("sk_live_", "sk_test_", "rk_live_", "whsec_", "gsk_", "xai-"), r"\w{16,}"),
    _token("key", ("AKIA", "ASIA"), r"[A-Z0-9]{16}"),
    _token("key", ("AIza", "ya29.", "GOCSPX-"), r"[\w-]{24,}"),
    _token("key", ("SG.",), r"[\w-]{16,}\.[\w-]{16,}"),
    _token("token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"\w{20,}"),
    _token("token", ("glpat-", "pypi-AgE", "xoxb-", "xoxp-", "xoxa-", "xapp-"), r"[\w-]{16,}"),
    _token("token", ("hf_", "npm_", "dop_v1_", "r8_", "ntn_", "lin_api_"), r"[A-Za-z0-9]{30,}"),
    _token("key", ("pplx-", "nvapi-", "tvly-", "sb_secret_"), r"(?=[\w-]{0,80}\d)[\w-]{24,}"),
    _token("token", ("shpat_", "glsa_", "hvs.", "xoxs-"), r"(?=[\w-]{0,80}\d)[\w-]{24,}"),
    _token("token", ("dapi",), r"[a-f0-9]{32}"),
    _rule("token", (":aa",), r"\d{8}:(?P<secret>AA[\w-]{30,})"),
    _rule(
        "token",
        ("sig=", "signature="),
        r"(?i)[?&;][\w-]{0,8}sig(?:nature)?=(?P<secret>[\w%+/=-]{24,})",
    ),
    _rule(
        "cookie", ("cookie: ",), r"(?i)\bcookie: (?P<secret>[\w.-]{1,80}=[\w%+/.-]{16}[^\n\"']*)"
    ),
    _token("token", ("eyJ",), r"[\w-]{8,4000}\.[\w-]{8,}\.[\w-]*"),
    _rule(
        "webhook",
        ("hooks.slack.com", "/api/webhooks/"),
        r"(?:hooks\.slack\.com/services|/api/webhooks)/(?P<secret>[\w/-]{20,})",
    ),
    _rule(
        "password",
        ("://",),
        rf"://[^\s:/@]{{0,200}}:{_NOT_A_REFERENCE}(?!\d+/)(?P<secret>[^\s\"'<>]{{1,200}})@",
    ),
    _rule(
        "token",
        ("bearer ", "authorization"),
        r"(?i)(?:authorization[\"']?\s*[:=]\s*[\"']?(?:basic|token|bearer) |bearer (?=[\w.-]*\d))"
        r"(?P<secret>[\w.+/=~-]{8,})",
    ),
    _rule(
        "password",
        ("curl ",),
        rf"curl [^\n]{{0,300}}?(?:-u|--user)[ =][\"']?[^\s:]+:{_NOT_A_REFERENCE}"
        r"(?P<secret>[^\s\"']+)",
    ),
    _rule("token", ("://",), r"://(?P<secret>(?=[\w-]*\d)[\w-]{20,200})@"),
    _rule("password", ("mysql",), r"mysql\w* [^\n]{0,200}?(?<!\S)-p(?P<secret>[^\s$]\S{3,})"),
    _rule("password", ("sshpass",), r"sshpass -p ?(?P<secret>[\"']?[^\s$\"']\S*)"),
    _rule("password", ("machine ",), r"machine \S+\s+login \S+\s+password (?P<secret>\S+)"),
    # A whole .env line, in either case, or part of a connection string: however short or plain.
    _rule(
        "password",
        ("pass", "pw"),
        r"(?m)^[ \t]{0,8}(?:\d+[→\t]|[+-])?(?:export )?[A-Z0-9_]{0,60}(?:PASSW(?:OR)?D|PASSPHRASE"
        rf"|_PASS|_PWD?)={_NOT_A_REFERENCE}(?P<secret>[^\s\"'`=][^\s\"'`]*(?:(?: [a-z]+){{2,}}$)?)",
    ),
    _rule(
        "value",
        _NAME_CUES,
        rf"(?im)(?:^(?: *\d+[→\t])?[\w.]{{0,60}}{_SECRET_NAME}|;(?:password|pwd))="
        rf"{_NOT_A_REFERENCE}(?P<secret>[^\s\"'`;,.()=]{{4,}})(?=;|$)",
    ),
    _rule(
        "value",
        ("_pat=", "_salt=", "_auth="),
        rf"[A-Z]_(?:PAT|SALT|AUTH)=[\"']?{_NOT_A_REFERENCE}(?P<secret>[^\s\"'`]{{8,}})",
    ),
    # A .env line or shell variable: whatever the value looks like.
    _rule(
        "value",
        _NAME_CUES,
        rf"(?:{_SECRET_NAME.upper()}|_KEY)(?:_[A-Z0-9]+){{0,3}}(?:=|: )"
        r"(?P<secret>\"[^\"\n$]{4,}\"|'[^'\n]{4,}'|(?![$<{(\[\"'=]|%\w+%|\d{1,9}\b)[^\s\"'`]{4,})",
    ),
    # A quoted value in code, configuration or a sentence.
    _rule(
        "value",
        _NAME_CUES,
        rf"(?i){_SECRET_NAME}\\?[\"']?[ \t]*(?::|=|:=|=>| is )[ \t]*\\?(?P<quote>[\"'`])"
        rf"{_NOT_A_REFERENCE}(?P<secret>\S(?:(?!(?P=quote))[^\n\\]){{5,200}})(?=\\?(?P=quote))",
    ),
    # A bare value, in YAML, a flag, a URL or a sentence. It must not look like code.
    _rule(
        "value",
        _NAME_CUES,
        rf"(?i:{_SECRET_NAME}(?:[ \t]*[:=][ \t]*| is )|--(?:password|token|api-key) )"
        rf"(?P<secret>{_LOOKS_RANDOM}{_NOT_A_REFERENCE}(?!(?i:u?int|float)\d){_BARE}{{7,}}+)"
        r"(?![(<\[])",
    ),
)
_SECRET_KEY = re.compile(rf"(?i){_SECRET_NAME}$|^authorization$")


def redact(text: str) -> str:
    """Printable text with each secret replaced by a marker such as `[redacted key]`."""
    text = printable(text)
    lowered = text.lower()
    for rule in _RULES:
        if any(cue in lowered for cue in rule.cues):
            text = _replace(rule, text)
    return text


def redact_in_place(text: str) -> str:
    """As `redact`, but every line keeps its number, which a private key's would not."""
    pieces = []
    for piece in re.split(r"(?=-----BEGIN [A-Z ]{0,40}PRIVATE KEY)", text):
        clean = redact(piece)
        lost = piece.count("\n") - clean.count("\n")
        pieces.append(clean.replace("private key]", "private key]" + "\n" * lost, 1))
    return "".join(pieces)


def redact_field(name: str, value: str) -> str:
    """For a named argument, whose name may be the only sign that it is a secret."""
    return "[redacted value]" if _SECRET_KEY.search(name) else redact(value)


def keep(text: str, limit: int) -> str:
    """Text as a record holds it. Redacting comes first, since clipping could split a secret."""
    return clip(redact(text).strip(), limit)


def _replace(rule: _Rule, text: str) -> str:
    def marked(match: re.Match[str]) -> str:
        if "[redacted" in match["secret"]:
            return match[0]
        start, end = (position - match.start() for position in match.span("secret"))
        return f"{match[0][:start]}[redacted {rule.label}]{match[0][end:]}"

    return rule.pattern.sub(marked, text)
