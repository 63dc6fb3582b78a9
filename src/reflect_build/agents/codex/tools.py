"""Codex tool calls. No result has an error flag: the outcome is in its text."""

import contextlib
import json
import re
import shlex
from itertools import chain, pairwise

from reflect_build.agents.codex.schema import Item, Payload
from reflect_build.agents.jsonl import strings_in, text_of_parts
from reflect_build.agents.threads import Toolset
from reflect_build.records.session import Action, Outcome
from reflect_build.text.edits import PATCHED_FILE
from reflect_build.text.patterns.lazy import regex

SCRIPT, COMMAND, PATCH = "exec", "exec_command", "apply_patch"
ITEMS = ("CommandExecution", "FileChange", "McpToolCall", "exec_command_end", "patch_apply_end")
BLOCKED = r"(?:Command|Tool call) blocked by \w+ hook"
_TOOLS: dict[Action, tuple[str, ...]] = {
    "shell": ("shell", "shell_command", "exec_command", "local_shell_call", "container.exec"),
    "read": ("view_image", "read_file"),
    "edit": ("apply_patch",),
    "search": ("web_search_call",),
    "delegate": ("spawn_agent", "wait_agent", "send_input", "send_message", "followup_task"),
    "ask": ("request_user_input",),
}
_TARGETS = ("cmd", "command", "file", "path", "query", "url", "title", "message")
TOOLSET = Toolset(_TOOLS, _TARGETS)

_MOVED = regex(r".*\n\*\*\* Move to: (.+)")
_EXIT_STATUS = regex(r"^(?:Process exited with code|Exit code:) (-?\d+)", re.MULTILINE)
_HEADER = regex(r"(?s)(?:Command|Chunk ID|Exit code|Wall time|Script \w+).*?^Output:\n?", re.M)
# The reviewing model's words stand alone, or inside the error of the call that it stopped.
_REVIEWED = r"(?s)(?:(?:Script failed|[\w ]{1,30} failed(?::| for )).{0,2000}?|The )?"
_RISKY = "This action was rejected due to unacceptable risk"
_UNVETTED = r"(?i:automatic (?:permission )?approval review) (?:failed|timed out|did not finish)"
_OPENINGS: tuple[tuple[Outcome, re.Pattern[str]], ...] = (
    ("denied", re.compile(BLOCKED)),
    ("cancelled", re.compile(rf"{_REVIEWED}(?:{_RISKY}\W+Reason: )?{_UNVETTED}")),
    ("denied", re.compile(_REVIEWED + _RISKY)),
    ("rejected", re.compile(r".{0,400}rejected by user")),
    ("interrupted", re.compile(r"(?:Wall time.*\n)?aborted(?: by user|$)")),
    ("denied", re.compile(r"\w+ failed.{0,2000}Sandbox\(?Denied|failed in sandbox")),
    ("misuse", re.compile(r"apply_patch verification failed|write_stdin failed|failed to parse")),
    ("misuse", re.compile(r"unsupported (?:custom tool )?call: ")),
    ("failed", re.compile(r"Script failed|[\w ]{1,30} failed(?::| for )")),
)


def arguments_of(payload: Payload) -> dict[str, object]:
    given = payload.arguments or payload.action or payload.input
    if isinstance(payload.arguments, str):
        with contextlib.suppress(ValueError, RecursionError):
            given = json.loads(payload.arguments)
    arguments: dict[str, object] = dict(given) if isinstance(given, dict) else {"input": given}
    if isinstance(words := arguments.get("command"), list):
        arguments["command"] = command_of(words)
    if payload.name != SCRIPT and (patched := PATCHED_FILE.search(str(arguments.get("input")))):
        arguments["file"] = patched[1]
    return arguments


def command_of(words: object) -> str:
    match words:
        case [_, "-lc" | "-c", command] | [_, *_, "-Command", command]:
            return str(command)
    return shlex.join(map(str, words)) if isinstance(words, list) else str(words)


def patched_files(patch: str) -> dict[str, str]:
    """Each file's own part of the patch. One that is moved counts under both its names."""
    files = {}
    parts = PATCHED_FILE.finditer(patch)
    for part, following in pairwise(chain(parts, [None])):
        if part:
            own = patch[part.start() : following.start() if following else None]
            files[part[1].strip()] = f"*** Begin Patch\n{own}"
            if moved := _MOVED.match(own):
                files[moved[1].strip()] = f"*** Begin Patch\n{moved[0]}"
    return files


def patch_of(changes: dict[str, object]) -> str:
    lines = []
    for file, change in sorted(changes.items()):
        change = change if isinstance(change, dict) else {}
        kind = change.get("type")
        verb, sign = ("Add", "+") if kind == "add" else ("Delete", "-")
        lines.append(f"*** {verb if kind in ('add', 'delete') else 'Update'} File: {file}")
        lines += [f"*** Move to: {change['move_path']}"] if change.get("move_path") else []
        lines += text_of_parts(change.get("unified_diff")).splitlines()
        lines += (f"{sign}{line}" for line in text_of_parts(change.get("content")).splitlines())
    return "\n".join(lines)


def judge_item(item: Item) -> tuple[Outcome, str]:
    answer = item.result.get("content") if isinstance(item.result, dict) else None
    parts = (item.stdout, item.stderr, text_of_parts(answer), *strings_in(item.error))
    text = text_of_parts(item.aggregated_output or list(filter(None, parts)))
    if item.status == "declined":
        return "rejected", text
    if item.exit_code:
        return "failed", text or f"Exit code {item.exit_code}"
    return "failed" if item.status == "failed" else "ok", text


def judge_output(output: object) -> tuple[Outcome, str]:
    """The outcome, and the output without the harness's heading."""
    text, status = _unwrapped(output)
    header = _HEADER.match(text)
    if header and (stated := _EXIT_STATUS.findall(header[0])):
        status = int(stated[-1])
    body = text[header.end() :] if header else text
    if status is not None:
        return ("failed", body or f"Exit code {status}") if status else ("ok", body)
    return next((outcome for outcome, opening in _OPENINGS if opening.match(text)), "ok"), body


def answers_in(output: object) -> str:
    """What the owner chose or typed in reply to `request_user_input`."""
    with contextlib.suppress(ValueError, RecursionError, AttributeError, KeyError, TypeError):
        answers = json.loads(text_of_parts(output))["answers"].values()
        return "\n".join(text_of_parts(answer["answers"]) for answer in answers).strip()
    return ""


def _unwrapped(output: object) -> tuple[str, int | None]:
    text = text_of_parts(output.get("content") if isinstance(output, dict) else output)
    if text.startswith("{") and '"exit_code"' in text:
        with contextlib.suppress(ValueError, RecursionError, KeyError, TypeError):
            wrapper = json.loads(text)
            return text_of_parts(wrapper["output"]), int(wrapper["metadata"]["exit_code"])
    return text, None
