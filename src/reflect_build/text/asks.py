"""Telling words that name a piece of work from those that only move things along."""

import re

from reflect_build.text.patterns.lazy import regex

# What the agents' own programs do, whatever follows them.
_CONTROLS = frozenset(
    """add-dir agents approvals auth bashes btw chat clear color compact compress config context
    copy cost diff doctor effort exit export fast feedback fork help hooks ide keybindings login
    logout mcp memory model models new output-style permissions plugin plugins quit release-notes
    reload-plugins remote-control rename resume rewind sandbox settings skills stats status tasks
    terminal-setup theme todos tools upgrade usage vim""".split()  # noqa: SIM905
)
_FILLER = frozenset(
    """a again ahead all also and any are branch can carry change changes claude codex commit
    continue cool could create current do done everything excellent first for from gemini git
    github go going good great hello here hey hi image is it just keep left let lets lgtm ll ls
    main make me merge message morning my new next nice no now off ok okay on open origin our
    perfect please pls pr proceed pull push pwd remaining repo resume retry session ship show so
    stage staged status sure thank thanks that the them then there these this those to too tools
    try uncommitted unstaged up us we where with work would yeah yep yes you""".split()  # noqa: SIM905
)
_WORD = regex(r"[^\W\d_]+")
_PLAN = regex(
    r"(?is)(?:please )?implement (?:the following|this|the) plan[:.]?(?:\s*\n|\s*$)"
    r"|A previous agent produced the plan below.*?\n\s*\n"
)
_HEADING = regex(r"(?m)^#{1,2} +(?!(?:Plan|Context|Summary|Overview|Goal)\s*$)(\S.*)")
_REQUEST_SECTION = regex(
    r"(?ims)^[\W\d]*Primary Request(?: and Intent)?[*: ]*\s*(.+?)"
    r"(?=^[\W\d]*Key Technical Concepts|^[#* ]*2\. [^\n]{0,40}:\**$|\Z)"
)
_PREAMBLE = regex(r"(?s)\AThis session is being continued[^\n]*\s*(?:.*?^Summary:\s*)?", re.M)


def is_a_control(command: str) -> bool:
    """`/model opus` sets something, and `/plan-release 12` asks for something."""
    return command.partition(" ")[0].removeprefix("/") in _CONTROLS


def names_work(text: str) -> bool:
    """Not "hi", "yes, go ahead" or "commit this". Only English filler is known."""
    words = _WORD.finditer(text[:200].casefold())
    return any(len(word[0]) > 1 and word[0] not in _FILLER for word in words)


def plan_in(brief: str) -> str | None:
    """The plan, without the stock words that hand it to the agent."""
    opening = _PLAN.match(brief)
    return brief[opening.end() :].strip() if opening else None


def heading_of(plan: str) -> str:
    heading = _HEADING.search(plan[:400])
    return heading[1] if heading else re.sub(r"(?m)^#+ .*\n", "", plan).strip() or plan


def request_in_summary(summary: str) -> str:
    """The part of a compaction's summary that says what was asked."""
    sections = _REQUEST_SECTION.findall(summary)  # an analysis may come before the summary
    return (sections[-1] if sections else _PREAMBLE.sub("", summary)).strip()
