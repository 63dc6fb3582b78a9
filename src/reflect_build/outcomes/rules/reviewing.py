"""Judging and pricing every rule, over the sessions that had it."""

import math
import shlex
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache

from msgspec.structs import replace

from reflect_build.agents.table import AGENTS
from reflect_build.delivery.placing.choices import guards_among
from reflect_build.outcomes.recurrence.marks import Marks
from reflect_build.outcomes.recurrence.patterns import Occurrence
from reflect_build.outcomes.recurrence.reach import Reaches
from reflect_build.outcomes.replay import replay
from reflect_build.outcomes.rules.calls import Calls, remembered_calls
from reflect_build.outcomes.rules.costs import Month, tokens_in
from reflect_build.outcomes.rules.firings import Fired, firings_by_lesson
from reflect_build.outcomes.rules.judging import Corrections, Span, judged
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
    with remembered_calls(library, sessions) as calls:
        reaches = Reaches(settings, library, wiki, pages)
        reviewer = _Reviewer(sessions, usages, fired, reaches, calls)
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
        calls: Calls,
    ) -> None:
        self._fired, self._calls, self.month = fired, calls, Month(usages)
        self._hooked: dict[str, datetime] = {}  # when each agent is first known to have recalled
        for usage, firing in (firing for each in fired.values() for firing in each):
            if (at := usage.started) and not firing.is_refusal:
                self._hooked[usage.agent] = min(at, self._hooked.get(usage.agent, at))
        dated = (marks for marks in sessions if marks.started)
        self._sessions = sorted(dated, key=lambda marks: (marks.started, marks.session))
        self._corrections = Corrections(self._sessions)
        self._carried = cache(lambda loading: list(loading.carried(usages)))
        self._carriage, self._had = cache(self._carriage_of), cache(self._sessions_with)
        self._reaches, self._counted = reaches, cache(self._could_and_did)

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
        if listed.loading and rule.way != "guard":
            rule = self._loaded(rule, listed.loading)
        elif rule.way == "guard":
            rule = self._guarded(rule)
        elif rule.way == "recall":
            rule = self._recalled(rule)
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

    def _since(self, moment: datetime) -> Sequence[Marks]:
        first = bisect_right(self._sessions, moment, key=lambda marks: marks.started or moment)
        return self._sessions[first:]

    def _could_and_did(
        self, loading: Loading, agents: tuple[str, ...], since: datetime
    ) -> tuple[list[Marks], list[Marks]]:
        could, had = [m for m in self._since(since) if m.agent in agents], self._had(loading)
        return could, [marks for marks in could if marks.session in had]

    def _loaded(self, rule: Rule, loading: Loading) -> Rule:
        if not rule.agents:
            return replace(rule, why=f"it is never loaded ({loading})")
        could, counted = self._counted(loading, rule.agents, rule.since)
        if could and not (counted or rule.is_always_on):
            readers = sum(AGENTS[marks.agent].loads_on_reading for marks in could)
            none = f"0 of {count_of(readers or len(could), 'session')}"
            if not readers:  # it may well have worked there, without the rule
                return replace(rule, why=f"never loaded, as {none} started in {loading.where}")
            why = f"{none} worked in {loading.where}"
            return replace(rule, verdict="never-relevant", why=why, sessions=readers, relevant=0)
        return self._judged(rule, Span(counted))

    def _guarded(self, rule: Rule) -> Rule:
        rule = self._judged(rule, Span(self._since(rule.since)))
        if not rule.refusals:
            return rule
        refused = f"the guard refused {count_of(len(rule.refusals), 'call')}"
        if rule.verdict == "broken":
            return replace(rule, why=f"{rule.why}; {refused}")
        relevant = max(rule.relevant or 0, len({turn.session for turn in rule.refusals}))
        why = f"{refused}, and none was seen to get past"
        return replace(rule, verdict="followed", why=why, relevant=relevant)

    def _recalled(self, rule: Rule) -> Rule:
        """An agent cannot break a lesson that it has not been given."""
        first = [each for each in self._fired.get(rule.lesson or "", ()) if not each[1].is_refusal]
        known_after = {firing.path: firing.known_after for _, firing in reversed(first)}
        told, later = {usage.session for usage, _ in first}, self._since(rule.since)
        given = [marks for marks in self._sessions if marks.session in told] if told else []
        anywhere = self._judged(rule, Span(later)).broken
        rule = self._judged(rule, Span(given, known_after))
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

    def _judged(self, rule: Rule, span: Span) -> Rule:
        rule = replace(rule, sessions=len(counted := span.sessions))
        if not counted:
            return replace(rule, why="no session has had it yet")
        if not rule.signatures:
            stated = stated_signatures([rule.words], f"{rule.heading} {rule.lead_in}", counted)
            rule = replace(rule, guessed=guards_among(map(str, stated)), why="it has no signature")
        rule = judged(rule, span, self._calls) if rule.signatures or rule.guessed else rule
        if rule.verdict != "not-checkable":
            return rule
        said = self._corrections.repeating(rule.words, span)
        if not said:
            return rule
        why = f"you had to say it again {count_of(len(said), 'time')}"
        why += f", in {len({turn.session for turn in said})} of {count_of(len(counted), 'session')}"
        return replace(rule, verdict="broken", why=why, broken=said, heuristic=True)

    def _offer(self, rule: Rule, named: str) -> Offer | None:
        if not rule.broken or rule.way == "guard" or (rule.is_private and not rule.lesson):
            return None
        signatures = map(Signature.parse, rule.signatures or rule.guessed)
        guards = [each for each in signatures if each.can_guard]
        replayed = replay(guards, self._sessions, self._calls.of)
        if not replayed.stopped:
            return None
        options = "".join(f" --guard {shlex.quote(str(each))}" for each in guards)
        command = f"reflect-build deliver {named.replace(' HOW', ' guard', 1)}{options}"
        return Offer(command, str(replayed))


def _turns(fired: Sequence[Fired]) -> tuple[Occurrence, ...]:
    turns = (Occurrence(u.session, f.path, f.line, f.quote, u.started) for u, f in fired)
    return tuple(turns)[::-1]
