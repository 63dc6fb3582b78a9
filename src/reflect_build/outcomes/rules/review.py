"""One review of the rules, which the terminal, JSON and the site only format."""

from collections import Counter
from datetime import datetime
from typing import Literal, get_args

from msgspec import Struct

from reflect_build.outcomes.recurrence.patterns import Occurrence
from reflect_build.outcomes.rules.statements import from_the_instruction
from reflect_build.records.figures import dollars
from reflect_build.text.plain import count_of

Verdict = Literal["broken", "followed", "never-relevant", "not-checkable"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
TITLES = {verdict: verdict.replace("-", " ").capitalize() for verdict in VERDICTS}


class Cost(Struct, frozen=True):
    tokens: int  # of the text, each time that it is sent
    tokens_a_month: int | None  # None: no request was metered
    usd_a_month: float | None  # of the priced requests; None if there are none
    derivation: str
    is_partial: bool = False

    def __str__(self) -> str:
        return f"{count_of(self.tokens, 'token')}, {self.monthly}"

    @property
    def monthly(self) -> str:
        if self.usd_a_month is None:
            return "unpriced" if self.tokens_a_month else "unmetered"
        if self.tokens_a_month == 0:
            return "not sent lately"
        return f"{dollars(self.usd_a_month)} a month{' (partial)' * self.is_partial}"


class Offer(Struct, frozen=True):
    """A guard that would enforce a broken rule."""

    command: str
    replay: str


class Rule(Struct, frozen=True, kw_only=True):
    """An instruction in a file that an agent loads, a delivered lesson, or both."""

    file: str  # from the project's root, or from `~`
    page: str  # the same from the wiki, as `Fix.page` and `Lesson.page` are
    line: int
    words: str
    heading: str = ""
    lead_in: str = ""
    way: str = "rule"
    lesson: str | None = None  # its key
    is_private: bool = False
    is_always_on: bool = False
    agents: tuple[str, ...] = ()  # that load it from a file
    signatures: tuple[str, ...] = ()
    guessed: tuple[str, ...] = ()  # if it has none, those that its words spell out
    since: datetime
    dated_by: str
    verdict: Verdict = "not-checkable"
    why: str = ""  # with the control of any zero
    heuristic: bool = False
    sessions: int = 0  # that count: they began after it was written, and had it
    relevant: int | None = None  # those in which it applied
    # Each is newest first.
    broken: tuple[Occurrence, ...] = ()
    followed: tuple[Occurrence, ...] = ()
    deliveries: tuple[Occurrence, ...] = ()
    refusals: tuple[Occurrence, ...] = ()
    missed: tuple[Occurrence, ...] = ()  # it happened where the lesson had not been recalled
    cost: Cost = Cost(0, None, None, "")
    guard: Offer | None = None

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def gist(self) -> str:
        return from_the_instruction(self.words)

    @property
    def is_unchecked(self) -> bool:
        """For want of a signature, so there is nothing more to say of it."""
        has_means = self.signatures or self.guessed or self.lesson
        return self.verdict == "not-checkable" and not has_means

    @property
    def name(self) -> str:
        return self.place if self.agents or not self.lesson else f"{self.way} {self.lesson}"


class RuleFile(Struct, frozen=True, kw_only=True):
    file: str
    page: str
    is_private: bool
    always: tuple[str, ...]  # the agents that load it in every session
    sometimes: tuple[str, ...]  # and those that load it for `paths`
    paths: tuple[str, ...]
    loading: str  # the same in words, or why nothing loads it
    sessions: int  # that would have loaded it
    rules: int
    other_tokens: int  # of headings, descriptions and samples
    cost: Cost

    @property
    def is_loaded(self) -> bool:
        return bool(self.always or self.sometimes)


class Review(Struct, frozen=True, kw_only=True):
    rules: tuple[Rule, ...] = ()  # in the order of `VERDICTS`
    files: tuple[RuleFile, ...] = ()
    sessions: int = 0
    usd_a_month: float | None = None
    is_partial: bool = False
    month: str = ""  # what the costs were taken from

    @property
    def counts(self) -> dict[Verdict, int]:
        counted = Counter(rule.verdict for rule in self.rules)
        return {verdict: counted[verdict] for verdict in VERDICTS}

    @property
    def unsigned(self) -> int:
        return sum(rule.is_unchecked for rule in self.rules)

    @property
    def headline(self) -> str:
        counts = (f"{n:,} {TITLES[verdict].lower()}" for verdict, n in self.counts.items() if n)
        read = f"{count_of(len(self.rules), 'rule')}, {count_of(self.sessions, 'session')}"
        return f"{read}: {', '.join(counts) or 'nothing to check'}"

    @property
    def total(self) -> str:
        cost = Cost(0, None, self.usd_a_month, "", self.is_partial).monthly
        return "" if self.usd_a_month is None else f"In all, {cost}."
