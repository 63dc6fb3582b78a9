"""Run inside the rig: drives Codex as an editor does, to send a prompt or else to trust hooks."""

import json
import subprocess
import sys
from pathlib import Path


def main(prompt=None):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["codex", "app-server"], **pipes) as codex:

        def until(key, value):
            return next(each for each in map(json.loads, codex.stdout) if each.get(key) == value)

        def ask(method, **params):
            request = {"id": method, "method": method, "params": params}
            print(json.dumps(request), file=codex.stdin, flush=True)
            return until("id", method)["result"]

        ask("initialize", clientInfo={"name": "editor", "version": "1"})
        if prompt:
            thread = ask("thread/start", cwd=str(Path.cwd()))["thread"]["id"]
            ask("turn/start", threadId=thread, input=[{"type": "text", "text": prompt}])
            until("method", "turn/completed")
            return
        (listed,) = ask("hooks/list", cwds=[str(Path.cwd())])["data"]
        assert listed["hooks"], listed
        assert not listed["warnings"], listed
        state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in listed["hooks"]}
        ask("config/value/write", keyPath="hooks.state", value=state, mergeStrategy="upsert")


if __name__ == "__main__":
    main(*sys.argv[1:])
