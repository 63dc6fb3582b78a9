"""Judging and pricing every rule, over the sessions that had it."""

import math
import shlex
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache

from msgspec.structs import replace

from reflect_build.agents.table import AGENTS
from reflect_build.outcomes.recurrence.marks import Mark, Marks
from reflect_build.outcomes.recurrence.patterns import Occurrence
from reflect_build.outcomes.recurrence.reach import Reaches
from reflect_build.outcomes.replay import Replay, replay
from reflect_build.outcomes.rules.costs import Month, tokens_in
from reflect_build.outcomes.rules.firings import Fired, firings_by_lesson
from reflect_build.outcomes.rules.judging import Corrections, judged
from reflect_build.outcomes.rules.listing import Listed, listed_rules
from reflect_build.outcomes.rules.loading import Loading, instruction_files
from reflect_build.outcomes.rules.review import VERDICTS, Cost, Offer, Review, Rule, RuleFile
from reflect_build.outcomes.rules.usage import Carriage, Usage, usages_of
from reflect_build.outcomes.stated import stated_signatures
from reflect_build.records.fixes import Fix, Signature
from reflect_build.records.problems import Diagnostic
from reflect_build.sessions.library import Library
from reflect_build.settings.resolve import Settings
from reflect_build.text.plain import count_of
from reflect_build.wiki.page import Page
from reflect_build.wiki.vault import Wiki

_NEVER = datetime.max.replace(tzinfo=UTC)


def review_rules(
    settings: Settings,
    library: Library,
    wiki: Wiki,
    pages: Mapping[str, Page],
    sessions: Sequence[Marks],
    fixes: Sequence[Fix],
    problems: list[Diagnostic],
) -> Review:
    """`pages` includes the rule files, and `sessions` are this project's."""
    cards = library.sessions.by_id
    used = {marks.agent for marks in sessions} or AGENTS.keys()
    files = instruction_files(settings, pages, problems)
    loadings = [Loading(page, used, settings.root) for page in files]
    loadings = [each for each in loadings if each.agents or each.page.shelf != "own"]
    listed = listed_rules(loadings, fixes, wiki, settings)
    if not (loadings or listed):
        return Review(sessions=len(sessions))
    ours = {marks.session for marks in sessions} | {c.id for c in cards.values() if not c.paths}
    usages = [usage for usage in usages_of(library, settings) if usage.session in ours]
    fired = firings_by_lesson(usages, library.guidance)
    reviewer = _Reviewer(sessions, usages, fired, Reaches(settings, library, wiki, pages))
    rules = [reviewer.rule(each) for each in listed]
    accounts = [reviewer.file(loading, listed) for loading in loadings]
    lessons = {each.lesson.key: reviewer.hook_cost(each) for each in listed if each.lesson}
    costs = [*(account.cost for account in accounts), *lessons.values()]
    priced = [cost.usd_a_month for cost in costs if cost.usd_a_month is not None]
    is_partial = any(cost.is_partial for cost in costs)
    return Review(
        rules=tuple(sorted(rules, key=lambda r: (VERDICTS.index(r.verdict), -len(r.broken)))),
        files=tuple(accounts),
        sessions=len(sessions),
        usd_a_month=math.fsum(priced) if any(priced) or (priced and not is_partial) else None,
        is_partial=is_partial,
        month=str(reviewer.month),
    )


class _Reviewer:
    def __init__(
        self,
        sessions: Sequence[Marks],
        usages: Sequence[Usage],
        fired: dict[str, list[Fired]],
        reaches: Reaches,
    ) -> None:
        self._usages, self._fired, self.month = usages, fired, Month(usages)
        self._hooked: dict[str, datetime] = {}  # when each agent is first known to have recalled
        for usage, firing in (firing for each in fired.values() for firing in each):
            if (at := usage.started) and not firing.is_refusal:
                self._hooked[usage.agent] = min(at, self._hooked.get(usage.agent, at))
        refused = {(f.path, f.line) for u in usages for f in u.firings if f.is_refusal}
        stopped = {u.session for u in usages if any(f.is_refusal for f in u.firings)}
        # Not every agent marks a refused call as such.
        self._sessions = [
            replace(m, steps=tuple(s for s in m.steps if (s.path, s.line) not in refused))
            if m.session in stopped
            else m
            for m in sorted(
                (m for m in sessions if m.started), key=lambda m: (m.started, m.session)
            )
        ]
        self._corrections = Corrections(self._sessions)
        self._carried = cache(lambda loading: list(loading.carried(usages)))
        self._carriage, self._had = cache(self._carriage_of), cache(self._sessions_with)
        self._reaches = reaches

    def file(self, loading: Loading, listed: Sequence[Listed]) -> RuleFile:
        page, rules = loading.page, [each for each in listed if each.loading is loading]
        agents = tuple(agent.name for agent in loading.agents)
        last = max(map(loading.last_line_for, agents), default=None)
        tokens = tokens_in("\n".join(page.text.split("\n")[:last]))
        return RuleFile(
            file=loading.name,
            page=page.name,
            is_private=page.is_private,
            always=loading.always,
            sometimes=loading.sometimes,
            paths=loading.paths,
            loading=str(loading),
            sessions=len(self._carried(loading)),
            rules=len(rules),
            other_tokens=max(0, tokens - sum(each.tokens for each in rules if each.rule.agents)),
            cost=self.month.cost(tokens, self._carriage(loading, agents)),
        )

    def rule(self, listed: Listed) -> Rule:
        rule, fired = listed.rule, self._fired.get(listed.rule.lesson or "", [])
        rule = replace(
            rule,
            deliveries=_turns([each for each in fired if not each[1].is_refusal]),
            refusals=_turns([each for each in fired if each[1].is_refusal]),
            cost=self.month.cost(listed.tokens, self._carriage(listed.loading, rule.agents))
            if listed.loading
            else self.hook_cost(listed),
        )
        later = [m for m in self._sessions if m.started and m.started > rule.since]
        if listed.loading and rule.way != "guard":
            rule = self._loaded(rule, listed.loading, later)
        elif rule.way == "guard":
            rule = self._guarded(rule, later)
        elif rule.way == "recall":
            rule = self._recalled(rule, later)
        else:
            files = " or ".join(listed.lesson.rule_files if listed.lesson else ())
            rule = replace(rule, why=f"no agent here loads its line from {files or 'a file'}")
        return replace(rule, guard=self._offer(rule, listed.named))

    def hook_cost(self, listed: Listed) -> Cost:
        fired = self._fired.get(listed.rule.lesson or "", [])
        carriage = self.month.carriage((usage, firing.carriage) for usage, firing in fired)
        tokens = tokens_in(f"[lesson {listed.rule.lesson}] {listed.rule.words}")
        return self.month.cost(tokens, carriage)

    def _carriage_of(self, loading: Loading, agents: tuple[str, ...]) -> Carriage:
        return self.month.carriage(e for e in self._carried(loading) if e[0].agent in agents)

    def _sessions_with(self, loading: Loading) -> set[str]:
        """`Reaches` also knows since when a file has been imported."""
        page, had = loading.page, {usage.session for usage, _ in self._carried(loading)}
        if page.shelf == "own":
            return had
        early = (m for m in self._sessions if m.agent in loading.always)
        return had - {m.session for m in early if not self._reaches.loaded(page.file, m)}

    def _loaded(self, rule: Rule, loading: Loading, later: Sequence[Marks]) -> Rule:
        if not rule.agents:
            return replace(rule, why=f"it is never loaded ({loading})")
        could = [marks for marks in later if marks.agent in rule.agents]
        had = self._had(loading)
        counted = [marks for marks in could if marks.session in had]
        if could and not (counted or rule.is_always_on):
            why = f"0 of {count_of(len(could), 'session')} worked in {loading.where}"
            return replace(rule, verdict="never-relevant", why=why, sessions=len(could), relevant=0)
        return self._judged(rule, counted)

    def _guarded(self, rule: Rule, later: Sequence[Marks]) -> Rule:
        rule = self._judged(rule, later)
        if not rule.refusals:
            return rule
        refused = f"the guard refused {count_of(len(rule.refusals), 'call')}"
        if rule.verdict == "broken":
            return replace(rule, why=f"{rule.why}; {refused}")
        relevant = max(rule.relevant or 0, len({turn.session for turn in rule.refusals}))
        why = f"{refused}, and none was seen to get past"
        return replace(rule, verdict="followed", why=why, relevant=relevant)

    def _recalled(self, rule: Rule, later: Sequence[Marks]) -> Rule:
        """An agent cannot break a lesson that it has not been given."""
        first: dict[str, dict[str, int]] = {}
        for usage, firing in self._fired.get(rule.lesson or "", ()):
            if not firing.is_refusal:
                first.setdefault(usage.session, {}).setdefault(firing.path, firing.known_after)
        given = [_knowing(m, first[m.session]) for m in self._sessions if m.session in first]
        rule, anywhere = self._judged(rule, given), self._judged(rule, later).broken
        rule = replace(rule, missed=tuple(turn for turn in anywhere if turn not in rule.broken))
        missed = f"; it happened {count_of(len(rule.missed), 'time')} before any recall"
        missed, read = missed * bool(rule.missed), count_of(len(later), "session")
        if first:
            why = f"recalled {count_of(len(rule.deliveries), 'time')}"
            return replace(rule, why=f"{why}; {rule.why if given else 'no transcript'}{missed}")
        hooked = [m for m in later if m.started and self._hooked.get(m.agent, _NEVER) <= m.started]
        if hooked and not missed:
            why = f"never recalled in {count_of(len(hooked), 'session')}, though other lessons were"
            return replace(
                rule, verdict="never-relevant", why=why, sessions=len(hooked), relevant=0
            )
        unsure = missed or ", and nothing shows that the hook ran"
        return replace(rule, why=f"never recalled in {read}{unsure}") if later else rule

    def _judged(self, rule: Rule, counted: Sequence[Marks]) -> Rule:
        rule = replace(rule, sessions=len(counted))
        if not counted:
            return replace(rule, why="no session has had it yet")
        if not rule.signatures:
            stated = stated_signatures([rule.words], f"{rule.heading} {rule.lead_in}", counted)
            rule = replace(rule, guessed=tuple(map(str, stated)), why="it has no signature")
        rule = judged(rule, counted) if rule.signatures or rule.guessed else rule
        if rule.verdict != "not-checkable":
            return rule
        said = self._corrections.repeating(rule.words, {m.session: m for m in counted})
        if not said:
            return rule
        why = f"you had to say it again {count_of(len(said), 'time')}"
        why += f", in {len({turn.session for turn in said})} of {count_of(len(counted), 'session')}"
        return replace(rule, verdict="broken", why=why, broken=said, heuristic=True)

    def _offer(self, rule: Rule, named: str) -> Offer | None:
        if not rule.broken or rule.way == "guard" or (rule.is_private and not rule.lesson):
            return None
        signatures = (Signature.parse(each) for each in rule.signatures or rule.guessed)
        replays = ((replay(each, self._sessions), each) for each in signatures if each.can_guard)
        stopping = [(each, signature) for each, signature in replays if each.stopped]
        if not stopping:
            return None
        guards = "".join(f" --guard {shlex.quote(str(each))}" for _, each in stopping)
        command = f"reflect-build deliver {named.replace(' HOW', ' guard', 1)}{guards}"
        stopped = {(t.path, t.line): t for each, _ in stopping for t in each.stopped}
        calls = {(t.path, t.line): t for each, _ in stopping for t in each.passed}
        passed = tuple(turn for place, turn in calls.items() if place not in stopped)
        return Offer(command, str(Replay(tuple(stopped.values()), passed, len(self._sessions))))


def _turns(fired: Sequence[Fired]) -> tuple[Occurrence, ...]:
    turns = (Occurrence(u.session, f.path, f.line, f.quote, u.started) for u, f in fired)
    return tuple(turns)[::-1]


def _knowing(marks: Marks, known_after: Mapping[str, int]) -> Marks:
    """Only what happened in a thread once it had the lesson."""

    def later(every: Sequence[Mark]) -> tuple[Mark, ...]:
        return tuple(mark for mark in every if mark.line > known_after.get(mark.path, mark.line))

    names = ("steps", "errors", "masked", "remarks")
    return replace(marks, **{name: later(getattr(marks, name)) for name in names})
