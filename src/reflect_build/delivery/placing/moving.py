"""Giving another way to something that is already written down."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from reflect_build.delivery.placing.choices import Choice, guards_among
from reflect_build.delivery.placing.deliverer import Deliverer, settled
from reflect_build.delivery.placing.finding import Found
from reflect_build.delivery.placing.rule_lines import letters
from reflect_build.records.findings import Delivery
from reflect_build.records.lessons import Lesson
from reflect_build.records.problems import ReflectError, UsageError
from reflect_build.text.plain import fingerprint, shorten
from reflect_build.wiki.entries.lessons import Entry, as_read, words_line
from reflect_build.wiki.entries.preventions import preventions_in
from reflect_build.wiki.entries.provenance import findings_on
from reflect_build.wiki.outside import Outside, name_from
from reflect_build.wiki.syntax.escape import as_code
from reflect_build.wiki.vault import Wiki
from reflect_build.wiki.writing.catalogue import LogEntry
from reflect_build.wiki.writing.removal import without_rule_addition
from reflect_build.wiki.writing.retraction import rule_file_of

LONGEST = 2_000
_GIVE_WORDS = "Nothing was changed. Say what the agent should get with --words."


class Moved(NamedTuple):
    lesson: Lesson
    delivery: Delivery
    notes: list[str]


def move(
    found: Found,
    choice: Choice,
    words: str,
    deliverer: Deliverer,
    wiki: Wiki,
    spelt_out: Callable[[str], Iterable[str]] = lambda _: (),
) -> Moved:
    """`words`, if there are any, take the place of its own. `spelt_out` finds guards in them."""
    words = as_read(words)
    old = found.lesson or _started(found, words, deliverer, wiki)
    entry = _entry(deliverer, old.page, old.key, wiki)
    by = deliverer.stamp.by
    if old.personal_to not in ("", *((by.key, by.name) if by else ())):
        advice = "Nothing was changed. `reflect-build add` records one of your own."
        raise ReflectError(
            "that lesson is personal to someone else", advice, wiki.folder / old.page
        )
    words = words or old.words
    if not letters(words) or len(words) > LONGEST:
        raise UsageError(f"a lesson needs words, and at most {LONGEST:,} characters", _GIVE_WORDS)
    kept = old.triggers if words == old.words else ()
    was = Delivery(way=old.way, triggers=kept, guards=old.guards, paths=old.paths, doc=old.doc)
    watched = _signatures(found, entry, wiki)
    wanted = choice.over(
        was, f"“{shorten(words, 40)}”", lambda: guards_among(watched) or spelt_out(words)
    )
    delivery = settled(wanted, words, deliverer.rules, deliverer.root, watched)
    stays = (
        (*delivery.files, delivery.doc) if (words, old.paths) == (old.words, wanted.paths) else ()
    )
    is_in_a_rule = _without_addition(entry, deliverer, wiki)
    deliverer.withdraw(old._replace(rule_files=()) if is_in_a_rule else old, but=stays)
    notes = _taken_from_rules(found, old, delivery, deliverer)
    delivery = deliverer.record(entry, words, delivery, is_there=False)
    key = old.key if entry.is_finding else fingerprint(words)
    lesson = _entry(deliverer, old.page, key, wiki).lesson
    if lesson.way != delivery.effective_way:
        advice = "Nothing was changed. A guard or a rule can still keep it from coming back."
        raise ReflectError("a closed issue is not recalled", advice, wiki.folder / old.page)
    page = wiki.pages.get(old.page)
    if page and old.page != wiki.log and not page.is_private and deliverer.edits.changes:
        changed = f"updated {wiki.link_to(old.page)}"
        deliverer.edits.log(LogEntry("framework", _title(words, lesson.way), changed))
    return Moved(lesson, delivery, notes)


def _entry(deliverer: Deliverer, page: str, key: str, wiki: Wiki) -> Entry:
    if entry := deliverer.entry(page, key):
        return entry
    cause = "would hide the lesson, as in a comment that is never closed"
    raise ReflectError(cause, "Nothing was changed. Correct the page.", wiki.folder / page)


def _title(words: str, way: str = "") -> str:
    return f"Deliver “{shorten(words, 60)}”" + f" by {way}" * bool(way)


def _started(found: Found, words: str, deliverer: Deliverer, wiki: Wiki) -> Lesson:
    """A rule's lines go in the log, where they cost no tokens."""
    page, passage, edits = found.page, found.passage, deliverer.edits
    issue = next((i for i in wiki.issues if passage and i.line == passage.line), None)
    issue = issue if page and page.name == wiki.spelling(wiki.layout.register) else None
    stands_alone = passage and passage.is_prose and passage.asserts and passage.text[-1:] != ":"
    words = words or (issue.title if issue else passage.text if passage and stands_alone else "")
    if page is None or not words:
        raise UsageError("those words do not stand alone as a lesson", _GIVE_WORDS)
    lines, name = f"{words_line(words)}\n- **Deliver**: wiki", page.name
    if issue:
        register = edits.open(name)
        heading = next(each for each in register.headings if each.line == issue.line)
        register.insert_lines(register.last_line_of(heading, until_level=3), lines)
    elif not isinstance(page, Outside):
        edits.open(name).append_block(f"## Delivery\n\n{lines}")
    elif page.is_private:
        advice = "Nothing was changed. `reflect-build add` records it in other words."
        raise ReflectError("is private, and the wiki would quote it", advice, page.file)
    elif wiki.log.startswith("../"):  # where no hook looks
        name = wiki.layout.place("development", "delivered-rules.md")
        if name not in wiki.pages:
            edits.create(name, "# Delivered Rules\n", "rules that have been given another way.")
        edits.open(name).append_block(f"## From {as_code(page.name)}\n\n{lines}")
    else:
        name, changed = wiki.log, f"gave a way to a rule of {as_code(page.name)}"
        edits.log(LogEntry("framework", _title(words), changed, detail=lines))
    return Lesson(fingerprint(as_read(words)), name, 0, as_read(words), "wiki")


def _signatures(found: Found, entry: Entry, wiki: Wiki) -> list[str]:
    """Its own `Prevents` line, or one that `prevents` attached to it."""
    lesson, source = entry.lesson, found.page.name if found.page else entry.lesson.page
    pages = (wiki.pages[name] for name in {lesson.page, wiki.log} if name in wiki.pages)
    return [
        str(each.signature)
        for each in preventions_in(pages, [])
        if (each.page == lesson.page and lesson.line <= (each.line or 0) <= entry.end)
        or (each.by == source and letters(each.rule) in letters(lesson.words))
    ]


def _without_addition(entry: Entry, deliverer: Deliverer, wiki: Wiki) -> bool:
    """Whether it had sharpened a rule, which it no longer does."""
    if not (entry.is_finding and entry.lesson.page == wiki.log):
        return False
    for finding in findings_on(wiki.pages[wiki.log]):
        name = rule_file_of(finding, wiki)
        if finding.id == entry.lesson.key and (wiki.folder / name).is_file():
            return without_rule_addition(finding, deliverer.edits.open(name))
    return False


def _taken_from_rules(
    found: Found, old: Lesson, delivery: Delivery, deliverer: Deliverer
) -> list[str]:
    """The owner's rule moves, since the agent would otherwise get it twice. A guard backs it up."""
    page, passage = found.page, found.passage
    if not (isinstance(page, Outside) and passage and page.shelf == "rules"):
        return []
    name = name_from(deliverer.root, page.file)
    if name in old.rule_files or (name in delivery.files and not delivery.paths):
        return []
    is_for_others = any(page.loaded_by.values()) and not deliverer.rules.is_loaded(page.file)
    if delivery.way == "guard" or (delivery.way == "rule" and is_for_others):
        return [f"The rule stays in {name}."]
    if deliverer.take(page.file, passage.text):
        return [f"The rule is taken out of {name}."]
    return [f"The rule stays in {name}, as it is not an item on its own. Take it out by hand."]
