"""Codex tool calls. No result has an error flag: the outcome is in its text."""

import contextlib
import json
import re
import shlex

from reflect_build.agents.codex.schema import Payload
from reflect_build.agents.jsonl import text_of_parts
from reflect_build.agents.threads import Toolset
from reflect_build.records.session import Action, Outcome

_TOOLS: dict[Action, tuple[str, ...]] = {
    "shell": ("shell", "shell_command", "exec_command", "local_shell_call", "container.exec"),
    "read": ("view_image", "read_file"),
    "edit": ("apply_patch",),
    "search": ("web_search_call",),
    "delegate": ("spawn_agent", "wait_agent", "send_input"),
    "ask": ("request_user_input",),
}
_TARGETS = ("cmd", "command", "file", "path", "query", "url", "title", "message")
TOOLSET = Toolset(_TOOLS, _TARGETS)

_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)
_EXIT_STATUS = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)", re.MULTILINE)
_HEADER = re.compile(r"(?s)(?:Command|Chunk ID|Exit code|Wall time|Script \w+).*?^Output:\n?", re.M)
_OPENINGS: tuple[tuple[Outcome, re.Pattern[str]], ...] = (
    ("rejected", re.compile(r".{0,400}rejected by user")),
    ("interrupted", re.compile(r"(?:Wall time.*\n)?aborted(?: by user|$)")),
    ("denied", re.compile(r"\w+ failed.{0,2000}Sandbox\(Denied|failed in sandbox")),
    ("misuse", re.compile(r"apply_patch verification failed|write_stdin failed|failed to parse")),
    ("failed", re.compile(r"Script failed|[\w ]{1,30} failed(?::| for )")),
)


def arguments_of(payload: Payload) -> dict[str, object]:
    given = payload.arguments or payload.action or payload.input
    if isinstance(payload.arguments, str):
        with contextlib.suppress(ValueError, RecursionError):
            given = json.loads(payload.arguments)
    arguments: dict[str, object] = dict(given) if isinstance(given, dict) else {"input": given}
    if isinstance(words := arguments.get("command"), list):
        wrapped = len(words) == 3 and words[1] in ("-lc", "-c")
        arguments["command"] = words[2] if wrapped else shlex.join(map(str, words))
    if patched := _PATCHED_FILE.search(str(arguments.get("input"))):
        arguments["file"] = patched[1]
    return arguments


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
