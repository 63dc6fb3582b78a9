"""The saved plan, and what has become of each of its candidates."""

from collections.abc import Container

from msgspec import Struct

from reflect_build.records.findings import Candidate, Plan
from reflect_build.records.problems import ReflectError
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.review.decisions import Decisions
from reflect_build.sweep.review.plans import load_plan


class LastSweep(Struct, frozen=True):
    plan: Plan
    answers: dict[str, str]  # by candidate: written, approved, struck, deferred or passed

    @property
    def waiting(self) -> list[Candidate]:
        """Proposals that are unanswered or deferred. Those that it advises approving come first."""
        proposed = sorted(self.plan.with_status("proposed"), key=lambda c: c.advice != "approve")
        return [c for c in proposed if self.answers.get(c.id, "deferred") == "deferred"]


def last_sweep(settings: Settings, in_the_wiki: Container[str]) -> LastSweep | None:
    try:
        plan, decisions = load_plan(settings), Decisions(settings)
    except ReflectError:
        return None  # there is nothing that `apply` could write, and it will say why
    answers: dict[str, str] = {}
    for candidate in plan.numbered.values():
        if candidate.id in in_the_wiki:
            answers[candidate.id] = "written"
        elif (decision := decisions.about(candidate.id)) and decision.run == plan.run:
            answers[candidate.id] = decision.ruling
    return LastSweep(plan, answers)
