"""`/reflect`: the running agent answers the same questions, while its transcript grows."""

import json
import re
import shlex

import pytest
from click.testing import CliRunner

from reflect_build.cli import main
from reflect_build.sweep.reflectors.reflection import instructions
from tests.conftest import REPOSITORY

pytestmark = pytest.mark.slow

SAID = "don't touch harbour names, locals spell them their own way"
CLAIM = "Don't change how harbour names are spelt."
OLD = "Gauges report in metres, never in feet."


class Agent:
    def __init__(self, project):
        project.run("init")
        self._project = project
        self.skill = (project.root / ".claude/skills/reflect/SKILL.md").read_text()
        self.t = project.transcript()
        self.t.user(SAID)
        self.commands = []
        take_nonce, start, self.apply, *_ = re.findall(r"(?s)```sh\n *(.*?)\n *```", self.skill)
        self.start = start.replace("NONCE", self.runs(take_nonce).strip())

    def runs(self, command, status=0):
        """The call is in the transcript while it runs, and its result only afterwards."""
        t, key = self.t, str(len(self.t.records))
        t.respond({"type": "tool_use", "id": key, "name": "Bash", "input": {"command": command}})
        self._project.install(t)
        result = CliRunner().invoke(main, shlex.split(command)[1:], catch_exceptions=False)
        assert result.exit_code == status, result.output
        t.user([{"type": "tool_result", "tool_use_id": key, "content": result.output}])
        self.commands.append(command)
        return result.output

    def answers(self, printed, *items, status=0):
        text = json.dumps({"candidates": items}).replace("'", "\\u0027")
        return self.runs(printed.splitlines()[-1].replace("JSON", text), status)


@pytest.fixture
def agent(project, monkeypatch):
    monkeypatch.chdir(project.root)
    return Agent(project)


def finding(claim, quote):
    return {"kind": "context", "claim": claim, "evidence": [{"line": None, "quote": quote}]}


def test_it_reflects_judges_and_previews_with_only_allowed_commands(project, agent):
    project.page("a.md", "Harbour names are spelt as on the official chart.\n")
    question = agent.runs(agent.start)
    assert (instructions() in question, SAID in question) == (True, False)
    question = agent.answers(question, finding(CLAIM, SAID), finding("Deploy daily.", "deploy"))
    assert ("official chart" in question, "Deploy daily" in question) == (True, False)
    preview = agent.answers(question, {"id": 1, "relation": "contradicts", "passage": 1})
    assert (CLAIM in preview, "visible 1 of 1" in preview) == (True, True)
    allowed = tuple(re.findall(r"Bash\(([^:)]+)", agent.skill))
    assert [command for command in agent.commands if not command.startswith(allowed)] == []
    assert not agent.apply.startswith(allowed)
    agent.runs(agent.apply.replace("SELECTION", "1"))
    assert "## Conflicts" in project.read("a.md")


def test_it_takes_the_backlog_when_asked(project, agent):
    old = project.transcript("old")
    old.user(OLD)
    project.install(old)
    assert "Not swept: 1 other session" in agent.answers(agent.runs(agent.start))
    question = agent.runs(f"{agent.start} --backlog")
    assert OLD in question
    assert OLD in agent.answers(agent.answers(question, finding(OLD, OLD)), {"id": 1})
    assert project.json("apply", "1")["written"][0]["evidence"][0]["session"] == old.id


def test_an_answer_is_taken_though_its_session_has_grown(project, agent):
    live = project.transcript("live")
    live.user(OLD)
    project.install(live)
    question = agent.answers(agent.runs(f"{agent.start} --backlog"))
    live.say("Still working.")
    project.install(live)
    assert "You are checking" in agent.answers(question, finding(OLD, OLD))


def test_a_bad_answer_can_be_given_again(agent):
    question = agent.runs(agent.start)
    assert "Correct it" in agent.answers(question, "not an object", status=2)
    assert "You are checking" in agent.answers(question, finding(CLAIM, SAID))


def test_the_first_releases_skill_still_works(project, agent):
    offers = json.dumps([finding(CLAIM, SAID)])
    nonce = agent.start.split()[-1]
    assert CLAIM in agent.runs(shlex.join(["_", "sweep", "--nonce", nonce, "--candidates", offers]))


def test_init_replaces_the_first_releases_skill_unless_it_was_edited(project):
    earlier = (REPOSITORY / "tests/frozen/first-skill.md").read_bytes()
    skill = project.root / ".claude/skills/reflect/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_bytes(earlier + b"Be brief.\n")
    assert project.json("init")["kept"] == [str(skill)]
    skill.write_bytes(earlier)
    assert project.json("init")["files"] == [str(skill)]
