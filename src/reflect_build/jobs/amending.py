"""The owner's changes to a saved plan."""

from collections.abc import Callable, Iterable

from reflect_build.llm.embedder import Embedder
from reflect_build.records.findings import Plan
from reflect_build.records.problems import UsageError
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.review.amending import amended


def amend(
    settings: Settings,
    plan: Plan,
    wordings: Iterable[tuple[int, str | None]],
    announce: Callable[[str], None],
) -> Plan:
    """Each item in new words, or for None as a page of its own. The caller saves the plan."""
    embedder = Embedder(offline=settings.offline, announce=announce)
    for n, wording in wordings:
        if n not in plan.numbered:
            raise UsageError(f"the preview has no item {n}", "Give a number from the preview.")
        plan = amended(settings, plan, n, embedder, claim=wording)
    return plan
