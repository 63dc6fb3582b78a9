"""What each agent tells a hook, and the replies that it understands. The hook must start fast."""

import os
import re
from typing import Any, NamedTuple

_PATCHED = r"(?m)^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$"
_PATHS = ("file_path", "notebook_path", "filePath", "absolute_path")
_PATCHES = ("command", "patchText", "input", "patch")
_FOLDERS = ("workdir", "dir_path")
_OUTPUTS = ("stdout", "stderr", "output", "llmContent")
_EXITED = "\nExit Code: "  # Gemini CLI gives it only after a failure


class BadInputError(Exception):
    """Its message is ours alone, and so safe to keep."""


class Happening(NamedTuple):
    moment: str  # reset, start, prompt, before or after; empty for any other event
    event: str  # the agent's name for it
    session: str
    cwd: str
    context: str = ""  # a sub-agent's id
    call: str = ""
    prompt: str = ""
    command: str = ""
    folder: str = ""  # where the command runs, if it says
    read: tuple[str, ...] = ()
    edited: tuple[str, ...] = ()
    output: str = ""  # of a command
    has_failed: bool = False


class Answer(NamedTuple):
    context: str = ""  # for the model
    refusal: str = ""
    is_a_question: bool = False  # the owner decides on that refusal
    notice: str = ""  # for the owner


class Dialect(NamedTuple):
    shell: tuple[str, ...]
    edit: tuple[str, ...]
    read: tuple[str, ...]
    shell_variable: str  # set for whatever it runs
    prompt: str = "UserPromptSubmit"
    before: str = "PreToolUse"
    after: str = "PostToolUse"
    failure: str = ""
    compaction: str = ""  # if it is not a `SessionStart`
    injects_before: bool = True
    asks_unless: tuple[str, str] | None = None  # a variable, and its value when nobody can answer
    refuses_at_the_top: bool = False

    @property
    def can_ask(self) -> bool:
        """With nobody there, a question is one more refusal."""
        variable, unattended = self.asks_unless or ("", None)
        return bool(variable) and os.environ.get(variable) != unattended

    @property
    def events(self) -> dict[str, str]:
        """Those to install, each with what it should match."""
        every = (*self.shell, *self.read, *self.edit)
        before = every if self.injects_before else (*self.shell, *self.edit)
        after = self.shell if self.injects_before else every
        events = {"SessionStart": (), self.compaction: ("manual",), self.prompt: ()}
        events |= {self.before: before, self.after: after, self.failure: self.shell}
        return {event: "|".join(tools) for event, tools in events.items() if event}

    def happening(self, given: Any) -> Happening:
        event, session = _text(given, "hook_event_name"), _text(given, "session_id")
        if not (event and session):
            raise BadInputError("its input lacks `hook_event_name` or `session_id`")
        moments = {self.prompt: "prompt", self.before: "before", self.after: "after"}
        moments |= {self.failure: "after", "SessionStart": "start"}
        # Gemini CLI announces an automatic compaction before every turn, whether it follows or not.
        is_compacted = event == self.compaction and given.get("trigger") == "manual"
        is_reset = event == "SessionStart" and given.get("source") in ("compact", "clear")
        tool, arguments = _text(given, "tool_name"), given.get("tool_input")
        command = _text(arguments, "command") if tool in self.shell else ""
        paths = tuple(filter(None, [_text(arguments, *_PATHS)]))
        patch = _text(arguments, *_PATCHES) if tool in self.edit or "apply_patch" in command else ""
        result = given.get("tool_response") if command else None
        output = [result, given.get("error"), *(_text(result, name) for name in _OUTPUTS)]
        status = result.get("exit") if isinstance(result, dict) else None
        return Happening(
            moment="reset" if is_compacted or is_reset else moments.get(event, ""),
            event=event,
            session=session,
            cwd=_text(given, "cwd"),
            context=_text(given, "agent_id"),
            call=_text(given, "tool_use_id"),
            prompt=_text(given, "prompt"),
            command=command,
            folder=_text(arguments, *_FOLDERS),
            read=paths if tool in self.read else (),
            edited=(
                *(paths if tool in self.edit else ()),
                *(patch and re.findall(_PATCHED, patch)),
            ),
            output="\n".join(part for part in output if command and isinstance(part, str)),
            has_failed=event == self.failure
            or bool(status)
            or _EXITED in _text(result, "llmContent"),
        )

    def reply(self, event: str, answer: Answer) -> dict[str, object]:
        """There is no way to say `allow`."""
        reply: dict[str, object] = {"systemMessage": answer.notice} if answer.notice else {}
        specific = {"additionalContext": answer.context} if answer.context else {}
        if answer.refusal and self.refuses_at_the_top:
            reply |= {"decision": "deny", "reason": answer.refusal}
        elif answer.refusal:
            decision = "ask" if answer.is_a_question else "deny"
            specific |= {"permissionDecision": decision, "permissionDecisionReason": answer.refusal}
        if specific:
            reply["hookSpecificOutput"] = {"hookEventName": event, **specific}
        return reply


DIALECTS = {
    "claude": Dialect(
        shell=("Bash", "PowerShell"),
        edit=("Edit", "MultiEdit", "Write", "NotebookEdit"),
        read=("Read",),
        shell_variable="CLAUDECODE",
        failure="PostToolUseFailure",
        asks_unless=("CLAUDE_CODE_ENTRYPOINT", "sdk-cli"),
    ),
    "codex": Dialect(
        shell=("Bash",), edit=("apply_patch",), read=(), shell_variable="CODEX_THREAD_ID"
    ),
    "gemini": Dialect(
        shell=("run_shell_command",),
        edit=("write_file", "replace"),
        read=("read_file",),
        shell_variable="GEMINI_CLI",
        prompt="BeforeAgent",
        before="BeforeTool",
        after="AfterTool",
        compaction="PreCompress",
        injects_before=False,
        refuses_at_the_top=True,
    ),
    "opencode": Dialect(
        shell=("bash",),
        edit=("edit", "write", "multiedit", "apply_patch", "patch"),
        read=("read",),
        shell_variable="OPENCODE",
        injects_before=False,
    ),
}


def _text(fields: Any, *names: str) -> str:
    values = (fields.get(name) for name in names) if isinstance(fields, dict) else ()
    return next((value for value in values if value and isinstance(value, str)), "")
