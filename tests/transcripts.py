"""Builds invented Claude Code transcripts, one record at a time."""

import json
import re
import uuid
from datetime import UTC, datetime, timedelta

REJECTED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected."
    " To tell you how to proceed, the user said:\n"
)


class Transcript:
    """Each method appends records and returns the line that a finding would cite."""

    def __init__(self, cwd="/work/shop", name="one", start=None, model="claude-sonnet-4-5"):
        self.id = str(uuid.uuid5(uuid.NAMESPACE_OID, name))
        self.cwd = str(cwd)
        self.now = start or datetime.now(UTC).replace(microsecond=0) - timedelta(hours=6)
        self.model = model
        self.records = []
        self.cached = 0
        self.defaults = {}

    @property
    def last_uuid(self):
        return next((r["uuid"] for r in reversed(self.records) if "uuid" in r), None)

    def wait(self, seconds):
        self.now += timedelta(seconds=seconds)

    def raw(self, record):
        self.records.append(record)
        return len(self.records)

    def add(self, kind, after=2, **fields):
        self.wait(after)
        envelope = {
            "type": kind,
            "uuid": str(uuid.uuid5(uuid.UUID(self.id), f"{self.defaults}{len(self.records)}")),
            "parentUuid": self.last_uuid,
            "sessionId": self.id,
            "timestamp": self.now.isoformat().replace("+00:00", "Z"),
            "cwd": self.cwd,
            "version": "2.1.100",
            "isSidechain": False,
        }
        return self.raw(envelope | self.defaults | fields)

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def respond(self, *blocks, usage=None, message_id=None, stop="end_turn", **fields):
        """With no `usage`, a warm request: it reads all that was cached, and adds a little."""
        if usage is None:
            written = 900 if self.cached else 21_000
            usage = tokens(4, written, self.cached, 180)
        self.cached = usage["cache_creation_input_tokens"] + usage["cache_read_input_tokens"]
        message = {
            "id": message_id
            or f"msg_{self.id[:8]}{self.defaults.get('agentId', '')}_{len(self.records)}",
            "model": self.model,
            "role": "assistant",
            "content": list(blocks),
            "stop_reason": stop,
            "usage": usage,
        }
        return self.add("assistant", message=message, **fields)

    def say(self, text, **options):
        return self.respond({"type": "text", "text": text}, **options)

    def call(self, tool, arguments, output="", *, error=False, takes=2, usage=None, **fields):
        """Returns the result's line. The call is on the line before."""
        key = f"toolu_{self.id[:8]}{self.defaults.get('agentId', '')}_{len(self.records)}"
        block = {"type": "tool_use", "id": key, "name": tool, "input": arguments}
        self.respond(block, stop="tool_use", usage=usage)
        result = {"type": "tool_result", "tool_use_id": key, "content": output, "is_error": error}
        return self.user([result], after=takes, **fields)

    def bash(self, command, output="", **options):
        return self.call("Bash", {"command": command}, output, **options)

    def fail(self, command, output, **options):
        return self.bash(command, f"Exit code 1\n{output}", error=True, **options)

    def reject(self, command, reason):
        return self.bash(command, REJECTED + reason, error=True)

    def edit(self, path, old="before", new="after", **options):
        arguments = {"file_path": f"{self.cwd}/{path}", "old_string": old, "new_string": new}
        return self.call("Edit", arguments, **{"output": "The file has been updated."} | options)

    def queue(self, operation, content=None, **fields):
        self.wait(1)
        record = {"type": "queue-operation", "operation": operation, "sessionId": self.id}
        record |= {"timestamp": self.now.isoformat()} | fields
        return self.raw(record | ({"content": content} if content else {}))

    def subagent(self, agent_id):
        agent = Transcript(self.cwd, start=self.now, model=self.model)
        agent.id, agent.defaults = self.id, {"isSidechain": True, "agentId": agent_id}
        return agent

    def text(self):
        return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in self.records)

    def write(self, folder, name=None):
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / (name or f"{self.id}.jsonl")
        path.write_text(self.text(), encoding="utf-8", newline="\n")
        return path

    def install(self, claude_home):
        """Write it where Claude Code would."""
        return self.write(claude_home / "projects" / re.sub("[^A-Za-z0-9]", "-", self.cwd))


def tokens(plain=0, write=0, read=0, output=0, **more):
    return {
        "input_tokens": plain,
        "cache_creation_input_tokens": write,
        "cache_read_input_tokens": read,
        "output_tokens": output,
    } | more
