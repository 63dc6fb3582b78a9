"""Programs that stand in for the agents, and print what the real ones print.

    claude = StandIn(tmp_path, "claude", '{"candidates": []}')       # always this answer
    claude = StandIn(tmp_path, "claude", {"linter": found, "": none}) # by a word in the prompt
    claude = StandIn(tmp_path, "claude", first, Fail("rate limit"))   # in turn; the last repeats
    claude.calls[0].prompt

This file is also the program, so it loads only the standard library.
"""

import json
import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

INPUT, CACHED, OUTPUT = 1000, 200, 50  # tokens in every answer; INPUT excludes CACHED


def Fail(how):
    """ "logged out", "rate limit", "too long", "crash", "garbled" or "hang"."""
    return ["fail", how]


class StandIn:
    def __init__(self, tmp_path, name, *answers, lacks=(), delay_s=0):
        """`lacks` names the flags and settings that this version does not know."""
        self.program = tmp_path / "bin" / name
        self._folder = tmp_path / f"{name}-calls"
        for folder in (self.program.parent, self._folder):
            folder.mkdir(exist_ok=True)
        script = {"answers": answers or ['{"candidates": []}'], "lacks": lacks, "delay_s": delay_s}
        (self._folder / "script").write_text(json.dumps(script))
        words = f'"{sys.executable}" -IS "{__file__}" {name} "{self._folder}"'
        self.program.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
        self.program.chmod(0o755)

    @property
    def calls(self):
        """The questions, each with `prompt`, `stdin`, `words`, `folder`, `environment`, `pid`."""
        files = sorted(self._folder.glob("*.json"))
        return [SimpleNamespace(**json.loads(file.read_text())) for file in files]

    @property
    def was_run(self):
        """Even if only to check its version."""
        return (self._folder / "ran").exists()


def _claude(text, failure):
    usage = {"input_tokens": INPUT, "cache_read_input_tokens": CACHED, "output_tokens": OUTPUT}
    result = {"type": "result", "subtype": "success", "is_error": bool(failure), "usage": usage}
    failures = {
        None: {"result": text},
        "logged out": {"result": "Not logged in", "api_error": "no_credential"},
        "rate limit": {"result": "API Error: Request rejected (429)", "api_error_status": 429},
        "too long": {"result": "Prompt is too long", "terminal_reason": "prompt_too_long"},
    }
    print(json.dumps(result | failures[failure]))
    return 1 if failure else 0


def _record(folder, call):
    """Its number, which calls made at once do not share."""
    (draft := folder / f"{os.getpid()}.draft").write_text(json.dumps(call))
    for number in range(10_000):
        try:
            os.link(draft, folder / f"{number:04}.json")
        except FileExistsError:
            continue
        return number
    raise AssertionError("too many calls")


def _main(name, folder, *words):
    folder = Path(folder)
    (folder / "ran").touch()
    script = json.loads((folder / "script").read_text())
    stdin = sys.stdin.read()
    files = {p.name: p.read_text() for p in Path.cwd().parent.rglob("*") if p.is_file()}
    prompt = f"{files.get('instructions.md', '')}\n\n{stdin}"
    call = {"prompt": prompt, "stdin": stdin, "words": words, "files": files, "pid": os.getpid()}
    number = _record(folder, call | {"folder": str(Path.cwd()), "environment": dict(os.environ)})
    answer = script["answers"][min(number, len(script["answers"]) - 1)]
    if isinstance(answer, dict):
        answer = next(each for word, each in answer.items() if word in prompt)
    failure = answer[1] if isinstance(answer, list) else None
    time.sleep(600 if failure == "hang" else script["delay_s"])
    if failure == "crash":
        return "Segmentation fault"
    if failure == "garbled":
        return print("Welcome!")
    return globals()[f"_{name}"](answer, failure)


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
