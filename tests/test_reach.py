"""A fix holds only over the sessions that got it."""

import os
import shlex
from datetime import timedelta

import pytest

from reflect_build.delivery.trust import folder_of
from reflect_build.text.plain import fingerprint
from tests.hooking import Agent, lesson_lines
from tests.rollouts import Rollout
from tests.test_fixes import FIXED, counts, obeys, session, stumbles, the_fix

pytestmark = pytest.mark.slow

WORDS = "Run the tests with `uv run pytest`."
KEY = fingerprint(WORDS)
PREVENTS = f"- **Prevents**: `error: pytest: command not found`, since {FIXED.isoformat()}\n"
RULE = f"- {WORDS}\n  {PREVENTS}"


def on(day):
    return (FIXED + timedelta(days=day)).isoformat()


def history(project, act=obeys):
    for day in (-3, -2):
        session(project, day, stumbles)
    return [session(project, day, act)[0] for day in range(1, 7)]


def lesson(project, way="", day=0, **more):
    lines = lesson_lines(WORDS, way=f"{way}, since {on(day)}", **more) if way else ""
    project.page("tools/uv.md", f"# uv\n\n{WORDS}\n\n{PREVENTS}{lines}")


def connect(project, day):
    Agent(project).connected()
    moment = (FIXED + timedelta(days=day)).timestamp()
    os.utime(f"{folder_of(project.root)}/trust.json", (moment, moment))


def standing(project):
    fix = the_fix(project)
    return fix["verdict"], fix["reached"]


def test_a_page_that_no_agent_reads_says_so_and_its_command_delivers_it(project):
    lesson(project)
    history(project)
    fix = the_fix(project)
    assert counts(fix) == ("too-early", (2, 2), (0, 6))
    assert (fix["delivered"], fix["delivery"][:15]) == (False, "never delivered")
    assert fix["deliver_with"] in project.run("outcomes").output
    project.run("site")
    page = (project.root / "reflect-site/outcomes.html").read_text()
    assert "never delivered" in page
    assert fix["deliver_with"] in page
    project.run(*shlex.split(fix["deliver_with"])[1:])
    assert the_fix(project)["deliver_with"] == "reflect-build connect"
    Agent(project).connected()
    assert (standing(project), the_fix(project)["deliver_with"]) == (("too-early", 0), None)


def test_recall_counts_only_where_it_fired(project):
    lesson(project, "recall", triggers="prompt: checkout")
    connect(project, 0)
    later = history(project)
    assert "triggers did not fire" in the_fix(project)["delivery"]
    for count, each in enumerate(later[:5], 1):
        assert Agent(project, session=each.id).prompt("Carry on with the checkout.")
        assert standing(project) == ("held" if count == 5 else "too-early", count)


def test_a_guard_counts_from_the_connection_while_it_is_on(project):
    lesson(project, "guard", guard="command: tox")
    history(project)
    assert the_fix(project)["deliver_with"] == "reflect-build connect"
    connect(project, 3.5)
    assert standing(project) == ("too-early", 3)
    connect(project, 0)
    Agent(project).connected()
    assert standing(project) == ("held", 6)
    project.run("allow", KEY, "--off")
    assert standing(project) == ("too-early", 0)
    project.run(*the_fix(project)["deliver_with"].split()[1:])
    assert standing(project) == ("held", 6)


def test_a_guard_does_not_count_for_an_agent_that_is_not_connected(project):
    lesson(project, "guard", guard="command: tox")
    history(project)
    project.run("connect", "codex")
    connect(project, 0)
    assert the_fix(project)["deliver_with"] == "reflect-build connect claude"


def test_a_delivered_rule_counts_from_its_delivery_while_its_line_is_there(project):
    (rules := project.root / "CLAUDE.md").write_text(f"- {WORDS}\n")
    history(project)
    lesson(project, "rule, in `CLAUDE.md`", day=2.5)
    assert standing(project) == ("too-early", 4)
    lesson(project, "rule, in `CLAUDE.md`")
    assert standing(project) == ("held", 6)
    rules.write_text("- Be brief.\n")
    assert "CLAUDE.md no longer has its line" in the_fix(project)["delivery"]


@pytest.mark.parametrize(("day", "expected"), [(0, ("held", 6)), (4.5, ("too-early", 2))])
def test_an_imported_page_counts_from_the_import(project, day, expected):
    lesson(project)
    (project.root / "CLAUDE.md").write_text("# Rules\n\nSee @wiki/tools/uv.md\n")
    project.commit("--date", on(day))
    history(project)
    assert standing(project) == expected


@pytest.mark.parametrize(
    ("command", "verdict"),
    [("", "held"), ("cat 'wiki/tools/uv.md'", "held"), ("ls wiki/tools/uv.md", "too-early")],
)
def test_a_page_counts_where_the_agent_opened_it(project, command, verdict):
    def looks_it_up(t):
        read = {"file_path": str(project.wiki / "tools/uv.md")}
        t.bash(command, "# uv") if command else t.call("Read", read, "# uv")
        obeys(t)

    lesson(project)
    history(project, looks_it_up)
    assert the_fix(project)["verdict"] == verdict


@pytest.mark.parametrize(
    ("name", "opening", "verdict"),
    [
        ("CLAUDE.md", "", "held"),
        ("AGENTS.md", "", "held"),
        ("GEMINI.md", "", "too-early"),
        ("api/CLAUDE.md", "", "held"),
        ("web/CLAUDE.md", "", "too-early"),
        (".claude/rules/tests.md", "---\npaths:\n  - api/**/*.{py,pyi}\n---\n", "held"),
        (".claude/rules/tests.md", '---\npaths: ["web/**"]\n---\n', "too-early"),
        (".claude/skills/testing/SKILL.md", "", "held"),
        (".claude/skills/release/SKILL.md", "", "too-early"),
    ],
)
def test_a_rule_counts_where_the_sessions_agent_loaded_it(project, name, opening, verdict):
    def works_on_the_api(t):
        t.call("Skill", {"skill": "testing"}, "Launching skill: testing")
        t.edit("api/cart.py")
        obeys(t)

    (file := project.root / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(opening + RULE)
    history(project, works_on_the_api)
    fix = the_fix(project)
    assert fix["verdict"] == verdict
    assert ("not loaded by Claude Code" in fix["delivery"]) == (name == "GEMINI.md")


@pytest.mark.parametrize("name", ["CLAUDE.md", "GEMINI.md"])
def test_an_error_not_seen_since_its_fix_did_not_come_back_whoever_got_the_fix(project, name):
    (project.root / name).write_text(RULE)
    history(project)
    project.run("site")
    home = (project.root / "reflect-site/index.html").read_text().partition('id="returned"')[2]
    assert "Nothing." in home
    assert "command not found" not in home
    assert "command not found" in (project.site / "outcomes.html").read_text()


def test_the_one_event_that_made_a_rule_is_no_rate(project):
    (project.root / "CLAUDE.md").write_text(RULE)
    session(project, -2, stumbles)
    for day in range(1, 9):
        session(project, day, obeys)
    fix = the_fix(project)
    assert (counts(fix), fix["delivered"]) == (("too-early", (1, 1), (0, 8)), True)


@pytest.mark.parametrize("signature", ["command: pytest", "error: pytest: command not found"])
@pytest.mark.parametrize(
    "opening",
    [
        "PreToolUse:Bash hook error: ",
        "Tool execution blocked: ",
        "",
        "Command blocked by PreToolUse hook: ",
    ],
)
def test_a_refusal_by_our_guard_is_no_recurrence(project, home, signature, opening):
    reason = f"{opening}[guard {KEY}] Please use uv, or you get pytest: command not found"
    project.page("a.md", f"Use uv.\n\n- **Prevents**: `{signature}`, since {on(0)}")
    if opening.startswith("Command"):
        rollout = Rollout(str(project.root), start=FIXED + timedelta(days=1))
        rollout.user("Run the tests.")
        rollout.call("pytest tests", reason)
        rollout.install(home)
    else:
        session(project, 1, lambda t: t.bash("pytest tests", reason, error=True))
    assert counts(the_fix(project))[2][0] == 0
    assert the_fix(project)["after"]["exposed"] or signature.startswith("error")
    session(project, 2, stumbles)
    assert counts(the_fix(project))[2][0] == 1
