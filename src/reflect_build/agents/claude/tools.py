"""Tool calls and results: what was asked, how it ended, and any words of the owner's inside."""

from typing import NamedTuple

from reflect_build.agents.claude.schema import Block, Decision, Record, ToolReport
from reflect_build.agents.claude.speakers import INTERRUPTED
from reflect_build.agents.jsonl import text_of_parts
from reflect_build.agents.threads import Toolset
from reflect_build.agents.wrappers import without_wrappers
from reflect_build.records.session import Action, Outcome, TurnKind
from reflect_build.text.patterns.lazy import regex

ASKING = ("AskUserQuestion", "ExitPlanMode")
_TOOLS: dict[Action, tuple[str, ...]] = {
    "shell": ("Bash", "PowerShell"),
    "read": ("Read", "NotebookRead", "WebFetch"),
    "edit": ("Edit", "MultiEdit", "Write", "NotebookEdit"),
    "search": ("Grep", "Glob", "LS", "WebSearch"),
    "delegate": ("Task", "Agent", "SendMessage"),
    "ask": ASKING,
}
_TARGETS = (
    *("command", "file_path", "notebook_path", "pattern", "url", "query", "path", "skill"),
    *("description", "to", "subject"),
)
TOOLSET = Toolset(_TOOLS, _TARGETS)

_REFUSED = ("The user doesn't want to", "User chose to stay in plan mode")
_REASON = regex(
    r"(?s)(?:following reason for the rejection|how to proceed, the user said):\s*(.*?)"
    r"(?:\n\nNote: The user.*|\n\nNote: [^\n]*\s*)?$"
)
_STOCK_REASON = "The user wants to clarify these questions"
_POLICY = regex(
    r"Claude requested permissions|Permission (?:to use|for this) .{0,400}denied"
    r"|<tool_use_error>Blocked:|.{0,400}(?:requires? approval|was blocked\. For security)"
    r"|PreToolUse:\S+ .{0,400}(?:hook error|blocked|denied)"
)
# The model that vets calls gave no verdict, so nobody forbade this one.
_UNVETTED = regex(r"unavailable|error|timeout|cancelled")
_OUTAGE = regex(
    r".{0,80} is temporarily unavailable.{0,80}cannot determine the safety"
    r"|Auto mode could not evaluate"
    r"|Permission .{0,200}Reason: (?:Stage \d )?[Cc]lassifier (?:error|unavailable)"
)
_MISUSE = (
    "<tool_use_error>",
    "File has not been read yet",
    "File has been modified since read",
    "String to replace not found",
)
_MACHINE_WORDS = regex(
    r"(?i)^\S+:|^Exit code|\b(?:error|fatal|failed|denied|usage|not found|no such|timed out)\b"
)
_CONVERSATIONAL = regex(
    r"(?i)\b(?:i|we|me|my|our|please|let'?s|instead|actually|don'?t|(?:can|could) you)\b"
    r"|^(?:no|wait|stop|use|try|just|first|never|always|not)\b|\?$"
)


class OwnerWords(NamedTuple):
    kind: TurnKind
    text: str
    question: str = ""
    heuristic: bool = False


def result_text(block: Block) -> str:
    return without_wrappers(text_of_parts(block.content))


def judge_result(
    record: Record, block: Block, text: str, action: Action
) -> tuple[Outcome, OwnerWords | None]:
    if not block.is_error:
        return "ok", answers_in(record) if action == "ask" else None
    if _UNVETTED.search(record.tool_denial_kind or "") or _OUTAGE.match(text):
        return "cancelled", None
    if record.tool_denial_kind == "interrupted" and not text.startswith(_REFUSED):
        return "interrupted", None
    # With nobody there to ask, a setting's refusal is still filed as `user-rejected`.
    decision = record.permission_decision
    is_policy = isinstance(decision, Decision) and decision.source in ("config", "hook")
    if is_policy and record.tool_denial_kind and not text.startswith(_REFUSED):
        return "denied", None
    if text.startswith(_REFUSED) or record.tool_denial_kind == "user-rejected":
        return "rejected", _stated_reason(text)
    if record.tool_denial_kind or _POLICY.match(text):
        return "denied", None
    if INTERRUPTED in text[:80]:
        return "interrupted", None
    if any(cue in text[:80] for cue in ("Sibling tool call errored", "Cancelled: parallel tool")):
        return "cancelled", None
    if text.startswith(_MISUSE):
        return "misuse", None
    if action in ("shell", "edit", "ask") and _is_bare_reason(text, record.version):
        return "rejected", OwnerWords("rejection", text, heuristic=True)
    return "failed", None


def is_dispatch(record: Record, tool: str) -> bool:
    """Whether another agent now has work in hand that it will report on later."""
    status = record.report.status if isinstance(record.report, ToolReport) else None
    return tool == "SendMessage" or status in ("async_launched", "teammate_spawned")


def _stated_reason(text: str) -> OwnerWords | None:
    match = _REASON.search(text)
    reason = match[1].strip() if match else ""
    if not reason or reason.startswith(_STOCK_REASON):
        return None
    return OwnerWords("rejection", reason)


def _is_bare_reason(text: str, version: str | None) -> bool:
    """Early 2.0 releases wrote the owner's reason as the whole error, with no marker.

    The version matters here: in other releases, bare prose is a hook's or a program's.
    """
    return (
        (version is None or version.startswith("2.0."))
        and len(text) < 600
        and "\n" not in text
        and not _MACHINE_WORDS.search(text)
        and bool(_CONVERSATIONAL.search(text))
    )


def answers_in(record: Record) -> OwnerWords | None:
    report = record.report
    if not isinstance(report, ToolReport) or not isinstance(report.answers, dict):
        return None
    annotations = report.annotations if isinstance(report.annotations, dict) else {}
    notes = (note.get("notes") for note in annotations.values() if isinstance(note, dict))
    said: list[object] = []
    for answer in (*report.answers.values(), *notes):
        said += answer if isinstance(answer, list) else [answer]
    text = "\n".join(dict.fromkeys(words for words in said if isinstance(words, str) and words))
    return OwnerWords("answer", text, "\n".join(report.answers)) if text else None
