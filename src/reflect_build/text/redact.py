"""Removing secrets from text before it is stored, shown or sent."""

import re
import zlib
from functools import cached_property, lru_cache

from reflect_build.text.plain import clip, one_line, printable
from reflect_build.text.ration import limit_for
from reflect_build.text.secrets import own

HIDDEN_VALUE = "[redacted value]"
_SECRET_NAME = (
    r"(?:secret|passw(?:or)?d|passphrase|token|credentials?|[_-]pass|[_-]pwd"
    r"|(?:api|access|secret|private|auth|signing|encryption|account|master|licen[cs]e)[_-]?key)"
    r"(?:[_-]?(?:key|base|value))*"
)
_NAME_CUES = ("secret", "pass", "token", "credential", "pw", "key")
_NOT_A_REFERENCE = r"(?![$<{%(\[])"

_BARE = r"[^\s&\"'`,;()<>\[\]]"
# Letters with a digit, a long number, or case that changes more often than in a name.
_LOOKS_RANDOM = (
    rf"(?:(?={_BARE}{{0,200}}\d)(?={_BARE}{{0,200}}[A-Za-z])|(?=\d{{12}})"
    r"|(?=(?:[a-z/+]{0,20}[A-Z]){8}))"
)


# What must follow a name before any rule about named values can match. It is quick to look for.
_NAMED_VALUE = re.compile(
    r"""(?:secret|pass|token|credential|pw|key)[\w-]{0,200}+\\?["']?[ \t]*(?:[:=]|(?<= )is )"""
    r"|(?:secret|pass|token|credential|pw|key)[\w-]{0,200}+[*`]{0,2} *[:*|]"
    r"|--(?:password|token|api-key) "
)


class _Rule:
    """Its pattern is compiled when first needed, as most runs meet few cues."""

    def __init__(self, label: str, cues: tuple[str, ...], pattern: str) -> None:
        self.label = label
        self.cues = cues  # lower-case; most text has none, and skips the pattern
        self.source = pattern  # replaces its `secret` group

    def applied_to(self, text: str) -> str:
        return self._pattern.sub(self._marked, text)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(self.source)

    def _marked(self, match: re.Match[str]) -> str:
        if "[redacted" in match["secret"]:
            return match[0]
        start, end = (position - match.start() for position in match.span("secret"))
        return f"{match[0][:start]}[redacted {self.label}]{match[0][end:]}"


def _token(label: str, prefixes: tuple[str, ...], rest: str) -> _Rule:
    start = "|".join(map(re.escape, prefixes))
    cues = tuple(prefix.lower() for prefix in prefixes)
    return _Rule(label, cues, rf"(?:(?<![A-Za-z0-9])|(?<=\\n))(?P<secret>(?:{start}){rest})")


_RULES = (
    _Rule(
        "private key",
        ("private key",),
        r"(?s)(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----"
        r"(?:.{0,16000}?-----END [A-Z ]*-----|[\w+/=\s\\→]*))",  # → follows a line's number
    ),
    _Rule(
        "private key",
        ("private key",),
        r"(?m)^(?P<secret>(?:[ \d→\t]{0,12}[A-Za-z0-9+/=]{4,80}\n){1,120}+"
        r"[ \d→\t]{0,12}-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----)",
    ),
    _Rule("private key", ("private-lines",), r"Private-Lines: \d+\s(?P<secret>[\w+/=\s]{20,})"),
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
    _Rule("token", (":aa",), r"\d{8}:(?P<secret>AA[\w-]{30,})"),
    _Rule(
        "token",
        ("sig=", "signature="),
        r"(?i)[?&;][\w-]{0,8}sig(?:nature)?=(?P<secret>[\w%+/=-]{24,})",
    ),
    _Rule(
        "cookie", ("cookie: ",), r"(?i)\bcookie: (?P<secret>[\w.-]{1,80}=[\w%+/.-]{16}[^\n\"']*)"
    ),
    _token("token", ("eyJ",), r"[\w-]{8,4000}\.[\w-]{8,}\.[\w-]*"),
    _Rule(
        "webhook",
        ("hooks.slack.com", "/api/webhooks/"),
        r"(?:hooks\.slack\.com/services|/api/webhooks)/(?P<secret>[\w/-]{20,})",
    ),
    _Rule(
        "password",
        ("://",),
        rf"://[^\s:/@]{{0,200}}:{_NOT_A_REFERENCE}(?!\d+/)(?P<secret>[^\s\"'<>]{{1,200}})@",
    ),
    _Rule(
        "token",
        ("bearer ", "authorization"),
        r"(?i)(?:authorization[\"']?\s*[:=]\s*[\"']?(?:basic|token|bearer) |bearer (?=[\w.-]*\d))"
        r"(?P<secret>[\w.+/=~-]{8,})",
    ),
    _Rule(
        "password",
        ("curl ",),
        rf"curl [^\n]{{0,300}}?(?:-u|--user)[ =][\"']?[^\s:]+:{_NOT_A_REFERENCE}"
        r"(?P<secret>[^\s\"']+)",
    ),
    _Rule("token", ("://",), r"://(?P<secret>(?=[\w-]*\d)[\w-]{20,200})@"),
    _Rule("password", ("mysql",), r"mysql\w* [^\n]{0,200}?(?<!\S)-p(?P<secret>[^\s$]\S{3,})"),
    _Rule("password", ("sshpass",), r"sshpass -p ?(?P<secret>[\"']?[^\s$\"']\S*)"),
    _Rule("password", ("machine ",), r"machine \S+\s+login \S+\s+password (?P<secret>\S+)"),
    # A whole .env line, in either case, or part of a connection string: however short or plain.
    _Rule(
        "password",
        _NAME_CUES,
        r"(?m)^[ \t]{0,8}(?:\d+[→\t]|[+-])?(?:export )?[A-Z0-9_]{0,60}(?:PASSW(?:OR)?D|PASSPHRASE"
        rf"|_PASS|_PWD?)={_NOT_A_REFERENCE}(?P<secret>[^\s\"'`=][^\s\"'`]*(?:(?: [a-z]+){{2,}}$)?)",
    ),
    _Rule(
        "value",
        _NAME_CUES,
        rf"(?im)(?:^(?: *\d+[→\t])?[\w.]{{0,60}}{_SECRET_NAME}|;(?:password|pwd))="
        rf"{_NOT_A_REFERENCE}(?P<secret>[^\s\"'`;,.()=]{{4,}})(?=;|$)",
    ),
    _Rule(
        "value",
        ("_pat=", "_salt=", "_auth="),
        rf"[A-Z]_(?:PAT|SALT|AUTH)=[\"']?{_NOT_A_REFERENCE}(?P<secret>[^\s\"'`]{{8,}})",
    ),
    # A .env line or shell variable: whatever the value looks like.
    _Rule(
        "value",
        _NAME_CUES,
        rf"(?:{_SECRET_NAME.upper()}|_KEY)(?:_[A-Z0-9]+){{0,3}}(?:=|: )"
        r"(?P<secret>\"[^\"\n$]{4,}\"|'[^'\n]{4,}'|(?![$<{(\[\"'=]|%\w+%|\d{1,9}\b)[^\s\"'`]{4,})",
    ),
    # A quoted value in code, configuration or a sentence.
    _Rule(
        "value",
        _NAME_CUES,
        rf"(?i){_SECRET_NAME}\\?[\"']?[ \t]*(?::|=|:=|=>| is )[ \t]*\\?(?P<quote>[\"'`])"
        rf"{_NOT_A_REFERENCE}(?P<secret>\S(?:(?!(?P=quote))[^\n\\]){{5,200}})(?=\\?(?P=quote))",
    ),
    # In Markdown, with the name in bold or in the cell before.
    _Rule(
        "value",
        _NAME_CUES,
        rf"(?i:{_SECRET_NAME}(?:\*\*:|:\*\*|[*`]{{0,2}} {{0,40}}\|) {{1,40}}`?)"
        rf"(?P<secret>{_LOOKS_RANDOM}{_NOT_A_REFERENCE}(?:(?!\|){_BARE}){{7,}}+)(?![(<\[])",
    ),
    # A bare value, in YAML, a flag, a URL or a sentence. It must not look like code.
    _Rule(
        "value",
        _NAME_CUES,
        rf"(?i:{_SECRET_NAME}(?:[ \t]*[:=][ \t]*| is )|--(?:password|token|api-key) )"
        rf"(?P<secret>{_LOOKS_RANDOM}{_NOT_A_REFERENCE}(?!(?i:u?int|float)\d){_BARE}{{7,}}+)"
        r"(?![(<\[])",
    ),
)
_SECRET_KEY = re.compile(rf"(?i){_SECRET_NAME}$|^authorization$")


_CUES = tuple(dict.fromkeys(cue for rule in _RULES for cue in rule.cues))
_SPANS_LINES = frozenset({"private key", "private-lines", "machine ", "authorization"})


_own_patterns: tuple[str, ...] = ()  # workers inherit them by forking


def use_patterns(patterns: tuple[str, ...]) -> None:
    """The owner's patterns, for this whole process, in place of any before."""
    global _own_patterns
    _own_patterns = patterns
    redacted_label.cache_clear()


def rules_stamp() -> int:
    """Changes with the rules, so that what was kept under earlier ones is redacted again."""
    rules = [(rule.cues, rule.source) for rule in _RULES], _own_patterns
    return zlib.crc32(repr((rules, _NAMED_VALUE.pattern, _SECRET_KEY.pattern)).encode())


def redact(text: str) -> str:
    """Printable text with each secret replaced by a marker such as `[redacted key]`."""
    text = printable(text)
    for pattern in _own_patterns:
        for start, end in reversed(list(own.matches(pattern, text))):
            text = text[:start] + HIDDEN_VALUE + text[end:]
    lowered = text.lower()
    cues = frozenset([cue for cue in _CUES if cue in lowered])
    if not cues:
        return text
    if "\n" not in text or not cues.isdisjoint(_SPANS_LINES):
        return _redacted(text, lowered, cues)
    # The patterns are slow, so they only see the lines that have a cue.
    lines, lowered_lines = text.split("\n"), lowered.split("\n")
    for n in {n for cue in cues for n, line in enumerate(lowered_lines) if cue in line}:
        line = lowered_lines[n]
        lines[n] = _redacted(lines[n], line, frozenset([cue for cue in cues if cue in line]))
    return "\n".join(lines)


def _redacted(text: str, lowered: str, cues: frozenset[str]) -> str:
    if not cues.isdisjoint(_NAME_CUES) and not _NAMED_VALUE.search(lowered):
        cues = cues.difference(_NAME_CUES)
    for rule in _rules_for(cues):
        text = rule.applied_to(text)
    return text


@lru_cache(maxsize=1_000)
def _rules_for(cues: frozenset[str]) -> list[_Rule]:
    return [rule for rule in _RULES if not cues.isdisjoint(rule.cues)]


def redact_in_place(text: str) -> str:
    """As `redact`, but every line keeps its number, which a private key's would not."""
    pieces = []
    for piece in re.split(r"(?=-----BEGIN [A-Z ]{0,40}PRIVATE KEY)", text):
        clean = redact(piece)
        lost = piece.count("\n") - clean.count("\n")
        pieces.append(clean.replace("private key]", "private key]" + "\n" * lost, 1))
    return "".join(pieces)


@lru_cache(maxsize=1_000)
def is_secret_name(name: str) -> bool:
    """An argument's name may be the only sign that it is a secret."""
    return bool(_SECRET_KEY.search(name))


@lru_cache(maxsize=1_000)
def redacted_label(name: str) -> str:
    """For the few names that come again and again: a branch's, a tool's, an argument's."""
    return one_line(redact(name))


def redact_field(name: str, value: str) -> str:
    return HIDDEN_VALUE if is_secret_name(name) else redact(value)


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
