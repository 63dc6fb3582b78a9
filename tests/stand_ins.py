"""Programs that stand in for the agents, and print what the real ones print.

    claude = StandIn(tmp_path, "claude", '{"candidates": []}')       # always this answer
    claude = StandIn(tmp_path, "claude", {"linter": found, "": none}) # by a word in the prompt
    claude = StandIn(tmp_path, "claude", first, Fail("rate limit"))   # in turn; the last repeats
    claude.calls[0].prompt

Gemini CLI also needs GEMINI_API_KEY, and OpenCode a model in its settings: see `set_up`.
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
    """One of "logged out", "rate limit", "too long", "crash", "garbled" or "hang"."""
    return ["fail", how]


def set_up(home, monkeypatch):
    """The least that lets all four be used."""
    monkeypatch.setenv("GEMINI_API_KEY", "made-up-key")
    (home / "config/opencode").mkdir(parents=True, exist_ok=True)
    (home / "config/opencode/opencode.json").write_text('{"model": "anthropic/one"}')


class StandIn:
    def __init__(self, tmp_path, name, *answers, lacks=(), delay_s=0):
        """`lacks` names the flags and settings that this version does not know."""
        from tests.conftest import needs_posix

        needs_posix("a stand-in agent, being a shell script,")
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


def _codex(text, failure):
    messages = {
        "logged out": "unexpected status 401 Unauthorized: Missing bearer authentication",
        "rate limit": "You've hit your usage limit. Try again later.",
        "too long": "Codex ran out of room in the model's context window.",
    }
    usage = {"input_tokens": INPUT + CACHED, "cached_input_tokens": CACHED, "output_tokens": OUTPUT}
    _lines({"type": "thread.started", "thread_id": "1"}, {"type": "turn.started"})
    if failure:
        _lines({"type": "turn.failed", "error": {"message": messages[failure]}})
        return 1
    item = {"id": "item_0", "type": "agent_message", "text": text}
    return _lines(
        {"type": "item.completed", "item": item}, {"type": "turn.completed", "usage": usage}
    )


def _gemini(text, failure):
    errors = {
        "logged out": (41, "You must specify the GEMINI_API_KEY environment variable."),
        "rate limit": (429, "You exceeded your current quota."),
        "too long": (
            400,
            "The input token count (9) exceeds the maximum number of tokens allowed.",
        ),
    }
    if failure:
        code, message = errors[failure]
        error = {"error": {"type": "Error", "message": message, "code": code}}
        print(f"A warning.\n{json.dumps(error, indent=2)}", file=sys.stderr)
        return code % 256
    tokens = {"input": INPUT, "prompt": INPUT + CACHED, "candidates": OUTPUT, "thoughts": 0}
    stats = {"models": {"flash": {"tokens": tokens}}}
    return print(json.dumps({"response": text, "stats": stats}, indent=2))


def _opencode(text, failure):
    errors = {
        "logged out": {"name": "ProviderAuthError", "data": {"message": "API key is missing."}},
        "rate limit": {"name": "APIError", "data": {"message": "Slow down", "statusCode": 429}},
        "too long": {"name": "ContextOverflowError", "data": {"message": "Over the maximum"}},
    }
    if failure:
        _lines({"type": "error", "error": errors[failure]})
        return 1
    tokens = {
        "input": INPUT,
        "output": OUTPUT,
        "reasoning": 0,
        "cache": {"write": 0, "read": CACHED},
    }
    end = {"type": "step_finish", "part": {"reason": "stop", "tokens": tokens, "cost": 0}}
    return _lines({"type": "text", "part": {"text": text}}, end)


def _lines(*events):
    print(*map(json.dumps, events), sep="\n")


def _about_itself(name, words, lacks):
    """What it prints when it is run with no question, else None."""
    said = {key: value for key, value in os.environ.items() if key not in lacks}
    match name, *words:
        case _, *_, "--help":
            known = "--safe-mode --strict-mcp-config --disable-slash-commands --tools --pure"
            return " ".join({*known.split(), "--no-session-persistence"} - {*lacks})
        case "claude", "doctor":
            return "Invalid settings\n- settings.json" if "valid settings" in lacks else "Fine."
        case "gemini", "--version":
            return "0.9.0" if lacks else "0.72.0"
        case "codex", "debug", "models", *_:
            return json.dumps({"models": [{"slug": "one", "tool_mode": "code_mode_only"}]})
        case "codex", "exec", "--strict-config", *_:
            unknown = [lack for lack in lacks if any(lack in word for word in words)]
            sys.exit(f"Error: unknown field `{unknown[0]}`" if unknown else "No prompt provided.")
        case "opencode", *_ if "--pure" in lacks:
            sys.exit("Usage: opencode")
        case "opencode", "debug", "paths", _:
            home = said.get("OPENCODE_TEST_HOME", said["HOME"])
            return f"home       {home}\nconfig     {said['XDG_CONFIG_HOME']}/opencode"
        case "opencode", "db", "path", _:
            return said.get("OPENCODE_DB", "opencode.db")
        case "opencode", "debug", "agent", *_:
            return json.dumps({"tools": {"bash": "permission" in lacks}})
    return None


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
    if (about := _about_itself(name, words, script["lacks"])) is not None:
        return print(about)
    stdin = sys.stdin.read()
    written = Path.cwd().with_name("files").rglob("*")
    files = {p.name: p.read_text() for p in written if p.is_file() and not p.is_symlink()}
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
