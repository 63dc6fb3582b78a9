"""Real agent programs beside a scripted model, with a scratch home and only loopback."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.conftest import REAL_ENVIRONMENT, REPOSITORY, SHARED, unavailable

EVERY = pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "opencode"])
ISOLATE = SHARED / "tools/agent_rig/isolate.py"
NOTHING = {"text": '{"candidates": []}'}
ASK = """
import json, os, pathlib, signal, sys, threading, time
from msgspec.structs import replace
from reflect_build.llm.chat import ChatError, Question
from reflect_build.llm.headless import HeadlessChat, terms_of
from reflect_build.settings.resolve import load_settings

def interrupt():
    while "A-TURN" not in pathlib.Path("../requests.jsonl").read_text():
        time.sleep(0.02)
    os.kill(os.getpid(), signal.SIGINT)

agent, said, limit_s, interrupts = json.loads(sys.argv[1])
settings = load_settings(".")
settings = replace(settings, model=replace(settings.model, timeout_s=limit_s))
schema = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
if interrupts:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    threading.Thread(target=interrupt, daemon=True).start()
try:
    found = terms_of(agent, settings)._asdict()
    question = Question("THE-INSTRUCTIONS", json.dumps({"A-TURN": said}), schema)
    found |= HeadlessChat(agent, None, settings).ask(question)._asdict()
except ChatError as error:
    found = {"error": str(error), "only_this": error.only_this}
except KeyboardInterrupt:
    found = {"error": "interrupted"}
print(json.dumps(found))
"""


class Rig:
    def __init__(self, folder, path):
        self.folder, self._path = folder, path
        self.home, self.project = folder / "home", folder / "project"

    def plant(self, name, content):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    def run(self, *arguments, step=NOTHING, unset=(), before=()):
        variables = (f"PYTHONPATH={REPOSITORY / 'src'}", *(f"{name}=" for name in unset))
        options = [
            "--path",
            self._path,
            "--script",
            json.dumps([*before, step]),
            "--timeout",
            "900",
        ]
        options += [f"--env={each}" for each in variables]
        done = subprocess.run(
            [
                sys.executable,
                "-B",
                ISOLATE,
                self.folder,
                *options,
                "--",
                sys.executable,
                *arguments,
            ],
            env={"PATH": "/usr/bin:/bin"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def ask(self, agent, said="Hello.", limit_s=120, interrupts=False, **options):
        task = json.dumps([agent, said, limit_s, interrupts])
        return json.loads(self.run("-c", ASK, task, **options).stdout)

    @property
    def sent(self):
        return (self.folder / "requests.jsonl").read_text()

    @property
    def requests(self):
        return [each for each in map(json.loads, self.sent.splitlines()) if "body" in each]

    @property
    def leaks(self):
        return [each.partition("\\")[0] for each in self.sent.split("LEAK:")[1:]]

    def traces(self, text="A-TURN"):
        """Files that hold the prompt, and folders of ours."""
        paths = [*self.home.rglob("*"), *(self.folder / "tmp").rglob("*")]
        held = [path for path in paths if path.is_file() and text.encode() in path.read_bytes()]
        return [*held, *self.folder.glob("tmp/reflect-build-*")]


def rig_in(tmp_path):
    if not (path := REAL_ENVIRONMENT.get("AGENTS_PATH")):
        pytest.skip("run by `make test-agents`")
    if not ISOLATE.is_file():
        unavailable("the rig in ../shared/tools is not beside this checkout")
    for name in ("claude", "codex", "gemini", "opencode"):
        assert shutil.which(name, path=path), f"{name} is not in AGENTS_PATH"
    return Rig(tmp_path.resolve() / "rig", path)
