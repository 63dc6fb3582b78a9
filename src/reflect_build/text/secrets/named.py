"""A value is a secret when its name, the way the two are joined, and its shape say so together."""

import re
from collections.abc import Iterator
from string import ascii_letters, digits

from reflect_build.text.patterns.lazy import regex
from reflect_build.text.secrets import prose
from reflect_build.text.secrets.columns import in_column
from reflect_build.text.secrets.names import PASSWORDS, Sign, sign_of
from reflect_build.text.secrets.reading import JUDGED, Found, Value, found, line_before, value_at
from reflect_build.text.secrets.values import (
    GPG_ID,
    has_words,
    is_a_name,
    is_a_remark,
    is_code,
    is_hex,
    is_opaque,
    is_random,
    is_slug,
    stands_in,
)

_IN_A_NAME = ascii_letters + digits + "_-."
_REST_OF_NAME = regex(r"[A-Za-z0-9_\u00c0-\u04ff-]{0,60}")
_NUMBER = r"(?:\ *\d+[→\t:]|[+>-])?"  # what a viewer, grep or a diff puts before a line
_JOIN = regex(
    rf"""
    (?P<field> "(?:\ [\w-]+="[^"]*"){{1,4}}?\ value=
      | \\?["']?[\s,}}{{]*{_NUMBER}\s*(?:type\s*=\s*\S+\s+)?\\?["']?
        (?:(?:Parameter|Secret)?[vV]alue|default|content)\\?["']?\ *[:=]\ *
      | ["']?\ +(?:set\ (?:--[\w-]+\ \S+\ )+)?
        (?:--(?:value|body|secret-string|type\ \w+\ --value)|-b)[ =]
      | </(?:key|name)>\s*<(?:string|value)> | ["']\)\.(?:fill|type|send_?[kK]eys)\( )
    | (?P<element> "?(?:\ [\w:]+="[^"]*")*>(?:<!\[CDATA\[)?(?=[^<]+<|.*\]\]>) | ["']>(?=[^<]+<) )
    | (?P<fallback> :[-=](?=[^\s}}]+\}}) | ["']?[\])]?\ *(?:\|\||\?\?|\?:|\bor)\ *(?=["']) )
    | (?P<assignment> (?:\\?["']\]?|\[\d*\]|[*`]{{1,2}}|\ \([\w ]+\)|\ \[[\w*]+\])?
        (?: (?::\ *[&\w][\w.\[\]<>?|&' ]{{0,30}}|\ string)\ =\ (?=b?["'`])
          | [ \t.]*(?:[:?]?=(?![=>~])|=>|<-|===?(?=\ *["'])|:(?!:)|：|\ →|%3[DA]) )
        (?:\*\*\ )?[ \t]*
        (?:[|>]-?\n{_NUMBER}[ \t]+|[(\[\\]?\n\s+(?:-\ )?(?=[^\s:]+(?:\n|$)))? )
    | (?P<argument> \\?["']\ *,\ *(?:default\ ?=\ ?)?(?=\\?["']) | [({{]\s*(?=b?["']) )
    | (?P<segment> / )
    | (?P<cell> [*`]{{0,2}}\ *[|│]\ + )
    | (?P<space> ["']?[ \t]+ )
    """,
    re.VERBOSE,
)
# What may stand between the sign and the value: a conversion, or the name of a scheme.
_WRAPPER = regex(
    r"(?:(?:new )?[\w.:\[\]]{1,40}\(|\[|ConvertTo-SecureString )(?=b?[\"'])"
    r"|[\"']?(?:Bearer|Basic|Token) |pass:|\*\*(?=\w)"
)
_STARTS_A_LINE = regex(rf"{_NUMBER}\s*(?:ENV|ARG|set|setx|setenv|set -\w+|#define|:|@)? *")
_ENDS_A_LINE = regex(r"[ \t]*(?:$|\n|\\n|\\$| #|[\"'`]|&&)|;\w| [\w.-]+[=:]| --?\w")
_MORE_WORDS = regex(r"(?: (?!to |be |the |is )[a-z]{2,20}){2,30}(?=\n|$)")
_PATTERN = regex(r"\{[a-z_.]+\}|\(\?[:=!P<]|a-z|A-Z|0-9|\{\d+,|\\[swd][+*]")
_LABEL = regex(rf"(?i:{PASSWORDS}|token|api key)|\w[./]\w|\||^[A-Z][a-z]+ [a-z]+$")
_CALL = regex(r"[&*!(]*([\w.:$>?!-]*)[(\[<{]|[a-z]+\}")


def named(text: str, start: int, end: int) -> Iterator[Found]:
    """`start` and `end` bound a word that may be part of a secret's name."""
    before = text[max(0, start - 60) : start]
    start -= len(before) - len(before.rstrip(_IN_A_NAME))
    if text[start - 1 : start] == "\\" and text[start] in "nt":
        start += 1
    if text[end - 1] in _IN_A_NAME or text[end - 1] > "\x7f":
        end = rest.end() if (rest := _REST_OF_NAME.match(text, end)) else end
    else:
        end -= 1
    name = text[start:end]
    if not (sign := sign_of(name)):
        return
    before = line_before(text, start)
    if name.lower() in ("key", "token"):
        sign = max(sign, sign_of("_".join([*before.split()[-1:], name]).lower()))
    join = _JOIN.match(text, end, end + JUDGED)
    if join and (value := _joined(text, name, sign, before, join)):
        yield found(text, value)
    elif sign > Sign.FAINT and (cells := list(in_column(text, before, end))):
        yield from cells
    elif value := prose.said_of(text, name, sign, before, end):
        yield found(text, value)


def _joined(text: str, name: str, sign: Sign, before: str, join: re.Match[str]) -> Value | None:
    wrapper = _WRAPPER.match(text, join.end())
    value = value_at(text, (wrapper or join).end())
    how = join.lastgroup
    must_be_long = sign == Sign.FAINT or how == "segment"
    if not value or (must_be_long and not _is_a_long_key(name, join[0], value)):
        return None
    if how == "space" and not _is_a_directive(text, name, before, value):
        return None
    if stands_in(value.text) or _is_something_else(name, before, join[0], value):
        return None
    if _is_an_expression(value) or (sign < Sign.PASSWORD and _is_a_path(value)):
        return None
    if must_be_long:
        return value
    if name.lower().strip("-") in ("pass", "pwd", "pw") and len(value.text) > 5:
        sign = Sign.PASSWORD
    if how == "argument" and (text.startswith(":", value.end + 1) or ":" in value.text):
        return None  # the next key of a map, or an address
    is_listed = how == "cell" or (how == "argument" and not _is_set(name, before, join[0]))
    if is_listed or (wrapper and wrapper[0][-1] in "(["):
        return value if is_opaque(value.text) and _is_secret(name, sign, value.text) else None
    is_setting = name.isupper() and (join[0] == "=" or how == "space")
    if sign == Sign.PASSWORD and not value.is_quoted and len(before.split()) < 2:
        value = _with_its_words(text, value, 2 if is_setting or "phrase" in name.lower() else 3)
    # In a shell, a flag or markup, a bare word is a literal and not a variable.
    is_literal = value.is_quoted or is_setting or name[0] == "-" or how in ("element", "fallback")
    is_literal = is_literal or _is_a_bare_literal(text, name, before, value)
    is_a_word = is_setting and sign > Sign.SOME and re.fullmatch("[a-z]{6,}", value.text)
    return value if is_a_word or (is_literal and _is_secret(name, sign, value.text)) else None


def _is_secret(name: str, sign: Sign, literal: str) -> bool:
    if literal.isdigit():
        is_code_number = sign == Sign.PASSWORD or name.lower().endswith("pin")
        return len(literal) >= (4 if is_code_number else 12)
    if is_opaque(literal):
        return sign > Sign.SOME or not (len(literal) < 8 or is_slug(literal))
    if " " in literal:  # a label is short and in sentence case, or speaks of the secret
        is_a_label = _LABEL.search(literal)
        is_told = name.isupper() or (sign > Sign.SOME and not is_a_name(literal))
        return is_told and not is_a_label and not is_a_remark(literal)
    is_a_phrase = sign == Sign.PASSWORD and re.fullmatch("[a-z]+-[a-z]+", literal)
    is_a_constant = re.fullmatch(r"[A-Z]+(?:_[A-Z\d]+)+|[\d.,_]+\w?", literal)
    if (is_a_remark(literal) and not is_a_phrase) or is_a_constant:
        return False
    if is_a_name(literal):  # unless it is like JWT_SECRET=my-own-secret
        return sign > Sign.SOME and name.isupper() and literal.islower() and literal.count("-") > 1
    if sign == Sign.SOME:
        is_login = name.isupper() and re.fullmatch(r"\w+:\w{6,}", literal)
        return bool(is_login or re.fullmatch("[a-z]{11,}", literal))
    return len(literal) >= (3 if sign == Sign.PASSWORD else 6)


def _is_a_long_key(name: str, join: str, value: Value) -> bool:
    """A record's `key` is often a hash, and a `signature` is public except in an address."""
    is_parameter = name[0] == "-" or (join == "=" and not value.is_quoted)
    if name.lower() == "signature" or (name.lower() == "key" and is_hex(value.text)):
        is_variable = join == " = " and "-" not in value.text and name.lower() == "key"
        if not (is_parameter or is_variable):
            return False
    if join == "/" and (is_hex(value.text) or not value.text.isalnum() or not name.islower()):
        return False
    return is_random(value.text) and not has_words(value.text)


def _is_set(name: str, before: str, join: str) -> bool:
    """As `setPassword("…")` or `put("password", "…")`, and not a prompt or a list of names."""
    if name.startswith("--"):
        return True
    if "(" in join:
        return not re.search("(?i)get|ask|read|prompt|find|load|fetch|has|is[A-Z]", name)
    return bool(re.search(r"(?i)(?:set\w*|put|define|env|environ\.get|add\w*)\([\"']$", before))


def _with_its_words(text: str, value: Value, fewest: int) -> Value:
    more = _MORE_WORDS.match(text, value.end)
    if more and value.text.isalpha() and more[0].count(" ") >= fewest:
        return value._replace(text=value.text + more[0], end=more.end())
    return value


def _is_a_bare_literal(text: str, name: str, before: str, value: Value) -> bool:
    """In YAML or an INI file, say. Code and sentences go on after the word."""
    if is_opaque(value.text) or value.text.isdigit() or " " in value.text:
        return not is_code(value.text)
    if len(value.text) < 6:
        return False
    if re.match(r"(?:self|this|cls)\.", name) or re.search(r"\b(?:const|let|var|def) ", before):
        return False
    if before.endswith((";", "?", "&", ",")) and text[value.start - 1] == "=":
        return True
    is_plain = re.fullmatch(r"[A-Z]?[a-z]+!?|\w+(?:-\w+)+|[^\W\d_A-Z]+", value.text)
    is_variable = re.fullmatch(r"(?i)(?:new|old|user|db|raw|api|plain)(?:pass\w*|key)", value.text)
    is_last = _ENDS_A_LINE.match(text, value.end)
    return bool(is_plain and is_last and not is_variable and value.text.lower() != name.lower())


def _is_a_directive(text: str, name: str, before: str, value: Value) -> bool:
    """As `--token x`, `ENV TOKEN x` or `PASSWORD 'x'`, which a sentence is not."""
    if name[0] == "-":
        is_word = value.text.isalpha() and not value.is_quoted
        goes_on = len(value.text) <= 8 and not _ENDS_A_LINE.match(text, value.end)
        return not (is_word and (goes_on or re.search(r"\b(?:the|and|or|a) $", before)))
    if value.is_quoted and text[value.start - 1] != "`":
        is_sql = re.search(r"(?i)\b(?:create|alter) (?:user|role) ", before)
        is_first = _STARTS_A_LINE.fullmatch(before) and name != "secret"
        return bool(name.isupper() or is_sql or is_first or before.endswith((":", "def ")))
    is_last = text[value.end : value.end + 1] in ("", "\n", ";")
    is_a_word = name.lower() in ("password", "secret", "token", "key") or value.text.istitle()
    is_a_word = is_a_word or name.istitle()
    is_set = _STARTS_A_LINE.fullmatch(before) or re.search(r"(?i)\bset $", before)
    return bool(is_last and is_set and (not is_a_word or is_opaque(value.text)))


def _is_something_else(name: str, before: str, join: str, value: Value) -> bool:
    """A test's verdict, a file in grep's output, a branch of `a ? b : c`, or a known kind of id."""
    return bool(
        (name.lower() == "pass" and "=" not in join and (name != "pass" or ":" not in join))
        or (before.endswith("/") and not before.endswith(" /") and join == ":")
        or (re.fullmatch(GPG_ID, value.text) and re.search("(?i)sign|gpg|recv", before + name))
        or (name.islower() and name.startswith("-") and re.fullmatch("[A-Z_]+|id=.*", value.text))
        or (before.endswith(("? ", '? "', "? '")) and " :" in join)
        or ("session" in name.lower()[-10:] and is_hex(value.text) and "-" in value.text)
    )


def _is_an_expression(value: Value) -> bool:
    """A call, a template or a regular expression. A password may have a bracket in it too."""
    said = value.text
    if value.is_quoted:
        return said[0] in " ,)" or said[-1] == " " or bool(_PATTERN.search(said))
    call = _CALL.match(said)
    if not call:
        return False
    is_closed = said[-1] in ")]>}(" or call.end() == len(said)
    return is_closed or not is_opaque(call[1] or "") or is_code(call[1])


def _is_a_path(value: Value) -> bool:
    return "/" in value.text and bool(re.search(r"(?:^|/)[a-z_.-]{4,}/[a-z_.-]{3}", value.text))
