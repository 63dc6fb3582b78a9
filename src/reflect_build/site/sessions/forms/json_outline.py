"""JSON as an indented outline. It is scanned, not parsed, because stored text is often cut."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from reflect_build.text.patterns.lazy import regex
from reflect_build.text.redact import redact

_STRING = r'"(?>(?:[^"\\\n]++|\\.)*)(?:"|\\?$)'  # or as much of it as was kept
_TOKEN = regex(
    rf"(?m)[\s,]*+(?:(?P<key>{_STRING})\s*:|(?P<open>[\[{{])|(?P<close>[\]}}])"
    rf'|(?P<value>{_STRING}|-?\d[\d.eE+-]*|true|false|null|"?\[redacted [^\]\n]*\]"?|\w{{1,4}}\Z))'
)
_OPENING = regex(r'(?m)^(?:(?:\[\s*){0,3}\{\s*"[^"\\\n]*"\s*:|\[\s*"|(?P<resumed> +"[\w$@.-]+": ))')
_LINE_END = regex(r"[\s,]*\Z|,?(?=\n)")
_MARK = regex(r"\n\[[^\n\"{]*[^\W\d][^\n\"{]*\]$", re.MULTILINE)
# Any program on the way may have cut a line, so one can begin in the middle of a value.
_ENTRY = regex(r'\[{0,3}\{ ?"[^"\\\n]*" ?:|(?<=[,\s])"[\w$@.-]+":')
_KEY = regex(r'"[^"\\\n]{1,60}": ?["\[{\dtfn-]')
_WALL = 120  # characters in a line
_DEEPEST = 12


def outlined(text: str, *, is_printed: bool = False) -> str:
    """What a command `is_printed` or a file holds is left alone, except for its walls."""
    shown = _outlined(text, is_printed)
    # An escape may have hidden a secret, or a control character.
    return redact(shown) if shown != text and "\\" in text else shown


def _outlined(text: str, is_printed: bool) -> str:
    if not is_printed and ("```" not in text or _OPENING.match(text)):
        text = "".join(_without_documents(text))
    if '":' not in text:
        return text
    lines = text.split("\n")
    return "\n".join(_without_walls(t, is_printed) if len(t) >= _WALL else t for t in lines)


def _without_documents(text: str) -> Iterator[str]:
    """JSON that has its lines to itself, up to the next mark of a cut or the next document."""
    done = position = 0
    while found := _OPENING.search(text, position):
        cut = _MARK.search(text, found.end())
        kept = text[: cut.start()] if cut else text
        outline, end = _scan(kept, found.start(), is_resumed=bool(found["resumed"]))
        position = max(end, found.end())
        if end >= found.end() and (ending := _LINE_END.match(kept, end)):
            yield from (text[done : found.start()], outline)
            done = ending.end()
    yield text[done:]


def _without_walls(line: str, is_printed: bool) -> str:
    first = _ENTRY.search(line)
    if not first or len(_KEY.findall(line)) < (2 if len(line) > 200 else 3):
        return line
    pieces, done = [], 0
    while found := _ENTRY.search(line, done):
        outline, end = _scan(line, found.start(), is_resumed=found[0][0] == '"')
        pieces += [line[done : found.start()].strip("`"), outline]
        done = max(end, found.end())
    rest = line[done:].lstrip("]}").strip("`, ")
    # Source code that holds some JSON has more of itself after it.
    if is_printed and first.start() and (rest.strip(".…") or line.endswith("`")):
        return line
    return "\n".join(piece for piece in (*pieces, rest) if piece.strip(", "))


def _scan(text: str, start: int, *, is_resumed: bool = False) -> tuple[str, int]:
    """The outline of the value at `start`, and where that ends or stops being JSON."""
    lines: list[str] = []
    open_ones: list[str] = []
    label = bullets = ""  # that await their value
    end, depth, steps = start, 0, []
    while token := _TOKEN.match(text, end):
        kind = token.lastgroup or ""
        if not open_ones and end > start and not is_resumed:
            break
        end, in_list = token.end(), open_ones[-1:] == ["["]
        indent = "  " * (min(depth, _DEEPEST) - len(bullets) // 2) + bullets
        if kind == "key":
            label = f"{_decoded(token[kind])}:"
        elif kind == "open":
            if label:
                is_empty = text[end : end + 1] in ("]", "}")
                lines.append(f"{indent}{label}{' none' * is_empty}")
            bullets = "" if label else bullets + "- " * in_list
            steps.append(bool(label) or in_list)
            depth, label = depth + steps[-1], ""
            open_ones.append(token[kind])
        elif kind == "close":
            depth, bullets = depth - (steps.pop() if steps else 0), ""
            del open_ones[-1:]
        else:
            lines += _value(indent, "-" if in_list else label, _decoded(token[kind]))
            label = bullets = ""
    return "\n".join([*lines, label] if label else lines), end


def _value(indent: str, label: str, value: str) -> Iterator[str]:
    if value.startswith(('{"', '[{"')):  # each level doubles its escapes, so this soon ends
        value = _outlined(value, is_printed=False)
    if "\n" not in value:
        yield f"{indent}{label} {value}" if label else f"{indent}{value}"
        return
    yield f"{indent}{label}"
    yield from (f"{' ' * len(indent)}  {line}" for line in value.rstrip().split("\n"))


def _decoded(token: str) -> str:
    if not token.startswith('"'):
        return token
    if "\\" in token:
        for whole in (token, f'{token}"', token.rpartition("\\")[0] + '"'):
            with suppress(ValueError):
                return str(json.loads(whole, strict=False))
    return token[1:].removesuffix('"')
