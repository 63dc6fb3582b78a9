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


def advised(project, t):
    project.install(t)
    candidates = project.json("sweep")["candidates"]
    return [c["claim"] for c in candidates if c["recommendation"] == "approve"]


def test_a_failure_and_the_form_that_then_worked(project, t):
    t.fail("cd api && pytest tests/test_a.py 2>&1 | tail -5", MISSING)
    t.bash("which python", "/usr/bin/python")
    t.bash("uv run pytest tests/test_a.py", "1 passed")
    claim = "`pytest` is not on the PATH on this machine (“command not found”): run it as"
    assert found(project, t) == [("knowledge", f"{claim} `uv run pytest`.")]


@pytest.mark.parametrize(
    ("failing", "output", "working", "advice"),
    [
        ("pytest", MISSING, ". env/bin/activate && pytest", "as `. env/bin/activate && pytest`"),
        ("pytest", MISSING, ".venv/bin/pytest -q", "as `.venv/bin/pytest`"),
        ("python a.py", "zsh:1: command not found: python", "python3 a.py", "use `python3`"),
        ("timeout 5 make", "zsh: command not found: timeout", "make", "run the command directly"),
        ("jq . a.json", "sh: 1: jq: not found", "cat a.json", "do not use it"),
        ("python a.py", "No module named 'yaml'", "uv run python a.py", "with `uv run python`"),
        ("make seed", "TIDE_DB is not set", "TIDE_DB=dev.db make seed", "Set `TIDE_DB` before"),
        (
            "go vet",
            "open /home/a/.cache/go-build: operation not permitted",
            "env GOCACHE=/tmp/go go vet",
            "Run `go` with `GOCACHE=/tmp/go`",
        ),
        ("grep -oP x a", "grep: invalid option -- P", "grep -oE x a", "has no `-P` option"),
        ("grep -r x --include=*.py", "zsh:1: no matches found: --include=*.py", "ls", "Quote any"),
        ("ls *.lock 2>/dev/null", "zsh:1: no matches found: *.lock", "ls", "with `find`"),
        ("status=1; echo done", "zsh:1: read-only variable: status", "ls", "variable `status`"),
        ("sed -i s/a/b/ ./a", 'sed: 1: "./a": invalid command code .', "ls", "`sed -i ''`"),
        ("pip install six", "error: externally-managed-environment", "ls", "virtual environment"),
        ("sudo make", "sudo: a password is required", "ls", "needs `sudo`"),
        ("git push", "remote: - Changes must be made through a pull request.", "ls", "protected"),
        ("git commit -m x", "✖ type may not be empty [type-empty]", "ls", "Conventional Commits"),
        ("git commit -m x", "header must not be longer than 72 characters", "ls", "within 72"),
        ("gh pr edit 4", "GraphQL: Projects (classic) is being deprecated", "ls", "Use `gh api`"),
    ],
)
def test_a_lasting_limit_is_advised_even_if_a_pipe_hid_the_failure(
    project, t, failing, output, working, advice
):
    t.bash(f"{failing} 2>&1 | head -5", output)
    t.bash(working, "done")
    (claim,) = advised(project, t)
    assert advice in claim


@pytest.mark.parametrize(
    ("failing", "output", "then"),
    [
        ("jq . a.json", "sh: 1: jq: not found", ["brew install jq", "jq . a.json"]),
        ("go vet", "zsh: command not found: go", ["/opt/go/bin/go version || true"]),
        ("ffprobe a.mp4", "zsh: command not found: ffprobe", ["ls"]),
        ("python a.py", "No module named 'yaml'", ["uv add pyyaml", "uv run python a.py"]),
        ("ls *.lock", "zsh:1: no matches found: *.lock", ["ls"]),
        ("tail ci.log", "error: externally-managed-environment", ["ls"]),
        ("make seed", "TIDE_DB is not set", ["DEBUG=1 make seed"]),
    ],
)
def test_a_limit_that_was_lifted_or_only_read_about_is_not(project, t, failing, output, then):
    t.fail(failing, output)
    for command in then:
        t.bash(command, "done")
    assert advised(project, t) == []


def test_a_wrong_flag_is_a_lead_that_keeps_to_the_difference(project, t):
    command = f"tidectl sync {'--harbour saltmarsh ' * 5}"
    t.fail(f"{command}--yes now", "error: unknown option '--yes'")
    t.bash(f"{command}--force now", "done")
    ((_, claim),) = found(project, t)
    assert claim.endswith("it works without `--yes` and with `--force`.")
    assert advised(project, t) == []


@pytest.mark.parametrize(
    ("error", "then"),
    [
        ("1 failed", ["uv run pytest"]),
        (MISSING, ["pip install pytest", "pytest"]),
        (MISSING, ["git status"]),
        ("error: unknown option '-x'", ["edit", "uv run pytest"]),
    ],
)
def test_a_failure_that_passes_with_the_task_is_no_finding(project, t, error, then):
    t.fail("pytest", error)
    for command in then:
        t.edit("pyproject.toml") if command == "edit" else t.bash(command)
    assert found(project, t) == []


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
