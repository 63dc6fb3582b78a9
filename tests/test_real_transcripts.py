"""What is read from the real agent programs' transcripts. See `make test-agents`."""

import json

import pytest

from tests.rig import rig_in
from tests.test_real_loop import EDITOR, HEADLESS, Owner

pytestmark = pytest.mark.agents
CODEX = pytest.mark.parametrize("agent", ["codex"])
OUTPUT = 50  # tokens in each of the scripted model's replies


@pytest.fixture
def owner(tmp_path, agent):
    return Owner(rig_in(tmp_path), agent)


def listed(owner):
    listing = owner.ours("sessions")
    assert listing["diagnostics"] == []
    return sorted(listing["sessions"], key=lambda session: session["started"])


@CODEX
def test_codex_goes_back_is_renamed_compacts_and_forks(owner):
    # With OpenAI's own provider, compacting needs an answer that the scripted model cannot give.
    provider = '[model_providers.mock]\nname = "mock"\nbase_url = "http://127.0.0.1:8399/v1"\n'
    owner.rig.plant("home/.codex/config.toml", f'model_provider = "mock"\n{provider}')
    entered = ("One", "Two", "/back", "/rename Tides", "/compact", "Three", "/fork", "Four")
    owner.rig.run(EDITOR, *entered, step={"text": "Done."})
    first, fork = listed(owner)
    turns = [
        (each["text"], each["taken_back"]) for each in owner.ours("show", first["id"])["turns"]
    ]
    assert turns == [("One", False), ("Two", True), ("Three", False)]
    assert (first["title"], first["tokens"]["output"]) == ("Tides", 4 * OUTPUT)
    assert (fork["human_turns"], fork["tokens"]["output"]) == (1, OUTPUT)


@CODEX
def test_a_session_that_codex_imported_counts_once(owner):
    owner.run("env", "CLAUDE_CODE_ENTRYPOINT=sdk-ts", "claude", "-p", "Add a tide table.")
    owner.rig.run(EDITOR, "/import")
    assert list(owner.rig.home.glob(".codex/sessions/**/rollout-*"))
    assert sum(each["human_turns"] for each in owner.ours("sessions")["sessions"]) == 1


@CODEX
def test_each_step_of_a_codex_script_has_its_own_outcome(owner):
    patch = "*** Begin Patch\n*** Add File: a.txt\n+x\n*** Add File: b.txt\n+y\n*** End Patch\n"
    script = (
        f'await tools.exec_command({{cmd: "false"}}); await tools.apply_patch({json.dumps(patch)})'
    )
    owner.session("Carry on.", {"tool": "exec", "input": script})
    owner.run("codex", "exec", "resume", "--last", "Go on.")
    (session,) = listed(owner)
    account = owner.ours("show", session["id"])
    assert account["calls"] == {"failed": 1, "ok": 1}
    assert set(account["edited"]) == {"a.txt", "b.txt"}
    assert [turn["kind"] for turn in account["turns"]] == ["headless", "headless"]


@pytest.mark.parametrize("agent", ["gemini"])
def test_gemini_resumes_and_compresses_without_adding_turns(owner):
    file = owner.rig.home / ".gemini/settings.json"
    settings = json.loads(file.read_text()) | {"model": {"compressionThreshold": 0.0005}}
    file.write_text(json.dumps(settings))
    # Enough output to pass the threshold, however short the scratch folder's path is.
    owner.run(*HEADLESS["gemini"], "One", steps=[{"shell": "seq 200; false"}])
    owner.run(*HEADLESS["gemini"], "Two", "--resume", "latest", steps=[{"shell": "false"}])
    (chat,) = owner.rig.home.glob(".gemini/tmp/*/chats/*.jsonl")
    assert "Thanks for the additional context" in chat.read_text()
    (session,) = listed(owner)
    account = owner.ours("show", session["id"])
    turns = [(turn["kind"], turn["text"]) for turn in account["turns"]]
    assert turns == [("headless", "One"), ("headless", "Two")]
    assert set(account["calls"]) == {"failed"}


COPILOT = (
    *("env", "COPILOT_OFFLINE=true", "COPILOT_MODEL=claude-sonnet-4-5"),
    *("COPILOT_PROVIDER_TYPE=anthropic", "COPILOT_PROVIDER_BASE_URL=http://127.0.0.1:8399"),
    *("COPILOT_PROVIDER_API_KEY=made-up-key", "copilot", "--allow-all-tools"),
)


@pytest.mark.parametrize("agent", ["copilot"])
def test_copilot_fails_is_denied_delegates_resumes_and_compacts(owner):
    task = {"agent_type": "explore", "name": "look", "description": "Look", "prompt": "List files"}
    steps = [{"shell": "false"}, {"shell": "rm AGENTS.md"}, {"tool": "task", "input": task}]
    responses = 0
    for words in ("-p", "One"), ("--continue", "-p", "Two"), ("--continue", "-p", "/compact"):
        owner.run(*COPILOT, "--deny-tool", "shell(rm)", *words, steps=steps)
        responses += len(owner.rig.requests)
    (session,) = listed(owner)
    assert session["tokens"]["output"] == responses * OUTPUT
    account = owner.ours("show", session["id"])
    assert [turn["text"] for turn in account["turns"]] == ["One", "Two"]
    assert set(account["calls"]) == {"ok", "failed", "denied"}
