"""The owner's agent as reflector: consent, the two rounds, the caps, and going on without it."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from reflect_build.cli.output import Output
from tests.stand_ins import Fail, StandIn

pytestmark = pytest.mark.slow

SAID = "ugh, leave harbour names how locals spell them"
CLAIM = "Harbour names keep their local spelling."
FINDING = {
    "kind": "context",
    "title": "Local harbour names",
    "claim": CLAIM,
    "rationale": "Locals search by them.",
    "applies": "When importing harbours",
    "evidence": [{"line": 1, "quote": SAID[5:]}],
}
CHECKING = "You are checking"


def answers(*findings, opinions=({"id": 1, "relation": "new"},)):
    return {CHECKING: json.dumps(list(opinions)), SAID: json.dumps(list(findings)), "": "[]"}


def session(project, *turns, name="one"):
    t = project.transcript(name)
    for turn in turns:
        t.user(turn)
        t.say("Understood.")
    project.install(t)
    return t


def claims(document):
    return [c["claim"] for c in document["candidates"] if c["status"] == "proposed"]


def reflections(stand_in):
    return [call.stdin for call in stand_in.calls if CHECKING not in call.prompt]


@pytest.fixture
def t(project):
    return session(project, SAID)


@pytest.fixture
def claude(tmp_path):
    return StandIn(tmp_path, "claude", answers(FINDING))


@pytest.fixture
def in_a_terminal(monkeypatch):
    monkeypatch.setattr(Output, "can_ask", True)


def test_a_yes_is_asked_for_once_and_then_stands(project, t, claude, in_a_terminal):
    own = project.settings().own_file
    own.parent.mkdir(parents=True)
    own.write_text("# mine\n[model]\nmax_requests = 9\n")
    asked = " ".join(project.run("sweep", stdin="perhaps\ny\n").stdout.split())
    for words in ("Claude Code", "Anthropic", "Login", "other agents'", "tokens", "terms", CLAIM):
        assert words in asked
    assert "Use it?" not in project.run("sweep").stdout
    settings = project.settings()
    assert (settings.reflector, settings.agent.name) == ("agent", "claude")
    assert (settings.model.max_requests, "# mine" in own.read_text()) == (9, True)


def test_a_no_is_kept_and_nothing_is_run(project, t, claude, in_a_terminal):
    assert "Use it?" in project.run("sweep", stdin="n\n").stdout
    assert "Use it?" not in project.run("sweep").stdout
    assert not claude.was_run


def test_without_consent_the_preview_only_says_how_to_give_it(project, t, claude):
    assert (
        "reflect-build reflector agent" in project.json("sweep", "--agent", "claude")["notes"][-1]
    )
    assert not claude.was_run
    project.run("reflector", "agent", "--model", "haiku")
    assert claims(project.json("sweep")) == [CLAIM]
    assert any("haiku" in word for word in claude.calls[0].words)
    project.run("reflector", "builtin")
    assert CLAIM not in claims(project.json("sweep"))


@pytest.mark.parametrize("options", [("--offline",), ("--agent", "codex"), ("--nonce", "x" * 9)])
def test_consent_does_not_cover_these(project, t, claude, tmp_path, options):
    codex = StandIn(tmp_path, "codex")
    project.run("reflector", "agent")
    project.run("sweep", *options)
    assert (claude.was_run, codex.was_run) == (False, False)


def own_settings(project, text):
    (path := project.settings().own_file).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_a_stored_critic_is_no_consent_and_a_no_to_a_named_agent_is_kept(
    project, claude, in_a_terminal
):
    session(project, "Never edit the files under generated/ by hand.")
    own_settings(project, 'critic = "agent"\n[agent]\nname = "claude"\n')
    assert "Use it?" in project.run("sweep", stdin="n\n").stdout
    assert "Use it?" not in project.run("sweep").stdout
    assert not claude.was_run


def test_consent_is_to_the_provider_that_was_named(project, t, claude, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "https://gateway.example.invalid")
    project.run("reflector", "agent")
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    assert "it now uses Anthropic" in project.json("sweep")["notes"][0]
    assert "it now uses Anthropic" in project.run("outcomes", "--simulate", status=1).stderr
    assert not claude.was_run


def test_a_critics_model_is_not_the_agents(project):
    assert project.settings(critic="model", model="llama3.2").agent.model is None


@pytest.mark.parametrize("options", [("--offline",), ("--max-tokens", "9")])
def test_what_the_agent_could_not_be_sent_waits_for_it(project, t, claude, options):
    project.run("reflector", "agent")
    assert project.json("sweep", *options)["notes"][0].startswith("Left ")
    project.run("apply", "none")
    assert claims(project.json("sweep")) == [CLAIM]


def test_an_answer_with_nothing_usable_is_no_reading(project, t, tmp_path):
    wrapped = {word: f"Here: {text}\n\nThat is all." for word, text in answers(FINDING).items()}
    StandIn(tmp_path, "claude", json.dumps([FINDING | {"kind": "preference"}]), wrapped)
    assert "preference" in project.run("sweep", "--reflector", "agent", status=1).stderr
    assert claims(project.json("sweep", "--reflector", "agent")) == [CLAIM]


def test_a_finding_that_the_second_round_failed_on_is_not_advised(project, t, tmp_path):
    StandIn(tmp_path, "claude", answers(FINDING), Fail("rate limit"))
    (found,) = project.json("sweep", "--reflector", "agent")["candidates"]
    assert (found["recommendation"], "second round" in found["reason"]) == ("defer", True)


@pytest.mark.parametrize("setting", ['reflector = "agent"', '[agent]\nname = "claude"'])
def test_a_project_cannot_consent(project, t, claude, setting):
    (project.root / "reflect.toml").write_text(setting)
    assert "a project's settings cannot set" in project.run("sweep", status=1).stderr
    assert not claude.was_run


def test_a_finding_is_written_with_its_title_reason_and_occasion(project, t, claude):
    project.run("sweep", "--reflector", "agent")
    project.run("apply", "1")
    page = project.read("user/Local Harbour Names.md")
    assert all(FINDING[key] in page for key in ("claim", "rationale", "applies"))
    assert project.json("check")["faults"] == []


def test_no_file_or_skill_is_named_in_a_form_that_an_agent_expands(project, tmp_path):
    said = "Never commit @.env or run $deploy here."
    session(project, said)
    found = FINDING | {"claim": said, "evidence": [{"line": 1, "quote": said}]}
    claude = StandIn(tmp_path, "claude", json.dumps([found]))
    assert claims(project.json("sweep", "--reflector", "agent")) == [said]
    assert [set(call.prompt) & set("@$") for call in claude.calls] == [set(), set()]


def test_one_batch_merges_looks_up_and_criticises(project, tmp_path):
    project.page("a.md", "Tide tables are published on Mondays.\n")
    said = [SAID, "Gauges report in metres.", "We put out the tables each Monday.", "No renaming."]
    session(project, *said)
    findings = [
        {"kind": "knowledge", "claim": claim, "evidence": [{"quote": quote}]}
        for claim, quote in zip(
            [CLAIM, said[1], "Tide tables come out every Monday.", "Ports are never renamed."],
            said,
            strict=True,
        )
    ]
    opinions = [
        {"id": 1, "relation": "new"},
        {"id": 2, "relation": "same", "passage": 9, "verdict": "arguable", "objection": "Thin."},
        {"id": 3, "relation": "same", "passage": 1},
        {"id": 4, "relation": "new", "repeats": 1},
    ]
    claude = StandIn(tmp_path, "claude", answers(*findings, opinions=opinions))
    found = project.json("sweep", "--reflector", "agent")["candidates"]
    assert [(c["status"], c["recommendation"], len(c["evidence"])) for c in found] == [
        ("proposed", "approve", 2),
        ("proposed", "defer", 1),
        ("seen", None, 1),
        ("discarded", None, 1),
    ]
    assert (found[3]["dedup"]["hits"][0]["page"], len(claude.calls)) == ("a.md", 2)


def test_a_model_cannot_carry_a_private_rule_into_a_proposal(project, t, tmp_path):
    private = "Harbour names are spelt as Pemberton tells me."
    (project.home / ".claude/CLAUDE.md").write_text(private)
    refutation = {"id": 1, "verdict": "refuted", "residue": private}
    claude = StandIn(tmp_path, "claude", answers(FINDING, opinions=[refutation]))
    found = project.json("sweep", "--reflector", "agent")["candidates"]
    assert (private in claude.calls[1].prompt, [c["claim"] for c in found]) == (True, [CLAIM])


def test_a_claim_in_another_language_is_advised(project, tmp_path):
    session(project, "港の名前は地元の表記のままにして。勝手に直さないで。")
    found = FINDING | {
        "title": "港名は地元表記",
        "claim": "港の名前は地元の表記のままにする。",
        "evidence": [{"line": 1, "quote": "港の名前は地元の表記のままにして。"}],
    }
    StandIn(tmp_path, "claude", {CHECKING: '[{"id": 1}]', "": json.dumps([found])})
    (only,) = project.json("sweep", "--reflector", "agent")["candidates"]
    assert (only["recommendation"], only["destination"]) == ("approve", "user/港名は地元表記.md")


def test_a_backlog_is_taken_newest_first_up_to_the_cap(project, claude):
    for n in range(4):
        t = project.transcript(str(n))
        t.wait(600 * n)
        t.user(f"Task number {n}")
        project.install(t)
    capped = ("sweep", "--reflector", "agent", "--max-requests", "3")
    assert (
        "Left for the next run: 2 sessions, past the cap of 3" in project.json(*capped)["notes"][0]
    )
    assert ["number 3" in text or "number 2" in text for text in reflections(claude)] == [True] * 2
    assert project.json(*capped)["notes"] == []
    assert len(claude.calls) == 4


@pytest.mark.parametrize("is_reviewed", [False, True])
def test_a_session_that_grew_sends_only_its_new_part(project, claude, is_reviewed):
    t = session(project, SAID, "An early aside", "Second", "Third", "The latest")
    project.run("sweep", "--reflector", "agent")
    if is_reviewed:
        project.run("apply", "1")
    t.user("Something new")
    project.install(t)
    again = project.json("sweep", "--reflector", "agent")
    _, grown = reflections(claude)
    assert [text in grown for text in (SAID, "aside", "latest", "new")] == [True, False, True, True]
    assert claims(again) == ([] if is_reviewed else [CLAIM])


def test_the_default_agent_fails_once_and_the_sweep_goes_on(project, tmp_path):
    claude = StandIn(tmp_path, "claude", Fail("logged out"))
    for name in "abc":
        t = project.transcript(name)
        t.user("Run the tests")
        t.fail("pytest", "bash: pytest: command not found")
        t.bash("uv run pytest")
        project.install(t)
    project.run("reflector", "agent")
    swept = project.json("sweep")
    assert "uv run pytest" in claims(swept)[0]
    assert ("log" in swept["diagnostics"][0]["message"], len(claude.calls)) == (True, 1)
    project.run("apply", "1")
    assert len(project.json("sweep")["horizon"]) == 3
    assert "log" in project.run("sweep", "--reflector", "agent", status=1).stderr


def test_a_failure_part_way_keeps_what_was_paid_for(project, t, tmp_path):
    other = session(project, "Another task", name="other")
    StandIn(tmp_path, "claude", {"Another task": Fail("too long")} | answers(FINDING))
    assert claims(project.json("sweep", "--reflector", "agent")) == [CLAIM]
    project.run("apply", "1")
    assert [each["session"] for each in project.json("sweep")["horizon"]] == [other.id]


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_sessions_are_read_at_once_and_ctrl_c_ends_them_all(project, tmp_path, ending):
    for name in "abcd":
        session(project, f"Task {name}", name=name)
    claude = StandIn(tmp_path, "claude", "[]", Fail("hang"))
    command = [sys.executable, "-m", "reflect_build", "sweep", "--reflector", "agent"]
    with subprocess.Popen(command, cwd=project.root, stderr=subprocess.PIPE) as sweep:
        while len(claude.calls) < 4 and sweep.poll() is None:
            time.sleep(0.05)
        sweep.send_signal(getattr(signal, ending))
        assert sweep.wait(60) == 130
    for call in claude.calls:
        with pytest.raises(ProcessLookupError):
            os.kill(call.pid, 0)
    assert len(list(project.settings().state.glob("answers/*"))) == 1
