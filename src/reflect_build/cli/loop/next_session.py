"""The demo's last act: an invented agent meets the real hook, and `rules` reads its transcript."""

import json
from datetime import timedelta
from pathlib import Path
from typing import Any

from reflect_build.cli.output import Output
from reflect_build.delivery.hook.entry import reply_to
from reflect_build.delivery.placing.rule_files import keep_from_git
from reflect_build.outcomes.gathering import gather_rules
from reflect_build.records import clock
from reflect_build.sessions.library import Library
from reflect_build.settings.resolve import Settings
from reflect_build.wiki.vault import Wiki

_ID = "5e551011-0000-4000-8000-000000000000"
_PROMPT = "Store the timestamps of the gauge readings, and chart them in local time."
_HABIT, _INSTEAD = "npm install chart.js", "pnpm add chart.js"


def play_next_session(settings: Settings, output: Output) -> None:
    agent = _Agent(settings.root)
    output.say("\nThe next session, with the real hook (connected only for this demo)", bold=True)
    output.paragraph(_PROMPT, "  you:   ")
    for line in agent.is_asked(_PROMPT).splitlines()[1:]:
        output.paragraph(line, "  hook:  ", bold=True)
    for command in (_HABIT, _INSTEAD):
        output.paragraph(command, "  agent: ")
        if not (refusal := agent.runs(command)):
            break
        output.paragraph(f"refused. {refusal.splitlines()[0]}", "  hook:  ", bold=True)
    transcript = settings.root / "transcripts" / f"{_ID}.jsonl"
    keep_from_git(settings.root, transcript)
    transcript.write_text("".join(f"{json.dumps(each)}\n" for each in agent.records), "utf-8")


def show_counts(settings: Settings, library: Library, output: Output) -> None:
    review = gather_rules(settings, library, Wiki.of(settings), [])
    fired = [rule for rule in review.rules if rule.deliveries or rule.refusals]
    output.document["next_session"] = [
        {"words": r.words, "way": r.way, "recalled": len(r.deliveries), "refused": len(r.refusals)}
        for r in fired
    ]
    if not fired:
        output.say("No lesson reached it, as none that applies was delivered.\n")
        return
    output.say("`reflect-build rules` counts them from its transcript", bold=True)
    for rule in fired:
        output.paragraph(f"{rule.words} → {rule.verdict}: {rule.why}.", "  ")
    output.say()


class _Agent:
    """It calls the hook as Claude Code does, and keeps the same transcript."""

    def __init__(self, root: Path) -> None:
        self._root, self._start = str(root), clock.now().replace(microsecond=0)
        self.records: list[dict[str, object]] = []

    def is_asked(self, prompt: str) -> str:
        """What the hook added."""
        self._record("user", message={"role": "user", "content": prompt})
        if told := self._hook("UserPromptSubmit", prompt=prompt).get("additionalContext", ""):
            event = {"hookName": "UserPromptSubmit", "hookEvent": "UserPromptSubmit"}
            attachment = {"type": "hook_additional_context", "content": [told]} | event
            self._record("attachment", attachment=attachment)
        return told

    def runs(self, command: str) -> str:
        """Why it may not, if it may not. Nothing is really run."""
        key, given = f"toolu_{len(self.records)}", {"command": command}
        call = {"type": "tool_use", "id": key, "name": "Bash", "input": given}
        usage = {"input_tokens": 4, "cache_read_input_tokens": 21_000, "output_tokens": 90}
        about = {"id": f"msg_{key}", "model": "claude-opus-4-6", "usage": usage}
        self._record("assistant", message={"role": "assistant", "content": [call]} | about)
        reply = self._hook("PreToolUse", tool_name="Bash", tool_input=given, tool_use_id=key)
        refusal = reply.get("permissionDecisionReason", "")
        printed = f"PreToolUse:Bash hook error: {refusal}" if refusal else "+ chart.js 4.4.1"
        result = {"type": "tool_result", "tool_use_id": key, "content": printed}
        blocks = [result | {"is_error": bool(refusal)}]
        self._record("user", message={"role": "user", "content": blocks})
        return refusal

    def _hook(self, event: str, **fields: object) -> dict[str, str]:
        given = {"hook_event_name": event, "session_id": _ID, "cwd": self._root} | fields
        reply: dict[str, Any] = reply_to(["claude"], given)
        return dict(reply.get("hookSpecificOutput", {}))

    def _record(self, kind: str, **fields: object) -> None:
        n = len(self.records) + 1
        place = {"uuid": f"next-{n}", "parentUuid": f"next-{n - 1}" if n > 1 else None}
        at = (self._start + timedelta(seconds=n)).isoformat()
        about = {"type": kind, "sessionId": _ID, "cwd": self._root, "timestamp": at}
        self.records.append({**about, **place, "version": "2.1.100", **fields})
