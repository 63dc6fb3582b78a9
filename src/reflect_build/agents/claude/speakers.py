"""Telling the owner's words from everything else that is filed under `user`."""

from typing import NamedTuple

from reflect_build.agents.claude.schema import Block, Record, text_of
from reflect_build.agents.threads import IMAGE_ONLY
from reflect_build.agents.wrappers import is_automatic, typed_in
from reflect_build.records.session import NoticeKind, TurnKind
from reflect_build.text.asks import request_in_summary

INTERRUPTED = "[Request interrupted by user"
_CONTINUED = "This session is being continued from a previous conversation"

_HARNESS_TEXT = (
    "<local-command-",
    "<bash-stdout>",
    "<bash-stderr>",
    '{"task_id":',  # a background job announcing itself in the queue
    "<<autonomous",
    "<fork-boilerplate>",
    "<mcp-",
    "<goal>",
    "<session-start-hook>",
    "<user-prompt-submit-hook>",
    "Stop hook feedback:",
    "Base directory for this skill",
    "Caveat: The messages below were generated",
    _CONTINUED,
)
_SCRIPTED = ("sdk-cli", "claude-code-github-action")  # apps with a person at them use the SDKs too
_NOT_THE_OWNERS = (INTERRUPTED, *_HARNESS_TEXT)


class Said(NamedTuple):
    kind: TurnKind
    text: str
    images: int = 0


class Noted(NamedTuple):
    kind: NoticeKind
    text: str
    whole: str = ""  # the message that `text` sums up


def classify_user(record: Record) -> Said | Noted | None:
    """What a main-thread user record with no tool result is. None: harness text."""
    text = text_of(blocks := record.blocks)
    if record.is_compact_summary or text.startswith(_CONTINUED):
        return Noted("summary", request_in_summary(text))
    if record.is_meta:
        return None
    if record.plan_content:
        return Noted("brief", text)
    heard = classify_blocks(blocks)
    if not isinstance(heard, Said):
        return heard
    # A non-human origin excludes; a human one proves nothing, so the text was tested first.
    if (
        record.prompt_source == "system"
        or record.scheduled_task_id
        or record.turn_origin not in (None, "human", "sdk", "unknown")
        or (record.origin and record.origin.kind != "human")
    ):
        return Noted("report", heard.text)
    return heard._replace(kind="headless") if record.entrypoint in _SCRIPTED else heard


def classify_blocks(blocks: list[Block]) -> Said | Noted | None:
    texts = [typed_in(b.text) for b in blocks if b.type == "text" and b.text]
    text = texts[0] if len(texts) == 1 else "\n".join(_owners(texts) or filter(None, texts))
    images = [block.type for block in blocks].count("image") if len(blocks) > len(texts) else 0
    if not text:
        return Said("prompt", IMAGE_ONLY, images) if images else None
    if text.startswith(INTERRUPTED):
        return Noted("interruption", "")
    if text.startswith(_HARNESS_TEXT):
        return None
    if is_automatic(text):
        summary = _tag(text, "summary")
        is_bare = "<task-notification>" in text and "<result>" not in text and "<event>" not in text
        return Noted("report", summary or text, text if summary and not is_bare else "")
    if text.startswith(("<command-name>", "<command-message>", "<command-args>")):
        name = _tag(text, "command-name").lstrip("/")
        typed = f"/{name} {_tag(text, 'command-args')}".strip()
        return Said("command", typed, images) if name else None
    if text.startswith("<bash-input>"):
        return Said("shell", _tag(text, "bash-input"))
    return Said("prompt", text, images)


def _owners(texts: list[str]) -> list[str]:
    """The harness's text can share a record with the owner's, in a block of its own."""
    if not texts or is_automatic(texts[0]):  # what follows an envelope belongs to it
        return []
    return [t for t in texts if t and not t.startswith(_NOT_THE_OWNERS) and not is_automatic(t)]


def _tag(text: str, name: str) -> str:
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0].strip()
