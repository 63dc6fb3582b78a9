"""Secrets known by their place: among a program's arguments, a call's, a login's or cookies."""

import re
from collections.abc import Callable, Iterator

from reflect_build.text.patterns.lazy import regex
from reflect_build.text.secrets.names import Sign, sign_of
from reflect_build.text.secrets.reading import JUDGED, Found, found, line_before, value_at
from reflect_build.text.secrets.values import (
    is_a_name,
    is_a_remark,
    is_opaque,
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
_REST_OF_COMMAND = regex(
    r"""(?:"[^"\n]*"|'[^'\n]*'|\\\n"""
    r"""|\n(?=\s*(?:login|password) )|&(?![& ])|;(?! )|[^\n|;&])*"""
)
_PIPED = regex(r"\b(?:echo|printf)(?: -\w+| [\"']%s(?:\\n)?[\"'])* (?=[^|]+\|[^|]*$)")
_END_OF_COOKIES = regex(r"(?i)cookie[:, ]|[\"'\n]")
_COOKIE = regex(r"(?<![\w.-])([\w.-]++)=([^\s;\"'\\]+)")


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
        if not value or stands_in(value.text):
            continue
        is_word = re.fullmatch("[a-z]{7,}|[a-z]+(?:-[a-z]+){2,}", value.text)
        is_told = is_word and re.search("(?i)auth|login|cred|jwt|wifi", text[start:end])
        if is_opaque(value.text) or (is_told and not is_a_remark(value.text)):
            is_other = re.search(r"=.*[=;]|:\d+$|^[a-z]+[_.-][a-z_.-]*\d$", value.text)
            if not is_other and not text.startswith(":", value.end + 1):
                yield found(text, value, "password")


def _kubernetes_secret(text: str, start: int, end: int) -> Iterator[Found]:
    """Whatever their names, since the document's kind says what they are."""
    above = text[max(0, start - 1_000) : start].rpartition("---")[2]
    if re.search(r"kind: Secret\b", above + text[end : end + 4_000].partition("---")[0]):
        entries = re.compile(r"""  +[\w.-]+: (?:["']?([\w+/!@#%^&*]{8,}=*)["']?(?:\n|$)|.*\n)""")
        while entry := entries.match(text, end):
            if entry[1] and not stands_in(entry[1]) and not entry[1].islower():
                yield Found(*entry.span(1))
            end = entry.end()


def _before_an_address(text: str, start: int, end: int) -> Iterator[Found]:
    """As Go's MySQL driver writes a login."""
    word = re.split(r"[\s\"'`]", line_before(text, start))[-1]
    login = re.search(r"(?:^(?:\w+=)?[\w.-]+:(?!//))(.+)$", word)
    if login and not stands_in(login[1]):
        yield Found(start - len(login[1]), start, "password")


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
    ([r"\n(?:string)?data:\n"], _kubernetes_secret),
    (["cookie[\"']?[:,]", "--cookie ", " -b [\"']", r"cookie = "], _cookies),
)
