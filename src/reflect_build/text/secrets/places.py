"""Secrets known by their place: among a program's arguments, a call's, a login's or cookies."""

import re
from collections.abc import Callable, Iterator

from reflect_build.text.secrets.names import Sign, sign_of
from reflect_build.text.secrets.reading import JUDGED, Found, found, line_before, value_at
from reflect_build.text.secrets.values import (
    is_a_name,
    is_a_remark,
    is_hex,
    is_opaque,
    is_password_like,
    is_random,
    stands_in,
)

Finder = Callable[[str, int, int], Iterator[Found]]

_USER = r"[\"']?[^\s:%\"']*"
# Programs, and what comes just before the secret among their arguments.
_ARGUMENTS = {
    "mysql mariadb 7z rar": r" -p(?=[^\s-])",
    "sshpass": r"^ -p ?",
    "mongo login cqlsh": r"(?<!mkdir)(?<!run)(?<!ssh)(?<!cp) -p +",
    "sqlcmd mosquitto_ ipmitool zip unzip bcp": r" -P +",
    "redis-cli valkey-cli": r" (?:-a|(?i:auth)) +",
    "curl": rf" (?:-[a-zA-Z]*u|-U|--user|--proxy-user)[ =]?{_USER}:",
    "http xh": rf" (?:-a|--auth)[ =]{_USER}:",
    "smbclient rpcclient lftp": r" -[uU] ?[^\s%,]*[%,]",
    "ldapsearch ldapadd ldapmodify ldapwhoami add-generic-password": r" -w +",
    "snmpwalk snmpget": r" -[cAX] +",
    "ssh-keygen": r" -[NP] +",
    "openssl": r" -k +| pass:",
    "htpasswd": r" -\w*b\w* +(?:\S+ +){1,2}(?=\S+ *$)",
    "rabbitmqctl": r" (?:add_user|change_password) \S+ ",
    "sqlplus": r" \w+/(?=\S+@)",
    "net": r" user \S+ (?=\S*\d)| /user:\S+ ",
    "mc": r" alias set \S+ \S+ \S+ ",
    "machine": r"^ \S+\s+login \S+\s+password ",
    "convertto-securestring": r"^ (?:-String )?(?=[\"'])",
}
_REST_OF_COMMAND = re.compile(
    r"""(?:"[^"\n]*"|'[^'\n]*'|\\\n"""
    r"""|\n(?=\s*(?:login|password) )|&(?![& ])|;(?! )|[^\n|;&])*"""
)
_PIPED = re.compile(r"\b(?:echo|printf)(?: -\w+| [\"']%s(?:\\n)?[\"'])* (?=[^|]+\|[^|]*$)")
_HANDS_OVER = re.compile(r"(?: -[a-zA-Z]|\blogin|\b[Uu]se|\btry) [\"']?$|\w\(b?[\"']$")
_TO_A_SERVICE = re.compile(r"(?:login | -[pk] |(?:Client|Api|API|Github)\()[\"']?$")
_PUBLIC = re.compile(
    r"(?i:\bids?\b|_id|hash|sha\d|digest|checksum|public|addr"
    r"|base64|b64|decode|atob|nonce|grep|git |(?:get|find|load)\w*\(.$)|Id\b"
)
_END_OF_COOKIES = re.compile(r"(?i)cookie[:, ]|[\"'\n]")
_COOKIE = re.compile(r"(?<![\w.-])([\w.-]++)=([^\s;\"'\\]+)")


def _arguments(leads: str) -> Finder:
    def find(text: str, start: int, end: int) -> Iterator[Found]:
        if text[start - 1 : start].isalnum() and text[start - 2 : start] != "\\n":
            return
        command = _REST_OF_COMMAND.match(text, end - 1, end + JUDGED)
        for lead in re.finditer(leads, command[0]) if command else ():
            value = value_at(text, end - 1 + lead.end())
            if not value or stands_in(value.text) or len(value.text) < 3:
                continue
            if not re.fullmatch(r"\d+:\d+|\d{1,5}", value.text):  # ports, or a user and a group
                yield found(text, value, "password")

    return find


def _piped(text: str, start: int, end: int) -> Iterator[Found]:
    """What is echoed to a program that reads a secret, or is given it as a here-string."""
    before = line_before(text, start)
    leads = [start - len(before) + lead.end() for lead in _PIPED.finditer(before)]
    if here := re.match(r"[^\n|]*?<<< ?", text[end : end + JUDGED]):
        leads.append(end + here.end())
    if leads and (value := value_at(text, leads[-1])):
        skipped = value.text.find(":") + 1 if text.startswith("chpasswd", start) else 0
        if not stands_in(value.text[skipped:]) and len(value.text) > 3:
            yield Found(value.start + skipped, value.end, "password")


def _call(text: str, start: int, end: int) -> Iterator[Found]:
    """As `login("ann", "…")`: the user or the address comes first."""
    arguments = re.split(r"\)(?![\w!@#$%^&*]*[\"'])|\n\n", text[end : end + JUDGED])[0]
    first = "^b?|" if text.startswith("bcrypt", start) else ""
    for lead in re.finditer(rf"(?:{first},\s*)(?=[\"'])", arguments):
        value = value_at(text, end + lead.end())
        if value and _is_a_password(value.text, text[start:end]):
            is_other = re.search(r"=.*[=;]|:\d+$|^[a-z]+[_.-][a-z_.-]*\d$", value.text)
            if not is_other and not text.startswith(":", value.end + 1):
                yield found(text, value, "password")


def _is_a_password(argument: str, function: str) -> bool:
    is_word = re.fullmatch("[a-z]{7,}|[a-z]+(?:-[a-z]+){2,}", argument) and not is_a_remark(
        argument
    )
    is_told = is_word and re.search("(?i)auth|login|cred|jwt|wifi", function)
    return bool(is_told or is_opaque(argument)) and not stands_in(argument)


def _short_flag(text: str, start: int, end: int) -> Iterator[Found]:
    """`-p` of a program that we do not know, where it may as well be a port or a project."""
    command = re.split("[|;&]", line_before(text, start))[-1]
    value = value_at(text, end)
    if not value or not is_password_like(value.text) or re.search(r"mkdir|\bcp\b", command):
        return
    if not value.text.islower() or re.search(r"(?i)[-/]u|user|key", command):
        yield found(text, value, "password")


def _given(text: str, start: int, end: int) -> Iterator[Found]:
    """A long random string that is handed to a program or a function, and not called an id."""
    before = line_before(text, start + 1)
    lead = _HANDS_OVER.search(before[-20:])
    value = value_at(text, start + (text[start] == " ")) if lead else None
    if not value or not re.fullmatch(r"[A-Za-z0-9+/]{30,100}={0,2}", value.text):
        return
    is_dense = is_random(value.text) and re.search(r"\d", value.text) and not stands_in(value.text)
    is_mixed = not (value.text.islower() or value.text.isupper() or is_hex(value.text))
    if is_dense and (is_mixed or _TO_A_SERVICE.search(before)) and not _PUBLIC.search(before[-60:]):
        yield found(text, value, "key")


def _before_an_address(text: str, start: int, end: int) -> Iterator[Found]:
    """As Go's MySQL driver writes a login."""
    word = re.split(r"[\s\"'`]", line_before(text, start))[-1]
    login = re.search(r"(?:^(?:\w+=)?[\w.-]+:(?!//))(.+)$", word)
    if login and not stands_in(login[1]):
        yield Found(start - len(login[1]), start, "password")


def _pgpass(text: str, start: int, end: int) -> Iterator[Found]:
    line = re.compile(r"[\w*-]{1,63}:[\w-]{1,63}:(\S{4,200}?)(?=[\s\"']|$)").match(text, end)
    if line and not stands_in(line[1]):
        yield Found(*line.span(1), "password")


def _cookies(text: str, start: int, end: int) -> Iterator[Found]:
    stop = _END_OF_COOKIES.search(text, end + 4, end + 8_000)
    for cookie in _COOKIE.finditer(text[end : stop.start() if stop else end + 8_000]):
        name, value = cookie[1], cookie[2][:JUDGED]
        is_named = re.search("(?i)sess|sid$|remember", name) or sign_of(name) > Sign.NONE
        is_secret = is_random(value) or (is_named and len(value) > 5 and not is_a_name(value))
        if is_secret and not stands_in(value) and not name.startswith("_g"):
            yield Found(end + cookie.start(2), end + cookie.end(2), "cookie")


def _program_cue(name: str) -> str:
    return name + (r"\w*\s" if name.startswith(("mysql", "mo", "maria")) else r"s?\s")


PLACES: tuple[tuple[list[str], Finder], ...] = (
    *(([*map(_program_cue, names.split())], _arguments(by)) for names, by in _ARGUMENTS.items()),
    (
        ["sudo -k?s", "chpasswd", "-stdin", "--with-token", "secret (?:set|put|create)", "kinit "],
        _piped,
    ),
    (
        [
            r"login\(",
            r"auth(?:enticate|entication)?\(",
            r"auth ?= ?\(",
            r"jwt\.(?:sign|verify|encode|decode)\(",
            r"cred(?:ential)?s? ?=? ?\(",
            r"bind(?:_s)?\(",
            r"bcrypt\.\w+\(",
            r"connect(?:ion)?\(",
            r"wifi\.\w+\(",
            r"pdo\(",
            r"mysqli\(",
            r"password\(",
        ],
        _call,
    ),
    ([r"@tcp\(", r"@unix\("], _before_an_address),
    (["[ \"'][a-z0-9+/]{30}"], _given),
    ([" -p ", " /p[: ]"], _short_flag),
    ([":543[23]:"], _pgpass),
    (["cookie[\"']?[:,]", "--cookie ", " -b [\"']", r"cookie = "], _cookies),
)
