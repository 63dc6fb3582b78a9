"""Hypothesis pages: reading them, starting one, and settling one."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, get_args

from reflect_build.records.clock import Stamp, parse_stamp
from reflect_build.records.fields import Fields, MalformedError
from reflect_build.records.hypotheses import (
    UNCATEGORISED,
    Anchor,
    Cause,
    Context,
    Hypothesis,
    Outcome,
    Source,
    Span,
)
from reflect_build.records.problems import Diagnostic
from reflect_build.text.patterns.lazy import regex
from reflect_build.text.plain import shorten
from reflect_build.wiki.page import Page
from reflect_build.wiki.syntax.document import Document
from reflect_build.wiki.syntax.escape import as_item, as_prose, as_yaml
from reflect_build.wiki.syntax.markdown import parse, plain_text, split_front_matter
from reflect_build.wiki.vault import Wiki

NOT_STATED = "Not yet stated."
_STATES = ("open", *get_args(Outcome))
_MARK = regex(r"(?m)^(?:hypothesis:|type: *[\"']?hypothesis)")


class Settlement(NamedTuple):
    outcome: Outcome
    detail: str = ""
    lesson: str = ""
    cause: Cause | None = None
    costly: bool = False


def is_hypothesis(page: Page) -> bool:
    source = split_front_matter(page.text)[0] or ""
    return bool(_MARK.search(source)) and page.front_matter.get("hypothesis") is not False


def hypotheses_in(wiki: Wiki, problems: list[Diagnostic]) -> Iterator[Hypothesis]:
    pages = wiki.pages_where(is_hypothesis, wiki.pages).values()
    stems = Counter(page.stem for page in pages)
    for page in pages:
        if not page.front_matter:
            problems += page.problems
            continue
        try:
            yield _read(page, page.stem if stems[page.stem] == 1 else page.name[:-3])
        except MalformedError as error:
            lines = enumerate(page.text.split("\n"), 1)
            line = next((n for n, text in lines if text.startswith(f"{error.name}:")), 1)
            message = f"hypothesis skipped: {error}. Correct it there."
            problems.append(Diagnostic(str(page.file), line, message))


def _read(page: Page, name: str) -> Hypothesis:
    """`confidence` is the page's tier, and is never read as a probability."""
    fields, sections = Fields(page.front_matter), _sections(page)
    stated = _stated_claim(fields)
    state = _state(fields)

    def first(section: str, label: str = "") -> tuple[int, str]:
        texts = ((n, t) for n, t in sections.get(section, ()) if t.startswith(label))
        return next(((n, text.removeprefix(label)) for n, text in texts), (0, ""))

    claim_line, claim = first("hypothesis")
    told = [row for row in sections.get("outcome", ()) if not re.match("Result: |Lesson: ", row[1])]
    outcome_line, detail = told[-1] if told else (0, "")
    sources = [
        each for each in page.list_field("sources") if not each.startswith(("session:", "note:"))
    ]
    evidence = (text for _, text in sections.get("provenance", ()))
    return Hypothesis(
        id=name,
        path=str(page.file),
        line=outcome_line or claim_line or 1,
        page=page.name,
        title=shorten(page.title, 120),
        claim=claim or stated or page.title,
        category=fields.text("category") or UNCATEGORISED,
        horizon=fields.choice(get_args(Span), "horizon") or "short",
        probability=fields.number("probability", 1),
        formed=fields.time("formed", strict=True)
        or parse_stamp(first("provenance", "Written: ")[1])
        or fields.time("created"),
        due=fields.time("due", strict=True),
        settled_by=first("what would settle it")[1].replace(NOT_STATED, ""),
        rationale=first("reasoning")[1],
        outcome=next((known for known in get_args(Outcome) if known == state), None),
        settled=fields.time("settled", strict=True) or fields.time("updated")
        if state not in (None, "open")
        else None,
        detail=detail.removeprefix("What happened: "),
        lesson=first("outcome", "Lesson: ")[1],
        cause=fields.choice(get_args(Cause), "cause"),
        costly=fields.flag("costly"),
        anchors=tuple(Anchor("said", t) for t in evidence if not re.match(r"\w+: ", t)),
        sources=tuple(Source(each.strip("[]")) for each in sources),
        context=Context(pages=tuple(each.strip("[]") for each in sources)) if sources else None,
    )


def _stated_claim(fields: Fields) -> str:
    """Some people put the claim itself under `hypothesis`."""
    return text if len((text := fields.text("hypothesis")).split()) > 2 else ""


def _state(fields: Fields) -> str | None:
    """`status` has many uses, so it counts only if it is one of ours and nothing else says."""
    is_state = not (_stated_claim(fields) or fields.flag("hypothesis"))
    stated = fields.choice(_STATES, "outcome", *(["hypothesis"] if is_state else []))
    return stated or next((s for s in _STATES if s == fields.text("status").lower()), None)


def _sections(page: Page) -> dict[str, list[tuple[int, str]]]:
    """The paragraphs and list items under each heading, with their lines."""
    sections: dict[str, list[tuple[int, str]]] = {}
    tokens, current = parse(page.text), list[tuple[int, str]]()
    for index, token in enumerate(tokens):
        if token.type == "inline" and token.map:
            if tokens[index - 1].type == "heading_open":
                current = sections.setdefault(plain_text(token).casefold(), [])
            else:
                current.append((token.map[0] + 1, shorten(plain_text(token), 2_000)))
    return sections


def new_page(hypothesis: Hypothesis, stamp: Stamp, links: list[str], index: str) -> str:
    names = ", ".join(as_yaml(source.name) for source in hypothesis.sources)
    fields = {
        "title": as_yaml(hypothesis.title),
        "type": "synthesis",
        "confidence": "low",
        "hypothesis": "open",
        "probability": hypothesis.probability,
        "category": as_yaml(hypothesis.category) if hypothesis.category != UNCATEGORISED else None,
        "horizon": hypothesis.horizon,
        "formed": stamp.at.isoformat(),
        "due": hypothesis.due and hypothesis.due.astimezone().date(),
        "tags": "[reflect, hypothesis]",
        "sources": f"[{names}]",
        "created": stamp.date,
        "updated": stamp.date,
    }
    used = "\n".join(f"- {link}" for link in links) or "- None was named."
    blocks = (
        "\n".join(("---", *(f"{k}: {v}" for k, v in fields.items() if v is not None), "---")),
        f"## Hypothesis\n{as_prose(hypothesis.claim)}",
        hypothesis.rationale and f"## Reasoning\n{as_prose(hypothesis.rationale)}",
        f"## What Would Settle It\n{as_prose(hypothesis.settled_by) or NOT_STATED}",
        f"## Sources Used\n{used}",
        f"## Related\n- {index}",
    )
    return "\n\n".join(filter(None, blocks)) + "\n"


def settle(document: Document, page: Page, settlement: Settlement, stamp: Stamp) -> None:
    fields = Fields(page.front_matter)
    has_own_field = "outcome" in fields or _stated_claim(fields)
    document.set_field("outcome" if has_own_field else "hypothesis", settlement.outcome)
    document.set_field("settled", stamp.at.isoformat())
    document.set_field("updated", stamp.date)
    if settlement.cause:
        document.set_field("cause", settlement.cause)
    if settlement.costly:
        document.set_field("costly", "true")
    lines = (
        f"## Outcome\n- **Result**: {settlement.outcome}, {stamp}",
        settlement.detail and f"- **What happened**: {as_item(settlement.detail)}",
        settlement.lesson and f"- **Lesson**: {as_item(settlement.lesson)}",
    )
    document.append_block("\n".join(filter(None, lines)))
