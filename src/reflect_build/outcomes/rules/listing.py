"""Every rule and delivered lesson, with its date and signatures, before it is judged."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from reflect_build.cache.results import derive
from reflect_build.delivery.placing.choices import guards_among
from reflect_build.delivery.placing.rule_lines import is_line_of, letters
from reflect_build.outcomes.dating import Dated, line_written, lines_written
from reflect_build.outcomes.rules.costs import tokens_in
from reflect_build.outcomes.rules.loading import Loading
from reflect_build.outcomes.rules.review import Rule
from reflect_build.outcomes.rules.statements import Statement, statements_in
from reflect_build.records.clock import parse_time
from reflect_build.records.fixes import Fix
from reflect_build.records.lessons import Lesson
from reflect_build.settings.resolve import Settings
from reflect_build.system.identity import git_author
from reflect_build.text.redact import redact
from reflect_build.wiki.entries.lessons import lessons_in
from reflect_build.wiki.outside import name_from
from reflect_build.wiki.page import page_stamp
from reflect_build.wiki.vault import Wiki

_STATED = "its Deliver line"


class Listed(NamedTuple):
    rule: Rule
    tokens: int
    loading: Loading | None  # None: it is in no file that is loaded
    lesson: Lesson | None
    named: str  # as `deliver` takes it, with HOW in its place


def listed_rules(
    loadings: Sequence[Loading], fixes: Sequence[Fix], wiki: Wiki, settings: Settings
) -> list[Listed]:
    lessons, by_page = _delivered(wiki, settings), defaultdict(list)
    for fix in fixes:
        by_page[fix.page].append(fix)
    found = [
        each
        for loading in loadings
        if loading.agents
        for each in _in_file(loading, by_page[loading.page.name], lessons, settings)
    ]
    in_files = {each.lesson for each in found}
    found += (_alone(lesson, wiki, settings) for lesson in lessons if lesson not in in_files)
    return [_with_its_lesson(each, by_page, wiki) for each in found]


def _delivered(wiki: Wiki, settings: Settings) -> list[Lesson]:
    lessons = {lesson.key: lesson for lesson in lessons_in(wiki) if lesson.way != "wiki"}.values()
    me = git_author(settings.root) if any(lesson.personal_to for lesson in lessons) else None
    mine = ("", me.key, me.name) if me else ("",)
    return [lesson for lesson in lessons if lesson.personal_to in mine]


def _in_file(
    loading: Loading, fixes: Sequence[Fix], lessons: Sequence[Lesson], settings: Settings
) -> Iterator[Listed]:
    page, stamp = loading.page, page_stamp(loading.page.file)
    statements, dates = derive(
        settings.cache,
        "rule file",
        page.name,
        (stamp, page.text),
        tuple[list[Statement], list[Dated]],
        lambda: (statements_in(page.text), lines_written(page)),
    )
    lines = page.text.split("\n")
    own = [lesson for lesson in lessons if loading.name in lesson.rule_files]
    guards = {letters(lesson.words): lesson for lesson in lessons if lesson.way == "guard"}
    spanned = {line for each in statements for line in range(each.line, each.last_line + 1)}
    # A signature makes a rule of whatever it was attached to.
    others = {f.line: Statement(f.line, f.line, f.claim, "", "") for f in fixes}
    for each in sorted((*statements, *(s for n, s in others.items() if n not in spanned))):
        watched = [fix for fix in fixes if each.line <= fix.line <= each.last_line]
        same = (lesson for lesson in own if _holds(each.words, lesson))
        lesson = next(same, None) or guards.get(letters(each.in_full))
        if not (each.is_rule or watched or lesson):
            continue
        agents = [a.name for a in loading.agents if each.line <= loading.last_line_for(a.name)]
        stated = [(fix.since, fix.dated_by) for fix in watched]
        since, dated_by = min(stated) if stated else max(dates[each.line - 1 : each.last_line])
        rule = Rule(
            file=loading.name,
            page=page.name,
            line=each.line,
            words=each.words,
            heading=each.heading,
            lead_in=each.lead_in,
            is_private=page.is_private,
            is_always_on=not set(loading.always).isdisjoint(agents),
            agents=tuple(agents),
            signatures=tuple(str(fix.signature) for fix in watched),
            since=since,
            dated_by=dated_by,
        )
        named = f"{shlex.quote(rule.place)} HOW"
        named += "" if each.stands_alone else f" --words {shlex.quote(each.in_full)}"
        tokens = tokens_in("\n".join(lines[each.line - 1 : each.last_line]))
        yield Listed(rule, tokens, loading, lesson, named)


def _holds(words: str, lesson: Lesson) -> bool:
    """As its own line, or as what sharpened another, which its date follows."""
    is_added = re.search(rf"{letters(lesson.words)}\d{{8}}", letters(words))
    return bool(is_added) or is_line_of(words, lesson.words)


def _alone(lesson: Lesson, wiki: Wiki, settings: Settings) -> Listed:
    page, stated = wiki.pages[lesson.page], parse_time(lesson.since)
    since, dated_by = (stated, _STATED) if stated else line_written(page, lesson.line)
    rule = Rule(
        file=name_from(settings.root, page.file),
        page=page.name,
        line=lesson.line,
        words=redact(lesson.words),
        is_private=page.is_private,
        since=since,
        dated_by=dated_by,
    )
    return Listed(rule, 0, None, lesson, "")


def _with_its_lesson(listed: Listed, fixes: dict[str, list[Fix]], wiki: Wiki) -> Listed:
    rule, lesson = listed.rule, listed.lesson
    if lesson is None:
        return listed
    issues = wiki.issues if lesson.page == wiki.spelling(wiki.layout.register) else ()
    places = {lesson.line, *(i.line for i in issues if i.line <= lesson.line <= i.last_line)}
    watched = [
        str(fix.signature)
        for fix in fixes.get(lesson.page, ())
        if fix.line in places or letters(lesson.words) in letters(fix.claim)
    ]
    signatures = (*guards_among(lesson.guards), *rule.signatures, *watched)
    rule = replace(
        rule, way=lesson.way, lesson=lesson.key, signatures=tuple(dict.fromkeys(signatures))
    )
    if since := parse_time(lesson.since):
        rule = replace(rule, since=since, dated_by=_STATED)
    return listed._replace(rule=rule, named=f"{lesson.key} HOW")
