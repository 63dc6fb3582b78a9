"""`doctor` says what is wrong and what to do, and gives nothing private away."""

import pytest

from reflect_build.delivery.hook import mishaps
from tests.test_other_paths import own_settings
from tests.transcripts import Transcript

pytestmark = pytest.mark.slow


def talk(project, model="claude-sonnet-4-5", cwd=None):
    transcript = Transcript(cwd or project.root, f"{model}{cwd}", model=model)
    transcript.user("Count the marmalade")
    transcript.say("Four jars.")
    return transcript


def claude(project):
    return project.json("doctor")["agents"]["claude"]


def test_it_counts_what_each_agent_holds_and_gives_next_steps(project):
    odd = talk(project, "claude-opus-9-1")
    odd.raw({"type": "novel-kind", "message": {"role": "user", "content": "And the honey too."}})
    for transcript in odd, talk(project), talk(project, cwd="/another"):
        project.install(transcript)
    checks = claude(project)
    del checks["versions"], checks["not_understood"]
    assert {name: check["found"] for name, check in checks.items()} == {
        "program": False,
        "folders": {"~/.claude": "searched"},
        "sessions": {"project": 2, "elsewhere": 1},
        "warnings": 1,
        "unpriced_models": {"claude-opus-9-1": 1},
        "recorded_costs": {},
        "hooks": "not connected",
    }
    advised = [name for name, check in checks.items() if check["next_step"]]
    assert advised == ["warnings", "unpriced_models", "hooks"]


def test_finding_no_sessions_points_to_it_and_it_says_why(project):
    project.install(talk(project, cwd="/another"))
    assert "reflect-build doctor" in project.run("sessions").stderr
    assert "[moved]" in claude(project)["sessions"]["next_step"]


def test_it_sees_hooks_that_were_taken_out(project):
    project.run("connect", "claude")
    project.commit()
    main, tree = project.root, project.root.with_name("removed")
    project.git("worktree", "add", tree)
    project.root = tree
    project.run("connect", "claude")
    project.root = main
    project.git("worktree", "remove", "--force", tree)
    assert claude(project)["hooks"]["found"] == "connected"
    (project.root / ".claude/settings.local.json").write_text("{}")
    assert claude(project)["hooks"]["found"] == "broken"


def test_it_says_when_the_reflector_is_missing(project):
    own_settings(project, "reflector = 'agent'\n[agent]\nname = 'codex'")
    assert "not on PATH" in project.json("doctor")["reflector"]["says"]


@pytest.mark.parametrize("flags", [(), ("--json",), ("--verbose",)])
def test_it_shows_no_path_name_secret_or_words(project, monkeypatch, flags):
    monkeypatch.setenv("LOGNAME", "quillon")
    monkeypatch.setenv("CODEX_HOME", str(project.home / "acme-codex"))
    own_settings(
        project, "reflector = 'command'\ncommand = 'acme-llm'\n[homes]\nclaude = ['~/acme']"
    )
    key = "ghp_" + "a1B2c3" * 6
    models = "shop-deployment", "/home/acme/Quillon-7b.gguf", "arn:aws:bedrock:x:123456789012:p/m1"
    for model in (*models, key, "Count the marmalade"):
        transcript = talk(project, model)
        transcript.raw({"type": model, "message": {"role": "user", "content": "More marmalade."}})
        with project.install(transcript).open("a") as file:
            file.write("marmalade\n")
    project.run("connect", "claude")
    mishaps.note(f"cannot read {project.root}")
    result = project.run("doctor", *flags)
    shown = (result.stdout + result.stderr).lower()
    private = str(project.home.parent), "shop", "quillon", "acme", key, "marmalade", "123456789012"
    assert [each for each in private if each.lower() in shown] == []
    assert "(not shown)" in shown
    assert mishaps.count_mishaps() == 1


def test_broken_settings_are_reported_without_their_path(project):
    (project.root / "reflect.toml").write_text("wiki = ")
    result = project.run("doctor", "--json", status=1)
    assert "reflect-build sessions" in result.stderr
    assert "shop" not in result.stdout + result.stderr


def test_with_nothing_found_it_says_where_else_to_look(project):
    assert "CLAUDE_CONFIG_DIR" in claude(project)["sessions"]["next_step"]
