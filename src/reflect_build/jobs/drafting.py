"""Drafting signatures for the owner's rules, and attaching those that they approve."""

from collections.abc import Callable, Sequence

from reflect_build.jobs.consulting import panel_for
from reflect_build.outcomes.attaching import attach, find_target
from reflect_build.outcomes.dating import SHALLOW, UNDATED
from reflect_build.outcomes.gathering import gather_rules, session_marks, under_the_wiki
from reflect_build.outcomes.rules.drafting import (
    AGAIN,
    Drafted,
    draft_signatures,
    save_drafts,
    unsigned,
)
from reflect_build.records.fixes import Signature
from reflect_build.records.problems import Diagnostic, ReflectError
from reflect_build.sessions.library import Library
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.request import SweepRequest
from reflect_build.wiki.vault import Wiki


def draft(
    settings: Settings,
    library: Library,
    announce: Callable[[str], None],
    problems: list[Diagnostic],
) -> tuple[list[Drafted], int, str]:
    """With the number of rules looked at, and who drafted: nobody, if there is no model."""
    rules = unsigned(gather_rules(settings, library, Wiki.of(settings), problems).rules)
    sessions = under_the_wiki(session_marks(library, settings), settings)
    consultant = panel_for(settings, library.sessions, SweepRequest(), announce).reflector
    drafts = draft_signatures(rules, sessions, consultant)
    problems += consultant.problems if consultant else ()
    save_drafts(settings, drafts)
    return drafts, len(rules), consultant.called if consultant else ""


def approve(settings: Settings, library: Library, drafts: Sequence[Drafted]) -> list[Drafted]:
    """One write. Returns those that were not attached already."""
    rules = gather_rules(settings, library, Wiki.of(settings), []).rules
    by_words = {(rule.file, rule.words): rule for rule in rules}
    fresh = {}
    for each in drafts:
        same = (rule for rule in rules if (rule.place, rule.words) == (each.place, each.words))
        rule = next(same, None) or by_words.get((each.place.rpartition(":")[0], each.words))
        if rule is None:
            raise ReflectError("has changed since it was drafted for", AGAIN, each.place)
        if rule.dated_by == SHALLOW:
            raise ReflectError(UNDATED, "Run `git fetch --unshallow`.", each.place)
        if each.signature not in rule.signatures:
            target = find_target(settings, f"{settings.root / rule.file}:{rule.line}")
            dated = target._replace(since=rule.since, dated_by=rule.dated_by)
            fresh[each] = (dated, Signature.parse(each.signature))
    if fresh:
        attach(settings, *fresh.values())
    return list(fresh)
