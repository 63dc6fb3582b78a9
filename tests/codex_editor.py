"""Run inside the rig: drives Codex as an editor does, to send prompts or else to trust hooks."""

import json
import subprocess
import sys
from pathlib import Path


class Editor:
    def __init__(self, codex):
        self._codex, self._thread, self._turn = codex, None, None
        self._ask("initialize", clientInfo={"name": "editor", "version": "1"})

    def _until(self, key, value):
        return next(each for each in map(json.loads, self._codex.stdout) if each.get(key) == value)

    def _ask(self, method, **params):
        request = {"id": method, "method": method, "params": params}
        print(json.dumps(request), file=self._codex.stdin, flush=True)
        answer = self._until("id", method)
        assert "result" in answer, answer
        return answer["result"]

    def enter(self, text):
        self._thread = (
            self._thread or self._ask("thread/start", cwd=str(Path.cwd()))["thread"]["id"]
        )
        thread = {"threadId": self._thread}
        match text.split(maxsplit=1):
            case ["/back"]:
                self._ask("thread/revert", beforeTurnId=self._turn, **thread)
            case ["/rename", name]:
                self._ask("thread/name/set", name=name, **thread)
            case ["/fork"]:
                self._thread = self._ask("thread/fork", **thread)["thread"]["id"]
            case ["/compact"]:
                self._ask("thread/compact/start", **thread)
                self._until("method", "turn/completed")
            case _:
                started = self._ask("turn/start", input=[{"type": "text", "text": text}], **thread)
                self._turn = started["turn"]["id"]
                self._until("method", "turn/completed")

    def import_sessions(self):
        found = self._ask("externalAgentConfig/detect", includeHome=True)["items"]
        self._ask("externalAgentConfig/import", migrationItems=found)
        self._until("method", "externalAgentConfig/import/completed")

    def trust_hooks(self):
        (listed,) = self._ask("hooks/list", cwds=[str(Path.cwd())])["data"]
        assert listed["hooks"], listed
        assert not listed["warnings"], listed
        state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in listed["hooks"]}
        self._ask("config/value/write", keyPath="hooks.state", value=state, mergeStrategy="upsert")


def main(*entered):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["codex", "app-server"], **pipes) as codex:
        editor = Editor(codex)
        if entered == ("/import",):
            editor.import_sessions()
        elif entered:
            for text in entered:
                editor.enter(text)
        else:
            editor.trust_hooks()


if __name__ == "__main__":
    main(*sys.argv[1:])
