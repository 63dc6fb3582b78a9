"""Secrets that nothing names: known by a provider's prefix, or by their place in some syntax."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from reflect_build.text.secrets.reading import Found
from reflect_build.text.secrets.values import is_code, is_hex, is_opaque, is_random, stands_in


class Form:
    """Its pattern is tried where a cue starts, and its `secret` group must pass the test."""

    def __init__(
        self, label: str, cues: str, pattern: str, test: Callable[[str], object] = bool
    ) -> None:
        self.cues = cues.split()  # so a space in a cue is written \s
        self._label, self._source, self._test = label, pattern, test

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(self._source)

    def __call__(self, text: str, start: int, end: int) -> Iterator[Found]:
        if (match := self._pattern.match(text, start)) and self._test(match["secret"][:300]):
            yield Found(*match.span("secret"), self._label)


def _is_literal(value: str) -> bool:
    return not stands_in(value)


def _is_made_up(value: str) -> bool:
    """Not words, as in a package's name, and not blanked out, as in a manual."""
    body = max(re.split(r"[-_.]", value), key=len)
    is_dense = len(body) >= 10 and (is_opaque(body) or is_random(body, 10))
    return (is_dense or is_random(value[3:]) or is_hex(value[-36:])) and not stands_in(value)


def _prefixed(label: str, prefixes: str, rest: str = r"[\w+=-]{16,4000}+") -> Form:
    """Nothing may stand before the prefix but a boundary, or an escape such as `\\n`."""
    escaped = [re.escape(prefix) for prefix in prefixes.split()]
    start = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=%3D))"
    pattern = rf"{start}(?P<secret>(?:{'|'.join(escaped)}){rest})"
    return Form(label, " ".join(escaped).lower(), pattern, _is_made_up)


_DOTTED = r"[\w-]{8,4000}+(?:\.[\w-]{4,4000}+){0,4}"
_LINE_OF_KEY = r"(?:(?>(?:\s|\\+[rn]|[\"',+>#]|\d+[→:]){1,40})[A-Za-z0-9+/=]{16,}+)"
_LINE_OF_BASE64 = r"[ \d→\t]{0,12}[A-Za-z0-9+/=]{4,80}\n"
FORMS = (
    _prefixed("key", "sk- sk_ rk_live_ rk_test_ whsec_ gsk_ xai- pplx- nvapi- tvly- csk- pcsk_"),
    _prefixed("key", "AIza GOCSPX- sb_secret_ xkeysib- lsv2_ NRAK- PMAK- sq0csp- AKCp cmVmd"),
    _prefixed("key", "AKIA ASIA ABIA ACCA LTAI", r"[A-Z0-9]{16,20}\b"),
    _prefixed("key", "SG.", r"[\w-]{16,100}\.[\w-]{16,100}"),
    _prefixed("key", "key- dapi", r"[a-f0-9]{32}\b"),
    _prefixed("private key", "AGE-SECRET-KEY-1 LS0tLS1CRUdJTiBSU0EgUFJJ LS0tLS1CRUdJTiBQUklW"),
    _prefixed("token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gldt- glrt- glptt- glsa_ glc_"),
    _prefixed("token", "xoxb- xoxp- xoxa- xoxs- xoxr- xoxc- xoxe- xapp- pypi-Ag rubygems_ sbp_"),
    _prefixed("token", "shpat_ shpss_ shpca_ shppa_ dop_v1_ doo_v1_ dor_v1_ lin_api_ dckr_pat_"),
    _prefixed("token", "ATATT ATBB sq0atp- sntrys_ sntryu_ figd_ pscale_ tskey- nfp_ fm2_ sqp_"),
    _prefixed("token", "hf_ npm_ r8_ ntn_ secret_ pul- re_ rnd_ squ_ EAA", r"[A-Za-z0-9]{28,500}+"),
    _prefixed("token", "ya29. hvs. hvb. dp.pt. 1//0 sl. ops_eyJ", r"(?=[\w.-]{24})" + _DOTTED),
    _prefixed("token", "dp.st.", r"[\w.-]{30,200}"),
    _prefixed("token", "eyJ", r"[\w-]{8,4000}+\.[\w-]{8,}+(?:\.[\w-]*+){1,3}"),
    Form("token", r"\d{8,10}:aa", r"(?P<secret>\d+:AA[\w-]{30,})"),
    Form("token", r"\.atlasv1\.", r"\.atlasv1\.(?P<secret>[\w-]{40,})"),
    # Many providers put what the string is for before its random part.
    Form(
        "key",
        "_live_ _pat_ _sk_ _secret_ _key_ _token_ _api_",
        r"(?<=[a-z])(?<!pk)_[a-z]+_(?P<secret>[A-Za-z0-9]{24,500}+)(?![\w.-]\w)",
        lambda value: is_random(value) and _is_literal(value),
    ),
    Form(
        "private key",
        "-----begin",
        r"(?P<secret>-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
        r"(?:(?=\s*\n|[^-]{0,200}?(?:[A-Za-z0-9+/]{16}|Proc-))(?>(?:[^-]|-(?!----)){0,16000})"
        rf"-----END [A-Z0-9 ]{{1,50}}-----"
        rf"|(?>(?:\s+(?:Proc-Type|DEK-Info): \S+|{_LINE_OF_KEY}|[A-Za-z0-9+/=]{{16,}}+)+)))",
    ),
    Form("private key", "private-lines", r"Private-Lines: \d+\s(?P<secret>[\w+/=\s]{20,})"),
    Form(
        "password",
        r"\$2[aby]\$ \$argon2 \$apr1\$ \$[156y]\$",
        r"(?P<secret>\$\w+\$[\w$=,./+]{22,200})",
        lambda value: not re.search(r"(?i)x{5}|\.{3}", value),
    ),
    Form(
        "webhook",
        r"hooks\.slack\.com/ /api/webhooks/ /webhookb2/ hooks\.zapier\.com/",
        r"(?:hooks\.\w+\.com/\w+|/api/webhooks|/webhookb2)/(?P<secret>[\w/@-]{20,500})",
        _is_made_up,
    ),
    Form(
        "password",
        r"://[^\s/:]*:",
        r"://[^\s:/\[]{0,200}+:(?!\d+[/?#])"
        r"(?P<secret>[^\s\"'<>/]{1,200}|[^\s\"'<>@]{1,200})@(?=[\w\[$/{])",
        lambda value: _is_literal(value) and value != "x-oauth-basic",
    ),
    Form("token", r"://[\w-]{16}", r"://(?P<secret>[\w-]{16,200}+)(?::[\w-]{0,13})?@", is_random),
    Form(
        "token",
        "authorization bearer",
        r"(?i)(?:authorization\\?[\"']?\]?\s{0,9}[:=,]?\s{0,9}\\?[\"']?(?:[a-z-]{3,20} )?|bearer )"
        r"(?P<secret>[\w.+/=~:|-]{8,4000}+)(?!\()",
        lambda value: is_opaque(value) and _is_literal(value) and not is_code(value),
    ),
    Form(
        "password",
        r"identified\s",
        r"(?i)identified (?:with \w{1,40} )?by (?:password )?[\"']?"
        r"(?P<secret>(?<=[\"'])[^\"'\n]{1,200}"
        r"|(?-i:[A-Z])?\w{0,40}\d\w{0,40}(?=;))",
        _is_literal,
    ),
    Form(
        "key",
        r"key\[",
        r"(?i)(?<!pub)key\[\w*\][\w ]*= ?\{\s*(?P<secret>0x[\w,\s]{40,800})\}",
        lambda value: len(set(value)) > 9,
    ),
    Form(
        "password", ":543[23]:", r":\d+(?::[\w*-]{1,63}){2}:(?P<secret>[^\s\"']{4,})", _is_literal
    ),
    Form("password", ":thin:", r":thin:\w{1,60}/(?P<secret>[^\s@]{1,200})@", _is_literal),
    Form("key", r"-u\s", r"-u [\"']?(?P<secret>[\w-]{16,200}):[\"']?(?:\s|$)", _is_made_up),
    Form("password", r">\sauth\s", r"(?i)> auth (?:\w+ )?(?P<secret>\S+)", is_opaque),
    Form("token", "[?&]code=", r"[?&]code=(?P<secret>[\w%./=-]{20,500})", is_random),
)


def headless_key(text: str, start: int, end: int) -> Iterator[Found]:
    """The end of a key whose first line was cut off."""
    first = start = text.rfind("\n", max(0, start - 20), start) + 1 or start
    while first and start - first < 16_000:
        above = text.rfind("\n", max(0, first - 100), first - 1) + 1
        if first - above > 100 or not re.fullmatch(_LINE_OF_BASE64, text[above:first]):
            break
        first = above
    if first < start:
        yield Found(first, end + 5 * text.startswith("-----", end), "private key")
