"""What counts as hitting a signature. A miss here is a false `held`; a stray hit, a false alarm."""

from datetime import timedelta

import pytest

from tests.rollouts import Rollout
from tests.test_fixes import FIXED, MISSING, counts, the_fix

pytestmark = pytest.mark.slow

LOCKED = "E   sqlite3.OperationalError: database is locked"
MANY_FAILED = "\n".join(f"FAILED tests/test_{n}.py::test_it - AssertionError" for n in range(30))


def watch(project, signature):
    project.page("a.md", f"A rule.\n\n- **Prevents**: `{signature}`, since {FIXED.isoformat()}")


def hits(project, signature, act):
    watch(project, signature)
    t = project.transcript()
    t.user("Carry on with the checkout.")
    t.say("Looking.")
    act(t)
    project.install(t)
    return [turn["quote"] for turn in the_fix(project)["turns"]]


@pytest.mark.parametrize(
    ("forbidden", "command", "is_hit"),
    [
        ("git push --force", "git -C shop push -u origin main --force", True),
        ("git push --force", "(cd shop && git push --force)", True),
        ("git push --force", "bash -c 'git push --force'", True),
        ("git push --force", "if true; then timeout 5 git push \\\n --force; fi", True),
        ("git push --force", 'git commit -m "never push --force here"', False),
        ("git push --force", 'git status; echo "oh; git push --force"', False),
        ("git push --force", "git status # git push --force", False),
        ("git push --force", "git log --grep push --force", False),
        ("git push --force", "git push --force-with-lease", False),
        ("git commit --no-verify", 'git commit -m "a b c d e f" --no-verify', True),
        ("rm -rf", "sudo rm -f -r build", True),
        ("cat .env", "cat .env", True),
        ("sudo", "sudo ls", True),
        ("pip install", "pip3 install six", True),
        ("python", "python3 shop.py", False),
        ("npm install", "npm run install", False),
    ],
)
def test_a_command_is_read_as_the_shell_reads_it(project, forbidden, command, is_hit):
    assert bool(hits(project, f"command: {forbidden}", lambda t: t.bash(command))) == is_hit


def test_a_command_that_a_hook_stopped_is_the_fix_at_work(project):
    def blocked(t):
        t.bash("git push --force", "PreToolUse:Bash hook error: not here", error=True)

    assert hits(project, "command: git push --force", blocked) == []
    assert counts(the_fix(project))[2] == (0, 1)


def test_a_forbidden_command_is_quoted_and_proposed_whatever_the_rule_calls_the_agent(project):
    quotes = hits(project, "command: git push -f", lambda t: t.bash("ls && git push -f origin"))
    assert quotes == ["git push -f origin"]
    project.page("a.md", project.read("a.md").replace("A rule", "The agent must not force-push"))
    first = project.json("sweep")["candidates"][0]
    assert (first["status"], first["tier"]) == ("proposed", "medium")


@pytest.mark.parametrize(
    ("signature", "command", "output", "fails", "is_hit"),
    [
        ("in pytest: database is locked", "pytest 2>&1 | tail -5", LOCKED, False, True),
        ("in pytest: command not found", "pytest; echo done", MISSING, False, True),
        ("in pytest: database is locked", "pytest", f"{MANY_FAILED}\n{LOCKED}", True, True),
        ("in pytest: database is locked", "ruff check && pytest", LOCKED, True, True),
        ("in pytest: database is locked", "uv run --with six pytest", LOCKED, True, True),
        ("in pytest: database is locked", "make test", LOCKED, True, True),
        ("in pytest: database is locked", "alembic upgrade", LOCKED, True, False),
        (": database is locked", "git log | head", LOCKED, False, False),
        (": database is locked", "cat notes.md gone", f"{LOCKED}\ncat: gone: absent", True, False),
        (
            ": conf/app.yaml: No such file",
            "shop",
            "error: /a/conf/app.yaml: No such file",
            True,
            True,
        ),
        (": conf/app.yaml: No such file", "shop", "error: data/a.txt: No such file", True, False),
        (": <path>: No such file", "shop", "error: data/a.txt: No such file", True, True),
        (": Cannot find module <path>", "node a", "Error: Cannot find module 'six'", True, False),
        (": refused 127.0.0.1:5432", "node a", "Error: refused 127.0.0.1:6379", True, False),
        (": found 3 matches", "node a", "Error: found 4 matches", True, True),
    ],
)
def test_an_error_is_found_where_it_was_printed(project, signature, command, output, fails, is_hit):
    signature = f"error {signature}".replace(" :", ":")
    found = hits(project, signature, lambda t: t.bash(command, output, error=fails))
    assert bool(found) == is_hit


@pytest.mark.parametrize(
    ("said", "is_hit"),
    [
        ("You used npm again.", True),
        ("Why did you use npm?", True),
        ("Why did you upgrade npm?", False),
        ("Thanks for using pnpm, not npm.", False),
        ("Write a README section on why we use pnpm rather than npm.", False),
    ],
)
def test_a_complaint_repeats_a_correction_and_a_mention_does_not(project, said, is_hit):
    assert bool(hits(project, "correction: use pnpm, not npm", lambda t: t.user(said))) == is_hit


@pytest.mark.parametrize(
    ("rule", "is_hit"),
    [
        ("Use pnpm, not npm", True),
        ("Never run npm ci", True),
        ("Use pnpm for docs, not npm", False),
    ],
)
def test_a_rule_broken_unremarked_did_not_hold(project, rule, is_hit):
    assert bool(hits(project, f"correction: {rule}", lambda t: t.bash("npm ci"))) == is_hit


def test_a_correction_is_not_exposed_by_a_tool_that_shares_a_word_with_it(project):
    hits(project, "correction: Always write changelog entries", lambda t: t.call("Write", {}))
    assert counts(the_fix(project))[2] == (0, 0)


def test_a_forks_copy_of_an_old_error_is_no_recurrence(project):
    watch(project, "error: pytest: command not found")
    parent = Rollout(project.root, start=FIXED - timedelta(days=1))
    parent.user("Run the tests.")
    parent.call("pytest", f"Exit code: 127\nOutput:\n{MISSING}")
    fork = Rollout(project.root, start=FIXED + timedelta(days=1), forked_from_id=parent.id)
    fork.replay(parent)
    fork.user("Try it with uv.")
    fork.call("uv run pytest", "Exit code: 0\nOutput:\n3 passed")
    for rollout in (parent, fork):
        rollout.install(project.home)
    assert counts(the_fix(project)) == ("too-early", (1, 1), (0, 1))
    assert project.json("outcomes")["patterns"] == []


@pytest.mark.parametrize(
    ("output", "signature"),
    [
        (f"collected 3\n{LOCKED}\n1 failed", "sqlite3.OperationalError: database is locked"),
        ("OSError: No such file: '/srv/conf/app.yaml'", "OSError: No such file: ./app.yaml"),
    ],
)
def test_a_line_alone_gives_the_signature_of_that_very_fault(project, output, signature):
    t = project.transcript()
    t.user("Run the tests.")
    offer = {
        "claim": "The suite needs its fixtures.",
        "evidence": [{"line": t.fail("pytest", output)}],
    }
    assert project.sweep(t, offer)[0]["prevents"] == f"error in pytest: {signature}"
