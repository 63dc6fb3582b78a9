"""The nonce, and the skill that uses it."""

import json
import re
import tomllib

import pytest
from ruamel.yaml import YAML

from reflect_build.sweep import horizon

NONCE = "reflect-nonce-0123456789"


@pytest.fixture
def t(project):
    """Four turns: one compacted out, one preserved, and two since."""
    t = project.transcript()
    t.user("Run the tests")
    t.fail("pytest", "bash: pytest: command not found")
    t.bash("uv run pytest", "1 passed")
    t.user("Keep this in view")
    metadata = {"preservedMessages": {"uuids": [t.last_uuid, "not-in-this-file"]}}
    t.add("system", subtype="compact_boundary", compactMetadata=metadata)
    t.user("Recap", isCompactSummary=True)
    t.user("Carry on")
    t.say("Carrying on.")
    t.user("<command-name>/reflect</command-name>")
    t.bash("reflect-build nonce", NONCE)
    project.install(t)
    return t


def first_line(project, *flags):
    return " ".join(project.run("sweep", *flags).stdout.partition("\n\n")[0].split())


def test_a_nonce_is_fresh_and_alone_on_standard_output(project):
    first, second = (project.run("nonce").stdout for _ in range(2))
    assert re.fullmatch(r"\S{16,}\n", first)
    assert first != second


def test_the_nonce_picks_one_session_and_measures_its_horizon(project, t):
    other = project.transcript("other")
    other.user(f"What is {NONCE}?")
    other.bash(f"reflect-build sweep --nonce {NONCE}", "Done")
    project.install(other)
    swept = project.json("sweep", "--nonce", NONCE)
    assert swept["horizon"] == [{"session": t.id, "control": "nonce", "visible": 3, "recorded": 4}]
    assert swept["candidates"] == []
    line = first_line(project, "--nonce", NONCE)
    assert "visible 3 of 4 recorded turns" in line
    assert "from turn 2 (“Keep this in view”)" in line


def test_full_states_its_cost_and_then_reads_what_was_compacted_out(project, t):
    result = project.run("sweep", "--nonce", NONCE, "--full", "--json")
    assert re.match(r"--full also reads 1 compacted-out turn, about \d+ tokens", result.stderr)
    assert [c["origin"] for c in json.loads(result.stdout)["candidates"]] == ["failure then fix"]


def test_without_a_nonce_the_file_is_the_control(project, t):
    assert "read 4 of 4 turns" in first_line(project)


@pytest.mark.parametrize(
    "cause", ["no transcript holds", "2 transcripts hold", "filter failed", "never printed"]
)
def test_a_failed_control_gives_the_unmeasured_form(project, t, monkeypatch, cause):
    nonce = "reflect-nonce-unknown" if cause == "no transcript holds" else NONCE
    if cause == "2 transcripts hold":
        twin = project.transcript("twin")
        twin.bash("cat notes", NONCE)
        project.install(twin)
    elif cause == "filter failed":
        t.records[0]["message"] = ["not", "a", "message"]
        project.install(t)
    elif cause == "never printed":
        monkeypatch.setattr(horizon, "fresh_nonce", lambda: "passed")
    measured = project.json("sweep", "--nonce", nonce)["horizon"]
    assert {(h["control"], h["visible"]) for h in measured} == {("none", None)}
    assert re.search(
        rf"visible from turn 1 \(“.+”\).*no control this run: .*{cause}",
        first_line(project, "--nonce", nonce),
    )


def test_init_installs_an_explicit_skill_for_each_agent_and_keeps_the_owners_files(project):
    project.page("index.md", "Mine\n")
    project.run("init")
    claude, codex = (project.root / f"{folder}/skills/reflect" for folder in (".claude", ".agents"))
    fields = [
        YAML(typ="safe").load((f / "SKILL.md").read_text().split("---")[1]) for f in (claude, codex)
    ]
    assert [("name" in each, bool(each["description"])) for each in fields] == [(False, True)] * 2
    command = tomllib.loads((project.root / ".gemini/commands/reflect.toml").read_text("utf-8"))
    assert (claude / "SKILL.md").read_text("utf-8").endswith(command["prompt"])
    assert fields[0]["disable-model-invocation"] is True
    assert YAML(typ="safe").load(codex / "agents/openai.yaml") == {
        "policy": {"allow_implicit_invocation": False}
    }
    assert project.read("index.md").startswith("Mine\n")
    (claude / "SKILL.md").write_text("My own skill")
    again = project.json("init")
    assert (again["files"], again["kept"]) == ([], [str(claude / "SKILL.md")])


def test_a_quote_from_before_the_horizon_points_to_full(project, t):
    offer = {"claim": "Run the tests.", "evidence": [{"quote": "Run the tests"}]}
    assert "--full" in project.sweep(t, offer, more=["--nonce", NONCE])[0]["reason"]
    assert project.sweep(t, offer, more=["--nonce", NONCE, "--full"])[0]["status"] == "proposed"
