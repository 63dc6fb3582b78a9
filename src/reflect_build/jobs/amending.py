"""The owner's changes to a saved plan."""

from collections.abc import Callable, Iterable

from reflect_build.delivery.placing.choices import Choice
from reflect_build.llm.embedder import Embedder
from reflect_build.records.findings import Plan
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.review.amending import amended
from reflect_build.sweep.review.plans import save_plan
from reflect_build.sweep.review.selection import number_of
from reflect_build.sweep.review.ways import needs_a_page, with_choice, with_ways
from reflect_build.sweep.review.wordings import Wording, keep_wording


def amend(
    settings: Settings,
    plan: Plan,
    wordings: Iterable[tuple[str, str | None]],
    announce: Callable[[str], None],
) -> Plan:
    """Each item, by number or id, in new words or for None as a page of its own. Not yet saved."""
    embedder = Embedder(offline=settings.offline, announce=announce, cache=settings.cache)
    for item, wording in wordings:
        plan = amended(settings, plan, number_of(item, plan), embedder, claim=wording)
        plan = with_ways(settings, plan)
    return plan


def choose(
    settings: Settings,
    plan: Plan,
    numbers: Iterable[int],
    choice: Choice,
    announce: Callable[[str], None],
) -> Plan:
    """Those items with the way that the owner chose. Not yet saved."""
    embedder = Embedder(offline=settings.offline, announce=announce, cache=settings.cache)
    for n in numbers:
        if needs_a_page(plan.numbered[n], choice):
            plan = with_ways(settings, amended(settings, plan, n, embedder))
        plan = with_choice(settings, plan, n, choice)
    return with_ways(settings, plan)


def save_amended(settings: Settings, plan: Plan) -> None:
    """For `apply`, and for any later sweep that proposes those items again."""
    for item in plan.numbered.values():
        if item.reworded_from or item.as_page:
            keep_wording(settings, Wording.of(item, plan))
    save_plan(settings, plan)
