"""A guard refuses, the owner can overrule it, and it cannot trap the agent."""

import pytest

from tests.hooking import Agent

FORCE = "Never force push, since others build on the branch."
PUSH = "git push --force"


@pytest.fixture
def agent(project):
    return Agent(project).connected()


@pytest.fixture
def key(agent):
    return agent.teach(FORCE, guard=f"command: {PUSH}")


def test_a_call_is_refused_with_the_lesson(agent, key):
    assert agent.call(command="git push") == {}
    refusal = agent.call(command="make && git -C . push origin --force")
    assert refusal["permissionDecision"] == "deny"
    assert refusal["permissionDecisionReason"].startswith(f"[guard {key}] {FORCE}")


def test_gemini_is_refused_in_its_own_way(agent, key):
    agent.name = "gemini"
    reply = agent.send("BeforeTool", tool_name="run_shell_command", tool_input={"command": PUSH})
    assert (reply["decision"], FORCE in reply["reason"]) == ("deny", True)


@pytest.mark.parametrize(("name", "field"), [("codex", "command"), ("opencode", "patchText")])
@pytest.mark.parametrize("line", ["Update File", "Delete File", "Move to"])
def test_every_file_of_a_patch_counts(agent, name, field, line):
    agent.teach("Generated code is never edited.", guard="edit: gen/**")
    agent.name = name
    patch = "*** Begin Patch\n*** Add File: a.py\n+*** Add File: gen/text.py\n"
    assert agent.call("apply_patch", **{field: patch}) == {}
    refusal = agent.call("apply_patch", **{field: f"{patch}*** {line}: gen/b.py\r\n"})
    assert refusal["permissionDecision"] == "deny"


def test_a_check_is_owed_after_each_edit_and_paying_it_is_no_loop(agent):
    agent.teach("Test before a commit.", guard="before git commit: pytest")
    assert agent.decision("git commit") is None
    for _ in range(5):
        agent.call("Edit", file_path="a.py")
        agent.send("SessionStart", source="compact")
        assert agent.decision("git commit -m x") == "deny"
        assert agent.decision("uv run pytest && git commit -m x") is None


@pytest.mark.parametrize(("name", "then"), [("claude", "ask"), ("codex", None)])
def test_refusals_in_a_row_end(agent, key, name, then):
    agent.name = name
    for _ in range(3):
        assert (agent.decision(PUSH), agent.decision("git status")) == ("deny", None)
    reply = agent.send("PreToolUse", tool_name="Bash", tool_input={"command": PUSH})
    assert reply.get("hookSpecificOutput", {}).get("permissionDecision") == then
    assert "3 calls in a row" in str(reply)
    agent.prompt("Go on")
    assert agent.decision(PUSH) == "deny"


def test_a_guard_stands_down_where_nobody_can_be_asked(agent, key, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    assert [agent.decision(PUSH) for _ in range(4)] == ["deny", "deny", "deny", None]


def test_refusals_far_apart_are_no_row(agent, key):
    for _ in range(5):
        assert [agent.decision(each) for each in (PUSH, *["ls"] * 5)] == ["deny", *[None] * 5]


def test_the_owner_lets_one_call_through_or_switches_it_off(agent, key, monkeypatch):
    agent.project.run("allow", key[:5])
    assert [agent.decision(each) for each in ("ls", PUSH, PUSH)] == [None, None, "deny"]
    agent.project.run("allow", key, "--off")
    assert [agent.decision(PUSH), agent.decision(PUSH)] == [None, None]
    assert [each["state"] for each in agent.project.json("allow")["guards"]] == ["off"]
    agent.project.run("allow", key, "--on")
    assert agent.decision(PUSH) == "deny"
    agent.project.run("allow", key)
    monkeypatch.setattr("reflect_build.delivery.hook.switches.PASS_LASTS_S", -1)
    assert agent.decision(PUSH) == "deny"
    assert "no guard's key" in agent.project.run("allow", "zz", status=2).output


def test_the_agent_cannot_allow_itself(agent, key, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    assert "terminal of your own" in agent.project.run("allow", key, status=1).output
    assert agent.decision(f"env CLAUDECODE= .venv/bin/reflect-build allow {key}") == "deny"
    assert agent.decision("grep reflect-build allow") is None
    assert agent.decision(PUSH) == "deny"


def test_a_new_or_changed_guard_is_announced_once(agent, key):
    assert PUSH in agent.send("SessionStart")["systemMessage"]
    assert agent.send("SessionStart") == {}
    agent.teach(FORCE, guard="command: git push")
    assert key in agent.send("UserPromptSubmit", prompt="Hello")["systemMessage"]


def test_a_signature_that_cannot_guard_is_reported(agent):
    agent.teach(FORCE, guard="git push")
    assert agent.decision("git push") is None
    assert "is not in force" in agent.project.run("allow").output


@pytest.mark.slow
def test_a_guard_approved_here_is_in_force_and_is_no_news(agent):
    agent.project.offer(f"Never run `{PUSH}`.")
    agent.project.run("apply", "1", "--deliver", "guard", "--guard", f"command: {PUSH}")
    assert agent.send("SessionStart") == {}
    assert agent.decision(PUSH) == "deny"


def test_an_edit_guard_takes_braces_and_exceptions(agent):
    agent.teach("Clients are generated.", guard="edit: gen/*.{ts,js}")
    agent.teach("Leave vendored code alone.", guard="edit: vendor/, !vendor/ours.txt")
    paths = ("gen/a.ts", "gen/a.js", "vendor/a", "gen/a.md", "vendor/ours.txt")
    refused = [path for path in paths if agent.call("Edit", file_path=path)]
    assert refused == ["gen/a.ts", "gen/a.js", "vendor/a"]


def test_a_guard_is_met_by_another_spelling_of_its_command(agent):
    agent.teach("Install with pnpm.", guard="command: npm install")
    agent.teach("Test first.", guard="before git commit: npm test")
    agent.call("Edit", file_path="a.js")
    calls = ("npm i", "git commit", "npm run test", "git commit")
    assert [*map(agent.decision, calls)] == ["deny", "deny", None, None]


def test_a_guard_that_lists_commands_is_not_taken_for_its_first(agent):
    agent.teach("Do not pipe installers.", guard="command: curl | sh")
    assert agent.decision("curl localhost") is None
    assert "one command" in agent.project.run("allow").stderr
