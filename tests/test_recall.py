"""A lesson's words reach the agent when something calls for them, and not otherwise."""

import pytest

from reflect_build.delivery.terms import terms_of
from reflect_build.delivery.triggers import triggers_from
from tests.hooking import Agent, lesson_lines

PNPM = "Install with pnpm, since npm rewrites the lock file."
TIDES = "Tide gauges report in decimetres, so the harbour chart must convert them before plotting."


@pytest.fixture
def agent(project):
    return Agent(project).connected()


def test_a_prompt_brings_the_words_once_in_each_context(agent):
    key = agent.teach(PNPM, "prompt: pnpm, lock file")
    assert agent.prompt("Lock the door, and file the key") == ""
    assert agent.prompt("Why do the lock files differ?").endswith(f"\n[lesson {key}] {PNPM}")
    assert agent.prompt("pnpm again") == ""
    assert PNPM in agent.prompt("pnpm", agent_id="helper")
    assert PNPM in Agent(agent.project, session="s2").prompt("pnpm")
    for source, is_new in (("resume", False), ("compact", True), ("clear", True)):
        agent.send("SessionStart", source=source)
        assert bool(agent.prompt("pnpm")) == is_new
    assert agent.prompt("pnpm", agent_id="helper") == ""


def test_three_come_at_a_time_and_the_rest_later(agent):
    for n in range(5):
        agent.teach(f"Lesson {n} " + "is long " * 2_000, "prompt: ledger")
    first, second = agent.prompt("the ledger"), agent.prompt("the ledger")
    assert (first.count("[lesson"), second.count("[lesson")) == (3, 2)
    assert len(first) < 4_000


@pytest.mark.parametrize("others", [0, 300])
def test_a_claims_own_words_are_needed_together(agent, others):
    agent.teach(TIDES)
    lines = (lesson_lines(f"The widget{n} service needs a gasket{n} test.") for n in range(others))
    agent.project.page("many.md", "\n".join(lines))
    pasted = " ".join(f"word{n}" for n in range(400))
    assert agent.prompt("Make the chart blue") == ""
    assert agent.prompt("The service needs a test") == ""
    assert agent.prompt(f"Look: {pasted} tide gauges {pasted}") == ""
    assert agent.prompt("Plot the tide gauge readings").count("[lesson") == 1


def test_a_claim_without_spaces_is_recalled(agent):
    agent.teach("部署之前必须备份数据库。")
    assert agent.prompt("今天天气很好") == ""
    assert "备份" in agent.prompt("请先备份数据库")


@pytest.mark.parametrize(
    ("trigger", "hit", "miss"),
    [
        ("command: npm install", "cd web && npm install -D x", "echo 'npm install'"),
        ("command: pytest", "uv run pytest -q", "cat pytest.ini"),
        ("command: npm ci, yarn add", "yarn add x", "yarn build"),
        ("file: web/**/*.css", "sed -n 1,9p web/a/b.css", "cat api/b.css"),
        ("file: (a+)+$, *.lock", "echo x > uv.lock", "cat " + "a" * 50),
    ],
)
def test_a_command_calls_for_it(agent, trigger, hit, miss):
    agent.teach(PNPM, trigger)
    assert agent.call(command=miss) == {}
    told = agent.call(command=hit)
    assert PNPM in told["additionalContext"]
    assert "permissionDecision" not in told


def test_a_file_is_placed_in_the_project(agent, tmp_path):
    agent.teach(PNPM, "file: web/*.json")
    (link := tmp_path / "link").symlink_to(agent.project.root)
    assert agent.call("Read", file_path="/elsewhere/web/package.json") == {}
    assert agent.call("Read", file_path=f"{link}/web/package.json")


def test_only_a_fresh_error_calls_for_it(agent):
    agent.teach(PNPM, "error: <path>: npm: command not found")

    def after(command, output, event="PostToolUse"):
        result = {"error": output} if "Fail" in event else {"tool_response": {"stdout": output}}
        return agent.told(event, tool_name="Bash", tool_input={"command": command}, **result)

    assert after("cat notes.txt", "bash: npm: command not found") == ""
    assert after("pnpm i", "bash: pnpm: command not found", "PostToolUseFailure") == ""
    assert PNPM in after("npm i 2>&1 | tail", "zsh: command not found: npm")
    agent.session = "s2"
    assert PNPM in after("cat x; npm i", "bash: npm: command not found", "PostToolUseFailure")


@pytest.mark.parametrize(
    ("name", "events", "tool", "arguments"),
    [
        ("gemini", ("BeforeTool", "AfterTool"), "replace", {"file_path": "uv.lock"}),
        ("opencode", ("PreToolUse", "PostToolUse"), "edit", {"filePath": "uv.lock"}),
    ],
)
def test_some_agents_are_told_only_after_the_call(agent, name, events, tool, arguments):
    agent.teach(PNPM, "file: *.lock")
    agent.name = name
    before, after = (agent.told(event, tool_name=tool, tool_input=arguments) for event in events)
    assert (before, PNPM in after) == ("", True)


def test_pages_are_seen_as_they_change(agent):
    def asked():
        agent.session += "x"
        return agent.prompt("pnpm")

    (agent.project.wiki / "empty").mkdir()
    assert asked() == ""
    agent.teach("Version one.", "prompt: pnpm", page="empty/a.md")
    assert "one" in asked()
    agent.teach("Version two.", "prompt: pnpm", page="empty/a.md")
    assert "two" in asked()
    agent.teach("Version two.", "prompt: pnpm", way="wiki", page="empty/a.md")
    assert asked() == ""
    agent.teach("Version three.", "prompt: pnpm", page="new/deep/a.md")
    assert "three" in asked()
    agent.project.wiki.rename(agent.project.root / "notes")
    assert asked() == ""
    (agent.project.root / "reflect.toml").write_text('wiki = "notes"')
    assert "three" in asked()
    (agent.project.root / "notes/new/deep/a.md").unlink()
    assert asked() == ""


def test_a_personal_lesson_reaches_only_its_author(agent):
    agent.project.git("config", "user.name", "Ada")
    agent.teach(PNPM, "prompt: pnpm", way="recall, only to `Bo`")
    assert agent.prompt("pnpm") == ""
    agent.project.git("config", "user.name", "Bo")
    assert PNPM in agent.prompt("pnpm")


def test_triggers_come_from_a_claim_and_its_evidence():
    claim = "In Next.js, run `make db reset` and not npm install after editing db/schema.sql."
    found = triggers_from(claim, ["error in make: no rule for <path>", "correction: no"])
    assert [f"{kind}: {text}" for kind, text in found if kind != "prompt"] == [
        "command: make db reset",
        "command: npm install",
        "file: db/schema.sql",
        "error: no rule for <path>",
    ]
    assert ("command", "docker") in triggers_from("We use Podman instead of Docker.")
    for passing in ("Do not mix tabs and spaces.", "The importer warns as git push does."):
        assert [kind for kind, _ in triggers_from(passing)] == ["prompt"]


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ("Do not edit files in src/generated/.", ["file: src/generated/"]),
        ("Clients under `api/gen` are rebuilt.", ["file: api/gen"]),
        ("The Dockerfile reads `.env.example`.", ["file: Dockerfile", "file: .env.example"]),
        ("Run `pytest` with two workers.", ["command: pytest"]),
        ("Run make lint first.", ["command: make lint"]),
        ("Fill it with `./bin/seed.sh`.", ["command: ./bin/seed.sh", "file: ./bin/seed.sh"]),
        ("On `ImportError: no name 'x'`, reinstall.", ["error: ImportError: no name 'x'"]),
        ('The error "database is locked" means a stray server.', ["error: database is locked"]),
        ("If it fails with `no such table: t`, migrate.", ["error: no such table: t"]),
        ("A StaleCartError means that the cookie expired.", ["error: StaleCartError"]),
        ("If access is denied run `aws sso login`.", ["command: aws sso login"]),
        ("Its source is at ../../vendor.", []),
        ("Raise `ValueError` for a bad price.", []),
        ('Label it "Try again", and make sure of the and/or case.', []),
    ],
)
def test_a_file_a_command_or_an_error_that_a_claim_names_is_a_trigger(claim, expected):
    assert [
        f"{kind}: {text}" for kind, text in triggers_from(claim) if kind != "prompt"
    ] == expected


@pytest.mark.slow
def test_an_approved_preference_is_recalled_for_its_author_and_no_teammate(agent):
    agent.project.git("config", "user.email", "ada@example.invalid")
    agent.project.offer("I prefer tide gauges plotted in decimetres.")
    agent.project.run("apply", "1", "--deliver", "recall")
    assert "decimetres" in agent.prompt("Plot the tide gauges")
    agent.project.git("config", "user.email", "bo@example.invalid")
    assert Agent(agent.project, session="s2").prompt("Plot the tide gauges") == ""


@pytest.mark.parametrize(
    "forms",
    [
        "apply applies applied applying",
        "setting settings",
        "configure configured configuration configurations",
        "contributor contributor's contributors",
        "commit commits committed",
        "migrate migrations migrating",
    ],
)
def test_the_forms_of_a_word_are_one_term(forms):
    assert len(set(terms_of(forms))) == 1


def test_a_file_trigger_takes_braces(agent):
    agent.teach("Colours come from the palette.", "file: web/*.{css,scss}")
    assert not agent.call("Read", file_path="web/a.js")
    assert "palette" in agent.call("Read", file_path="web/a.scss")["additionalContext"]
