"""Putting together what two branches wrote, where it is only ours. Lines end in a plain newline."""

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import count, takewhile

from reflect_build.records.findings import SETTING_OPENS
from reflect_build.text.patterns.lazy import regex
from reflect_build.wiki.syntax.escape import as_prose
from reflect_build.wiki.writing.catalogue import GROUP_NOTE, GROUPS
from reflect_build.wiki.writing.compose import CONFLICTS

_FIELDS = r"(?:(?:- \*\*|  >).*\n)*"
_BLOCK = (
    r"#{2,3} (?:\[?\d{4}-\d\d-\d\d|Step \d+: ).*\n(?:(?!#).*\n)*?"
    rf"- \*\*(?:Written|Where observed|Changed)\*\*: .*\n{_FIELDS}"
    r"(?:\n#+ Next\n- Recommended: .*\n)?"
)
_PIECE = regex(rf"\n*(?:{_BLOCK}|.+\n)")
_STAMP = r"\(\d{4}-\d\d-\d\d \d\d:\d\d \S+, run-[\w.-]+"
_NOTE_LINE = GROUP_NOTE.format(".*").strip().replace("\n", "|")
_OUR_PIECE = regex(
    rf"\n*(?:{_BLOCK}|(?:- \[\[[^\]]+\]\] — .*|- .* {_STAMP}, from `\w+`\)"
    rf"|## (?:{'|'.join((*GROUPS, 'Pages', 'Lessons', CONFLICTS))})|{_NOTE_LINE}"
    r'|\{"event":"(?:decision|review)".*\}'
    r")\n)"
)
# What we add to the end of a line: words for a rule, or a note on an issue.
_OUR_ENDING = regex(rf"(?: .*{_STAMP}\)| \*\(\d{{4}}-\d\d-\d\d\b.*\)\*)?")
_NEW_PAGE = regex(
    r"(?P<front>---\ntitle: \"(?P<title>.*)\"\n(?:\w+: .*\n)+---\n)(?P<own>(?:.*\n)*?"
    r"## Provenance\n- \*\*Written\*\*: (?P<stamp>[^`\n]*), finding `(?P<id>\w+)`.*\n"
    rf"(?P<fields>{_FIELDS})(?:.*\n)*?## Related\n)(?P<related>(?:- \[\[.*\n)*)(?P<later>(?s:.*))"
)
_SHARED_FIELD = regex(r"(?m)^(created|updated|audited|sources): .*")
_SOURCE = regex(r'"(?:[^"\\]|\\.)*"')
_YAML_ESCAPE = regex(r'\\(?:(["\\])|u(00[0-9a-f]{2}))')
_OCCASION = regex(rf"- \*\*(?:Written|Evidence|Prevents)\*\*: |  > |(?:- )?{SETTING_OPENS} ")


class NotOnlyOursError(Exception):
    """The two sides differ in something that we did not write, or one took something out."""


def both_sides(ours: str, theirs: str, base: str, is_lesson: Callable[[str], bool]) -> str:
    """`base` is what both started from, or empty if that is not known."""
    ours, theirs = _as_one_page(ours, theirs)
    mine, others = (_PIECE.findall(f"{text.rstrip()}\n") for text in (ours, theirs))
    matcher = SequenceMatcher(None, [*map(str.strip, mine)], [*map(str.strip, others)], False)
    pieces: list[str] = []
    for how, start, end, other_start, other_end in matcher.get_opcodes():
        here, there = mine[start:end], others[other_start:other_end]
        pieces += here if how == "equal" else _both(here, there, base, is_lesson)
    text = "".join(pieces)
    steps = re.findall(r"(?m)^## Step (\d+): ", text)
    numbers = count(1)
    if len(set(steps)) < len(steps):
        text = re.sub(r"(?m)^## Step \d+: ", lambda _: f"## Step {next(numbers)}: ", text)
    return text


def joined_lines(ours: str, theirs: str, base: str = "") -> str | None:
    """The same lines with what each side added to their ends, or None if more differs."""
    mine, others = ours.split("\n"), theirs.split("\n")
    if len(mine) != len(others):
        return None
    lines = [_joined(*pair, base) for pair in zip(mine, others, strict=True)]
    return None if None in lines else "\n".join(line or "" for line in lines)


def _joined(ours: str, theirs: str, base: str) -> str | None:
    if ours == theirs:
        return ours
    field = _SHARED_FIELD.match(ours)
    if field and theirs.startswith(f"{field[1]}: "):
        return _joined_field(field[1], ours, theirs)
    # With no base, only a note shows where it begins.
    noted = (ours[: note.start()] for note in re.finditer(r" \*\(\d{4}-", ours))
    is_noted = theirs.startswith(f"{ours} *(")
    stems = base.split("\n") if base.strip() else [ours] if is_noted else list(noted)
    for stem in sorted(filter(None, stems), key=len, reverse=True):
        for first, second in ((ours, theirs), (theirs, ours)):
            ending = second.removeprefix(stem)
            if ending != second and _OUR_ENDING.fullmatch(ending) and _only_gained(stem, first):
                return first + ending
    return None


def _only_gained(before: str, after: str) -> bool:
    """In a rebase, what it gained comes before the words of the commits already replayed."""
    gain = len(after) - len(before)
    return gain >= 0 and any(
        after[:at] + after[at + gain :] == before and _OUR_ENDING.fullmatch(after, at, at + gain)
        for at in range(len(before) + 1)
    )


def _joined_field(name: str, ours: str, theirs: str) -> str | None:
    if name == "sources":
        if any(_SOURCE.sub("", line).strip("[], ") != "sources:" for line in (ours, theirs)):
            return None
        return f"sources: [{', '.join(dict.fromkeys(_SOURCE.findall(ours + theirs)))}]"
    if not all(re.fullmatch(r"\w+: \d{4}-\d\d-\d\d", line) for line in (ours, theirs)):
        return None
    return min(ours, theirs) if name == "created" else max(ours, theirs)


def _both(
    ours: list[str], theirs: list[str], base: str, is_lesson: Callable[[str], bool]
) -> Iterator[str]:
    while ours and theirs and (joined := joined_lines(ours[0], theirs[0], base)):
        yield joined
        ours, theirs = ours[1:], theirs[1:]
    if not all(_OUR_PIECE.fullmatch(piece) or is_lesson(piece) for piece in ours + theirs):
        raise NotOnlyOursError
    openings = [set(map(_opening, side)) for side in (ours, theirs)]
    if openings[0] & openings[1] or any(f"\n{piece.strip()}\n" in base for piece in ours + theirs):
        raise NotOnlyOursError
    # What they added to the section above must come before any section that we started.
    under = list(takewhile(lambda piece: not piece.lstrip().startswith("## "), ours))
    their_under = list(takewhile(lambda piece: not piece.lstrip().startswith("## "), theirs))
    if under and their_under and their_under[0].startswith("\n- "):
        their_under[0] = their_under[0].lstrip()  # each side started the list
    yield from (*under, *their_under, *ours[len(under) :], *theirs[len(their_under) :])


def _opening(piece: str) -> str:
    """The same on both sides if it is one entry, which somebody has edited."""
    stamp = re.search(r"run-[\w.-]+, finding `\w+`|\*\*Entry\*\*: \w+", piece)
    return stamp[0] if stamp else piece.strip().partition("\n")[0]


def _as_one_page(ours: str, theirs: str) -> tuple[str, str]:
    """If each branch made the page, theirs becomes an addition to ours."""
    first, second = (
        _NEW_PAGE.fullmatch(t) if "## Provenance" in t else None for t in (ours, theirs)
    )
    if not first or not second or first.group("stamp", "id") == second.group("stamp", "id"):
        return ours, theirs
    is_repeat = first["id"] == second["id"]
    fields = [set(re.findall(r"(?m)^(\w+): ", page["front"])) for page in (first, second)]
    if fields[1] - fields[0] or ("hypothesis" in fields[0] and not is_repeat):
        raise NotOnlyOursError  # a page holds one hypothesis
    their_fields = {field[1]: field[0] for field in _SHARED_FIELD.finditer(second["front"])}
    front = _SHARED_FIELD.sub(lambda field: their_fields.get(field[1], field[0]), first["front"])
    links = (first["related"] + second["related"]).splitlines(keepends=True)
    own, block = first["own"], ""
    if is_repeat and _said(second["own"]) <= _said(own):
        cited = re.findall(r"(?m)^- \*\*Evidence\*\*: .*\n(?:  >.*\n)?", second["fields"])
        more = "".join(evidence for evidence in cited if evidence not in own)
        end = first.end("fields") - first.start("own")
        own = own[:end] + more + own[end:]
    else:
        block = _as_block(second)
    body = own + "".join(dict.fromkeys(links))
    return first["front"] + body + first["later"], front + body + block + second["later"]


def _said(text: str) -> set[str]:
    """Its lines, without when and where it came up."""
    lines = re.sub(r"(?m)^(- \*\*Deliver\*\*: .*), since [^,\s]+", r"\1", text).split("\n")
    return {line for line in lines if not _OCCASION.match(line)}


def _as_block(page: re.Match[str]) -> str:
    text = re.sub(r"(?m)^## (?:Definition|Key Points|Provenance|Related)\n", "", page["own"])
    if sources := re.search(r"\n## Sources Used\n((?:- .*\n)+)", text):
        links = ", ".join(re.findall(r"\[\[.*?\]\]", sources[1]))
        used = links and f"Sources used: {links}\n\n"
        text = text.replace(sources[0], "").replace("- **Written**", f"{used}- **Written**", 1)
    text = text.replace(f"\n## {CONFLICTS}\n- ", "\n").replace("\n## Next\n", "\n### Next\n")
    title = as_prose(_YAML_ESCAPE.sub(lambda m: m[1] or chr(int(m[2], 16)), page["title"]))
    return f"\n## {page['stamp']} — {title}\n\n{text.strip()}\n"
