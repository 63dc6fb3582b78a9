"""Which sessions got a fix's words. A quiet session that never saw them earns it nothing."""

import contextlib
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from reflect_build.agents.table import AGENTS
from reflect_build.delivery.connecting.ledger import read_ledger
from reflect_build.delivery.hook.switches import Switches
from reflect_build.delivery.placing.rule_files import RuleFiles
from reflect_build.delivery.placing.rule_lines import letters
from reflect_build.delivery.trust import folder_of, home_of, trusted_since
from reflect_build.outcomes.dating import line_written
from reflect_build.outcomes.recurrence.marks import Marks
from reflect_build.records.clock import parse_time
from reflect_build.records.fixes import Fix
from reflect_build.records.lessons import Lesson, Way
from reflect_build.records.problems import ReflectError
from reflect_build.sessions.library import Library
from reflect_build.settings.resolve import Settings
from reflect_build.text.globs import is_covered
from reflect_build.text.redact import redact
from reflect_build.wiki.entries.lessons import lessons_in
from reflect_build.wiki.outside import Outside, name_from, real
from reflect_build.wiki.page import Page
from reflect_build.wiki.passages import passages_of
from reflect_build.wiki.vault import Wiki

CONNECT = "reflect-build connect"
OPENED, LOADED, BY_RECALL = "opened by the agent", "loaded from", "delivered by recall"


class Obstacle(NamedTuple):
    why: str
    command: str
    way: Way | None = None  # that would get past it


class Reach(NamedTuple):
    got: Callable[[Marks], str]  # how that session got it, if it did
    obstacle: Callable[[Sequence[Marks]], Obstacle | None]  # that kept it from those sessions
    lesson: Lesson | None = None  # the latest to be given a way
    since: datetime | None = None  # when that was


class Reaches:
    """`pages` includes the rule files."""

    def __init__(
        self, settings: Settings, library: Library, wiki: Wiki, pages: Mapping[str, Page]
    ) -> None:
        self._root, self._wiki, self._pages = settings.root, wiki, pages
        self._guidance = library.guidance
        self._rule_files = RuleFiles(settings, ())
        connected = trusted_since(settings.root)
        self._connected = datetime.fromtimestamp(connected, UTC) if connected else None
        self._switches = Switches(folder_of(settings.root))
        self._always = cache(self._always_loaded)
        self._holds = cache(self._has_its_line)
        self.since = cache(self._since)

    @cached_property
    def _lessons(self) -> list[tuple[Lesson, str]]:
        return [(lesson, letters(lesson.words)) for lesson in lessons_in(self._wiki)]

    def of(self, fix: Fix) -> Reach:
        if fix.issue and not fix.is_open:
            return Reach(lambda _: "the issue is closed", lambda _: None)
        lessons = self._lessons_of(fix)
        latest = max(lessons, key=lambda each: (each.way != "wiki", each.since), default=None)
        file = real(self._wiki.folder / fix.page)

        def got(marks: Marks) -> str:
            ways = (self._delivered(lesson, marks) for lesson in lessons)
            # Opening a long list is no sign of having read one entry.
            is_opened = not fix.issue and self._opened(file, marks)
            return next(filter(None, ways), "") or self.loaded(file, marks) or OPENED * is_opened

        since = self.since(latest) if latest and (latest.since or latest.way != "wiki") else None
        return Reach(got, lambda missed: self._obstacle(fix, latest, missed), latest, since)

    def _lessons_of(self, fix: Fix) -> list[Lesson]:
        """Its own, and any other in the same words."""
        here = [lesson for lesson, _ in self._lessons if lesson.page == fix.page]
        if fix.issue:
            last = next((i.last_line for i in self._wiki.issues if i.line == fix.line), 0)
            return [lesson for lesson in here if fix.line <= lesson.line <= last]
        own = [lesson for lesson in here if lesson.line == fix.line]
        if here and not own and fix.page != self._wiki.log:
            own = here if fix.line == 1 else self._in_other_words(here, self._pages[fix.page])
        words = letters(fix.claim)
        is_cut = fix.claim.endswith("…")
        same = (
            e
            for e, theirs in self._lessons
            if words == (theirs[: len(words)] if is_cut else theirs)
        )
        return list(dict.fromkeys((*own, *same)))

    def _in_other_words(self, lessons: Sequence[Lesson], page: Page) -> list[Lesson]:
        """A finding, or the words of another passage, is a lesson of its own."""
        passages = {letters(each.text) for each in passages_of(page, redact)}
        return [lesson for lesson in lessons if letters(lesson.words) not in passages]

    def _delivered(self, lesson: Lesson, marks: Marks) -> str:
        if lesson.key in marks.recalled:
            return BY_RECALL
        events = self._guidance.get(marks.session, ())
        if fired := next((e for e in events if e.way == lesson.key and e.kind == "fired"), None):
            return "delivered by guard" if fired.trigger == "guard" else BY_RECALL
        if lesson.way == "wiki" or not _began_after(marks, self.since(lesson)):
            return ""
        if lesson.way == "guard":
            return "delivered by guard" * self._is_guarded(lesson, marks)
        files = (real(self._root / name) for name in lesson.rule_files)
        loaded = (self.loaded(file, marks) for file in files if self._holds(file, lesson.words))
        return next(filter(None, loaded), "")

    def _since(self, lesson: Lesson) -> datetime:
        """A line that was typed with no date is dated by git."""
        if stated := parse_time(lesson.since):
            return stated
        page = self._pages[lesson.page]
        below = enumerate(page.text.split("\n")[lesson.line - 1 :], lesson.line)
        line = next((n for n, text in below if "deliver" in text.lower()), lesson.line)
        return _written(page, line)

    def _is_guarded(self, lesson: Lesson, marks: Marks) -> bool:
        return self.is_hooked(marks) and not self._switches.is_off(lesson.key)

    def is_hooked(self, marks: Marks) -> bool:
        return _began_after(marks, self._connected) and marks.agent in self._hooked

    @cached_property
    def _hooked(self) -> Collection[str]:
        """Where `connect` has no record of its own, the hook answers any agent."""
        home = home_of(self._root)
        with contextlib.suppress(ReflectError):
            if named := {each.agent for each in read_ledger().connections if each.project == home}:
                return named
        return AGENTS

    def _has_its_line(self, file: Path, words: str) -> bool:
        page = self._pages.get(name_from(self._wiki.folder, file))
        passages = passages_of(page, redact) if page else ()
        return any(letters(words) in letters(p.text) for p in passages)

    def loaded(self, file: Path, marks: Marks) -> str:
        always = self._always(marks.agent)
        if file in always:
            is_loaded = always[file] is None or _began_after(marks, always[file])
        else:
            page = self._pages.get(name_from(self._wiki.folder, file))
            theirs = page if isinstance(page, Outside) and marks.agent in page.loaded_by else None
            is_loaded = bool(theirs and self._worked_under(theirs, marks))
        return f"{LOADED} {name_from(self._root, file)}" * is_loaded

    def _always_loaded(self, agent: str) -> dict[Path, datetime | None]:
        """Each file, and since when it has been imported, if it is."""
        files = self._rule_files.loaded_by(agent)
        pages = [Outside(file, str(file), [], "rules", is_private=False) for file in sorted(files)]

        def since(file: Path, chain: tuple[Path, ...]) -> datetime | None:
            dates = []
            for page in pages:
                for name in (e.name for e in page.imports if real(e) == file):
                    if page.file not in chain:
                        lines = enumerate(page.text.split("\n"), 1)
                        line = next(n for n, text in lines if "@" in text and name in text)
                        above = since(page.file, (*chain, page.file))
                        dates.append(max(filter(None, (_written(page, line), above))))
            return min(dates, default=None)

        return {file: since(file, (file,)) for file in files}

    def _worked_under(self, page: Outside, marks: Marks) -> bool:
        """For the rules of a subfolder, or of some paths."""
        started_in = name_from(self._root, Path(marks.project or self._root))
        read = marks.opened if AGENTS[marks.agent].loads_on_reading else ()
        paths = read if started_in == "." else (f"{started_in}/-", *read)
        return any(is_covered(path, each) for path in paths for each in page.paths)

    def _opened(self, file: Path, marks: Marks) -> bool:
        name = name_from(self._root, file)
        used_as = file.parent.name if file.name == "SKILL.md" else file.stem
        is_a_skill = getattr(self._pages.get(name_from(self._wiki.folder, file)), "shelf", "")
        return name in marks.opened or (is_a_skill == "skills" and f"/{used_as}" in marks.opened)

    def _obstacle(
        self, fix: Fix, lesson: Lesson | None, missed: Sequence[Marks]
    ) -> Obstacle | None:
        """None: it is on its way, and only wants a session."""
        file, way = real(self._wiki.folder / fix.page), lesson.way if lesson else "wiki"
        is_whole = fix.line == 1 and fix.page in self._wiki.pages
        place = name_from(self._root, file) + f":{fix.line}" * (not is_whole)
        deliver = f"reflect-build deliver {lesson.key if lesson else shlex.quote(place)}"
        always: Way = "personal" if lesson and (lesson.personal_to or way == "personal") else "rule"
        if lesson and way != "wiki":
            missed = [marks for marks in missed if _began_after(marks, self.since(lesson))]
        if way in ("recall", "guard") and not self._connected:
            return Obstacle("this project is not connected", CONNECT)
        unhooked = sorted({m.agent for m in missed if m.agent not in self._hooked})
        if way in ("recall", "guard") and unhooked:
            return Obstacle(f"{_labels(unhooked)} is not connected", " ".join((CONNECT, *unhooked)))
        if lesson and way == "guard":
            on = f"reflect-build allow {lesson.key} --on"
            return Obstacle("it is switched off", on) if self._switches.is_off(lesson.key) else None
        if way == "recall":
            unmoved = Obstacle("its triggers did not fire", f"{deliver} {always}", always)
            return unmoved if any(map(self.is_hooked, missed)) else None
        names = lesson.rule_files if lesson and way != "wiki" else ()
        files = [real(self._root / name) for name in names] or [file]
        if lesson and names and not any(self._holds(each, lesson.words) for each in files):
            return Obstacle(f"{names[0]} no longer has its line", f"{deliver} {always}")
        page = self._pages.get(name_from(self._wiki.folder, files[0]))
        loaders = {name for name in AGENTS if not self._always(name).keys().isdisjoint(files)}
        loaders |= page.loaded_by.keys() if isinstance(page, Outside) else set()
        if not loaders and getattr(page, "shelf", "") != "rules":
            return Obstacle("no agent loads its page", f"{deliver} recall", "recall")
        if others := sorted({marks.agent for marks in missed} - loaders):
            why = f"{name_from(self._root, files[0])} is not loaded by {_labels(others)}"
            return Obstacle(why, f"{deliver} {always}", always)
        return None


def _labels(agents: Sequence[str]) -> str:
    return " or ".join(AGENTS[name].label for name in agents)


def _began_after(marks: Marks, moment: datetime | None) -> bool:
    return bool(marks.started and moment and marks.started > moment)


def _written(page: Page, line: int) -> datetime:
    return line_written(page, line, trust_the_page=False)[0]
