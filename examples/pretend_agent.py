"""The tutorial's agent: asked to run the tests, it leaves a transcript as Claude Code would.

It runs nothing. Unless CLAUDE.md tells it better, it first tries a `pytest` that is not there.
"""

import json
import os
import re
import sys
import time
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

Message = dict[str, object]
HABIT, WHAT_WORKS = "pytest", "uv run pytest"


def run(command: str, output: str, *, fails: bool = False) -> Iterator[Message]:
    print(f"{command} -> {output.splitlines()[-1]}")
    key = f"toolu_{uuid.uuid4().hex}"
    call = {"type": "tool_use", "id": key, "name": "Bash", "input": {"command": command}}
    usage = {"input_tokens": 4, "cache_read_input_tokens": 21_000, "output_tokens": 90}
    about = {"id": f"msg_{key}", "model": "claude-sonnet-4-5", "usage": usage}
    yield {"role": "assistant", "content": [call], **about}
    result = {"type": "tool_result", "tool_use_id": key, "content": output, "is_error": fails}
    yield {"role": "user", "content": [result]}


def conversation() -> Iterator[Message]:
    yield {"role": "user", "content": "Run the tests."}
    rules = Path("CLAUDE.md")
    if not (rules.exists() and WHAT_WORKS in rules.read_text("utf-8")):
        yield from run(HABIT, f"Exit code 127\nbash: {HABIT}: command not found", fails=True)
        time.sleep(1)  # a lesson is dated to the second, and must be later than this session
    yield from run(WHAT_WORKS, "12 passed")


def main() -> None:
    if not (home := os.environ.get("CLAUDE_CONFIG_DIR")):
        sys.exit("Point CLAUDE_CONFIG_DIR at a scratch folder first: see docs/tutorial.md.")
    session, cwd, parent = str(uuid.uuid4()), str(Path.cwd()), None
    folder = Path(home, "projects", re.sub("[^A-Za-z0-9]", "-", cwd))
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{session}.jsonl").open("w", encoding="utf-8") as transcript:
        for message in conversation():
            key, now = str(uuid.uuid4()), datetime.now(UTC).isoformat()
            record = {"type": message["role"], "uuid": key, "parentUuid": parent, "timestamp": now}
            about = {"sessionId": session, "cwd": cwd, "version": "2.1.100", "message": message}
            print(json.dumps(record | about), file=transcript)
            parent = key


if __name__ == "__main__":
    main()
