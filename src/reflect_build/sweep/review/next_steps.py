"""What a write leaves open. These are recommendations: only `queue` puts one on a list."""

from collections.abc import Iterable, Mapping

from reflect_build.outcomes.recurrence.fixes import NEVER_DELIVERED
from reflect_build.records import clock
from reflect_build.records.clock import Stamp
from reflect_build.records.findings import MOVE, Candidate, NextStep, Plan
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import real_path
from reflect_build.text.plain import shorten
from reflect_build.wiki.rules import IDEAS
from reflect_build.wiki.syntax.document import Document
from reflect_build.wiki.syntax.escape import as_item
from reflect_build.wiki.writing.writer import Change, open_writer, read_if_present


def next_step(candidate: Candidate) -> NextStep | None:
    """None for a finding that leaves nothing open."""
    verdict = candidate.dedup and candidate.dedup.verdict
    page = candidate.dedup.hits[0].public_name if candidate.dedup and candidate.dedup.hits else ""
    edit, title = candidate.route and candidate.route.edit, f"“{candidate.title}”"
    n = candidate.n or 0
    if candidate.move:
        return None
    if candidate.dedup and verdict == "recurred" and NEVER_DELIVERED in candidate.dedup.control:
        return NextStep(n, 0, f"Get {title} to the agent", "now, as no agent has had it")
    if verdict == "recurred":
        return NextStep(
            n,
            0,
            f"Enforce {title} with a test, a hook or a sharper rule",
            "now, as writing it down did not hold",
        )
    if edit in ("register", "reopen"):
        is_grave = candidate.defect.severity in ("blocking", "major")
        return NextStep(
            n,
            1,
            f"Fix {title}, or hand it to a run",
            "before the next session" if is_grave else "if it happens again",
        )
    if verdict == "conflict" and not (candidate.as_page or edit == "close"):
        return NextStep(
            n,
            2,
            f"Settle whether {title} or {page} holds",
            "before an agent acts on the wrong one",
        )
    if candidate.hypothesis:
        test = f": {shorten(candidate.settled_by, 200).rstrip('.')}" if candidate.settled_by else ""
        return NextStep(
            n,
            3,
            f"Test the hunch {title}{test}",
            "before work is built on it",
        )
    return None


def next_steps(written: Iterable[Candidate], deferred: Iterable[Candidate]) -> list[NextStep]:
    steps = list(filter(None, map(next_step, written)))
    steps += (
        NextStep(
            c.n or 0,
            4,
            f"Decide on “{c.title}”",
            "when its session is 30 days old, and no longer swept",
        )
        for c in deferred
        if c.origin != MOVE
    )
    return sorted(steps, key=lambda step: step.rank)


def queue_ideas(settings: Settings, plan: Plan, numbers: Iterable[int]) -> list[str]:
    """Add each item's next step, or else its claim, to IDEAS.md. Returns what was new."""
    candidates = (plan.numbered[n] for n in numbers)
    ideas = {c.id: step.action if (step := next_step(c)) else c.claim for c in candidates}
    return add_ideas(settings, ideas, Stamp(clock.now(), plan.run))


def add_ideas(settings: Settings, by_id: Mapping[str, str], stamp: Stamp) -> list[str]:
    path = real_path(settings.root / IDEAS)
    with open_writer(settings) as writer:
        before = read_if_present(path)
        ideas = Document(b"# Ideas\n" if before is None else before)
        new = {name: idea for name, idea in by_id.items() if f"`{name}`" not in ideas.text}
        for name, idea in new.items():
            ideas.append_item(f"- [ ] {as_item(idea)} ({stamp}, from `{name}`)")
        if new:
            writer.commit([Change(path, before, ideas.content)], stamp)
    return list(new.values())
