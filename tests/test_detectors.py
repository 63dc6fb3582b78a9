"""Findings from the structure of a session: a hit and a near miss for each detector."""

import pytest

MISSING = "bash: pytest: command not found"


@pytest.fixture
def t(project):
    transcript = project.transcript()
    transcript.user("Go on")
    return transcript


def found(project, t):
    project.install(t)
    return [(c["kind"], c["claim"]) for c in project.json("sweep")["candidates"]]


def test_a_failure_and_the_form_that_then_worked(project, t):
    t.fail("cd api && pytest tests/test_a.py 2>&1 | tail -5", MISSING)
    t.bash("which python", "/usr/bin/python")
    t.bash("uv run pytest tests/test_a.py", "1 passed")
    assert found(project, t) == [
        ("knowledge", "Run `uv run pytest` here: `pytest` fails with “pytest: command not found”.")
    ]


@pytest.mark.parametrize(
    ("failing", "output", "working", "claim"),
    [
        (
            "pytest",
            MISSING,
            "(source .venv/bin/activate && pytest)",
            "Run `source .venv/bin/activate && pytest` here",
        ),
        (
            "timeout 5 make serve",
            "zsh: command not found: timeout",
            "make serve",
            "`timeout` is not installed here",
        ),
        (
            f"tidectl sync {'--harbour saltmarsh ' * 5}--yes now",
            "error: unknown option '--yes'",
            f"tidectl sync {'--harbour saltmarsh ' * 5}--force now",
            "`tidectl` fails here with “error: unknown option '--yes'”; it"
            " works without `--yes` and with `--force`.",
        ),
    ],
)
def test_a_failure_hidden_by_a_pipe_counts_and_the_claim_keeps_to_the_difference(
    project, t, failing, output, working, claim
):
    t.bash(f"{failing} 2>&1 | head -5", output)
    t.bash(working, "done")
    assert [text[: len(claim)] for _, text in found(project, t)] == [claim]


def test_a_limit_named_after_a_failure_is_a_finding(project, t):
    t.fail("make migrate", "sqlite: cannot alter a column")
    t.say("SQLite doesn't support altering a column in place.")
    assert found(project, t) == [
        ("knowledge", "SQLite doesn't support altering a column in place.")
    ]


@pytest.mark.parametrize(
    ("error", "then"),
    [
        ("1 failed", ["uv run pytest"]),
        (MISSING, ["pip install pytest", "pytest"]),
        (MISSING, ["git status"]),
        (MISSING, ["edit", "uv run pytest"]),
    ],
)
def test_a_failure_that_passes_with_the_task_is_no_finding(project, t, error, then):
    t.fail("pytest", error)
    for command in then:
        t.edit("pyproject.toml") if command == "edit" else t.bash(command)
    assert found(project, t) == []


@pytest.mark.parametrize(
    ("reply", "is_finding"),
    [
        ("It turns out that the tide API only accepts 31 days in a request.", True),
        ("Confirmed: the tide API request passes now.", False),
        ("It turns out that the chart library requires a canvas.", False),
        ("The tide API only accepts 31 days in a request.", False),
    ],
)
def test_a_probe_needs_a_discovery_about_behaviour_that_its_output_shows(
    project, t, reply, is_finding
):
    t.bash("curl 'localhost/tides?days=40'", '{"error": "a request covers at most 31 days"}')
    t.say(reply)
    assert (
        found(project, t)
        == [("knowledge", "The tide API only accepts 31 days in a request.")] * is_finding
    )


@pytest.mark.parametrize(
    ("output", "mended", "surface"),
    [
        ("scripts/deploy.sh: line 12: HOSTS: unbound variable", False, "scripts/deploy.sh"),
        (
            'Traceback:\n  File "tools/sync.py", line 3, in main\n    go()\nNameError: go',
            False,
            "tools/sync.py",
        ),
        ("scripts/deploy.sh: line 12: HOSTS: unbound variable", True, None),
        ("deploy refused: the tests fail", False, None),
    ],
)
def test_a_script_that_broke_and_stayed_broken_is_a_defect(project, t, output, mended, surface):
    t.fail("make deploy", output)
    if mended:
        t.edit("scripts/deploy.sh")
    claims = [(kind, claim.partition(" fails")[0]) for kind, claim in found(project, t)]
    assert claims == [("defect", f"The {surface} script")] * bool(surface)


def test_a_failing_skill_or_hook_is_one_defect_however_often_it_fails(project, t):
    t.call("Skill", {"skill": "ship"}, "fatal: ambiguous argument 'main..HEAD'", error=True)
    hook = {"hookName": "PostToolUse:Edit", "stderr": "black: command not found"}
    for kind in ("hook_non_blocking_error", "hook_non_blocking_error", "hook_success"):
        t.add("attachment", attachment={"type": kind} | hook)
    assert found(project, t) == [
        ("defect", "The PostToolUse:Edit hook fails with “black: command not found”."),
        ("defect", "The ship skill fails with “fatal: ambiguous argument 'main..HEAD'”."),
    ]
