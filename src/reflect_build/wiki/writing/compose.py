"""The Markdown for an approved finding: a new page, an added block or a register entry."""

from typing import NamedTuple

from reflect_build.records.clock import Stamp
from reflect_build.records.figures import local_time
from reflect_build.records.findings import PRIVATE_FILE, Candidate, NextStep, PageType
from reflect_build.wiki.entries.preventions import prevention_line
from reflect_build.wiki.entries.provenance import WHOSE, provenance_lines, source_text, stamp_text
from reflect_build.wiki.rules import takes_no_notes
from reflect_build.wiki.syntax.escape import (
    as_code,
    as_item,
    as_prose,
    as_quote,
    as_yaml,
    for_a_list,
)

CAME_BACK = "Came back:"
OPEN_AGAIN = "Open again:"
CONFLICTS = "Conflicts / Open Questions"


class Links(NamedTuple):
    related: list[str]
    sources: list[str]


class Wording:
    """The ways of writing one finding down."""

    def __init__(
        self,
        candidate: Candidate,
        stamp: Stamp,
        links: Links,
        step: NextStep | None,
        *,
        is_personal: bool,
    ) -> None:
        self._candidate = candidate
        self._stamp = stamp
        self._links = links
        self._next = step and as_item(f"Recommended: {step.action}. This matters {step.urgent}.")
        self._claim = as_prose(candidate.claim)
        self._setting = candidate.table or as_item(candidate.evidence[0].setting)
        name = stamp.by.name if stamp.by and is_personal else ""
        whose = name and f"{name}, who is “I” and “the owner” here. It does not bind anyone else."
        self.summary = f"{WHOSE} {name}: {candidate.claim}" if name else candidate.claim
        labelled = ((WHOSE, whose), ("Why", candidate.rationale), ("When", candidate.applies))
        notes = [f"- **{label}**: {as_item(text)}" for label, text in labelled if text]
        self._notes = "\n".join(notes)
        self._points = "\n".join([*notes, f"- {self._setting}"] if self._setting else notes)
        if notes:
            self._setting = _paragraphs(self._notes, self._setting)
        route = candidate.route
        self._prevents = ""
        if candidate.prevents and route and route.carries_a_signature:
            by = route.destination if route.edit == "rule" else ""
            self._prevents = f"\n{prevention_line(candidate.prevents, stamp.at, by)}"
        self._provenance = provenance_lines(candidate, stamp) + self._prevents
        self._hit = candidate.dedup.hits[0] if candidate.dedup and candidate.dedup.hits else None

    @property
    def contradicted_rule(self) -> str | None:
        """A rule file or a doc takes no conflicts block, so the finding's own page holds it."""
        dedup, hit = self._candidate.dedup, self._hit
        is_conflict = dedup and dedup.verdict == "conflict" and not self._candidate.as_page
        return hit.public_name if hit and is_conflict and takes_no_notes(hit) else None

    def new_page(self, page_type: PageType) -> str:
        if page_type in ("concept", "tool"):
            points = self._points and f"## Key Points\n{self._points}"
            blocks = [f"## Definition\n{self._claim}", points]
        elif self._candidate.hypothesis:
            test = as_prose(self._candidate.settled_by) or "Not yet stated."
            blocks = [
                f"## Hypothesis\n{self._claim}",
                self._setting,
                f"## What Would Settle It\n{test}",
            ]
        else:
            blocks = [self._claim, self._setting]
        if self.contradicted_rule:
            blocks.append(f"## {CONFLICTS}\n- {self._contrast()}")
        blocks.append(f"## Provenance\n{self._provenance}")
        if self._links.sources or page_type in ("synthesis", "development"):
            original = ["No earlier page: this rests on the evidence above."]
            blocks.append(f"## Sources Used\n{_bullets(self._links.sources or original)}")
        blocks += [f"## Next\n- {self._next}"] if self._next else []
        blocks.append(f"## Related\n{_bullets(self._links.related)}")
        return _paragraphs(self._front_matter(page_type), *blocks) + "\n"

    def added_block(self) -> str:
        contrast = [self._contrast()] if self.contradicted_rule else []
        return self._block("##", self._candidate.title, self._claim, self._setting, *contrast)

    def conflict_block(self) -> str:
        return self._block("###", self._candidate.title, self._claim, self._notes, self._contrast())

    def recurrence_block(self) -> str:
        return self._block("##", "Came up again", self._recurrence(), self._setting)

    def step_block(self, number: int) -> str:
        heading = f"## Step {number}: {as_prose(self._candidate.title)}"
        return _paragraphs(heading, self._claim, self._setting, self._provenance)

    def convention_page(self) -> str:
        slot = self._candidate.convention
        return (
            f"{self._front_matter('synthesis', f'Convention: {slot}')}\n\n"
            f"The {slot} steps of every task. Each was a guardrail that kept coming up.\n\n"
            "## Sources Used\n- Each step names its own.\n\n"
            f"## Related\n{_bullets(self._links.related)}\n"
        )

    def register_entry(self) -> str:
        candidate, evidence = self._candidate, self._candidate.evidence[0]
        surface, title, cause = candidate.defect.surface, candidate.title, candidate.defect.cause
        symptom = self._claim
        if candidate.dedup and candidate.dedup.verdict == "recurred" and self._hit:
            surface, title = self._hit.public_name.removeprefix("../"), f"did not hold: {title}"
            symptom, cause = self._recurrence(), "nothing enforces what is written"
        if as_prose(evidence.quote) not in symptom:
            symptom += f" Evidence: “{as_quote(evidence.quote)}”"
        notes = self._notes and f"{self._notes}\n"
        return (
            f"### [{self._stamp.date}] {as_prose(surface.replace('—', '-').replace('–', '-'))}"
            f" — {as_prose(title)} ({candidate.defect.severity})\n"
            f"- **Where observed**: {source_text(evidence)}; {stamp_text(candidate, self._stamp)}\n"
            f"- **Symptom**: {for_a_list(symptom)}\n{notes}"
            f"- **Suspected cause**: {as_item(cause)}{self._prevents}\n"
            "- **Status**: open — no fix chosen yet"
        )

    def status_note(self) -> str:
        evidence = self._candidate.evidence[0]
        cited = f"{source_text(evidence)}: “{as_quote(evidence.quote)}”"
        dedup = self._candidate.dedup
        again = f"{CAME_BACK} " if dedup and dedup.verdict == "recurred" else ""
        return for_a_list(
            f"{self._stamp.date}: {again}{self._claim} Evidence: {cited};"
            f" {stamp_text(self._candidate, self._stamp)}"
        )

    def rule_provenance(self) -> str:
        return f"- **Rule**: {for_a_list(self._claim)}\n{self._provenance}"

    def _front_matter(self, page_type: str, title: str = "") -> str:
        candidate, date = self._candidate, self._stamp.date
        title = title or (candidate.tool if page_type == "tool" else candidate.title)
        sessions = dict.fromkeys(f"{each.holder}:{each.session}" for each in candidate.evidence)
        lines = [
            f"title: {as_yaml(title)}",
            f"type: {page_type}",
            f"confidence: {candidate.tier}",
            *(["hypothesis: open"] if candidate.hypothesis else []),
            f"audited: {date}",
            f"tags: [reflect, {'hypothesis' if candidate.hypothesis else candidate.kind}]",
            f"sources: [{', '.join(map(as_yaml, (*candidate.sources, *sessions)))}]",
            f"created: {date}",
            f"updated: {date}",
        ]
        return "\n".join(["---", *lines, "---"])

    def _block(self, hashes: str, title: str, *paragraphs: str) -> str:
        sources = [f"Sources used: {', '.join(self._links.sources)}"] if self._links.sources else []
        step = [f"{hashes}# Next\n- {self._next}"] if self._next else []
        heading = f"{hashes} {self._stamp} — {as_prose(title)}"
        return _paragraphs(heading, *paragraphs, *sources, self._provenance, *step)

    def _contrast(self) -> str:
        if self._hit and self._hit.is_private:
            return f"Against that, {PRIVATE_FILE} says otherwise. Both stand until one is settled."
        source = as_code(self.contradicted_rule) if self.contradicted_rule else "this page"
        earlier = for_a_list(as_quote(self._hit.text if self._hit else ""))
        return f"Against that, {source} says: “{earlier}” Both stand until one is settled."

    def _recurrence(self) -> str:
        since = local_time(
            self._candidate.dedup.since if self._candidate.dedup else None, "%Y-%m-%d"
        )
        return (
            f"“{as_prose(self._candidate.title)}” came up again, though it"
            f" has been written down since {since}."
        )


def _paragraphs(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks))


def _bullets(items: list[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
