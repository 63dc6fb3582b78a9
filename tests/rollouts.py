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
        self.total, self.first, self.suffix = 0, 0, ""
        self.add(
            "session_meta", after=0, **{"id": self.id, "cwd": str(cwd), "source": "cli"} | header
        )

    def add(self, record_type, after=2, **payload):
        self.now += timedelta(seconds=after)
        place = {"timestamp": self.now.isoformat(), "ordinal": self.first + len(self.records)}
        self.records.append(place | {"type": record_type, "payload": payload})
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

    def script(self, source, *items, printed=(), error=None):
        """A call in code mode, with the interface's record of each step that ran."""
        key = f"call_{len(self.records)}"
        self.add("response_item", type="custom_tool_call", name="exec", input=source, call_id=key)
        for n, item in enumerate(items):
            self.add("event_msg", type="item_completed", item={"id": f"exec-{key}-{n}"} | item)
        heading = f"Script {'failed' if error else 'completed'}\nWall time 0.1 seconds\nOutput:\n"
        parts = [heading, *printed, *([f"Script error:\n{error}"] if error else ())]
        output = [{"type": "input_text", "text": part} for part in parts]
        self.add("response_item", type="custom_tool_call_output", call_id=key, output=output)

    def going_back(self, kept):
        """The file that Codex starts on keeping only that many records, counted over all files."""
        start = self.now + timedelta(minutes=1)
        base = {"end_ordinal_exclusive": kept}
        cwd = self.records[0]["payload"]["cwd"]
        sequel = Rollout(cwd, start, id=self.id, history_base=base)
        sequel.id, sequel.suffix = self.id, f"_{time_ordered_id(start)}"
        sequel.first = sequel.records[0]["ordinal"] = kept
        return sequel

    def install(self, home):
        name = f"rollout-2026-09-12T10-00-00-{self.id}{self.suffix}.jsonl"
        path = home / ".codex/sessions/2026/09/12" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record) + "\n" for record in self.records))
        return path
