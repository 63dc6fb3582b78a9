"""Making the index again, after a page or a setting changed."""

import marshal
import math
import os
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from reflect_build.agents.hooks import DIALECTS
from reflect_build.delivery.hook.index import SHELF, Cue, Index, stamps_of
from reflect_build.delivery.hook.mishaps import note
from reflect_build.delivery.hook.recall import pieces_of
from reflect_build.delivery.placing.choices import guard_from
from reflect_build.delivery.placing.rule_files import RuleFiles
from reflect_build.delivery.placing.rule_lines import letters
from reflect_build.delivery.terms import terms_of
from reflect_build.delivery.triggers import SEVERAL, triggers_from, vocabulary
from reflect_build.delivery.trust import Trusted
from reflect_build.records.lessons import Lesson, Trigger
from reflect_build.records.problems import Diagnostic
from reflect_build.settings.resolve import PROJECT_FILE, Settings, load_settings
from reflect_build.system.disk import replace_file
from reflect_build.system.identity import git_author
from reflect_build.text.commands import SPELT_OTHERWISE, name_of
from reflect_build.text.globs import patterns_in
from reflect_build.text.plain import shorten
from reflect_build.text.shell import invocations
from reflect_build.wiki.entries.lessons import lessons_on
from reflect_build.wiki.page import Page
from reflect_build.wiki.project_files import is_listed
from reflect_build.wiki.walk import files_in

LONGEST_LESSON = 1_000  # three of these fit in what every agent passes on whole
READING_TIME_S = 6  # an agent kills a slow hook, so the rest waits for the next call
# One word of a prompt in so many is a given everyday word, or a given other word.
EVERYDAY_ODDS, OTHER_ODDS = 300, 5_000
FEW_WORDS = 1_000  # added to the lessons' own, which alone are too few to judge by
_CODE = [
    str(Path(__file__).parents[2] / name)
    for name in ("delivery", "delivery/hook", "delivery/hook/indexing.py", "wiki/entries")
]
# A lesson's entry, whose it is, its triggers and its guards.
_Row = tuple[tuple[str, ...], str, list[tuple[str, str]], list[str]]
_Pages = dict[str, tuple[int, list[_Row]]]  # with the stamp that each had


class _Watch:
    """All that an index is made from. Each is stamped before it is read, so no change is missed."""

    def __init__(self) -> None:
        self.paths: list[bytes] = []
        self.stamps: list[int] = []

    def add(self, *paths: Path | str) -> int:
        self.paths += (names := [*map(os.fsencode, paths)])
        self.stamps += stamps_of(names)
        return self.stamps[-1]


def make_index(project: Trusted, path: str) -> Index:
    watch = _Watch()
    watch.add(*_CODE, Path(project.folder, "trust.json"), Path(project.root, PROJECT_FILE))
    settings = settings_of(project.root, project.wiki)
    watch.add(settings.own_file)
    rules = list(watch.stamps)  # after a change to these, every page is read again
    watch.add(settings.wiki)
    if not settings.wiki.is_dir() and project.home != project.root:  # git may not hold the wiki
        settings = settings_of(project.home, project.wiki)
        watch.add(settings.wiki)
    if not settings.wiki.is_dir():
        note(f"a hook found no wiki at {settings.wiki}. `reflect-build init` makes one.")
    known: _Pages = {}
    with suppress(OSError, ValueError, EOFError, TypeError):
        earlier_rules, earlier = marshal.loads(Path(f"{path}-pages").read_bytes())
        known = earlier if earlier_rules == rules else {}
    pages = _pages(settings, known, watch)
    rows = [row for _, found in pages.values() for row in found]
    if any(author for _, author, _, _ in rows):
        watch.add(Path(project.home, ".git/config"), Path.home() / ".gitconfig")
        me = git_author(settings.root)
        rows = [row for row in rows if row[1] in ("", *((me.key, me.name) if me else ()))]
    loaded = _loaded_already(rows, settings, watch)
    own: dict[str, object] = {"watched": watch.paths, "stamps": watch.stamps}
    own |= {f"loaded by {agent}": numbers for agent, numbers in loaded.items()}
    packed = Index.pack(own | _parts(rows))
    try:
        replace_file(Path(f"{path}-pages"), marshal.dumps((rules, pages)))
        replace_file(Path(path), packed)
    except OSError as error:
        note(f"hooks are slow, as their index cannot be saved: {error.strerror}: {project.folder}")
    return Index(packed)


def _loaded_already(rows: list[_Row], settings: Settings, watch: _Watch) -> dict[str, set[int]]:
    """By agent, the lessons whose words its rule files give it."""
    rules, words = RuleFiles(settings, ()), [letters(row[0][1]) for row in rows]
    watch.add(*rules.places)
    loaded = {}
    for agent in DIALECTS:
        said = set()
        for page in rules.pages_of(agent):
            watch.add(page.file)
            said |= rules.said_to(agent, page)
        loaded[agent] = {n for n, each in enumerate(words) if each in said}
    return loaded


def _pages(settings: Settings, known: _Pages, watch: _Watch) -> _Pages:
    for parent, folders, _ in os.walk(settings.wiki):
        folders[:] = [f for f in folders if is_listed(f) and Path(parent, f) != settings.out]
        watch.add(parent)
    pages: _Pages = {}
    deadline = time.monotonic() + READING_TIME_S
    for name in files_in(settings.wiki, settings.out)[0]:
        if name.lower().endswith(".md"):
            stamp = watch.add(file := f"{settings.wiki}{os.sep}{name}")
            pages[name] = known.get(name, (0, []))
            if pages[name][0] != stamp and time.monotonic() < deadline:
                pages[name] = stamp, _rows_on(file, name)
            watch.stamps[-1] = pages[name][0]
    return pages


def settings_of(root: str, wiki: str) -> Settings:
    """A pull can turn the folder that `connect` was given into a link that leads elsewhere."""
    chosen = Path(root, wiki)
    return load_settings(root, wiki=chosen if wiki and chosen.resolve() == chosen else None)


def _rows_on(file: str, name: str) -> list[_Row]:
    problems: list[Diagnostic] = []
    page = Page(file, name, problems)
    lessons = lessons_on(page) if "deliver" in page.text.casefold() else ()
    delivered = [lesson for lesson in lessons if lesson.way in ("recall", "guard")]
    rows = [_row(each, each.personal_to, page) for each in delivered]
    for problem in problems:
        note(f"a hook read {problem}")
    return rows


def _row(lesson: Lesson, author: str, page: Page) -> _Row:
    triggers: tuple[Trigger, ...] = ()
    guards = []
    if lesson.way == "recall":
        triggers = lesson.triggers or triggers_from(lesson.words)
    for written in lesson.guards if lesson.way == "guard" else ():
        try:
            guards.append(guard_from(written))
        except ValueError as error:
            page.report(lesson.line, f"a guard is not in force: {error}.")
    shown = "; ".join([*(f"{kind}: {text}" for kind, text in triggers), *guards])
    entry = (lesson.key, shorten(lesson.words, LONGEST_LESSON), lesson.page, shown)
    return entry, author, [(kind, text) for kind, text in triggers], guards


def _parts(rows: list[_Row]) -> dict[str, object]:
    cues: dict[str, list[Cue]] = {k: [] for k in ("phrase", "file", "command", "error", "guard")}
    lists: list[tuple[int, dict[str, str]]] = []
    for n, (_, _, triggers, guards) in enumerate(rows):
        cues["guard"] += ((_guard_needle(guard), n, guard) for guard in guards)
        for kind, text in triggers:
            if kind == "prompt" and text.lower().startswith(SEVERAL):
                words = re.findall(r"[^\s,，、]+", text[len(SEVERAL) :])
                lists.append((n, {term: word for word in words for term in terms_of(word)}))
            else:
                found = ((needle, n, each) for needle, each in _cues(kind, text) if each)
                cues["phrase" if kind == "prompt" else kind] += found
    holders = defaultdict(list)
    for place, (_, terms) in enumerate(lists):
        for term in terms:
            holders[term].append(place)
    rarity = _rarities(Counter({term: len(places) for term, places in holders.items()}))
    weighed = {term: (rarity[term], places) for term, places in holders.items()}
    shelves = {
        f"lessons {n // SHELF}": [row[0] for row in rows[n : n + SHELF]]
        for n in range(0, len(rows), SHELF)
    }
    # `lists` has each `several of`, and `holders` each term's rarity and its places there.
    named = [(rows[n][0][0], signature, rows[n][0][2]) for _, n, signature in cues["guard"]]
    return {
        **cues,
        **shelves,
        "empty": vocabulary()[0],
        "guards": named,
        "holders": weighed,
        "lists": [*map(marshal.dumps, lists)],
    }


def _rarities(counts: Counter[str]) -> dict[str, float]:
    """A word in many of a project's lessons is an everyday word there."""
    common, total = frozenset.union(*vocabulary()), counts.total() + FEW_WORDS
    return {
        term: -math.log(
            max(1 / (EVERYDAY_ODDS if term in common else OTHER_ODDS), (count - 1) / total)
        )
        for term, count in counts.items()
    }


def _cues(kind: str, text: str) -> Iterator[tuple[str, str]]:
    if kind == "error":
        if pieces := pieces_of(text):
            yield max(" ".join(pieces).split(), key=len), text
        return
    for each in map(str.strip, re.split(r",\s", text)) if kind == "command" else patterns_in(text):
        if kind != "prompt":
            yield (_path_needle if kind == "file" else _command_needle)(each), each
        elif terms := terms_of(each):
            yield f" {' '.join(terms)} ", each


def _guard_needle(signature: str) -> str:
    """None for a `before`, which must see every call, nor for a choice of paths."""
    kind, _, text = signature.partition(": ")
    if kind == "edit":
        return "" if "," in text else _path_needle(text)
    return _command_needle(text) if kind.startswith("command") else ""


def _path_needle(pattern: str) -> str:
    literal = re.split(r"\[.*\]|[*?/\\]", pattern.removeprefix("./"))
    return max(literal, key=len).lower()


def _command_needle(command: str) -> str:
    program, *rest = next((each.words for each in invocations(command)), ("",))
    fixed = (word for word in rest if word.isalnum() and word not in SPELT_OTHERWISE)
    return max([name_of(program), *fixed], key=len).lower()
