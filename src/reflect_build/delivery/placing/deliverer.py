"""Adding a lesson's delivery to a write, in place of any that it had."""

import math
from collections.abc import Collection, Iterable
from pathlib import Path

from msgspec.structs import replace

from reflect_build.delivery.hook.switches import Switches
from reflect_build.delivery.placing.choices import is_inert
from reflect_build.delivery.placing.rule_files import PRIVATE, RuleFiles, keep_from_git
from reflect_build.delivery.placing.rule_lines import (
    add_line,
    is_empty,
    rule_line,
    scoped_file,
    scoped_stem,
    take_line,
)
from reflect_build.delivery.triggers import triggers_from
from reflect_build.delivery.trust import folder_of
from reflect_build.records.clock import Stamp
from reflect_build.records.findings import Delivery
from reflect_build.records.lessons import Lesson, Trigger
from reflect_build.records.problems import Diagnostic, ReflectError
from reflect_build.settings.resolve import Settings
from reflect_build.system.git import is_tracked
from reflect_build.wiki.entries.lessons import (
    Entry,
    as_read,
    delivery_lines,
    entries_in,
    words_line,
)
from reflect_build.wiki.outside import is_markdown, name_from, real
from reflect_build.wiki.rules import is_a_doc
from reflect_build.wiki.syntax.document import Document
from reflect_build.wiki.writing.edits import Edits
from reflect_build.wiki.writing.writer import Writer

BYTES_PER_TOKEN = 4


def settled(
    wanted: Delivery, words: str, rules: RuleFiles, root: Path, signatures: Iterable[str] = ()
) -> Delivery:
    """With its files, triggers and cost. `signatures` are those of its evidence."""
    line = rule_line(words, wanted.paths)
    delivery = replace(wanted, files=(), caveat="", falls_back=False)
    if wanted.doc:
        delivery = _in_own_choice(delivery, root / wanted.doc, rules)
    if delivery.way in ("rule", "personal") and not delivery.files:
        delivery = _in_rule_files(delivery, len(line.encode()) + 4, rules, root)
    if delivery.effective_way == "recall":
        given = delivery.triggers or triggers_from(words, signatures)
        # Paths say where a lesson holds. Beside cues of its own, they would fire it on every read.
        paths = () if delivery.way == "recall" and delivery.triggers else wanted.paths
        triggers = (*given, *(Trigger("file", path) for path in paths))
        usable = (each for each in triggers if is_inert(f"{each.kind}: {each.text}"))
        delivery = replace(delivery, triggers=tuple(dict.fromkeys(usable)))
    sent = line if delivery.files else f"[lesson {'0' * 12}] {words}"
    return replace(delivery, tokens=0 if delivery.way == "wiki" else tokens_in(len(sent.encode())))


def tokens_in(size: int) -> int:
    return math.ceil(size / BYTES_PER_TOKEN)


def _in_rule_files(delivery: Delivery, size: int, rules: RuleFiles, root: Path) -> Delivery:
    is_personal = delivery.way == "personal"
    files, unserved = rules.place(is_personal=is_personal, paths=delivery.paths, size=size)
    names = tuple(name_from(root, file) for file in files)
    caveat = ""
    if unserved:
        who = " and ".join(agent.label for agent in unserved)
        caveat = f"No rule file here is both safe to add to and read to its end by {who}"
        caveat = f"There is no safe personal file here for {who}" if is_personal else caveat
        caveat += ", so it goes by recall."
    elif not is_personal and (ignored := [n for n in names if rules.is_ignored(root / n)]):
        caveat = f"Git ignores {ignored[0]}, so nobody else gets that line."
    return replace(delivery, files=names, caveat=caveat, falls_back=bool(unserved))


def _in_own_choice(delivery: Delivery, file: Path, rules: RuleFiles) -> Delivery:
    """A line in a file that an agent loads is a rule, whatever was recommended."""
    if lost := rules.switched_off_by(file):
        advice = "Nothing was written. Leave out --to, and `--deliver rule` finds a safe file."
        raise ReflectError(f"making it would switch off {lost}", advice, file)
    is_private = file.name.endswith(PRIVATE) or rules.is_ignored(file)
    is_only_a_copy = delivery.way == "guard" or (delivery.way == "personal" and not is_private)
    if is_only_a_copy or not rules.is_loaded(file):
        return delivery
    return replace(delivery, way="personal" if is_private else "rule", files=(delivery.doc,))


def doc_named(name: str, settings: Settings) -> str:
    """From the project's root. It need not exist yet."""
    places = [real(base / name) for base in (Path.cwd(), settings.root)]
    places = [file for file in places if is_a_doc(file, settings.root)]
    file = next((file for file in places if file.exists()), next(iter(places), None))
    ours = (settings.wiki, settings.out, settings.state.parent)
    if file is None or file.is_dir() or any(map(file.is_relative_to, ours)):
        cause = "is not a Markdown file of this project, outside the wiki"
        raise ReflectError(cause, "Nothing was written. Name one such as docs/notes.md.", name)
    return name_from(settings.root, file)


class Deliverer:
    def __init__(
        self, settings: Settings, edits: Edits, stamp: Stamp, agents: Collection[str] = ()
    ) -> None:
        self._settings, self.edits, self.stamp = settings, edits, stamp
        self.root = settings.root
        self._taken_from: set[Path] = set()
        self._files: dict[Path, Document] = {}  # outside the wiki
        self._guards: list[tuple[str, str]] = []  # approved here, so not to be announced
        self.rules = RuleFiles(settings, agents)
        self.problems: list[Diagnostic] = []

    def entry(self, page: str, key: str) -> Entry | None:
        found = entries_in(self.edits.open(page).text, page)
        return next((entry for entry in found if entry.lesson.key == key), None)

    def record(self, entry: Entry, words: str, delivery: Delivery, *, is_there: bool) -> Delivery:
        """`delivery` is settled. `is_there`: its files hold the words already."""
        old, document = entry.lesson, self.edits.open(entry.lesson.page)
        way, now = delivery.effective_way, self.stamp.at.isoformat(timespec="seconds")
        author = self.stamp.by.key if self.stamp.by and delivery.way == "personal" else ""
        author = author or ("" if delivery.way == "rule" else old.personal_to)
        lesson = old._replace(
            way=way,
            since=((old.way, old.guards) == (way, delivery.guards) and old.since) or now,
            triggers=delivery.triggers,
            guards=delivery.guards,
            rule_files=delivery.files,
            paths=delivery.paths,
            doc="" if delivery.doc in delivery.files else delivery.doc,
            personal_to="" if entry.is_called_personal else author,
        )
        self._guards += ((lesson.key, guard) for guard in lesson.guards)
        is_reworded = old.words not in (words, as_read(words))
        lines = [words_line(words)] * is_reworded + [delivery_lines(lesson)]
        if is_reworded or lesson._replace(personal_to=author) != old:
            document.insert_lines(entry.end, "\n".join(lines))
            document.drop_lines([*entry.lines, *(entry.words_lines if is_reworded else ())])
        for name in () if is_there else filter(None, (*lesson.rule_files, lesson.doc)):
            self._add_line(name, words, delivery.paths)
        is_own = bool(author or entry.is_called_personal)
        if delivery.way == "personal" and delivery.falls_back and not is_own:
            everyone = "Git has no identity here, so anyone who shares this wiki gets it too."
            return replace(delivery, caveat=f"{delivery.caveat} {everyone}")
        return replace(delivery, is_only_yours=is_own and way in ("recall", "guard"))

    def retract(self, page: str, key: str) -> bool:
        """Whether it had been moved out of any rule that it once sharpened."""
        if not ((entry := self.entry(page, key)) and entry.lines):
            return False
        self.edits.open(page).drop_lines([*entry.lines, *entry.words_lines])
        lesson, is_in_log = entry.lesson, page.casefold() == self._settings.layout.log.casefold()
        taken = self.withdraw(lesson, quietly=is_in_log)
        return is_in_log and (taken or lesson.way != "rule")

    def withdraw(self, lesson: Lesson, *, but: Collection[str] = (), quietly: bool = False) -> bool:
        """Whether its line was taken out of any file."""
        names = (name for name in (*lesson.rule_files, lesson.doc) if name and name not in but)
        # A personal file is only on its author's machine.
        files = filter(is_markdown, (real(self.root / name) for name in names))
        taken = {file: self.take(file, lesson.words) for file in files}
        message = "no longer has the lesson as it was added. Take out what is left of it by hand."
        missed = (file for file, was_there in taken.items() if not was_there and not quietly)
        self.problems += (Diagnostic(str(file), None, message) for file in missed)
        return any(taken.values())

    def take(self, file: Path, words: str) -> bool:
        if was_there := is_a_doc(file, self.root) and take_line(self._open(file), words):
            self._taken_from.add(file)
        return was_there

    def finish(self, writer: Writer | None) -> None:
        """With no `writer`, nothing is going to be written."""
        for file, document in self._files.items():
            if file in self._taken_from and is_empty(document):
                self.edits.delete(name_from(self._settings.wiki, file))
            elif writer and file.name.endswith(PRIVATE) and not is_tracked(self.root, file):
                keep_from_git(self.root, file)
        if writer:
            writer.docs |= self._files.keys()
            writer.problems += self.problems
            for key, guard in self._guards:
                Switches(folder_of(self.root)).learn_of(key, guard)

    def _add_line(self, name: str, words: str, paths: tuple[str, ...]) -> None:
        file = real(self.root / name)
        is_scoped = bool(paths) and file.name.startswith(scoped_stem(paths))
        document = self._open(file, scoped_file(paths) if is_scoped else "")
        add_line(document, line := rule_line(words, () if is_scoped else paths))
        self.rules.add([file], len(line.encode()) + 4)

    def _open(self, file: Path, if_missing: str = "") -> Document:
        name = name_from(self._settings.wiki, file)
        return self._files.setdefault(file, self.edits.open(name, if_missing))
