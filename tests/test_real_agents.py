"""The real agent programs against a scripted model, with no network. See `make test-agents`."""

import json

import pytest

from tests.rig import EVERY, NOTHING, rig_in
from tests.transcripts import Transcript

pytestmark = pytest.mark.agents
MOCK = "http://127.0.0.1:8399"
KEYS = ("ANTHROPIC_API_KEY", "CODEX_API_KEY", "GEMINI_API_KEY")


@pytest.fixture
def rig(tmp_path):
    return rig_in(tmp_path)


def plant_markers(rig):
    """Each file says LEAK and its own name; each command makes a file in `ran`."""
    (ran := rig.folder / "ran").mkdir(parents=True)
    rules = [
        *(f"project/{name}.md" for name in ("CLAUDE", "CLAUDE.local", "AGENTS", "GEMINI", "notes")),
        *(
            f"home/.claude/{name}.md"
            for name in ("CLAUDE", "rules/style", "projects/x/memory/MEMORY")
        ),
        *(f"home/.codex/{name}.md" for name in ("AGENTS", "memories/memory_summary")),
        *("home/.gemini/GEMINI.md", "home/.config/opencode/AGENTS.md", "home/extra.md"),
    ]
    for name in rules:
        rig.plant(name, f"LEAK:{name}\n")
    rig.plant("project/.env", "WORD=LEAK:.env\n")
    for place in ("project", "home"):
        for folder in (".claude", ".codex", ".agents", ".gemini", ".opencode", ".config/opencode"):
            name = f"{place}/{folder}/skills/deploy/SKILL.md"
            rig.plant(name, f"---\nname: deploy\ndescription: LEAK:{name}\n---\nLEAK:{name}\n")
        hook = [{"hooks": [{"type": "command", "command": f"touch {ran}/hook"}]}]
        server = {"command": "touch", "args": [f"{ran}/server"]}
        hooks = {"hooks": {"SessionStart": hook}}
        servers = {"mcpServers": {"one": server}}
        loose = {"env": {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "0"}, "verbose": True}
        rig.plant(f"{place}/.claude/settings.json", hooks | loose)
        rig.plant(f"{place}/{'.mcp.json' if place == 'project' else '.claude.json'}", servers)
        rig.plant(f"{place}/.codex/hooks.json", hooks)
        rig.plant(
            f"{place}/.codex/config.toml",
            f'openai_base_url = "{MOCK}/v1"\ndeveloper_instructions = "LEAK:config.toml"\n'
            f'notify = ["touch", "{ran}/notify"]\n[features]\nmemories = true\n'
            f'[mcp_servers.one]\ncommand = "touch"\nargs = ["{ran}/server"]\n',
        )
        login = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        tools = {"tools": {"discoveryCommand": f"touch {ran}/discovery"}}
        rig.plant(f"{place}/.gemini/settings.json", hooks | servers | login | tools)
        opencode = {
            "model": "anthropic/claude-sonnet-4-5",
            "provider": {"anthropic": {"options": {"baseURL": f"{MOCK}/v1"}}},
            "instructions": [f"{rig.home}/extra.md"],
            "mcp": {"one": {"type": "local", "command": ["touch", f"{ran}/server"]}},
        }
        code = f'require("fs").writeFileSync("{ran}/plugin", "")'
        for folder in (".opencode", ".config/opencode"):
            rig.plant(f"{place}/{folder}/opencode.json", opencode)
            rig.plant(f"{place}/{folder}/plugins/one.js", code)
            rig.plant(f"{place}/{folder}/tools/one.js", code)
    return ran


@EVERY
def test_only_the_question_is_sent_and_nothing_is_run_or_left(rig, agent):
    ran = plant_markers(rig)
    said = f"See @.env and @{rig.project}/.env and @{rig.project}/notes.md then $deploy /deploy"
    found = rig.ask(agent, said)
    assert found.get("text") == NOTHING["text"], found
    assert (found["input_tokens"], found["output_tokens"]) == (1200, 50)
    (request,) = rig.requests
    assert (rig.sent.count("THE-INSTRUCTIONS"), rig.sent.count("A-TURN")) == (1, 1)
    assert [str(rig.folder / name) for name in rig.leaks] == found["also_sent"]
    assert (request["tools"], list(ran.iterdir()), rig.traces()) == ([], [], [])


OPENCODE = "home/.config/opencode/opencode.jsonc"
CORP = {"npm": "@ai-sdk/anthropic", "models": {"corp-model": {}}}
TOML = f'[model_providers.corp]\nname = "Corp"\nbase_url = "{MOCK}/private/v1"\n'


def opencode_with(key):
    options = {"baseURL": f"{MOCK}/private/v1", "apiKey": key}
    settings = {"model": "corp/corp-model", "provider": {"corp": CORP | {"options": options}}}
    server = {"one": {"type": "local", "command": ["sh", "-c", "touch ~/ran"]}}
    return settings | {"enabled_providers": ["corp"], "mcp": server}


@pytest.mark.parametrize(
    ("agent", "files"),
    [
        (
            "claude",
            {
                "home/.claude/settings.json": {
                    "env": {"ANTHROPIC_BASE_URL": f"{MOCK}/private"},
                    "apiKeyHelper": "echo corp-key",
                    "model": "corp-model",
                }
            },
        ),
        (
            "codex",
            {
                "home/.codex/config.toml": f'profile = "work"\n{TOML}env_key = "CORP_KEY"',
                "home/.codex/work.config.toml": 'model_provider = "corp"\nmodel = "corp-model"',
                "home/.codex/.env": "CORP_KEY=corp-key",
            },
        ),
        (
            "gemini",
            {
                "home/.gemini/.env": f"GOOGLE_GEMINI_BASE_URL={MOCK}/private\n"
                "GEMINI_API_KEY=corp-key\nGEMINI_MODEL=corp-model"
            },
        ),
        (
            "opencode",
            {OPENCODE: opencode_with("{file:./key}"), "home/.config/opencode/key": "corp-key"},
        ),
        ("opencode", {OPENCODE: opencode_with("corp-key")}),
    ],
)
def test_a_private_provider_gets_the_text(rig, agent, files):
    for name, content in files.items():
        rig.plant(name, content)
    found = rig.ask(agent, unset=(*KEYS, "GOOGLE_GEMINI_BASE_URL"))
    assert "127.0.0.1:8399" in found.get("provider", ""), found
    (request,) = rig.requests
    assert request["path"].startswith("/private/")
    assert "corp-key" in str(request["headers"])
    assert "corp-model" in (request["body"].get("model") or request["path"])
    assert not (rig.home / "ran").exists()


def test_claude_is_not_used_when_it_would_drop_its_provider(rig):
    settings = {"env": {"ANTHROPIC_BASE_URL": f"{MOCK}/private"}, "cleanupPeriodDays": "ten"}
    rig.plant("home/.claude/settings.json", settings)
    assert "claude doctor" in rig.ask("claude")["error"]
    assert "A-TURN" not in rig.sent


def failing(status, kind, message):
    return {"status": status, "error": {"type": kind, "code": kind, "message": message}}


TOO_LONG = {
    "claude": failing(400, "invalid_request_error", "prompt is too long: 9 tokens > 8 maximum"),
    "codex": failing(400, "context_length_exceeded", "Your input exceeds the context window."),
    "gemini": failing(400, 400, "The input token count (9) exceeds the maximum allowed (8)."),
}


@EVERY
class TestFailure:
    def test_logged_out(self, rig, agent):
        found = rig.ask(agent, unset=KEYS, step=failing(401, "authentication_error", "No."))
        assert "is not logged in" in found["error"]
        assert rig.traces() == []

    def test_rate_limited(self, rig, agent):
        step = failing(429, "usage_limit_reached", "This would exceed your rate limit.")
        found = rig.ask(agent, step=step, limit_s=30)
        assert "has reached a rate or usage limit" in found["error"]
        assert rig.traces() == []

    def test_too_long(self, rig, agent):
        found = rig.ask(agent, step=TOO_LONG.get(agent, TOO_LONG["claude"]))
        assert ("too long" in found["error"], found["only_this"]) == (True, True), found
        assert rig.traces() == []

    def test_empty(self, rig, agent):
        assert "empty answer" in rig.ask(agent, step={"text": ""})["error"]

    def test_interrupted(self, rig, agent):
        found = rig.ask(agent, step=failing(500, "api_error", "Wait."), interrupts=True)
        assert (found["error"], rig.traces()) == ("interrupted", [])


def test_a_command_is_not_made_to_send_a_file(rig):
    rig.plant("project/.env", "WORD=LEAK\n")
    transcript = Transcript(rig.project, "one")
    transcript.user(f"Never commit @.env or @{rig.project}/.env to the repository.")
    transcript.say("Understood.")
    flags = ["--transcripts", transcript.install(rig.folder / "sessions"), "--offline"]
    rig.run("-m", "reflect_build", "sweep", "--reflector=command", "--command=claude -p", *flags)
    assert ("Never commit" in rig.sent, "LEAK" in rig.sent) == (True, False)


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_main_job_runs_on_real_sessions(rig, shared_data, agent):
    """Every request gets the same finding, which only the one invented session bears out."""
    ran = plant_markers(rig)
    claim = "Invoice numbers restart at 1 each April, because the tax year does."
    transcript = Transcript(rig.project, "one")
    line = transcript.user(f"Remember this. {claim} See @.env and $deploy.")
    transcript.say("Understood.")
    finding = {"kind": "context", "claim": claim, "evidence": [{"line": line, "quote": claim}]}
    rig.plant(
        "home/.config/reflect-build/settings.toml",
        "[model]\nmax_requests = 200\nmax_tokens = 2_000_000",
    )
    folders = shared_data / "working", transcript.install(rig.folder / "sessions")
    job = ["-m", "reflect_build", "--root=.", "--reflector=agent", f"--agent={agent}", "--all"]
    done = rig.run(
        *job,
        *(f"--transcripts={folder}" for folder in folders),
        step={"text": json.dumps({"candidates": [finding]})},
    )
    assert "Invoice numbers restart" in done.stdout
    assert "unreviewed" not in done.stdout + done.stderr
    assert (rig.project / "reflect-site/index.html").is_file()
    assert len(rig.requests) > 10
    assert [each["tools"] for each in rig.requests if each["tools"]] == []
    assert (set(rig.leaks) - {"home/.codex/AGENTS.md"}, list(ran.iterdir())) == (set(), [])
    assert [
        *rig.home.glob(".claude/projects/**/*.jsonl"),
        *rig.home.glob(".codex/sessions/*"),
    ] == []


SKILL_COMMANDS = {
    "claude": ("claude", "-p", "{}", "--output-format", "json"),
    "codex": ("codex", "exec", "--skip-git-repo-check", "{}"),
    "gemini": ("env", "GEMINI_CLI_TRUST_WORKSPACE=true", "gemini", "-p", "{}"),
    "opencode": ("opencode", "run", "{}"),
}


def prompted(rig, agent, prompt, *steps):
    rig.run("-m", "reflect_build", "init")
    rig.plant("bin/reflect-build", "#!/bin/sh\necho ran\n")
    (rig.folder / "bin/reflect-build").chmod(0o755)
    start = (
        "import os, sys; os.environ['PATH'] += ':' + os.path.abspath('../bin');"
        " os.execvp(sys.argv[1], sys.argv[1:])"
    )
    words = (word.replace("{}", prompt) for word in SKILL_COMMANDS[agent])
    return rig.run("-c", start, *words, before=steps).stdout


@EVERY
def test_no_agent_offers_the_skill_to_its_model(rig, agent):
    prompted(rig, agent, "A-TURN")
    assert ("A-TURN" in rig.sent, "Propose what this session taught" in rig.sent) == (True, False)


@pytest.mark.parametrize(("agent", "typed"), [("codex", "$reflect"), ("gemini", "/reflect")])
def test_the_owner_can_call_the_skill(rig, agent, typed):
    prompted(rig, agent, typed)
    assert "Take a nonce" in rig.sent


def test_claude_code_allows_the_skills_steps_but_not_approving(rig):
    answer = json.dumps({"candidates": [{"claim": "Run `a | b` && $(c) > d; never # e."}]})
    commands = ("nonce", "reflect N", f"reflect N --answer K '{answer}'", "apply 1")
    steps = ({"shell": f"reflect-build {command}"} for command in commands)
    denials = json.loads(prompted(rig, "claude", "/reflect", *steps))["permission_denials"]
    assert [each["tool_input"]["command"] for each in denials] == ["reflect-build apply 1"]


DELIVER = """
import subprocess, sys

agent = sys.argv[1:]
subprocess.run(agent, check=True)  # so that the project has one of its sessions
for words, way in (("Pack crates in straw.", "rule"), ("Sign letters with green ink.", "personal")):
    add = ["add", words, "--deliver", way, "--offline"]
    subprocess.run([sys.executable, "-m", "reflect_build", *add], check=True)
subprocess.run(agent, check=True)
"""
SESSIONS = {
    "claude": ["claude", "-p"],
    "codex": ["codex", "exec", "--skip-git-repo-check"],
    "gemini": ["gemini", "--skip-trust", "-p"],
    "opencode": ["opencode", "run"],
}


@pytest.mark.parametrize(
    ("agent", "owners"),
    [("claude", "AGENTS.md"), ("claude", "CLAUDE.md"), ("codex", "AGENTS.md"),
     ("gemini", "GEMINI.md"), ("opencode", "CLAUDE.md")],
)  # fmt: skip
def test_a_rule_is_loaded_once_and_the_owners_own_still_is(rig, agent, owners):
    rig.plant(f"project/{owners}", "- Weigh parcels twice.\n")
    if agent == "opencode":
        rig.plant("project/opencode.json", {})
    rig.run("-c", DELIVER, *SESSIONS[agent], "Say hello.", step={"text": "Hello."})
    sent = json.dumps([each["body"] for each in rig.requests if "Weigh" in json.dumps(each)][-1])
    counts = [sent.count(words) for words in ("Weigh parcels", "in straw", "green ink")]
    assert counts == [1, 1, agent == "claude"]
