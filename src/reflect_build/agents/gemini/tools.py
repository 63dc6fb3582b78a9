"""Gemini CLI's tool calls. A command that fails has the status `success`."""

from reflect_build.agents.gemini.schema import ToolCall
from reflect_build.agents.jsonl import images_in, strings_in
from reflect_build.agents.threads import Toolset
from reflect_build.records.session import Action, Outcome
from reflect_build.text.patterns.lazy import regex

_TOOLS: dict[Action, tuple[str, ...]] = {
    "shell": ("run_shell_command",),
    "read": ("read_file", "read_many_files", "web_fetch"),
    "edit": ("replace", "write_file"),
    "search": ("glob", "grep_search", "search_file_content", "list_directory", "google_web_search"),
    "delegate": ("delegate_to_agent", "invoke_agent"),
    "ask": ("ask_user", "exit_plan_mode"),
}
_TARGETS = ("command", "file_path", "absolute_path", "pattern", "dir_path", "query", "agent_name")
TOOLSET = Toolset(_TOOLS, _TARGETS)

_HEADING = regex(r"(?s)(?:Command: .*?\nDirectory: [^\n]*\n)?(?:Output|Stdout): ")
_FOOTNOTE = regex(r"(Exit Code|Signal|Background PIDs|Process Group PGID): (.*)|Error: \(none\)")
_DENIED = regex(r"Tool execution blocked|Agent execution stopped by hook|denied by policy")
_MALFORMED = regex(r'^Tool "[^"]+" not found|params(?:/\S+)? must |Invalid parameters')


def output_of(call: ToolCall) -> str:
    parts = call.result if isinstance(call.result, list) else [call.result]
    responses = (part.get("functionResponse") if isinstance(part, dict) else None for part in parts)
    return "\n".join(
        text for r in responses if isinstance(r, dict) for text in strings_in(r.get("response"))
    )


def images_of(call: ToolCall) -> int:
    """They stand beside the response or, for newer models, inside it."""
    parts = call.result if isinstance(call.result, list) else [call.result]
    responses = (part.get("functionResponse") for part in parts if isinstance(part, dict))
    inside = (images_in(each.get("parts")) for each in responses if isinstance(each, dict))
    return images_in(parts) + sum(inside)


def judge(call: ToolCall, text: str) -> tuple[Outcome | None, str]:
    """The outcome, if there is one yet, and the output without what the harness added."""
    if text.startswith("<untrusted_context>"):
        text = text.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()
    status = ""
    if TOOLSET.action_of(call.name) == "shell" and (heading := _HEADING.match(text)):
        lines = text[heading.end() :].split("\n")
        while len(lines) > 1 and (note := _FOOTNOTE.fullmatch(lines[-1])):
            status = status or (note[2] if note[1] == "Exit Code" else "")
            lines.pop()
        text = "" if lines == ["(empty)"] else "\n".join(lines)
    if call.status == "cancelled":
        return "rejected", text
    if call.status == "error" and _DENIED.search(text, 0, 200):
        return "denied", text
    if status not in ("", "0", "(none)"):
        return "failed", text or f"Exit code {status}"
    if call.status == "error":
        is_remote = TOOLSET.action_of(call.name) in ("other", "delegate") or "web_" in call.name
        return "failed" if is_remote and not _MALFORMED.search(text, 0, 200) else "misuse", text
    return "ok" if call.status == "success" else None, text
