"""An agent's Markdown. Most is in a few plain forms, which skip the parser and read the same."""

import re
from collections.abc import Iterator
from html import escape
from itertools import groupby, pairwise

from markupsafe import Markup

from reflect_build.site.theme.highlight import highlighted
from reflect_build.site.theme.markup import render_fragment
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.redact import redact

_LONGEST = 20_000  # characters. The parser has limits of its own, for more
_DEEPEST = 5  # of lists
_PROBE = "REFLECT-BUILD-NEXT-SECTION"
# A line that could open no other kind of block.
_LINE = r" {0,3}(?![\s#>|<=_+:-]|```|~~~|\*(?!\*?[^\s*])|\d+[.)]\s).+\n"
_BLOCK = regex(
    rf"""(?x)(?:
      (?P<paragraph>(?>(?-x:{_LINE})+)) (?=\ *\n|\Z|\#|```|\ {{0,3}}(?:[-*]|1\.)\ )
    | (?P<mark>\ {{0,3}}(?:[-*]|[0-9]{{1,4}}\.)\ )
      (?P<item>(?=\S)(?-x:{_LINE})(?:\n*\ \ +\S.*\n)*)
    | \#{{1,6}}\ (?P<heading>.*[^\s#])\ *\n
    | ```(?P<language>[\w+#-]*)\n (?P<code>(?:(?!\ *```).*\n)*) ```\n
    | (?<![^\n]\n) (?: (?P<rule>---\n) | (?P<table>(?:\|.*\n)+)(?=\n|\Z) )
    )(?P<gap>(?:\ *\n)*)"""
)
_WORDS = (
    r"(?>[^`*_\\&<\[\]~\n]+|`[^`*\s][^`*\n]*`(?!`)|(?<=[^\W_])_(?=[^\W_])|&(?!#?\w+;)|<(?= )"
    r"|\[(?!\[)|\](?!\()|~(?!~)|(?<=\S)\n(?=\S))"
)
_STRESSED = rf"(?:\*\*(?=\S){_WORDS}+(?<=\S)\*\*|\*(?=\S){_WORDS}+(?<=\S)\*)"
_PLAIN = regex(rf"(?>(?:{_WORDS}|(?<![^ \n(]){_STRESSED}(?![^ \n.,:;!?)]))*)")
# It ends where a heading or a paragraph would close any list or quote.
_SECTION = regex(r"(?m)(?:^```.*\n(?:(?!```).*\n)*```|.+|\n(?!\n(?:#|\*\*|[A-Z])))+\n{0,2}|\n\n")
# It can define a link for text in any section.
_REFERENCE = regex(r"(?ms)(?:^|\r)[^a-z\[\r\n]*+\[(?:[^\[\]\\]|\\.)*\]:")
_MARKED_UP = regex(r"[*\\&<]|__")


class _NotPlainError(Exception):
    pass


def prose(markdown: str) -> Markup:
    is_one_piece = len(markdown) > _LONGEST or ("]:" in markdown and _REFERENCE.search(markdown))
    return render_fragment(markdown) if is_one_piece else Markup("".join(_by_section(markdown)))


def _by_section(markdown: str) -> Iterator[str]:
    """The parser gets each that is not plain, and all the rest if that one leaves a block open."""
    for section in _SECTION.finditer(markdown):
        try:
            if "\t" in section[0] or "\r" in section[0] or "\0" in section[0]:
                raise _NotPlainError
            yield "".join(_html_of(_blocks_in(f"{section[0]}\n"), 0))
        except _NotPlainError:
            is_last = section.end() == len(markdown)
            html = "" if is_last else str(render_fragment(section[0] + _PROBE))
            if not html.endswith(closed := f"<p>{_PROBE}</p>\n"):
                yield render_fragment(markdown[section.start() :])
                return
            yield html.removesuffix(closed)


def _blocks_in(text: str) -> list[re.Match[str]]:
    blocks, done = [], 0
    while done < len(text):
        if not (block := _BLOCK.match(text, done)):
            raise _NotPlainError
        blocks.append(block)
        done = block.end()
    return blocks


def _html_of(blocks: list[re.Match[str]], depth: int, *, is_tight: bool = False) -> Iterator[str]:
    for kind, group in groupby(blocks, _kind_of_list):
        if kind:
            yield from _list(list(group), depth + 1)
            continue
        for block in group:
            if words := block["paragraph"]:
                ends_its_line = block.string[block.end() : block.end() + 1] not in ("", "`")
                words = _inline(words)
                yield words + "\n" * ends_its_line if is_tight else f"<p>{words}</p>\n"
            elif block["heading"]:
                yield f"<h6>{_inline(block['heading'])}</h6>\n"
            elif block["code"] is not None:
                yield highlighted(block["code"], block["language"]) + "\n"
            else:
                yield "<hr />\n" if block["rule"] else render_fragment(block["table"])


def _kind_of_list(block: re.Match[str]) -> str:
    return block["mark"][-2] if block["mark"] else ""


def _list(items: list[re.Match[str]], depth: int) -> Iterator[str]:
    contents = [_blocks_in(_dedented(item["item"], len(item["mark"]))) for item in items]
    last, mark = items[-1], items[0]["mark"]
    after = last.string[last.end() : last.end() + 3]
    runs_on = after[:1] == " " or (after and not last["gap"] and not after.startswith(("#", "```")))
    is_even = all(item["mark"].startswith(" ") == mark.startswith(" ") for item in items)
    if depth > _DEEPEST or runs_on or not is_even:
        raise _NotPlainError
    # A gap between the items of an inner list loosens only that.
    parts = (pair for blocks in contents for pair in pairwise(blocks))
    ends = [a for a, b in parts if not a["mark"] or _kind_of_list(a) != _kind_of_list(b)]
    is_tight = not any(block["gap"] for block in (*items[:-1], *ends))
    tag, start = ("ol", int(mark[:-2])) if mark[-2] == "." else ("ul", 1)
    yield f"<{tag}>\n" if start == 1 else f'<{tag} start="{start}">\n'
    for blocks in contents:
        yield "<li>" if is_tight else "<li>\n"
        yield from _html_of(blocks, depth, is_tight=is_tight)
        yield "</li>\n"
    yield f"</{tag}>\n"


def _dedented(item: str, width: int) -> str:
    indent = "\n" + " " * width
    if item.count("\n ") != item.count(indent) or item[:3].lower() in ("[ ]", "[x]"):
        raise _NotPlainError
    return item.replace(indent, "\n")


def _inline(text: str) -> str:
    text = text.strip(" \n")
    # The parser's way redacts what reads as a secret only once its marks are gone.
    read = text.replace("*", "").replace("`", "") if _MARKED_UP.search(text) else ""
    if not _PLAIN.fullmatch(text) or (read and redact(read) != read):
        return str(render_fragment(text, inline=True))
    html = escape(text, quote=False).replace('"', "&quot;")
    for mark, tag in (("`", "code"), ("**", "strong"), ("*", "em")):
        if mark in html:
            parts = html.split(mark)
            parts[1::2] = [f"<{tag}>{part}</{tag}>" for part in parts[1::2]]
            html = "".join(parts)
    return html
