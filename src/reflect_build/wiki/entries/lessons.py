"""The lines that say how a lesson reaches an agent: writing them, and reading them back."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, cast, get_args

from reflect_build.records.clock import parse_time
from reflect_build.records.lessons import Lesson, Trigger, TriggerKind, Way
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import fingerprint, one_line, shorten
from reflect_build.wiki.entries.provenance import WHOSE
from reflect_build.wiki.page import Page
from reflect_build.wiki.syntax.conflicts import IN_CONFLICT
from reflect_build.wiki.syntax.escape import as_code, as_item
from reflect_build.wiki.syntax.markdown import (
    parse,
    plain_text,
    split_front_matter,
    with_our_line_ends,
)
from reflect_build.wiki.syntax.obsidian import without_comments
from reflect_build.wiki.vault import Wiki

WAYS: tuple[Way, ...] = get_args(Way)
_KINDS = "|".join(get_args(TriggerKind))
_LABEL = regex(r"(?is)(\*\*|__|)([a-z][a-z ]{2,13}?) ?(?:\1 ?:|:\1)\s*(.*)")
_NEXT_LABEL = regex(r"\n(?=\s*(?:\*\*|__)[A-Za-z ]{3,14}(?:\*\*|__|:))")
_DELIVERY = ("deliver", "triggers", "trigger", "guard", "guards")
_LAST = ("status", "clock", "run", "conflicts", "entry")  # of an entry in the register or the log
_CODE = regex(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)")
_FINDING = regex(r"\bfinding `([0-9a-f]{12})`")
_BLOCK = regex(r"\[?\d{4}-\d\d-\d\d|Step \d+: ")
_WAY = regex(rf"(?i)[`*_]*({'|'.join(WAYS)})(?![^\W_])[`*_]*")
_CLAUSE = regex(
    r"(?i)[\s,;.(]*(?:since (?P<since>[^,;)]+)"
    r"|(?P<word>in|only to|for|copied to) (?P<names>(?:`[^`]+`(?:, | and )?)+|[^\s,;)]+))[\s.)]*"
)
Report = Callable[[int, str], None]


class Entry(NamedTuple):
    """A lesson, and where its lines are."""

    lesson: Lesson
    lines: tuple[int, ...]  # those that `delivery_lines` would replace
    end: int  # the last line of its list
    is_finding: bool  # and not the owner's own words
    words_lines: tuple[int, ...]  # of its `Lesson` line, if it has one
    is_called_personal: bool  # by a line above it


class _Item(NamedTuple):
    label: str  # `#` for a heading, `¶` for a paragraph, and empty for the rest of a list
    value: str  # Markdown
    lines: range
    depth: int = 0


@dataclass
class _Group:
    opening: _Item
    key: str  # of a finding
    words: str
    end: int
    author: str = ""  # if it is called personal
    is_closed: bool = False
    words_lines: tuple[int, ...] = ()
    items: list[_Item] = field(default_factory=list)


def words_line(words: str) -> str:
    """Above the lines of a lesson that is no finding."""
    return f"- **Lesson**: {as_item(words)}"


def as_read(words: str) -> str:
    """As they come back from a `Lesson` line, where code may have been parted."""
    return _plain(as_item(words))


def delivery_lines(lesson: Lesson) -> str:
    clauses = [
        lesson.way,
        lesson.rule_files and f"in {', '.join(map(as_code, lesson.rule_files))}",
        lesson.paths and f"for {', '.join(map(as_code, lesson.paths))}",
        lesson.doc and f"copied to {as_code(lesson.doc)}",
        lesson.personal_to and f"only to {as_code(lesson.personal_to)}",
        lesson.since and f"since {lesson.since}",
    ]
    triggers = ", ".join(as_code(f"{kind}: {text}") for kind, text in lesson.triggers)
    lines = [f"- **Deliver**: {', '.join(str(clause) for clause in clauses if clause)}"]
    lines += [f"- **Triggers**: {triggers}"] if triggers else []
    return "\n".join([*lines, *(f"- **Guard**: {as_code(guard)}" for guard in lesson.guards)])


def parse_trigger(written: str) -> Trigger:
    parts = re.fullmatch(rf"(?i)({_KINDS})s? ?: ?(\S.*)", one_line(written))
    if parts is None:
        raise ValueError(
            f"“{shorten(written, 40)}” is not a trigger."
            " Start it with prompt:, file:, command: or error:, as in `command: npm install`"
        )
    return Trigger(cast(TriggerKind, parts[1].lower()), parts[2])


def lessons_in(wiki: Wiki) -> list[Lesson]:
    return [lesson for found in wiki.found_by(_listed, list[Lesson]).values() for lesson in found]


def _listed(page: Page) -> list[Lesson]:
    return list(lessons_on(page))


def lessons_on(page: Page) -> Iterator[Lesson]:
    """Every finding, by `wiki` unless it says otherwise, and the owner's own delivered words."""
    return (entry.lesson for entry in entries_in(page.text, page.name, page.report))


def entries_in(text: str, page: str, report: Report = lambda *_: None) -> Iterator[Entry]:
    if re.search(r"finding\s+`", lower := text.lower()) or re.search(r"deliver[*_ ]*:", lower):
        for group in _Reader(text, report).groups:
            if group.key or any(item.label == "deliver" for item in group.items):
                lines = tuple(line for item in group.items for line in item.lines)
                lesson = _lesson(group, page, report)
                about = bool(group.key), group.words_lines, bool(group.author)
                yield Entry(lesson, lines, group.end, *about)


def _items(text: str) -> Iterator[_Item]:
    """Not what is quoted, commented out or in a code block."""
    body = without_comments(with_our_line_ends(split_front_matter(text)[1]))[0]
    tokens = parse(body)
    quotes = 0
    for index, token in enumerate(tokens):
        quotes += token.nesting * token.type.startswith("blockquote")
        if token.type != "inline" or not token.map:
            continue
        first, opener = token.map[0] + 1, tokens[index - 1].type
        if opener == "heading_open" and not quotes:
            level = int(tokens[index - 1].tag[1])
            yield _Item("#", plain_text(token), range(first, first + 1), level)
        elif quotes and token.level > 2:  # evidence, which makes its list longer
            yield _Item("", "", range(first, token.map[1] + 1))
        elif opener == "paragraph_open" and not quotes:
            for part in _NEXT_LABEL.split(token.content):
                lines = range(first, first := first + part.count("\n") + 1)
                named, is_listed = _LABEL.fullmatch(part.strip()), token.level > 1
                if named and (named[1] or is_listed):
                    yield _Item(named[2].lower(), named[3], lines, token.level)
                else:
                    yield _Item("" if is_listed else "¶", part, lines, token.level)


class _Reader:
    """Gathers each lesson's lines. A heading ends them."""

    def __init__(self, text: str, report: Report) -> None:
        self.groups: list[_Group] = []
        self._open: _Group | None = None
        self._paragraphs: list[str] = []  # of this block, whose first is its claim
        self._is_personal = self._is_closed = False
        for item in _items(text):
            finding = _FINDING.search(one_line(item.value))
            if item.label == "#":
                self._heading(item)
            elif item.label in ("¶", "rule"):
                self._paragraphs.append(item.value)
            elif finding and item.label in ("written", "where observed"):
                self._finding(item, finding[1])
            elif item.label == "lesson":
                self._words(item)
            elif self._open:
                _add(item, self._open)
            elif item.label == WHOSE.lower():
                self._is_personal = True
            elif item.label == "deliver" and _WAY.match(item.value):
                advice = "Put it under a finding's `Written` line, or `- **Lesson**: its words`."
                report(item.lines[0], f"not delivered: this line belongs to no lesson. {advice}")

    def _heading(self, item: _Item) -> None:
        self._open = None
        if item.depth <= 2:
            self._is_closed = item.value.casefold() == "closed"
        if item.value == IN_CONFLICT:
            self._paragraphs.insert(0, "")  # which block this is can no longer be told
        elif _BLOCK.match(item.value):
            self._paragraphs, self._is_personal = [], False

    def _finding(self, item: _Item, key: str) -> None:
        claims = [_plain(each) for each in self._paragraphs]
        exact = [claim for claim in claims if fingerprint(claim) == key]
        self._open = group = _Group(item, key, (*exact, *claims, "")[0], item.lines[-1])
        group.author = _author_in(item) if self._is_personal else ""
        group.is_closed = self._is_closed and item.label == "where observed"
        self.groups.append(group)

    def _words(self, item: _Item) -> None:
        """Directly under a finding, they are its words to deliver. Elsewhere, a lesson's own."""
        group = self._open
        if not (group and group.key and not group.items and item.lines[0] <= group.end + 2):
            self._open = group = _Group(item, "", "", 0, is_closed=self._is_closed)
            self.groups.append(group)
        group.words, group.words_lines = _plain(item.value), tuple(item.lines)
        group.end = item.lines[-1]


def _author_in(stamp: _Item) -> str:
    author = re.search(r"\(id ([0-9a-f]{8})\)", one_line(stamp.value))
    return author[1] if author else ""


def _add(item: _Item, group: _Group) -> None:
    last = group.items[-1] if group.items else None
    is_nested = last and item.depth > last.depth and last.lines[-1] == group.end
    if last and is_nested and last.label != "deliver" and item.label not in _DELIVERY:
        value = f"{item.label}: {item.value}" if item.label else item.value
        item = last._replace(value=value, lines=item.lines)
    if item.label in _DELIVERY:
        group.items.append(item)
    elif item.label == WHOSE.lower():  # in the register, it follows the stamp
        group.author = _author_in(group.opening)
    elif item.label == "symptom" and not group.words_lines:
        group.words = _plain(item.value).partition(" Evidence: “")[0]
    if item.label in _DELIVERY or (item.lines[0] <= group.end + 2 and item.label not in _LAST):
        group.end = item.lines[-1]


def _plain(markdown: str) -> str:
    return " ".join(plain_text(token) for token in parse(markdown) if token.type == "inline")


def _lesson(group: _Group, page: str, report: Report) -> Lesson:
    """A trigger that cannot be read is left out. With any other fault, nothing is delivered."""
    words, line = one_line(group.words), group.opening.lines[0]
    key = group.key or fingerprint(words)
    plain = lesson = Lesson(key, page, line, words, "wiki", personal_to=group.author)
    triggers: list[Trigger] = []
    guards: list[str] = []
    ways: list[tuple[int, str]] = []
    for item in group.items:
        value = one_line(re.sub(r"(?s)<!--.*?-->\s*$", "", item.value))
        if item.label == "deliver":
            ways.append((item.lines[0], value))
        elif item.label.startswith("guard"):
            guards += _pieces(value, "command|edit|before [^:,]+")
        else:
            for piece in _pieces(value, _KINDS):
                try:
                    triggers.append(parse_trigger(piece))
                except ValueError as error:
                    report(item.lines[0], f"trigger skipped: {error}.")
    try:
        for n, (line, value) in enumerate(ways):  # noqa: B007
            earlier, lesson = lesson.way, _with_way(plain, value)
            if n and lesson.way != earlier:
                raise ValueError("an earlier line gives it another way. Keep one of them")
        if lesson.way != "wiki" and not words:
            raise ValueError("its words cannot be found. Give them as `- **Lesson**: …` above this")
        if lesson.way == "guard" and not guards:
            raise ValueError("it has no signature. Add one, as in ``- **Guard**: `edit: *.lock` ``")
    except ValueError as error:
        report(line, f"not delivered: {error}.")
        lesson = plain
    if group.is_closed and lesson.way == "recall":  # the fault is gone, though a guard may be why
        lesson = lesson._replace(way="wiki")
    return lesson._replace(triggers=tuple(triggers), guards=tuple(guards))


def _pieces(value: str, kinds: str) -> list[str]:
    """Each is code. Typed without backticks, each starts with its kind."""
    outside = re.sub(r"\b(?:and|or)\b", "", _CODE.sub("", value))
    if not re.search(r"[\w`]", outside):
        return [span[2].strip() for span in _CODE.finditer(value)]
    bare = re.sub(r"\\(?=[^\w\s])|`", "", value)
    return re.split(rf"(?i)[,;] *(?=(?:{kinds})s? ?:)", bare)


def _with_way(lesson: Lesson, value: str) -> Lesson:
    way = _WAY.match(value)
    if way is None:
        raise ValueError(f"“{shorten(value, 30)}” is not a way. Choose from {', '.join(WAYS)}")
    lesson, rest = lesson._replace(way=cast(Way, way[1].lower())), value[way.end() :]
    if unread := _CLAUSE.sub("", rest).strip(" ."):
        advice = "After the way come only `in`, `for`, `copied to`, `only to` and `since`"
        raise ValueError(f"“{shorten(unread.strip(',; '), 30)}” cannot be read. {advice}")
    for clause in _CLAUSE.finditer(rest):
        if clause["since"]:
            since = parse_time(clause["since"].strip(" .`"))
            if since is None:
                raise ValueError("what follows `since` is not a date such as 2026-09-12")
            lesson = lesson._replace(since=since.isoformat())
        else:
            names = tuple(re.findall(r"`([^`]+)`", clause["names"])) or (clause["names"],)
            lesson = {
                "in": lesson._replace(rule_files=names),
                "for": lesson._replace(paths=names),
                "copied to": lesson._replace(doc=names[0]),
                "only to": lesson._replace(personal_to=names[0]),
            }[clause["word"].lower()]
    return lesson
