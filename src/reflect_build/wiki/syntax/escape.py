"""Putting untrusted text into Markdown, YAML and file names so that it stays text."""

import json
import re
import unicodedata
from collections.abc import Sequence

from reflect_build.agents.table import rule_file_names
from reflect_build.text.homes import without_homes
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import one_line

_CODE_SPAN = regex(
    r"((?<![`\\])(?:`[^`\s](?:[^`]*[^`\s])?`|``(?!`)(?:[^`]|(?<![`!])`(?!`))+``)(?!`))"
)
_MARKDOWN = (
    r"[\\*\[\]]|<(?=\S)|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|~(?=~)|=(?==)|%(?=%)"
    r"|(?<!\S)#(?![\w])|(?<!\S)#(?=[^\W\d])|\$(?=[^\s\d])|(?<![^\s\]])\^(?=[A-Za-z0-9-]+$)"
    r"|(?<=\S)\$(?!\d)"  # it would close a formula that a price opened
)
# To an agent, @path is an import, and @{path}, !{command} and {{args}} are filled in.
_IMPORT = r"(?<![^\W_])@(?=\S)|(?<=[@!{])\{"
_VARIABLE = r"\$(?=[a-z{]|ARGUMENTS)"
# Agents overlook a backslash before these: $skill, $ARGUMENTS, and a backtick that would pair
# with the next one, and so turn code into prose.
_SPECIAL = regex(f"(`|{_VARIABLE})|{_MARKDOWN}|{_IMPORT}")
_FAR_IMPORT = regex(r"(?<=\s)(@(?=[./~]|\S*/\.)(?:\S+(?=\s)|\S*[#\\]\S*))")
_ESCAPE = regex(r"\\([!-/:-@\[-`{-~])|&#(33|36|96);")
_BLOCK_START = regex(r"^(\d+(?=[.)](?:\s|$))|(?=[>#|]|\+(?:\s|$)|-(?:\s|[-\s]*$)))")
_UNSAFE_IN_NAME = regex(r"[^\w\s.+@'-]|(?<![^\W_])@")
_RESERVED_NAME = regex(r"(?i)(?:con|prn|aux|nul|com\d|lpt\d|index|log)(?:\.|$)")
_MINOR_WORDS = frozenset("a an and as at but by for from in of on or the to with".split())  # noqa: SIM905


def as_prose(text: str) -> str:
    """One line that shows as written. `Code` keeps its meaning; nothing else has any.

    That holds for an agent too, since a rule file may import any page.
    """
    parts = _CODE_SPAN.split(one_line(text))
    parts[::2] = (_SPECIAL.sub(_escaped, part) for part in parts[::2])
    # In a skill, !`command` is run. Markdown drops the spaces that pad code.
    parts[:-1:2] = (re.sub(r"!\Z", "&#33;", part) for part in parts[:-1:2])
    parts[1::2] = (re.sub(r"\A(`+)(.*\s!)\1\Z", r"\1 \2 \1", part) for part in parts[1::2])
    return _BLOCK_START.sub(r"\1\\", "".join(parts))


def for_a_list(markdown: str) -> str:
    """In a list item, Claude Code imports even from within code, unless the path is all of it.

    So a hidden file, or one outside the folder, gets code marks of its own. `@scope/name` does not.
    """

    def parted(span: re.Match[str]) -> str:
        parts = _FAR_IMPORT.split(span[2])
        return " ".join(as_code(part) for part in parts if part.strip()) if parts[1:] else span[0]

    return re.sub(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)", parted, markdown)


def as_item(text: str) -> str:
    return for_a_list(as_prose(text))


def _escaped(special: re.Match[str]) -> str:
    return f"&#{ord(special[0])};" if special[1] else f"\\{special[0]}"


def unescaped(markdown: str) -> str:
    return _ESCAPE.sub(lambda escape: escape[1] or chr(int(escape[2])), markdown)


def as_code(text: str) -> str:
    text = one_line(text)
    fence = "`" * (1 + max(map(len, re.findall(r"`+", text)), default=0))
    padding = " " if text.startswith("`") or text.endswith("`") else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def as_quote(text: str) -> str:
    """Evidence must stay searchable, so a quote that would need escapes becomes code instead."""
    text = one_line(text)
    return text if as_prose(text) == text else as_code(text)


def as_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header."""
    cells = [[as_prose(cell).replace("|", "\\|") for cell in row] for row in rows]
    return "\n".join(
        f"| {' | '.join(row)} |" for row in (cells[0], ["---"] * len(cells[0]), *cells[1:])
    )


def as_yaml(text: str) -> str:
    """Gemini CLI finds imports and code in front matter too."""
    quoted = json.dumps(re.sub("[\ufffe\uffff]", "\ufffd", one_line(text)), ensure_ascii=False)
    is_paired = "!`" not in text and "&#96;" not in as_prose(text)
    live = f"{_IMPORT}|{_VARIABLE}" + ("" if is_paired else "|`")
    return re.sub(live, lambda mark: f"\\u{ord(mark[0]):04x}", quoted)


def title_case_name(title: str) -> str:
    """Words that look like code, such as `git-sync` or `localStorage`, keep their case."""
    words = _name_words(title)
    is_plain = (re.fullmatch(r"[^\W\d_]+(?:'\w+)?", word) and word.islower() for word in words)
    cased = (
        word.capitalize() if plain and (n == 0 or word not in _MINOR_WORDS) else word
        for n, (word, plain) in enumerate(zip(words, is_plain, strict=True))
    )
    return _usable(" ".join(cased))


def kebab_name(title: str) -> str:
    words = re.findall(r"[^\W_]+", " ".join(_name_words(title)).replace("'", ""))
    return _usable("-".join(words).lower()).replace(" ", "-")


def _name_words(title: str) -> list[str]:
    text = unicodedata.normalize("NFC", without_homes(one_line(title))).replace("’", "'")
    words = (word.strip(".-'") for word in _UNSAFE_IN_NAME.sub(" ", text).split())
    return [re.sub(r"\.{2,}", ".", word) for word in words if word]


def _usable(name: str) -> str:
    # File systems limit a name's bytes, and agents obey any file named like their rules.
    name = name.encode()[:120].decode(errors="ignore").strip(" .-")
    obeyed = (each.partition(".")[0].casefold() for each in rule_file_names())
    is_reserved = _RESERVED_NAME.match(name) or name.partition(".")[0].casefold() in obeyed
    return f"notes on {name}".strip() if not name or is_reserved else name
