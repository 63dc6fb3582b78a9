"""The Markdown for an approved finding: a new page, an added block or a register entry."""

from reflect_build.records.clock import Stamp
from reflect_build.records.findings import Candidate
from reflect_build.wiki.escape import as_prose, as_quote, as_yaml
from reflect_build.wiki.provenance import provenance_lines, source_text, stamp_text

CONFLICTS = "Conflicts / Open Questions"
_PAGE_TYPES = {"user": "user", "concepts": "concept", "tools": "tool", "syntheses": "synthesis"}


def new_page(candidate: Candidate, page: str, links: list[str], stamp: Stamp) -> str:
    page_type = _PAGE_TYPES[page.partition("/")[0].lower()]
    claim, setting = as_prose(candidate.claim), as_prose(candidate.evidence[0].setting)
    sessions = list(dict.fromkeys(evidence.session for evidence in candidate.evidence))
    front_matter = [
        f"title: {as_yaml(candidate.tool if page_type == 'tool' else candidate.title)}",
        f"type: {page_type}",
        f"confidence: {candidate.tier}",
        f"audited: {stamp.date}",
        f"tags: [reflect, {candidate.kind}]",
        f"sources: [{', '.join(as_yaml(f'session:{session}') for session in sessions)}]",
        f"created: {stamp.date}",
        f"updated: {stamp.date}",
    ]
    if page_type in ("concept", "tool"):
        blocks = [f"## Definition\n{claim}", f"## Key Points\n- {setting}"]
    else:
        blocks = [claim, setting]
    blocks.append(f"## Provenance\n{provenance_lines(candidate, stamp)}")
    if page_type == "synthesis":
        blocks.append("## Sources Used\n- No earlier page: this rests on the evidence above.")
    blocks.append("## Related\n" + "\n".join(f"- {link}" for link in links))
    return "\n\n".join(["\n".join(["---", *front_matter, "---"]), *blocks]) + "\n"


def added_block(candidate: Candidate, stamp: Stamp) -> str:
    return _block("##", candidate, stamp, as_prose(candidate.evidence[0].setting))


def conflict_block(candidate: Candidate, earlier: str, stamp: Stamp) -> str:
    contrast = (
        f"Against that, this page says: {as_quote(earlier)}\n\nBoth stand until one is settled."
    )
    return _block("###", candidate, stamp, contrast)


def register_entry(candidate: Candidate, stamp: Stamp) -> str:
    defect, evidence = candidate.defect, candidate.evidence[0]
    surface = as_prose(defect.surface.replace("—", "-").replace("–", "-"))
    quoted = "" if evidence.quote in candidate.claim else f" Evidence: “{as_quote(evidence.quote)}”"
    return (
        f"### [{stamp.date}] {surface} — {as_prose(candidate.title)} ({defect.severity})\n"
        f"- **Where observed**: {source_text(evidence)}; {stamp_text(candidate, stamp)}\n"
        f"- **Symptom**: {as_prose(candidate.claim)}{quoted}\n"
        f"- **Suspected cause**: {as_prose(defect.cause)}\n"
        "- **Status**: open — no fix chosen yet"
    )


def _block(hashes: str, candidate: Candidate, stamp: Stamp, remark: str) -> str:
    return (
        f"{hashes} {stamp} — {as_prose(candidate.title)}\n\n{as_prose(candidate.claim)}\n\n"
        f"{remark}\n\n{provenance_lines(candidate, stamp)}"
    )
