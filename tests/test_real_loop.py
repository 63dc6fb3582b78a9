"""From a correction to the next session, in the real agent programs. See `make test-agents`."""

import json
import re
import shutil
import subprocess
import sys
import time

import pytest

from tests.conftest import REPOSITORY
from tests.hooking import lesson_lines
from tests.rig import EVERY, rig_in

pytestmark = pytest.mark.agents
WITH_PLUGINS = pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
EDITOR = REPOSITORY / "tests/codex_editor.py"
OPENCODE_EDITOR = REPOSITORY / "tests/opencode_editor.py"
EXEC = "import os, sys; os.execvp(sys.argv[1], sys.argv[1:])"
HEADLESS = {
    "claude": ("claude", "--allowedTools=Bash,Read,Write", "-p"),
    "codex": ("codex", "exec", "-s", "danger-full-access"),
    "gemini": ("env", "GEMINI_CLI_TRUST_WORKSPACE=true", "gemini", "--yolo", "-p"),
    "opencode": ("opencode", "run"),
}
OWN_RULE = "Name each branch after its harbour."
RULE = "Write every depth in metres, since the charts are metric."
ON_PROMPT = "Tide tables are in UTC, because the gauges ignore summer time."
ON_COMMAND = "Use git switch, not git checkout, because checkout also overwrites files."
ON_ERROR = "A missing gauge table means that the migrations have not been run."
ON_FILE = "Berth lists are sorted by length, because the crane reads them in order."
GUARD = "Never run git tag by hand, because the release job makes the tags."
EDIT_GUARD = "Never edit the generated folder, because each build overwrites it."
LESSONS = {
    ON_PROMPT: ("recall", {"triggers": ["prompt: tide table"]}),
    ON_COMMAND: ("recall", {"triggers": ["command: git checkout"]}),
    GUARD: ("guard", {"guard": "command: git tag"}),
    RULE: ("rule", {}),
}
FIRINGS = ".local/share/reflect-build/hooks/firings"
TAG = {"shell": "git tag v1"}


class Owner:
    def __init__(self, rig, agent):
        self.rig, self.agent = rig, agent
        rig.plant("project/AGENTS.md", f"- {OWN_RULE}\n")
        if agent == "gemini":
            rig.plant("project/GEMINI.md", "@./AGENTS.md\n")
        rig.plant("home/.gitconfig", "[user]\nname = test\nemail = test@example.invalid\n")
        self.run("sh", "-c", "git init -q && git add . && git commit -qm Start")

    def run(self, *words, steps=()):
        return self.rig.run("-c", EXEC, *map(str, words), before=steps, step={"text": "Done."})

    def ours(self, *words, **options):
        done = self.rig.run("-m", "reflect_build", *words, "--json", **options)
        return json.loads(done.stdout)

    def connect(self, *flags):
        self.ours("connect", self.agent, *flags)
        if self.agent == "codex":
            if "--share" in flags:
                with (self.rig.home / ".codex/config.toml").open("a") as config:
                    config.write(f'[projects."{self.rig.project}"]\ntrust_level = "trusted"\n')
            self.rig.run(EDITOR)

    def teach(self, words, **how):
        self.rig.plant(f"project/wiki/{words[:20]}.md", f"# A\n\n{lesson_lines(words, **how)}")

    def correct(self, text):
        """As from an editor: a script's prompt is not the owner's."""
        if self.agent == "codex":
            self.rig.run(EDITOR, text, step={"text": "Understood."})
        elif self.agent == "opencode":
            self.rig.run(OPENCODE_EDITOR, text, step={"text": "Understood."})
        elif self.agent == "gemini":
            self.session(text)
            # As its terminal would have logged it.
            self.rig.plant("home/.gemini/tmp/project/logs.json", [{"message": text}])
        else:
            self.run("env", "CLAUDE_CODE_ENTRYPOINT=sdk-ts", "claude", "-p", text)

    def session(self, prompt, *steps):
        """What the model was sent, before each step and after the last."""
        self.run(*HEADLESS[self.agent], prompt, steps=steps)
        sent = [json.dumps(each["body"]) for each in self.rig.requests if each["tools"]]
        assert len(sent) == len(steps) + 1
        return sent

    def firings(self):
        logs = self.rig.home.glob(f"{FIRINGS}/*")
        lines = (line for log in logs for line in log.read_text().splitlines())
        return sorted(json.loads(line)["trigger"] for line in lines)

    @property
    def has_tagged(self):
        return (self.rig.project / ".git/refs/tags/v1").exists()


@pytest.fixture
def owner(tmp_path, agent):
    return Owner(rig_in(tmp_path), agent)


def times(words, sent):
    return [each.count(words) for each in sent]


@EVERY
def test_a_correction_reaches_the_next_session(owner, agent):
    owner.correct(f"No, that is wrong. {' '.join(LESSONS)}")
    owner.connect()
    assert owner.run("git", "status", "--porcelain").stdout == ""
    found = [
        {"kind": "knowledge", "claim": words, "evidence": [{"quote": words}]} | hints
        for words, (_, hints) in LESSONS.items()
    ]
    answer = {"text": json.dumps({"candidates": found})}
    plan = owner.ours("sweep", "--reflector=agent", f"--agent={agent}", "--no-critic", step=answer)
    numbers = {each["claim"]: each["n"] for each in plan["candidates"] if each["n"]}
    assert set(LESSONS) <= set(numbers), plan
    for words, (way, _) in LESSONS.items():
        owner.ours("apply", str(numbers[words]), "--deliver", way)

    (unrelated,) = owner.session("Rename the footer.")
    assert [words for words in (OWN_RULE, *LESSONS) if words in unrelated] == [OWN_RULE, RULE]

    checkout = {"shell": "git checkout -q HEAD"}
    sent = owner.session("Print the tide tables.", {"shell": "true"}, checkout, TAG, checkout)
    assert times(RULE, sent) == times(ON_PROMPT, sent) == [1, 1, 1, 1, 1]
    assert times(ON_COMMAND, sent) == [0, 0, 1, 1, 1]
    assert (times(GUARD, sent), owner.has_tagged) == ([0, 0, 0, 1, 1], False)
    assert owner.firings() == ["command", "guard", "prompt"]
    shutil.rmtree(owner.rig.home / FIRINGS)  # so that the transcript alone must tell
    rules = {each["words"]: each for each in owner.ours("rules")["rules"]}
    counts = [(len(rules[w]["deliveries"]), len(rules[w]["refusals"])) for w in LESSONS]
    assert counts == [(1, 0), (1, 0), (0, 1), (0, 0)]
    assert (rules[GUARD]["verdict"], rules[RULE]["is_always_on"]) == ("followed", True)

    owner.ours("connect", "--remove")
    sent = owner.session("Print the tide tables.", TAG)
    assert (times(ON_PROMPT, sent), owner.has_tagged) == ([0, 0], True)


@pytest.mark.parametrize("agent", ["claude"])
def test_a_guard_does_not_trap_a_scripted_run(owner):
    owner.connect()
    owner.ours("add", GUARD, "--deliver", "guard", "--guard", "command: git tag")
    owner.session("Carry on.", *[TAG] * 3)
    assert not owner.has_tagged
    owner.session("Carry on.", *[TAG] * 4)
    assert owner.has_tagged


@pytest.mark.parametrize("agent", ["opencode"])
def test_opencodes_own_reflect_is_found_by_its_nonce(owner):
    owner.ours("init")
    ours = f"{sys.executable} -m reflect_build"
    steps = (  # OpenCode would wait for permission to write outside the project
        {"shell": f"{ours} nonce | tee nonce"},
        {"shell": f"{ours} reflect $(cat nonce) > asked"},
        {"shell": f"{ours} sweep --nonce $(cat nonce) --json > plan"},
    )
    owner.rig.run(OPENCODE_EDITOR, "/reflect", before=steps, step={"text": "Done."})
    assert "Take a nonce" in owner.rig.sent
    assert "--answer" in (owner.rig.project / "asked").read_text()
    (horizon,) = json.loads((owner.rig.project / "plan").read_text())["horizon"]
    (turn,) = owner.ours("show", horizon["session"])["turns"]
    assert (horizon["control"], turn["kind"], turn["text"]) == ("nonce", "command", "/reflect")


@pytest.mark.parametrize("agent", ["claude"])
def test_personal_and_scoped_rules_load_beside_agents_md(owner, agent):
    owner.rig.plant("project/berths/a.csv", "1,2\n")
    owner.connect()
    owner.ours("add", RULE, "--deliver", "personal")
    owner.ours("add", ON_FILE, "--deliver", "rule", "--path", "berths/**")
    sent = owner.session("Carry on.", reading(agent, owner.rig.project / "berths/a.csv"))
    assert [times(words, sent) for words in (OWN_RULE, RULE, ON_FILE)] == [[1, 1], [1, 1], [0, 1]]


@pytest.mark.parametrize("agent", ["claude"])
@pytest.mark.parametrize("pattern", ["*.csv", "old berths/**/*.{csv,tsv}"])
def test_a_scoped_rule_loads_for_its_paths_and_no_others(owner, agent, pattern):
    names = ("old berths/north/a.txt", "old berths/north/a.csv")
    for name in names:
        owner.rig.plant(f"project/{name}", "1,2\n")
    owner.connect()
    owner.ours("add", ON_FILE, "--deliver", "rule", "--path", pattern)
    sent = owner.session("Carry on.", *(reading(agent, owner.rig.project / n) for n in names))
    assert times(ON_FILE, sent) == [0, 0, 1]


@pytest.mark.parametrize("agent", ["claude"])
def test_a_lesson_comes_again_only_after_a_compaction(owner):
    owner.teach(ON_PROMPT, triggers="prompt: tide table")
    owner.connect()
    owner.session(asked := "Print the tide tables.")
    fired = []
    for prompt in (asked, "/compact", asked):
        owner.run("claude", "--continue", "-p", prompt)
        fired.append(len(owner.firings()))
    assert (fired, owner.rig.sent.count(ON_PROMPT)) == ([1, 1, 2], 1)


def reading(agent, file):
    tools = {"claude": "Read", "gemini": "read_file", "opencode": "read"}
    if agent not in tools:
        return {"shell": f"cat {file}"}
    return {"tool": tools[agent], "input": {path_key(agent): str(file)}}


def writing(agent, file):
    tools = {"claude": "Write", "gemini": "write_file", "opencode": "write"}
    if agent not in tools:
        patch = json.dumps(f"*** Begin Patch\n*** Add File: {file}\n+x\n*** End Patch\n")
        return {"tool": "exec", "input": f"text(await tools.apply_patch({patch}));"}
    return {"tool": tools[agent], "input": {path_key(agent): str(file), "content": "x"}}


def path_key(agent):
    return "filePath" if agent == "opencode" else "file_path"


@EVERY
def test_shared_hooks_hear_of_files_errors_and_edits(owner, agent):
    project = owner.rig.project
    owner.rig.plant("project/berths.csv", "1,2\n")
    owner.rig.plant("project/load.sh", "echo no such table: gauge >&2; exit 3\n")
    owner.teach(ON_FILE, triggers="file: berths.csv")
    owner.teach(ON_ERROR, triggers="error: no such table: gauge")
    owner.teach(EDIT_GUARD, guard="edit: generated/**")
    owner.connect("--share")
    edits = [writing(agent, project / name) for name in ("generated/a.txt", "b.txt")]
    steps = (reading(agent, project / "berths.csv"), {"shell": "sh load.sh"}, *edits)
    sent = owner.session("Carry on.", *steps)
    assert times(ON_FILE, sent) == [0, 1, 1, 1, 1]
    assert times(ON_ERROR, sent) == [0, 0, 1, 1, 1]
    assert times(EDIT_GUARD, sent) == [0, 0, 0, 1, 1]
    assert [file.name for file in project.rglob("?.txt")] == ["b.txt"]

    shutil.rmtree(owner.rig.home / ".local/share/reflect-build")  # a teammate who lacks it
    sent = owner.session("Carry on.", edits[0])
    assert ((project / "generated/a.txt").exists(), "reflect-build" in sent[-1]) == (True, False)


@EVERY
def test_the_site_is_refreshed_after_a_session(owner):
    owner.teach(ON_PROMPT, triggers="prompt: tide table")
    owner.ours("site")
    owner.teach(ON_FILE, triggers="file: berths.csv")
    owner.connect("--refresh")
    owner.session("Carry on.")
    site = owner.rig.project / "reflect-site"
    for _ in range(120):
        if pages := list(site.rglob("[Bb]erth*")):
            break
        time.sleep(0.5)
    assert pages


def install_plugin(owner, agent):
    """From what git holds, so that a file that it ignores is missed."""
    clone, name = owner.rig.folder / "clone", "reflect-build@reflect-build"
    subprocess.run(["git", "clone", "-q", REPOSITORY, clone], check=True)
    if agent == "gemini":
        install = ("gemini", "extensions", "install", clone / "plugins/gemini", "--consent")
        owner.run("env", "GEMINI_CLI_TRUST_WORKSPACE=true", *install)
    else:
        owner.run(agent, "plugin", "marketplace", "add", clone)
        owner.run(agent, "plugin", "install" if agent == "claude" else "add", name)


@WITH_PLUGINS
def test_the_plugin_installs_from_a_clone_and_nothing_comes_twice(owner, agent):
    owner.teach(ON_PROMPT, triggers="prompt: tide table")
    owner.teach(GUARD, guard="command: git tag")
    install_plugin(owner, agent)
    (sent,) = owner.session("Print the tide tables.")
    assert (ON_PROMPT in sent, "Propose what this session taught" in sent) == (False, False)
    for sessions, flags in enumerate((["--plugin"], []), 1):
        owner.connect(*flags)
        sent = owner.session("Print the tide tables.", TAG)
        assert (times(ON_PROMPT, sent), times(GUARD, sent)) == ([1, 1], [0, 1])
        assert owner.firings() == ["guard"] * sessions + ["prompt"] * sessions
        assert not owner.has_tagged
    heard = owner.rig.home.glob(".local/share/reflect-build/hooks/sessions/*/heard")
    callers = [set(re.findall("--via=.*", file.read_text())) for file in heard]
    assert sorted(map(len, callers)) == [1, 2]


@WITH_PLUGINS
def test_the_plugin_has_the_skill(owner, agent):
    install_plugin(owner, agent)
    typed = {"claude": "/reflect-build:reflect", "codex": "$reflect-build:reflect"}
    assert "Take a nonce" in owner.session(typed.get(agent, "/reflect"))[0]
