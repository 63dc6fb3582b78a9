"""The saved plan, what has become of each of its candidates, and what helps to decide on them."""

from collections.abc import Container

from msgspec import Struct
from msgspec.structs import replace

from reflect_build.agents.wiring import WIRING
from reflect_build.cache.results import derive
from reflect_build.delivery.trust import is_trusted
from reflect_build.records.findings import Candidate, Evidence, Plan
from reflect_build.records.problems import ReflectError
from reflect_build.sessions.library import Library
from reflect_build.settings.resolve import Settings
from reflect_build.site.sessions.forms.envelopes import bare_output, bare_reply, opened
from reflect_build.site.sessions.forms.json_outline import outlined
from reflect_build.sweep.review.decisions import Decisions
from reflect_build.sweep.review.explaining import (
    Effect,
    Said,
    effects_of,
    exchange_around,
    exchange_in,
)
from reflect_build.sweep.review.plans import load_plan
from reflect_build.text.plain import one_line
from reflect_build.wiki.vault import Wiki

MOST_EXPLAINED = 30  # each takes a session's reading and a rehearsal of its write


class LastSweep(Struct, frozen=True):
    plan: Plan
    answers: dict[str, str]  # by candidate: written, approved, struck, deferred or passed
    is_connected: bool = False  # so that recall and guards arrive
    effects: dict[str, Effect] = {}  # of approving each that can still be decided
    exchanges: dict[str, list[Said]] = {}

    @property
    def waiting(self) -> list[Candidate]:
        """Proposals that are unanswered or deferred. Those that it advises approving come first."""
        proposed = sorted(self.plan.with_status("proposed"), key=lambda c: c.advice != "approve")
        return [c for c in proposed if self.answers.get(c.id, "deferred") == "deferred"]

    @property
    def connectable(self) -> list[str]:
        """The agents whose sessions it read, of those that can take our hooks."""
        return [name for name in self.plan.agents if name in WIRING]

    @property
    def blocked(self) -> list[str]:
        return [name for name, effect in self.effects.items() if effect.obstacle]


def last_sweep(
    settings: Settings, library: Library, wiki: Wiki, in_the_wiki: Container[str]
) -> LastSweep | None:
    try:
        plan, decisions = load_plan(settings), Decisions(settings)
    except ReflectError:
        return None  # there is nothing that `apply` could write, and it will say why
    if plan.wiki != str(settings.wiki):
        return None
    answers: dict[str, str] = {}
    for candidate in plan.numbered.values():
        if candidate.id in in_the_wiki:
            answers[candidate.id] = "written"
        elif (decision := decisions.about(candidate.id)) and decision.run == plan.run:
            answers[candidate.id] = decision.ruling
    sweep = LastSweep(plan, answers, is_trusted(settings.root))
    explained = sweep.waiting[:MOST_EXPLAINED]
    unwritten = [c for c in plan.numbered.values() if answers.get(c.id) != "written"]
    return replace(
        sweep,
        effects=effects_of(settings, plan, wiki, unwritten, {c.id for c in explained}),
        exchanges={
            c.id: _its_own(_exchange(c, library, settings), c.evidence[0], plan)
            for c in explained
            if c.evidence
        },
    )


def _its_own(exchange: list[Said], evidence: Evidence, plan: Plan) -> list[Said]:
    """Cut at any turn that another item quotes, so that no card seems to be about it."""
    cited = (e for c in plan.numbered.values() for e in c.evidence[:1] if e.speaker == "owner")
    others = {e.line for e in cited if e.path == evidence.path} - {evidence.line}
    return [
        said
        for said in exchange
        if not any(said.line <= n < evidence.line or evidence.line < n <= said.line for n in others)
    ]


def _exchange(candidate: Candidate, library: Library, settings: Settings) -> list[Said]:
    evidence, sessions = candidate.evidence[0], library.sessions
    card = sessions.by_id.get(evidence.session)

    def read() -> list[Said]:
        whole = (
            exchange_in(sessions.open(card), evidence)
            if card
            else exchange_around(settings, candidate)
        )
        return [replace(said, text=_readable(said, evidence).near(evidence, 160)) for said in whole]

    cache, inputs = library.cache if card else None, (evidence, card and card.stamp)
    return derive(cache, "site:exchange", candidate.id, inputs, list[Said], read)


def _readable(said: Said, evidence: Evidence) -> Said:
    """As the transcript shows it, unless the quote needs its markup."""
    if said.speaker == "owner":
        return said
    is_output = said.speaker == "tool"
    text = outlined(opened(bare_output(said.text)).text) if is_output else bare_reply(said.text)
    loses_quote = said.is_quoted and evidence.words not in one_line(text)
    return said if loses_quote or not text else replace(said, text=text)
