"""Working out the outcomes from the sessions, the wiki, git and the stores."""

import contextlib
import re
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from msgspec import Struct, convert, to_builtins
from msgspec.structs import replace

from reflect_build.accounts.billing import prices_for, prices_stamp
from reflect_build.agents.threads import redact_json
from reflect_build.cache.stamps import digest_of
from reflect_build.outcomes.analysis import Outcomes, watched_among
from reflect_build.outcomes.fixes import fixes_in
from reflect_build.outcomes.follow_ups import follow_ups
from reflect_build.outcomes.hindsight import hindsight_on
from reflect_build.outcomes.hypotheses.learning import Learning, distinct, learn_from
from reflect_build.outcomes.hypotheses.signatures import hypothesis_patterns
from reflect_build.outcomes.notable import notable_among
from reflect_build.outcomes.recurrence.capabilities import capability_gaps
from reflect_build.outcomes.recurrence.fixes import FixResult, judge_fix
from reflect_build.outcomes.recurrence.marks import Marks, marks_of
from reflect_build.outcomes.recurrence.patterns import patterns_in
from reflect_build.outcomes.recurrence.reach import Reaches
from reflect_build.outcomes.rules.review import Review
from reflect_build.outcomes.rules.reviewing import review_rules
from reflect_build.outcomes.simulations import load_simulations
from reflect_build.records.fixes import Fix
from reflect_build.records.hypotheses import Hypothesis
from reflect_build.records.problems import Diagnostic, ReflectError
from reflect_build.records.stores import Convention
from reflect_build.sessions.library import Library, chosen_sessions
from reflect_build.sessions.logs.stores.files import SLOTS
from reflect_build.sessions.project import Project
from reflect_build.sessions.results import Question, answers_to
from reflect_build.settings.resolve import Settings
from reflect_build.system.identity import git_author
from reflect_build.text.encoding import text_of
from reflect_build.wiki.entries.hypotheses import hypotheses_in
from reflect_build.wiki.entries.lessons import lessons_in
from reflect_build.wiki.entries.provenance import written_findings
from reflect_build.wiki.page import Page
from reflect_build.wiki.rules import IDEAS, with_rule_files
from reflect_build.wiki.vault import Wiki

_VERDICTS = ("recurred", "held", "too-early")
_kept: ContextVar["Gathered"] = ContextVar("kept")


class Gathered(Struct):
    outcomes: dict[bytes, Outcomes] = {}
    wiki: Wiki | None = None  # the last that they were gathered from


@contextlib.contextmanager
def gathering_once() -> Iterator[Gathered]:
    """For one run's sweep and site. Drop from what it gives whatever may have changed meanwhile."""
    token = _kept.set(Gathered())
    try:
        yield _kept.get()
    finally:
        _kept.reset(token)


def wiki_as_gathered(settings: Settings) -> Wiki:
    kept = _kept.get(None)
    return (kept and kept.wiki) or Wiki.of(settings)


def gather(settings: Settings, library: Library, wiki: Wiki) -> Outcomes:
    if (kept := _kept.get(None)) is None:
        return _gathered(settings, library, wiki)
    key = digest_of(repr(settings), wiki.stamp, [card.stamp for card in library.sessions.cards])
    if key in kept.outcomes:
        lessons_in(wiki)  # which, as in gathering, tells each page of its lessons' faults
    else:
        kept.outcomes[key] = _gathered(settings, library, wiki)
    kept.wiki = wiki
    return kept.outcomes[key]


def _gathered(settings: Settings, library: Library, wiki: Wiki) -> Outcomes:
    problems: list[Diagnostic] = []
    sessions, pages = session_marks(library, settings), with_rule_files(wiki, settings)
    fixes = judged_fixes(settings, library, sessions, wiki, pages, problems)
    learning, stores = _learning(settings, library, wiki, pages, problems), library.stores
    found = patterns_in(sessions)
    stored = hypothesis_patterns(stores.signatures, [*learning.reflections.values()])
    patterns = tuple(sorted((*found, *stored), key=lambda pattern: pattern.is_noise))
    gaps = capability_gaps(sessions, found, stores.gaps)
    ours = under_the_wiki(sessions, settings)
    return Outcomes(
        fixes=tuple(fixes),
        rules=review_rules(
            settings, library, wiki, pages, ours, [each.fix for each in fixes], problems
        ),
        patterns=patterns,
        watched=watched_among(found, fixes, sessions),
        notable=notable_among(sessions, found),
        sessions=len(sessions),
        errors=sum(len(marks.errors) for marks in sessions),
        gaps=tuple(gaps),
        learning=learning,
        follow_ups=tuple(follow_ups(fixes, patterns, gaps, learning, [*_listed(settings, wiki)])),
        diagnostics=tuple(problems),
    )


def gather_rules(
    settings: Settings, library: Library, wiki: Wiki, problems: list[Diagnostic]
) -> Review:
    """`gather`'s `rules`, without the rest."""
    pages = with_rule_files(wiki, settings)
    ours = under_the_wiki(session_marks(library, settings), settings)
    fixes = fixes_in(wiki, pages, written_findings(wiki), problems)
    return review_rules(settings, library, wiki, pages, ours, fixes, problems)


def judged_fixes(
    settings: Settings,
    library: Library,
    sessions: list[Marks],
    wiki: Wiki,
    pages: dict[str, Page],
    problems: list[Diagnostic],
) -> list[FixResult]:
    findings, me = written_findings(wiki), git_author(settings.root)
    # This person's sessions say nothing about whether a teammate's preference was followed.
    teammates = {(f.page, f.line) for f in findings if f.is_personal_to_another(me)}
    watched = fixes_in(wiki, pages, findings, problems)
    fixes = [fix for fix in watched if (fix.page, fix.line) not in teammates]
    ours = under_the_wiki(sessions, settings) if fixes else []
    reaches = Reaches(settings, library, wiki, pages)
    results = (judge_fix(fix, ours, reaches.of(fix)) for fix in fixes)
    return sorted(results, key=lambda r: (_VERDICTS.index(r.verdict), r.fix.page, r.fix.line))


def judge_for(
    settings: Settings, library: Library, sessions: list[Marks]
) -> Callable[[Fix], FixResult]:
    """For a signature that is not in the wiki yet."""
    wiki = Wiki.of(settings)
    reaches = Reaches(settings, library, wiki, with_rule_files(wiki, settings))
    return lambda fix: judge_fix(fix, sessions, reaches.of(fix))


def session_marks(library: Library, settings: Settings) -> list[Marks]:
    sessions = chosen_sessions(library, settings).where(lambda card: card.paths)
    return answers_to(marks_question(library, settings), sessions, library)


def marks_question(library: Library, settings: Settings) -> Question[Marks]:
    prices = prices_for(library, settings)
    return Question("marks", Marks, lambda s: marks_of(s, prices), prices_stamp(settings))


def under_the_wiki(sessions: list[Marks], settings: Settings) -> list[Marks]:
    """Another project's sessions never saw this wiki, so they say nothing about its fixes."""
    if settings.transcripts or not settings.all_projects:
        return sessions
    project = Project(settings.root)
    return [marks for marks in sessions if project.holds(marks.project)]


def wiki_hypotheses(wiki: Wiki, problems: list[Diagnostic]) -> list[Hypothesis]:
    return [
        replace(convert(redact_json(to_builtins(each)), Hypothesis), path=each.path, page=each.page)
        for each in hypotheses_in(wiki, problems)
    ]


def _learning(
    settings: Settings,
    library: Library,
    wiki: Wiki,
    pages: dict[str, Page],
    problems: list[Diagnostic],
) -> Learning:
    stores = library.stores
    stores = replace(stores, conventions=[*stores.conventions, *_conventions(wiki)])
    hypotheses = distinct((*stores.hypotheses, *wiki_hypotheses(wiki, problems)), stores, problems)
    settled = [each for each in hypotheses if each.is_scored and each.horizon != "micro"]
    try:
        simulations = load_simulations(settings) if settled else {}
    except ReflectError as error:
        problems.append(Diagnostic(error.path, None, error.message))
        simulations = {}
    hindsight = hindsight_on(settled, wiki, pages, settings)
    return learn_from(hypotheses, stores, hindsight, simulations, settings.convention_steps)


def _conventions(wiki: Wiki) -> Iterator[Convention]:
    for slot in SLOTS:
        if page := wiki.page(wiki.layout.convention(slot)):
            yield Convention.parse(slot, page.text)


def _listed(settings: Settings, wiki: Wiki) -> Iterator[str]:
    with contextlib.suppress(OSError):
        yield from re.findall(r".*\w.*", text_of((settings.root / IDEAS).read_bytes(), "replace"))
    for issue in wiki.issues:
        if issue.state == "open":
            yield from (issue.heading, *issue.body.split("\n"))
