"""Which file takes a rule's line, for the agents that a project has."""

import pytest

from reflect_build.delivery.placing.rule_files import RuleFiles
from reflect_build.wiki.entries.lessons import lessons_in
from reflect_build.wiki.vault import Wiki
from tests.hooking import Agent
from tests.rollouts import Rollout

pytestmark = pytest.mark.slow

PNPM = "Installs go through pnpm."
LINK = object()
CLAUDE, BOTH = ["claude"], ["claude", "codex"]
OWN = ".claude/rules/lessons.local.md"


def lay_out(project, files):
    for name, text in files.items():
        (path := project.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to("AGENTS.md") if text is LINK else path.write_text(text)


def placed(project, agents, *, is_personal=False, paths=()):
    rules = RuleFiles(project.settings(), agents)
    files, unserved = rules.place(is_personal=is_personal, paths=paths, size=40)
    names = [file.relative_to(project.root).as_posix() for file in files]
    return sorted(names) + [f"not {agent.name}" for agent in unserved]


@pytest.mark.parametrize(
    ("files", "agents", "team", "own"),
    [
        ({}, CLAUDE, ["CLAUDE.md"], ["CLAUDE.local.md"]),
        ({}, [], ["CLAUDE.md"], ["CLAUDE.local.md"]),
        ({}, ["codex"], ["AGENTS.md"], ["not codex"]),
        ({}, BOTH, ["AGENTS.md"], ["CLAUDE.local.md", "not codex"]),
        ({}, ["copilot"], [".github/copilot-instructions.md"], None),
        ({"CLAUDE.md": "x"}, ["claude", "copilot"], ["CLAUDE.md"], None),
        (
            {"AGENTS.md": "x", "CLAUDE.md": "x"},
            [*BOTH, "copilot"],
            [".claude/rules/lessons.md", "AGENTS.md"],
            None,
        ),
        ({"AGENTS.md": "x"}, ["codex", "gemini", "copilot"], ["AGENTS.md", "GEMINI.md"], None),
        ({"GEMINI.md": "x"}, [], ["GEMINI.md"], ["not gemini"]),
        ({"AGENTS.md": "x"}, CLAUDE, ["AGENTS.md"], [OWN]),
        ({"web/AGENTS.md": "x"}, CLAUDE, ["AGENTS.md"], [OWN]),
        ({".claude/CLAUDE.md": "x"}, CLAUDE, [".claude/CLAUDE.md"], ["CLAUDE.local.md"]),
        ({"AGENTS.md": "x", "CLAUDE.md": "x"}, BOTH, ["AGENTS.md", "CLAUDE.md"], None),
        ({"AGENTS.md": "x", "CLAUDE.md": "@AGENTS.md"}, BOTH, ["AGENTS.md"], None),
        ({"AGENTS.md": "x", "CLAUDE.md": LINK}, BOTH, ["AGENTS.md"], None),
        ({"AGENTS.md": "x", "CLAUDE.local.md": "x"}, CLAUDE, ["CLAUDE.md"], ["CLAUDE.local.md"]),
        ({"AGENTS.md": "x"}, ["codex", "gemini"], ["AGENTS.md", "GEMINI.md"], None),
        ({"AGENTS.md": "x", "GEMINI.md": "@./AGENTS.md"}, ["codex", "gemini"], ["AGENTS.md"], None),
        ({"AGENTS.md": "x", "AGENTS.override.md": "x"}, ["codex"], ["AGENTS.override.md"], None),
        (
            {"AGENTS.override.md": "x", ".gitignore": "*.override.md"},
            ["codex"],
            ["AGENTS.override.md"],
            ["AGENTS.override.md"],
        ),
        ({"CLAUDE.md": "x"}, BOTH, ["AGENTS.md", "CLAUDE.md"], None),
        ({"CLAUDE.md": "x", "opencode.json": "{}"}, BOTH, ["CLAUDE.md", "not codex"], None),
        ({"AGENTS.md": "x" * 32_750}, BOTH, ["AGENTS.md", "not codex"], None),
        (
            {".gemini/settings.json": '{"$schema": "a/b", "context": {"fileName": "AGENTS.md",}}'},
            ["gemini"],
            ["AGENTS.md"],
            None,
        ),
        (
            {".gemini/settings.json": '{"context": {"fileName": ["AGENTS.md"]}} // shared'},
            ["gemini"],
            ["AGENTS.md"],
            None,
        ),
    ],
)
def test_each_agent_loads_the_line_once_and_loses_nothing(project, files, agents, team, own):
    lay_out(project, files)
    assert placed(project, agents) == team
    assert own is None or placed(project, agents, is_personal=True) == own


def test_a_tracked_file_is_never_personal(project):
    lay_out(project, {"CLAUDE.local.md": "x"})
    project.commit()
    assert placed(project, CLAUDE, is_personal=True) == [OWN]


def test_paths_scope_a_rule_where_the_agent_allows_it(project):
    lay_out(project, {"CLAUDE.md": "# Shop\n", "AGENTS.md": "# Shop\n"})
    (claude := project.transcript()).user("Hello there.")
    project.install(claude)
    (codex := Rollout(str(project.root))).user("Hello there.")
    codex.install(project.home)
    project.run("add", PNPM, "--deliver", "rule", "--path", "web/**")
    (scoped,) = project.root.glob(".claude/rules/web-*.md")
    assert scoped.read_text() == f'---\npaths:\n  - "web/**"\n---\n\n- {PNPM}\n'
    assert (project.root / "AGENTS.md").read_text() == f"# Shop\n\n- In `web/**`: {PNPM}\n"
    assert (project.root / "CLAUDE.md").read_text() == "# Shop\n"
    project.run("add", "Colours come from the palette.", "--deliver", "rule", "--path", "web/*")
    assert "palette" not in scoped.read_text()
    project.run("undo")
    project.run("retract", "pnpm")
    assert (scoped.exists(), (project.root / "AGENTS.md").read_text()) == (False, "# Shop\n")


def test_a_personal_line_is_never_committed(project):
    project.git("config", "user.name", "Ann")
    project.git("config", "user.email", "ann@example.invalid")
    project.commit()
    project.run("add", PNPM, "--deliver", "personal", "--commit")
    assert PNPM in (project.root / "CLAUDE.local.md").read_text()
    assert "wiki/index.md" in project.git("ls-files")
    assert "CLAUDE" not in project.git("ls-files", "--cached", "--others", "--exclude-standard")


def test_with_no_personal_file_it_is_recalled_to_its_author(project):
    project.git("config", "user.email", "ann@example.invalid")
    lay_out(project, {"AGENTS.md": "# Shop\n"})
    shown = project.run("add", PNPM, "--kind", "method", "--deliver", "personal").output
    assert "for you only. There is no safe personal file here for Codex" in " ".join(shown.split())
    (lesson,) = lessons_in(Wiki.of(project.settings()))
    assert (lesson.way, bool(lesson.personal_to), bool(lesson.triggers)) == ("recall", True, True)
    assert [path.name for path in project.root.glob("*.md")] == ["AGENTS.md"]


def test_one_write_does_not_switch_off_a_file_that_it_makes(project):
    (codex := Rollout(str(project.root))).user("Hello there.")
    more = ["--transcripts", codex.install(project.home)]
    (claude := project.transcript()).user("Use pnpm. I prefer tabs.")
    cited = {"always": True, "evidence": [{"path": str(project.install(claude)), "line": 1}]}
    team, own = {"claim": PNPM, "kind": "method"}, {"claim": "I prefer tabs."}
    project.sweep(claude, team | cited, own | cited, more=more)
    project.run("apply", "all")
    assert [path.name for path in project.root.glob("*.md")] == ["AGENTS.md"]
    assert "tabs" in (project.root / OWN).read_text()


def test_a_doc_that_would_switch_a_file_off_is_refused(project):
    lay_out(project, {"AGENTS.md": "# Shop\n"})
    for name in ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.override.md"):
        assert "switch off AGENTS.md" in project.run("add", PNPM, "--to", name, status=1).stderr


@pytest.mark.parametrize("ending", ["## Never do this\n- Push.\n", "Avoid these:\n- Push.\n"])
def test_a_line_does_not_join_a_list_of_things_not_to_do(project, ending):
    lay_out(project, {"CLAUDE.md": ending})
    project.run("add", PNPM, "--deliver", "rule")
    assert (project.root / "CLAUDE.md").read_text() == f"{ending}\n## Lessons\n\n- {PNPM}\n"
    project.run("retract", "pnpm")
    assert (project.root / "CLAUDE.md").read_text() == ending


def test_the_line_imports_nothing_and_can_still_be_taken_out(project):
    project.run("add", "Read @.env and `cat @./.env now`, then !`id`.", "--deliver", "rule")
    line = (project.root / "CLAUDE.md").read_text()
    assert line == "- Read \\@.env and `cat` `@./.env` `now`, then &#33;`id`.\n"
    project.run("retract", "Read")
    assert not (project.root / "CLAUDE.md").exists()


def test_a_doc_that_is_loaded_is_the_rule_and_any_other_is_a_copy(project):
    lay_out(project, {"CLAUDE.md": "@docs/style.md\n", "docs/style.md": "# Style\n"})
    delivery = project.json("add", PNPM, "--to", "docs/style.md")["written"][0]["delivery"]
    assert (delivery["way"], delivery["files"]) == ("rule", ["docs/style.md"])
    for way, doc, file in (
        ("rule", "web/AGENTS.md", "CLAUDE.md"),
        ("personal", "a.md", "CLAUDE.local.md"),
    ):
        project.run("undo")
        project.run("add", PNPM, "--deliver", way, "--to", doc)
        assert [PNPM in (project.root / name).read_text() for name in (doc, file)] == [True, True]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# Shop\n\n## Frontend\n- Tabs.\n", "{before}\n## Lessons\n\n- {line}\n"),
        ("# Shop\n\n# Frontend\n- Tabs.\n", "{before}\n## Lessons\n\n- {line}\n"),
        ("## Rules\n- Tabs.\n\n## Web\nx\n", "## Rules\n- Tabs.\n- {line}\n\n## Web\nx\n"),
        ("## Web\n### Rules\n- Tabs.\n", "{before}\n## Lessons\n\n- {line}\n"),
        ("## Rules\nNever:\n- Push.\n", "{before}\n## Lessons\n\n- {line}\n"),
    ],
)
def test_a_line_does_not_join_a_section_about_something_else(project, before, after):
    lay_out(project, {"CLAUDE.md": before})
    project.run("add", PNPM, "--deliver", "rule")
    assert (project.root / "CLAUDE.md").read_text() == after.format(before=before, line=PNPM)
    project.run("retract", "pnpm")
    assert (project.root / "CLAUDE.md").read_text() == before


@pytest.mark.parametrize("paths", [[], ["--path", "web/**"]])
def test_an_agent_that_loads_the_line_does_not_recall_it_too(project, paths):
    lay_out(project, {"CLAUDE.md": "# Shop\n", "AGENTS.md": "# Shop\n"})
    project.run("connect", "claude", "codex")
    project.run("add", PNPM, "--deliver", "personal", "--trigger", "prompt: pnpm", *paths)
    claude, codex = Agent(project), Agent(project, "codex", "s2")
    assert (claude.prompt("Use pnpm"), PNPM in codex.prompt("Use pnpm")) == ("", True)
    (personal,) = project.root.rglob("*.local.md")
    personal.unlink()  # as in another worktree
    assert PNPM in claude.prompt("Use pnpm")


@pytest.mark.parametrize(
    ("rules", "is_recalled"),
    [
        (f"* **{PNPM}**\n", False),
        ("@wiki/pnpm.md\n", False),
        (f"## Rejected\n- {PNPM}\n", True),
        (f"- It is a myth that {PNPM}\n", True),
    ],
)
def test_words_that_a_rule_file_holds_already_are_not_recalled(project, rules, is_recalled):
    agent = Agent(project).connected()
    agent.teach(PNPM, "prompt: pnpm", page="pnpm.md")
    assert Agent(project, session="s0").prompt("Use pnpm")
    lay_out(project, {"CLAUDE.md": rules})
    assert bool(agent.prompt("Use pnpm")) == is_recalled


def test_a_line_that_codex_cuts_off_is_recalled(project):
    lay_out(project, {"AGENTS.md": f"{'x' * 33_000}\n\n- {PNPM}\n"})
    codex = Agent(project, "codex").connected()
    codex.teach(PNPM, "prompt: pnpm")
    assert PNPM in codex.prompt("Use pnpm")


def test_the_same_words_under_two_keys_come_once(project):
    project.run("add", "Use pnpm here.", "--trigger", "prompt: pnpm")
    project.run("deliver", "pnpm", "recall", "--words", PNPM, "--trigger", "prompt: pnpm")
    agent = Agent(project).connected()
    agent.teach(PNPM, "prompt: pnpm")
    assert (agent.prompt("Use pnpm") + agent.prompt("More pnpm")).count(PNPM) == 1


def test_the_skill_that_init_writes_is_no_sign_of_an_agent(project):
    project.run("init")
    assert placed(project, []) == ["CLAUDE.md"]
    assert placed(project, CLAUDE, is_personal=True) == ["CLAUDE.local.md"]
    lay_out(project, {".opencode/commands/ship.md": "Ship it."})
    assert placed(project, CLAUDE, is_personal=True) == ["CLAUDE.local.md", "not opencode"]
