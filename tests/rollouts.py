"""Builds invented Codex CLI rollouts."""

import json
from datetime import UTC, datetime, timedelta

START = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=5)


def time_ordered_id(moment):
    digits = f"{int(moment.timestamp() * 1000):012x}"
    return f"{digits[:8]}-{digits[8:]}-7000-8000-000000000000"


class Rollout:
    def __init__(self, cwd, start=START, turn_ids=True, **header):
        self.now, self.turn_ids = start, turn_ids
        self.id = time_ordered_id(start)
        self.records = []
        self.total = 0
        self.add(
            "session_meta", after=0, **{"id": self.id, "cwd": str(cwd), "source": "cli"} | header
        )

    def add(self, record_type, after=2, **payload):
        self.now += timedelta(seconds=after)
        self.records.append(
            {"timestamp": self.now.isoformat(), "type": record_type, "payload": payload}
        )
        return len(self.records)

    def replay(self, parent):
        """As a fork does: everything again, restamped with the fork's time."""
        self.records += (record | {"timestamp": self.now.isoformat()} for record in parent.records)
        self.total = parent.total

    def message(self, role, text):
        return self.add("response_item", type="message", role=role, content=[{"text": text}])

    def user(self, text, model="gpt-5.4"):
        turn_id = time_ordered_id(self.now + timedelta(seconds=1)) if self.turn_ids else None
        self.add("turn_context", model=model, turn_id=turn_id)
        self.message("user", text)
        return self.add("event_msg", type="user_message", message=text)

    def usage(self, tokens, cached=0, output=0, **more):
        self.total += tokens + output
        last = {
            "input_tokens": tokens,
            "cached_input_tokens": cached,
            "output_tokens": output,
        } | more
        info = {"total_token_usage": {"total_tokens": self.total}, "last_token_usage": last}
        return self.add("event_msg", type="token_count", info=info)

    def call(self, command, output):
        key, arguments = f"call_{len(self.records)}", json.dumps({"cmd": command})
        self.add(
            "response_item",
            type="function_call",
            name="exec_command",
            arguments=arguments,
            call_id=key,
        )
        return self.add("response_item", type="function_call_output", call_id=key, output=output)

    def install(self, home):
        path = home / f".codex/sessions/2026/09/12/rollout-2026-09-12T10-00-00-{self.id}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record) + "\n" for record in self.records))
        return path
